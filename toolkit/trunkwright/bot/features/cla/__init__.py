"""The built-in CLA: records signatures, and reports who has yet to sign."""

from trunkwright.bot.features.cla._feature import CLA

__all__ = ["CLA"]
