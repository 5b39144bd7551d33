"""Release notes, from the history in git."""

__all__: list[str] = []
