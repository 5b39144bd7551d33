"""How `merge` and `cancel` are typed, and the setting that says how a merge is made."""

import re
from dataclasses import dataclass

import yaml

from trunkwright.bot.commands import CheckedValue, Command, Option, Syntax
from trunkwright.bot.merging import _messages as messages
from trunkwright.settings import Document, Setting, reads


@dataclass(frozen=True)
class Merge(Command):
    """The `merge` command, with its flags."""

    force: str | None = None
    ignore: str | None = None
    rebase: str | None = None
    sha: str | None = None
    auto: str | None = None
    priority: str | None = None

    @property
    def is_auto(self) -> bool:
        return self.auto is not None

    @property
    def follows_pushes(self) -> bool:
        """Whether a writer's push keeps it."""
        return self.is_auto and self.sha is None


@dataclass(frozen=True)
class Cancel(Command):
    pass


def _check_reason(reason: str) -> CheckedValue:
    if len(re.findall(r"\S*\w\S*", reason)) < 2:
        return CheckedValue("why this cannot wait", messages.SHORT_REASON)
    return CheckedValue(reason)


def _check_sha(sha: str) -> CheckedValue:
    if re.fullmatch("[0-9a-fA-F]{7,64}", sha):
        return CheckedValue(sha.lower())
    return CheckedValue("SHA", messages.not_a_sha(sha))


MERGE_SYNTAX = Syntax(
    "merge",
    Merge,
    "Land this pull request, now or as soon as its checks pass.",
    (
        Option(
            "force",
            ("-f", "--force"),
            "Skip the checks, the freeze and the queue. Writers only; two words at least.",
            "REASON",
            check=_check_reason,
        ),
        Option(
            "ignore",
            ("-i", "--ignore-current"),
            "Excuse the checks that fail now and wait for the rest. Writers only.",
            "REASON",
            value_is_optional=True,
        ),
        Option(
            "auto",
            ("--auto",),
            "Also wait for reviews, re-runs, holds and freezes. For the author and writers.",
        ),
        Option(
            "rebase",
            ("-r", "--rebase"),
            "Rebase first, as `rebase` does, and land the result.",
            "BRANCH",
            value_is_optional=True,
        ),
        Option(
            "sha",
            ("--sha",),
            "Land this head commit and no other.",
            "SHA",
            check=_check_sha,
        ),
        Option(
            "priority",
            ("--priority",),
            "Go to the front of the merge queue, where there is one. Writers only.",
        ),
    ),
    exclusive=3,
)
CANCEL_SYNTAX = Syntax(
    "cancel",
    Cancel,
    "Call off every merge that was asked for before.",
    # Whatever else it says, it must not let a merge through.
    ignores_the_rest=True,
)


_METHODS = ("squash", "merge")


@reads({"enum": _METHODS})
def _merge_method(document: Document, node: yaml.Node, key: str) -> str:
    method = str(node.value).lower()
    if method not in _METHODS:
        document.complain(
            node, f"`{key}` must be squash or merge: only these can carry trailers"
        )
    return method


MERGE_METHOD = Setting(
    "merge_method", _merge_method.described("How a pull request is merged."), "squash"
)
