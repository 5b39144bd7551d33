"""Reads GitHub for the features, and keeps count of what that costs."""

__all__: list[str] = []
