"""`rerun`: runs a pull request's failed jobs again."""

from trunkwright.bot.features.rerun._feature import RERUN

__all__ = ["RERUN"]
