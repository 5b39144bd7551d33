"""The status comment, and `drci`, which refreshes it."""

__all__: list[str] = []
