"""The status comment, and `drci`, which refreshes it."""

from trunkwright.bot.features.status._feature import STATUS

__all__ = ["STATUS"]
