"""How `label` and `unlabel` are typed."""

from dataclasses import dataclass

from trunkwright.bot.commands._syntax import Command, Syntax


@dataclass(frozen=True)
class Label(Command):
    names: tuple[str, ...]


@dataclass(frozen=True)
class Unlabel(Command):
    names: tuple[str, ...]


LABEL_SYNTAX = Syntax("label", Label, "Add labels that already exist.", operand="LABEL")
UNLABEL_SYNTAX = Syntax("unlabel", Unlabel, "Remove labels.", operand="LABEL")
