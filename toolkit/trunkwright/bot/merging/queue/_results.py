"""What the checks on a candidate say of it."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import chain

from trunkwright import _paths
from trunkwright.bot.merging.queue._planner import Result
from trunkwright.bot.merging.queue._workflows import queue_workflows
from trunkwright.bot.merging.rules import (
    Demands,
    is_never_run,
    judge_checks,
    known_workflows,
    real_failures,
    stands_for,
)
from trunkwright.bot.state import Candidate
from trunkwright.forge import Check, CommitCi, Outcome, Source
from trunkwright.settings import CANDIDATE, PULL_REQUEST, Queue, Workflow, may_hold

# How long CI has to show itself on a candidate.
START_LIMIT = timedelta(minutes=10)


@dataclass(frozen=True)
class Findings:
    result: Result
    # What makes it red.
    failures: tuple[Check, ...] = ()
    # The checks and the workflows of which there is no sign, though nothing is running.
    absent: tuple[str, ...] = ()
    # The jobs that passed on a member, and that it skipped.
    skipped: tuple[str, ...] = ()
    # The jobs that were called off, where nothing has really failed. It is no result.
    cancelled: tuple[Check, ...] = ()
    # The failed jobs that are to run again, for which it counts as running.
    retries: tuple[Check, ...] = ()


def _skipped_only_here(
    checks: Sequence[Check],
    on_members: Sequence[Check],
    demands: Demands,
    settings: Queue,
) -> tuple[str, ...]:
    # With an App's token, a workflow may have a second run that skips what the first ran.
    ran = {check.name for check in checks if check.outcome is Outcome.PASSED}
    owed = {
        check.name
        for check in on_members
        if check.outcome is Outcome.PASSED and check.source is Source.JOB
        if demands.is_mandatory(check) and not settings.is_pull_request_only(check.name)
    } - ran
    skipped = (c.name for c in checks if c.outcome is Outcome.SKIPPED)
    return tuple(
        s for s in dict.fromkeys(skipped) if any(stands_for(s, name) for name in owed)
    )


def findings_on(
    candidate: Candidate,
    ci: CommitCi,
    demands: Demands,
    workflows: Sequence[Workflow],
    now: datetime,
    on_members: Sequence[Check] = (),
    timed_out: Collection[Check] = (),
    excused: Collection[Check] = (),
) -> Findings:
    """Judge a candidate. GitHub also calls the jobs in `timed_out` cancelled."""
    config = demands.policy.config
    edited = [workflow.path for workflow in workflows if candidate.ci.is_edited]
    known = known_workflows(workflows, edited)
    results = judge_checks(ci.checks, demands, known, excused)
    # Its other jobs may hold up those that are named, or have yet to make them.
    files = {*candidate.ci.workflows, *(c.file for c in results.counted if c.file)}
    related = [c for c in ci.checks if c.file in files and not demands.is_advisory(c)]
    unfinished = [*results.unfinished, *(c for c in related if c.is_unfinished)]
    failed = [*results.failed, *chain(*results.not_run.values())]
    # A leg of a matrix that fails has the other legs cancelled.
    if any(c.is_cancelled for c in failed) or (
        results.untested and not (failed or unfinished)
    ):
        failed += (check for check in related if check.outcome is Outcome.FAILED)
    failed = list(dict.fromkeys(failed))
    cancelled = [
        check for check in failed if check.is_cancelled and check not in timed_out
    ]
    if real := real_failures(failed, cancelled, known_workflows(workflows)):
        return Findings(Result.RED, tuple(real))
    if cancelled:
        return Findings(Result.RUNNING, cancelled=tuple(cancelled))
    age = now - candidate.started_at
    if unfinished and age >= timedelta(minutes=config.merge_timeout_minutes):
        return Findings(Result.RED, tuple(unfinished))
    unstarted = [file for file in candidate.ci.workflows if file not in ci.workflows]
    if unfinished:
        return Findings(Result.RUNNING, absent=tuple(unstarted))
    settings = config.queue or Queue()
    untested = [
        name for name in results.untested if not settings.is_pull_request_only(name)
    ]
    # No exemption makes a candidate green on which nothing has passed.
    is_bare = len(results.untested) == len(demands.names)
    absent = tuple((results.untested if is_bare else untested) or unstarted)
    skipped = _skipped_only_here(ci.checks, on_members, demands, settings)
    # A member that changes a workflow may be the cause, and must not stall the line.
    if candidate.ci.is_edited and (skipped or (absent and age >= START_LIMIT)):
        return Findings(
            Result.RED, tuple(Check(n, Outcome.MISSING) for n in skipped or absent)
        )
    result = Result.RUNNING if absent or skipped else Result.GREEN
    return Findings(result, absent=absent, skipped=skipped)


def _has_more_for_a_candidate(workflow: Workflow) -> bool:
    return any(
        may_hold(condition, CANDIDATE) and not may_hold(condition, PULL_REQUEST)
        for job in workflow.jobs
        if job.id != _paths.WAKE_JOB and workflow.may_run(job, CANDIDATE)
        for condition in (job.condition, *job.step_conditions)
    )


def has_tested_as_a_candidate_would(
    checks: Sequence[Check],
    demands: Demands,
    workflows: Sequence[Workflow],
    paths: Sequence[str],
) -> bool:
    """Return whether a pull request's own run has passed all that a candidate would run."""
    known = known_workflows(workflows, paths)
    results = judge_checks(checks, demands, known)
    skipped = (check for check in results.counted if check.outcome is Outcome.SKIPPED)
    return (
        results.is_green
        and all(is_never_run(check, known, CANDIDATE) for check in skipped)
        and not any(
            map(_has_more_for_a_candidate, queue_workflows(demands.names, workflows))
        )
    )
