"""Which changes a range of commits ships."""

__all__: list[str] = []
