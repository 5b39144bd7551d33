"""The fixes: one file an operator family, each fix beside the cases that prove it."""

__all__: list[str] = []
