"""Markdown and log lines, in which users' text stays text."""

__all__: list[str] = []
