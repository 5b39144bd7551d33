"""Versions, and the tags and files that hold them."""

__all__: list[str] = []
