"""Reasons in the state of the pull request or of the repository."""

from collections.abc import Sequence
from dataclasses import dataclass

from trunkwright._release_labels import BREAKING, NOT_USER_FACING, TOPIC
from trunkwright.bot.merging.rules.reasons._reason import Outlook, Reason, Remedy, typed
from trunkwright.bot.text import code, commit, series
from trunkwright.forge import PullRequest
from trunkwright.settings import Config

_LIMITS = {"files": "3,000 files", "commits": "250 commits"}


@dataclass(frozen=True)
class FaultySettings(Reason):
    """The config or the merge rules have these errors."""

    problems: tuple[str, ...]
    remedy = Remedy.MAINTAINER
    outlook = Outlook.ELSEWHERE

    def text(self, config: Config) -> str:
        return (
            "The bot's settings are faulty, and a maintainer must fix them on the default"
            f" branch: {series(self.problems)}."
        )


@dataclass(frozen=True)
class AlreadyMerged(Reason):
    """The pull request was merged as this commit."""

    commit: str
    remedy = Remedy.NOBODY

    def text(self, config: Config) -> str:
        return f"It is already merged, as {commit(self.commit)}."


@dataclass(frozen=True)
class Closed(Reason):
    """The pull request is closed."""

    remedy = Remedy.AUTHOR

    def text(self, config: Config) -> str:
        return "It is closed. Reopen it."


def not_open(pull: PullRequest) -> Reason:
    """Return the reason why a closed or merged pull request cannot be merged."""
    return AlreadyMerged(pull.landing.commit) if pull.landing else Closed()


@dataclass(frozen=True)
class Draft(Reason):
    """The pull request is a draft."""

    remedy = Remedy.AUTHOR
    outlook = Outlook.HERE

    def text(self, config: Config) -> str:
        return "It is a draft. Mark it ready for review."


@dataclass(frozen=True)
class NoChanges(Reason):
    """The pull request changes no file."""

    remedy = Remedy.AUTHOR

    def text(self, config: Config) -> str:
        return "It changes no file. Push a change, or close it."


@dataclass(frozen=True)
class UnknownStackLayout(Reason):
    """The pull request looks like a stack, but comes from a fork or has another layout."""

    remedy = Remedy.AUTHOR

    def text(self, config: Config) -> str:
        return (
            "Its branch is named as ghstack's are, but it is from a fork, or its base is not the"
            " `gh/USER/N/base` beside it. The bot handles no other layout of a stack. Submit it"
            " with `ghstack`, or use a branch of another name."
        )


@dataclass(frozen=True)
class TooLarge(Reason):
    """These lists, such as `files`, are longer than the bot reads."""

    lists: tuple[str, ...]
    remedy = Remedy.AUTHOR

    def text(self, config: Config) -> str:
        limits = ", ".join(_LIMITS.get(name, f"5,000 {name}") for name in self.lists)
        return (
            f"Its {' and '.join(self.lists)} could not all be read (the limit is {limits})."
            " Make it smaller, or merge it by hand."
        )


@dataclass(frozen=True)
class MergeConflict(Reason):
    """The pull request conflicts with its base branch."""

    base: str
    remedy = Remedy.AUTHOR
    outlook = Outlook.ELSEWHERE

    def text(self, config: Config) -> str:
        return (
            f"It has a conflict with {code(self.base)}. Resolve that and push;"
            f" {typed(config, f'rebase -b {self.base}')} names the files."
        )


@dataclass(frozen=True)
class BaseIsOpen(Reason):
    """The pull request's base is the branch of these open pull requests."""

    pull_requests: tuple[int, ...]
    remedy = Remedy.AUTHOR

    def text(self, config: Config) -> str:
        return (
            f"Its base is the branch of #{self.pull_requests[0]}, which is still open. Land"
            " that first, and then change this one's base."
        )


@dataclass(frozen=True)
class BaseIsLeftOver(Reason):
    """The pull request's base is the branch of a merged pull request."""

    branch: str
    pull_request: int
    remedy = Remedy.AUTHOR

    def text(self, config: Config) -> str:
        return (
            f"{code(self.branch)} is the branch of #{self.pull_request}, which is merged, so"
            " what lands there goes no further. Choose another branch. If this one lives on,"
            " protect it or list it under `long_lived_branches`."
        )


@dataclass(frozen=True)
class Frozen(Reason):
    """These open issues have the `freeze_label`."""

    issues: tuple[int, ...]
    remedy = Remedy.WRITER
    outlook = Outlook.ELSEWHERE

    def text(self, config: Config) -> str:
        issues = ", ".join(f"#{number}" for number in self.issues)
        force = typed(config, 'merge -f "REASON"')
        return (
            f"Merges are frozen while {issues} is open with the label"
            f" {code(config.freeze_label or '')}. A writer can pass the freeze with {force}."
        )


@dataclass(frozen=True)
class OnHold(Reason):
    """The pull request has these `hold_labels`."""

    labels: tuple[str, ...]
    remedy = Remedy.WRITER
    outlook = Outlook.HERE

    def text(self, config: Config) -> str:
        return (
            f"It is on hold while it is labelled {series(self.labels, 'or')}. A writer can"
            " take the label off."
        )


def label_kinds(kinds: Sequence[str]) -> str:
    """Return the words for these kinds of label, as in "a `topic: …` label"."""
    return " and ".join(f"a {code(f'{kind}: …')} label" for kind in kinds)


@dataclass(frozen=True)
class MissingReleaseLabels(Reason):
    """The pull request lacks a `release notes` label, a `topic` label or both."""

    kinds: tuple[str, ...]
    remedy = Remedy.AUTHOR
    outlook = Outlook.HERE

    def text(self, config: Config) -> str:
        label = typed(config, 'label "NAME"')
        return (
            f"It needs {label_kinds(self.kinds)}, or else"
            f" {code(f'{TOPIC}: {NOT_USER_FACING}')}. Anyone can add one with {label}."
        )


@dataclass(frozen=True)
class UndeclaredBreak(Reason):
    """The pull request breaks these public names, and has no breaking label."""

    names: tuple[str, ...]
    remedy = Remedy.AUTHOR
    outlook = Outlook.HERE

    def text(self, config: Config) -> str:
        label = typed(config, f'label "{BREAKING}"')
        return (
            f"It breaks the public API: {series(self.names)}. Keep the old way working, or"
            f" declare the break with {label}. To see what changed, run"
            f" {code('trunkwright api --since BASE --signatures')}."
        )


@dataclass(frozen=True)
class ApiNotCompared(Reason):
    """The bot could not tell whether it breaks the public API."""

    cause: str
    remedy = Remedy.AUTHOR
    outlook = Outlook.HERE

    def text(self, config: Config) -> str:
        return (
            "The bot cannot tell whether it breaks the public API:"
            f" {code(self.cause, 300)}. Mend that, or add {code(BREAKING)}."
        )


@dataclass(frozen=True)
class UnsignedCla(Reason):
    """These people have not signed the CLA."""

    people: tuple[str, ...]
    remedy = Remedy.AUTHOR
    outlook = Outlook.ELSEWHERE

    def text(self, config: Config) -> str:
        return (
            f"The CLA is not signed by {series(self.people)}. Each can sign with"
            f" {typed(config, 'sign-cla')}; an email must first be linked to an account."
        )


@dataclass(frozen=True)
class BreaksSettings(Reason):
    """The config or the merge rules would have these errors after the merge."""

    problems: tuple[str, ...]
    remedy = Remedy.AUTHOR
    outlook = Outlook.HERE

    def text(self, config: Config) -> str:
        return (
            "The bot could not read its settings afterwards, and would then merge nothing:"
            f" {series(self.problems)}. Mend that, which `trunkwright check` helps with."
        )


@dataclass(frozen=True)
class UndoesRevert(Reason):
    """The pull request would bring back work that this commit reverted."""

    revert: str
    remedy = Remedy.AUTHOR

    def text(self, config: Config) -> str:
        return (
            f"It would bring back work that {commit(self.revert)} has reverted since it was"
            " written. Take that work out of the branch. To reland it on purpose, open a new"
            ' pull request with "Reland" in its title.'
        )


@dataclass(frozen=True)
class OriginalWasReverted(Reason):
    """The pull request is a backport of a change that this commit reverted."""

    revert: str
    remedy = Remedy.AUTHOR

    def text(self, config: Config) -> str:
        return (
            f"It is a backport of a change that {commit(self.revert)} has reverted since. Close it,"
            " or open a new pull request if that branch should have the change all the same."
        )
