"""The rules of a merge: facts in, a decision with typed reasons out. Nothing here reads or writes."""

__all__: list[str] = []
