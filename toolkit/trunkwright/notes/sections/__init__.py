"""Where in the notes a change belongs."""

__all__: list[str] = []
