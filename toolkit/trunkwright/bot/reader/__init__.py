"""Reads GitHub for the features, and keeps count of what that costs."""

from trunkwright.bot.reader._budget import REPLY_WINDOW, Budget, Priority
from trunkwright.bot.reader._repository import BATCH, LiveRepository
from trunkwright.bot.reader._snapshot import Snapshot

__all__ = ["BATCH", "Budget", "LiveRepository", "Priority", "REPLY_WINDOW", "Snapshot"]
