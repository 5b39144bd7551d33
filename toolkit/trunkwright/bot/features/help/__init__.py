"""`help`."""

__all__: list[str] = []
