"""Works out which of the runs on a pull request's head were for it, and for its base.

GitHub hangs a run on a commit, and does not say which pull request started it. It does
say from which branch, and when.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from trunkwright.forge._checks import Origin, has_replaced_report
from trunkwright.forge._github import GitHub
from trunkwright.forge._model import BaseChange, Outcome
from trunkwright.forge._suites import PULL_EVENTS, Suite

# The runs of one event are made within this time of it.
_START_LAG = timedelta(minutes=1)


@dataclass(frozen=True)
class Subject:
    """The pull request that the runs are held against."""

    number: int
    opened_at: datetime
    head: str
    head_repository: str | None
    head_branch: str
    base: str
    base_changes: tuple[BaseChange, ...]

    def had_another_base(self, time: datetime) -> bool:
        """Return whether it had another base then.

        GitHub's own changes of base do not count, as they start no run.
        """
        later = [change for change in self.base_changes if change.at > time]
        base = later[0].old if later else self.base
        for change in later:
            if base == change.old and not change.is_by_hand:
                base = change.new
        return base != self.base


def _is_in_doubt(runs: Sequence[Suite], subject: Subject) -> bool:
    """Return whether a run that has not passed may be another's, or may be hidden by one."""
    counts = Counter(run.series for run in runs)
    first = min((run.created_at for run in runs), default=subject.opened_at)
    return any(
        counts[run.series] > 1
        or (run.outcome is not Outcome.PENDING and run.created_at > first + _START_LAG)
        or run.branch not in (None, subject.head_branch)
        for run in runs
        if run.outcome not in (Outcome.PASSED, Outcome.SKIPPED) and not run.is_the_bots
    )


def _look_up(
    github: GitHub, runs: Sequence[Suite], subject: Subject
) -> dict[int | None, Origin]:
    """Return the runs that are not surely this pull request's."""
    if subject.head_repository is None:
        return dict.fromkeys((run.run for run in runs), Origin.UNSURE)
    listed = github.workflow_runs(subject.head)
    owner = subject.head_repository.partition("/")[0]
    pulls = github.pulls_from(subject.head_branch, owner)
    others = [pull for pull in pulls if pull.number != subject.number]
    found: dict[int | None, Origin] = {}
    counts = Counter(run.series for run in runs)
    for run in runs:
        entry, at = listed.get(run.run or 0), run.created_at
        if not entry or not entry.is_from(subject.head_repository, subject.head_branch):
            # Only for this event is it known that GitHub names the pull request's fork.
            is_sure = entry and run.event == "pull_request"
            found[run.run] = Origin.ELSEWHERE if is_sure else Origin.UNSURE
        elif (
            # The opening of a later one explains it, and this one has had no run.
            counts[run.series] == 1
            and run.outcome is Outcome.PASSED
            and any(
                subject.opened_at
                < other.opened_at
                <= at
                <= other.opened_at + _START_LAG
                for other in others
            )
        ):
            found[run.run] = Origin.ELSEWHERE
        elif any(
            other.opened_at <= at <= (other.closed_at or at) + _START_LAG
            for other in others
        ):
            found[run.run] = Origin.UNSURE
    return found


def origins(
    github: GitHub, suites: Sequence[Suite], subject: Subject, has_twin: bool
) -> tuple[dict[int | None, Origin], bool]:
    """Return each run's origin by its id, and whether another pull request has run here too.

    Looking it up costs two requests, so it takes a sign, such as a pull request that is
    known to have the same head.
    """
    runs = [
        suite
        for suite in suites
        if suite.event in PULL_EVENTS and suite.created_at >= subject.opened_at
    ]
    is_in_doubt = has_twin or _is_in_doubt(runs, subject) or has_replaced_report(suites)
    others = _look_up(github, runs, subject) if is_in_doubt else {}

    def origin(suite: Suite) -> Origin:
        if suite.event not in PULL_EVENTS:
            return Origin.HERE if suite.is_shown else Origin.ELSEWHERE
        if suite.created_at < subject.opened_at:
            return Origin.ELSEWHERE
        if others.get(suite.run) is not Origin.ELSEWHERE and subject.had_another_base(
            suite.created_at
        ):
            return Origin.EARLIER_BASE
        return others.get(suite.run, Origin.HERE)

    return {suite.run: origin(suite) for suite in suites}, bool(others)
