"""The stable branch, which follows the newest commit of trunk that passed its checks."""

from trunkwright.bot.features.stable_branch._feature import STABLE_BRANCH, STABLE_CHECKS

__all__ = ["STABLE_BRANCH", "STABLE_CHECKS"]
