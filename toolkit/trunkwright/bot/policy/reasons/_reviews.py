"""Reasons in the merge rules and the reviews."""

from dataclasses import dataclass

from trunkwright import _paths
from trunkwright.bot.policy.reasons._reason import Reason, Remedy
from trunkwright.bot.text._escape import code, series
from trunkwright.settings._config import Config
from trunkwright.settings._rules import ANY_WRITER


@dataclass(frozen=True)
class NoRuleCovers(Reason):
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
class MissingApproval(Reason):
    # None where the repository has no merge rules.
    rule: str | None
    # Empty where only the requester's lack of write access calls for one.
    approvers: tuple[str, ...]
    unreadable_teams: tuple[str, ...] = ()
    remedy = Remedy.REVIEWER

    def text(self, config: Config) -> str:
        names = [name for name in self.approvers if name != ANY_WRITER]
        who = series(names, "or", most=30)
        if len(names) < len(self.approvers) or not names:
            who = " or ".join(filter(None, ["somebody with write access", who]))
        subject = "It" if self.rule is None else f"The rule {code(self.rule)}"
        if not self.approvers:
            subject = "Since the requester has no write access, it"
        text = f"{subject} needs an approval from {who}. Ask for a review."
        if self.unreadable_teams:
            text += (
                f" The bot cannot read the team {series(self.unreadable_teams)}, so no"
                " approval counts for it. GITHUB_TOKEN never can: give the bot an App token"
                " or a PAT that may read the organisation's members, or list logins in the"
                " rule."
            )
        return text


@dataclass(frozen=True)
class OutdatedApproval(Reason):
    reviewers: tuple[str, ...]
    remedy = Remedy.REVIEWER

    def text(self, config: Config) -> str:
        return (
            f"The patch has changed since the approval by {series(self.reviewers)}, and the"
            " requester has no write access. Ask for a new approval, or for a writer to give"
            " the command."
        )


@dataclass(frozen=True)
class ChangesRequested(Reason):
    reviewers: tuple[str, ...]
    remedy = Remedy.REVIEWER

    def text(self, config: Config) -> str:
        return (
            f"{series(self.reviewers)} requested changes. They can approve, or a writer can"
            " dismiss the review."
        )
