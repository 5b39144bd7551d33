"""Registers `rerun`."""

from trunkwright.bot.context import CommandHandler, Feature
from trunkwright.bot.features.rerun._commands import RERUN_SYNTAX
from trunkwright.bot.features.rerun._rerun import handle_rerun
from trunkwright.bot.features.rerun._settings import RERUN_LIMIT

RERUN = Feature(
    commands=(CommandHandler(RERUN_SYNTAX, handle_rerun),), settings=(RERUN_LIMIT,)
)
