"""The merge queue's decisions, as pure functions of its state and its candidates' results."""

__all__: list[str] = []
