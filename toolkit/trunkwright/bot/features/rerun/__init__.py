"""`rerun`."""

__all__: list[str] = []
