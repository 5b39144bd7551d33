"""`rebase`, and the rebase that `merge -r` starts with."""

from trunkwright.bot.features.rebase._feature import REBASE

__all__ = ["REBASE"]
