"""Carries out effects. Nothing else writes, or knows of stale snapshots and repeats."""

__all__: list[str] = []
