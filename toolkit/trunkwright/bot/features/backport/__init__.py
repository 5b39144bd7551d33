"""`cherry-pick`: opens a backport, at once or after the merge."""

__all__: list[str] = []
