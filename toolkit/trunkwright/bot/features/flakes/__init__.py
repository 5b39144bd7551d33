"""Counts the tests that fail by chance, and keeps an issue on each that goes on doing so."""

from trunkwright.bot.features.flakes._feature import FLAKES

__all__ = ["FLAKES"]
