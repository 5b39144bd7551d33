"""`cherry-pick`: opens a backport, at once or after the merge."""

from trunkwright.bot.features.backport._feature import BACKPORT

__all__ = ["BACKPORT"]
