"""How `cherry-pick` is typed."""

import re
from dataclasses import dataclass

from trunkwright.bot.commands import (
    BareWord,
    CheckedValue,
    Command,
    Option,
    Syntax,
    classification_option,
)
from trunkwright.bot.features.backport import _messages as messages


@dataclass(frozen=True)
class CherryPick(Command):
    onto: str
    classification: str | None = None
    fixes: str | None = None


def _check_issue(text: str) -> CheckedValue:
    if re.fullmatch(r"https?://[^\s<>]{1,500}|#[0-9]{1,9}", text):
        return CheckedValue(text)
    return CheckedValue("URL", messages.not_a_link(text))


CHERRY_PICK_SYNTAX = Syntax(
    "cherry-pick",
    CherryPick,
    "Open a backport of this pull request, once it has landed. Writers only.",
    (
        Option(
            "onto",
            ("--onto", "--into"),
            "Its base.",
            "BRANCH",
            is_required=True,
            bare_word=BareWord.ANY,
        ),
        classification_option(
            "regression", "critical", "fixnewfeature", "docs", "release"
        ),
        Option(
            "fixes", ("--fixes",), "The issue that it fixes.", "URL", check=_check_issue
        ),
    ),
)
