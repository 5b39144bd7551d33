"""`merge` and `cancel`, and the merges that wait."""

__all__: list[str] = []
