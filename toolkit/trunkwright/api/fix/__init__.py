"""Edits to `__all__`, made only where they are proven safe."""

__all__: list[str] = []
