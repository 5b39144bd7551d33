"""How `revert` is typed."""

from dataclasses import dataclass

from trunkwright.bot.commands import Command, Option, Syntax, classification_option


@dataclass(frozen=True)
class Revert(Command):
    message: str
    classification: str


REVERT_SYNTAX = Syntax(
    "revert",
    Revert,
    "Undo this pull request's commit. Writers only.",
    (
        Option("message", ("-m", "--message"), "Why.", "REASON", is_required=True),
        classification_option(
            "nosignal",
            "ignoredsignal",
            "landrace",
            "weird",
            "ghfirst",
            "autorevert",
            is_required=True,
        ),
    ),
)
