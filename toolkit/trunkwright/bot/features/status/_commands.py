"""How `drci` is typed."""

from dataclasses import dataclass

from trunkwright.bot.commands import Command, Syntax


@dataclass(frozen=True)
class DrCi(Command):
    pass


DRCI_SYNTAX = Syntax("drci", DrCi, "Refresh the status comment.")
