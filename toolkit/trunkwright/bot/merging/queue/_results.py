"""What the checks on a candidate say of it."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from trunkwright.bot.merging.queue._planner import Result
from trunkwright.bot.merging.rules._counted_checks import has_passed
from trunkwright.bot.state._queue import Candidate
from trunkwright.forge._model import Check, CommitCi, Outcome

# How long CI has to show itself on a candidate.
START_LIMIT = timedelta(minutes=10)
_UNFINISHED = (Outcome.PENDING, Outcome.HELD)


@dataclass(frozen=True)
class Findings:
    result: Result
    # What makes it red.
    failures: tuple[Check, ...] = ()
    # The checks and the workflows of which there is no sign, though nothing is running.
    absent: tuple[str, ...] = ()


def findings_on(
    candidate: Candidate,
    ci: CommitCi,
    names: Sequence[str],
    now: datetime,
    time_limit: timedelta,
) -> Findings:
    named = [check for check in ci.checks if any(name in check.name for name in names)]
    lacking = [name for name in names if not has_passed(name, ci.checks)]
    # Its other jobs may hold up those that are named, or have yet to make them.
    files = {*candidate.ci.workflows, *(check.file for check in named if check.file)}
    related = [check for check in ci.checks if check in named or check.file in files]
    unfinished = [check for check in related if check.outcome in _UNFINISHED]
    failed = [check for check in named if check.outcome is Outcome.FAILED]
    if lacking and not (failed or unfinished):
        failed = [check for check in related if check.outcome is Outcome.FAILED]
    age = now - candidate.started_at
    if failed or (unfinished and age >= time_limit):
        return Findings(Result.RED, tuple(failed or unfinished))
    unstarted = [file for file in candidate.ci.workflows if file not in ci.workflows]
    if unfinished:
        return Findings(Result.RUNNING, absent=tuple(unstarted))
    absent = tuple(lacking or unstarted)
    if absent and age >= START_LIMIT and candidate.ci.is_edited:
        return Findings(Result.RED, tuple(Check(n, Outcome.MISSING) for n in absent))
    return Findings(Result.RUNNING if absent else Result.GREEN, absent=absent)
