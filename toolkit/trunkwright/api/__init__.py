"""The public API check: `__all__` enforced and mended, with nothing imported."""

__all__: list[str] = []
