"""The merge queue: its planner, its candidates and its line."""

__all__: list[str] = []
