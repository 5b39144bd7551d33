"""What a merge decision is made from, and what it says."""

import enum
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta

from trunkwright.bot.merging.rules._causes import Cause, Diagnosis
from trunkwright.bot.merging.rules._quarantine import FailureEvidence
from trunkwright.bot.merging.rules.reasons import Outlook, Reason
from trunkwright.forge import Check, Issue, PullRequest, RecentChecks
from trunkwright.settings import CodeOwners, Rule, Workflow


class Verdict(enum.Enum):
    """Whether a pull request lands, waits or is refused."""

    MERGE = enum.auto()
    WAIT = enum.auto()
    REFUSE = enum.auto()


@dataclass(frozen=True)
class Request:
    """Who asked for a merge, when, and with which flags."""

    by_writer: bool = True
    force: bool = False
    excused: frozenset[str] = frozenset()
    expected: tuple[str, ...] = ()
    # The head is about to be rebased, so its checks and conflicts don't count yet.
    before_rebase: bool = False
    # Who gave the command, and when.
    requester: str | None = None
    asked_at: datetime | None = None
    # What the pull requests under it in its stack change, and so its runs had too.
    paths_below: tuple[str, ...] = ()
    # In a stack: trunk before and after it lands.
    trees: tuple[str, str] | None = None
    # Outside CI that reported on these, or on the heads before today's, is waited for.
    earlier_heads: tuple[str, ...] | None = None


@dataclass(frozen=True)
class ApiBreaks:
    """The public Python names that a pull request would break."""

    names: tuple[str, ...] = ()
    # Why the comparison could not be made.
    fault: str | None = None


@dataclass(frozen=True)
class Evidence:
    """What a snapshot does not hold, because it costs further requests."""

    rename_sources: tuple[str, ...] = ()
    # The files that the merge changes, where the base has moved one that it edits.
    landing_paths: tuple[str, ...] = ()
    # The lower-case logins behind each team and email address. None: that is not known.
    teams: Mapping[str, frozenset[str] | None] = field(default_factory=dict)
    # Those who approved another patch than today's.
    outdated: frozenset[str] = frozenset()
    # By approver, the files that an outsider has changed since. None is all of them.
    unseen: Mapping[str, frozenset[str] | None] = field(default_factory=dict)
    head_age: timedelta = timedelta.max
    # The open pull requests that must land first.
    based_on: tuple[int, ...] = ()
    # The merged pull request whose branch is the base.
    left_over_from: int | None = None
    # The labels to go by, where somebody who may not cancel the merge has changed its
    # own.
    labels: tuple[str, ...] | None = None
    diagnoses: Mapping[Check, Diagnosis] = field(default_factory=dict)
    failures: FailureEvidence = field(default_factory=FailureEvidence)
    # The failed jobs whose failure trunk had, and no longer has.
    mended: tuple[str, ...] = ()
    # It only undoes commits of its base.
    is_revert: bool = False
    # CODEOWNERS and the workflows are the base's copies.
    code_owners: CodeOwners | None = None
    workflows: tuple[Workflow, ...] = ()
    # What the latest pull requests' checks were called. None: nobody has looked.
    recent_checks: RecentChecks | None = None
    # None means that breaks need no label, or that it has the label.
    api_breaks: ApiBreaks | None = None

    @property
    def issues(self) -> tuple[Issue, ...]:
        return tuple(self.failures.issues)

    def paths_of(self, pull: PullRequest) -> tuple[str, ...]:
        """Return the files whose rules and owners have a say."""
        return self.landing_paths or tuple(
            dict.fromkeys((*pull.paths, *self.rename_sources))
        )


@dataclass(frozen=True)
class Decision:
    """The verdict on a merge, with every reason and what the commit has to record."""

    # The rules that it is judged under. There are several only with `combine_rules`.
    rules: tuple[Rule, ...] = ()
    blockers: tuple[Reason, ...] = ()
    waits: tuple[Reason, ...] = ()
    notes: tuple[Reason, ...] = ()
    approvers: tuple[str, ...] = ()
    # The checks that -f or -i lets past.
    bypassed: tuple[Check, ...] = ()
    # The failures that are not this pull request's.
    excused: tuple[tuple[Check, Cause], ...] = ()
    missing: tuple[Check, ...] = ()
    # The decisions on the pull requests under it in its stack, by number.
    below: tuple[tuple[int, "Decision"], ...] = ()
    labels: tuple[str, ...] = ()
    # The checks that it has to wait for, and the names that must be among them.
    awaited: tuple[Check, ...] = ()
    required: tuple[str, ...] = ()
    # The names of the optional and unstable checks, which answer to those too.
    advisory: tuple[str, ...] = ()
    # How long until it may change, with no event to say so.
    changes_in: timedelta | None = None
    # The failed jobs that may pass if they run again, and those of them whose runs have ended.
    retriable: tuple[Check, ...] = ()
    retries: tuple[Check, ...] = ()
    # Nothing else is in the way that a person has to mend.
    may_retry: bool = True

    @property
    def rule(self) -> Rule | None:
        return self.rules[0] if self.rules else None

    @property
    def verdict(self) -> Verdict:
        if self.blockers:
            return Verdict.REFUSE
        return Verdict.WAIT if self.waits else Verdict.MERGE

    def refused_for(self, *reasons: Reason | None) -> "Decision":
        """Return it with these blockers ahead of its own. A None is skipped."""
        return replace(self, blockers=(*filter(None, reasons), *self.blockers))

    def waiting_for(self, *reasons: Reason | None) -> "Decision":
        return replace(self, waits=(*self.waits, *filter(None, reasons)))

    def as_waiting(self) -> "Decision":
        """Return it as a wait in place of a refusal, if every blocker can still be lifted."""
        if not self.blockers or any(r.outlook is Outlook.FINAL for r in self.blockers):
            return self
        # No runner is held for a clock while somebody has yet to act.
        return replace(
            self,
            blockers=(),
            waits=(*self.blockers, *self.waits),
            changes_in=None,
            may_retry=False,
        )
