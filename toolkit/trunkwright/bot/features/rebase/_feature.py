"""Registers `rebase`."""

from trunkwright.bot.context._feature import CommandHandler, Feature
from trunkwright.bot.features.rebase._commands import REBASE_SYNTAX
from trunkwright.bot.features.rebase._rebase import handle_rebase

REBASE = Feature(commands=(CommandHandler(REBASE_SYNTAX, handle_rebase),))
