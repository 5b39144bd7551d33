"""The rules, which turn what was read into findings."""

__all__: list[str] = []
