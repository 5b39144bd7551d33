"""`help`: lists the commands."""

from trunkwright.bot.features.help._feature import HELP

__all__ = ["HELP"]
