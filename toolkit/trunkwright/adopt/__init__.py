"""The commands that set a repository up and check it."""

__all__: list[str] = []
