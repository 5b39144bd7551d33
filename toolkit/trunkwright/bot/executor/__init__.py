"""Carries out effects. Nothing else writes, or knows of stale snapshots and repeats."""

from trunkwright.bot.executor._repository import RepositoryExecutor
from trunkwright.bot.executor._thread import StartOver, ThreadExecutor

__all__ = ["RepositoryExecutor", "StartOver", "ThreadExecutor"]
