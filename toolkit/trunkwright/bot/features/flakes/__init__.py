"""Counts the tests that fail by chance, and keeps an issue on each that goes on doing so."""

__all__: list[str] = []
