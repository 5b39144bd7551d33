"""The notes as Markdown and as JSON."""

__all__: list[str] = []
