"""`rebase`, and the rebase that `merge -r` starts with."""

__all__: list[str] = []
