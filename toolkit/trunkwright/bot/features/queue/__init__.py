"""The merge queue: builds candidates, tests them, and lands what has passed."""

__all__: list[str] = []
