"""`revert`: by a push, or by a pull request where the branch is protected."""

from trunkwright.bot.features.revert._feature import REVERT

__all__ = ["REVERT"]
