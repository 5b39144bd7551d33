"""Reads modules without running them: their names, their `__all__`, their imports."""

__all__: list[str] = []
