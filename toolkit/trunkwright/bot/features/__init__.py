"""One folder for each thing that the bot does. `_registry.py` lists them."""

from trunkwright.bot.features._registry import FEATURES

__all__ = ["FEATURES"]
