"""How `sign-cla` is typed."""

from dataclasses import dataclass

from trunkwright.bot.commands import Command, Syntax


@dataclass(frozen=True)
class SignCla(Command):
    pass


SIGN_CLA_SYNTAX = Syntax(
    "sign-cla", SignCla, "Sign the CLA, where this repository has one."
)
