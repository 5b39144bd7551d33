"""How `rebase` is typed."""

from dataclasses import dataclass

from trunkwright.bot.commands._syntax import BareWord, Command, Option, Syntax


@dataclass(frozen=True)
class Rebase(Command):
    branch: str | None = None
    stable: str | None = None


REBASE_SYNTAX = Syntax(
    "rebase",
    Rebase,
    "Rebase onto the stable branch, or onto the base where that is missing or behind."
    " For the author or a writer.",
    (
        Option(
            "branch",
            ("-b", "--branch"),
            "Rebase onto this branch.",
            "BRANCH",
            bare_word=BareWord.LAST,
        ),
        Option("stable", ("-s", "--stable"), "Rebase onto the stable branch."),
    ),
    exclusive=2,
)
