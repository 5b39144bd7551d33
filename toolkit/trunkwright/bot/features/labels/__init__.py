"""`label` and `unlabel`, automatic labels, cc lists and the release label reminder."""

from trunkwright.bot.features.labels._feature import LABELS
from trunkwright.bot.features.labels._labeler import read_labeler

__all__ = ["LABELS", "read_labeler"]
