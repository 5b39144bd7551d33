"""Reasons in the merge rules and the reviews."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from trunkwright import _paths
from trunkwright.bot.merging.rules.reasons._reason import Outlook, Reason, Remedy
from trunkwright.bot.text import code, series
from trunkwright.settings import ANY_WRITER, Config, is_email


@dataclass(frozen=True)
class NoRuleCovers(Reason):
    """No rule covers all the files. The closest leaves out these paths."""

    closest_rule: str
    paths: tuple[str, ...]
    remedy = Remedy.AUTHOR

    def text(self, config: Config) -> str:
        return (
            f"No one rule covers all its files. The closest, {code(self.closest_rule)}, leaves"
            f" out {series(self.paths)}. Split the pull request, or widen a rule in"
            f" {code(_paths.RULES)}."
        )


@dataclass(frozen=True)
class FilesWithoutRule(Reason):
    """Rules are combined, and none covers these files."""

    paths: tuple[str, ...]
    remedy = Remedy.MAINTAINER

    def text(self, config: Config) -> str:
        return (
            f"No rule covers {series(self.paths)}. Leave that out of the pull request, or"
            f" widen a rule in {code(_paths.RULES)}."
        )


def _anyone_of(approvers: Sequence[str]) -> str:
    names = [name for name in approvers if name != ANY_WRITER]
    who = series(names, "or", most=30)
    if len(names) < len(approvers) or not names:
        who = " or ".join(filter(None, ["somebody with write access", who]))
    return who


def _approvals_from(approvers: Sequence[str], count: int) -> str:
    amount = "an approval" if count == 1 else f"{count} approvals, each"
    return f"{amount} from {_anyone_of(approvers)}"


def _remark_on(unknown: Sequence[str]) -> str:
    text = ""
    if teams := [name for name in unknown if not is_email(name)]:
        text += (
            f" The bot cannot read the team {series(teams)}, so no"
            " approval counts for it. GITHUB_TOKEN never can: give the bot an App token"
            " or a PAT that may read the organisation's members, or list logins in the"
            " rule."
        )
    if emails := [name for name in unknown if is_email(name)]:
        text += (
            f" No commit on the default branch links {series(emails)} to an account, so"
            " no approval counts for it. List that owner by login."
        )
    return text


_NOBODY_LEFT = (
    "too few people are listed who could give it, as the author's own does not count. A"
    " maintainer can list more, or merge it by hand."
)


@dataclass(frozen=True)
class MissingApproval(Reason):
    """`count` more of the approvers must approve, besides those in `approved_by`.

    `rule` is None if the repository has no merge rules. `approvers` is empty if an
    approval is needed only because the requester has no write access.
    """

    # None where the repository has no merge rules.
    rule: str | None
    # Empty where only the requester's lack of write access calls for one.
    approvers: tuple[str, ...]
    unreadable_teams: tuple[str, ...] = ()
    # How many are still needed, and whose count already.
    count: int = 1
    approved_by: tuple[str, ...] = ()
    remedy = Remedy.REVIEWER
    outlook = Outlook.HERE

    def text(self, config: Config) -> str:
        subject = "It" if self.rule is None else f"The rule {code(self.rule)}"
        if not self.approvers:
            subject = "Since the requester has no write access, it"
        besides = (
            f", besides that of {series(self.approved_by)}" if self.approved_by else ""
        )
        return (
            f"{subject} needs {_approvals_from(self.approvers, self.count)}{besides}. Ask for"
            f" a review.{_remark_on(self.unreadable_teams)}"
        )


class Approvers(NamedTuple):
    """One way to get some files approved: so many different people from these."""

    # The merge rule's name, or the path of CODEOWNERS.
    source: str
    names: tuple[str, ...]
    needed: int = 1


@dataclass(frozen=True)
class MissingPathApproval(Reason):
    """Rules are combined, and these files lack an approval.

    Any one of the `choices` would do. Each has the rule's name as `source`, the `names`
    of its approvers, and how many are `needed`.
    """

    paths: tuple[str, ...]
    choices: tuple[Approvers, ...]
    unreadable_teams: tuple[str, ...] = ()
    remedy = Remedy.REVIEWER
    outlook = Outlook.HERE

    def text(self, config: Config) -> str:
        opening = f"The change to {series(self.paths, most=5)} needs"
        if not self.choices:
            return f"{opening} an approval, but {_NOBODY_LEFT}"
        ways = "; or ".join(
            f"{_approvals_from(c.names, c.needed)} (rule {code(c.source)})"
            for c in self.choices
        )
        return f"{opening} {ways}.{_remark_on(self.unreadable_teams)}"

    def as_json(self, config: Config) -> dict[str, object]:
        choices = [choice._asdict() for choice in self.choices]
        return super().as_json(config) | {"choices": choices}


@dataclass(frozen=True)
class MissingCodeOwner(Reason):
    """One of the owners must approve these files.

    The bot could not find the people behind `unknown_owners`. Those in `cannot_write`
    approved, but have no write access.
    """

    paths: tuple[str, ...]
    owners: tuple[str, ...]
    # The teams and email addresses whose people the bot could not find.
    unknown_owners: tuple[str, ...] = ()
    # The owners who approved, but have no write access.
    cannot_write: tuple[str, ...] = ()
    remedy = Remedy.REVIEWER
    outlook = Outlook.HERE

    def text(self, config: Config) -> str:
        text = (
            f"The change to {series(self.paths, most=5)} needs a code owner's approval"
        )
        if not self.owners:
            text += f", but {_NOBODY_LEFT}"
        else:
            text += f", from {_anyone_of(self.owners)}."
        if self.cannot_write:
            text += (
                f" That of {series(self.cannot_write)} does not count, as a code owner must"
                " have write access."
            )
        return text + _remark_on(self.unknown_owners)


@dataclass(frozen=True)
class UnreadableCodeOwners(Reason):
    """CODEOWNERS cannot be read."""

    path: str
    cause: str
    remedy = Remedy.MAINTAINER
    outlook = Outlook.ELSEWHERE

    def text(self, config: Config) -> str:
        return (
            f"The bot cannot tell who owns its files from {code(self.path)}, because"
            f" {self.cause}. A maintainer must mend that file on the base branch."
        )


@dataclass(frozen=True)
class FewestApprovals(Reason):
    """Approvals from these would be enough.

    A team stands here once for each person needed from it.
    """

    # A team, or `any writer`, is here once for each person needed from it.
    approvers: tuple[str, ...]
    remedy = Remedy.REVIEWER

    def text(self, config: Config) -> str:
        count = len(self.approvers)
        amount = "One approval is" if count == 1 else f"{count} approvals are"
        return f"{amount} enough for all of this: {series(self.approvers, most=30)}."


@dataclass(frozen=True)
class OutdatedApproval(Reason):
    """These reviewers approved other changes than the current ones."""

    reviewers: tuple[str, ...]
    remedy = Remedy.REVIEWER
    outlook = Outlook.HERE

    def text(self, config: Config) -> str:
        return (
            f"The patch has changed since the approval by {series(self.reviewers)}, and the"
            " requester has no write access. Ask for a new approval, or for a writer to give"
            " the command."
        )


@dataclass(frozen=True)
class ChangesRequested(Reason):
    """These reviewers requested changes."""

    reviewers: tuple[str, ...]
    remedy = Remedy.REVIEWER
    outlook = Outlook.HERE

    def text(self, config: Config) -> str:
        return (
            f"{series(self.reviewers)} requested changes. They can approve, or a writer can"
            " dismiss the review."
        )


@dataclass(frozen=True)
class ChangedSinceApproval(Reason):
    """Somebody without write access changed these files after those approvals."""

    reviewers: tuple[str, ...]
    paths: tuple[str, ...]
    remedy = Remedy.REVIEWER
    outlook = Outlook.HERE

    def text(self, config: Config) -> str:
        return (
            f"The approval by {series(self.reviewers)} does not cover {series(self.paths, most=5)},"
            " which somebody without write access has changed since. Ask for a new one."
        )
