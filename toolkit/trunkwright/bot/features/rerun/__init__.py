"""`rerun`."""

from trunkwright.bot.features.rerun._feature import RERUN

__all__ = ["RERUN"]
