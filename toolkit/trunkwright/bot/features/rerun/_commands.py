"""How `rerun` is typed."""

from dataclasses import dataclass

from trunkwright.bot.commands import Command, Syntax


@dataclass(frozen=True)
class Rerun(Command):
    pass


RERUN_SYNTAX = Syntax(
    "rerun", Rerun, "Run the failed jobs again. For the author or a writer."
)
