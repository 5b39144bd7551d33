"""The status comment, and the `status` command, which refreshes it."""

from trunkwright.bot.features.status._feature import STATUS

__all__ = ["STATUS"]
