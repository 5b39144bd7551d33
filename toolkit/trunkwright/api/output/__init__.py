"""Findings as people and other programs read them."""

__all__: list[str] = []
