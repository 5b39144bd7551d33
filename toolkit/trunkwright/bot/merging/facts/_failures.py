"""Gathers the evidence on a pull request's failures: its jobs, trunk's, and the issues."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from typing import TypeVar

from trunkwright.bot.context import ThreadContext
from trunkwright.bot.merging.facts._jobs import failures_of, read_failed_job
from trunkwright.bot.merging.rules import (
    Diagnosis,
    FailureEvidence,
    diagnose,
    is_defined_by,
    namesakes,
    standing_issues,
)
from trunkwright.bot.state import FailedJob, fitting
from trunkwright.bot.text import log
from trunkwright.forge import Check, ForgeError, Outcome, Rejected, Source
from trunkwright.settings import Workflow

# How many failed jobs' logs are read for one head.
MOST_LOGS = 30
# While all that were read are trunk's, the rest are worth their requests too.
_MOST_LOGS_LIKE_TRUNKS = 100
_ROOM_IN_A_MARKER = 28_000
_Found = TypeVar("_Found")


@dataclass
class _Known:
    jobs: dict[int, FailedJob] | None = None
    # Trunk's checks by commit, and merge bases by head.
    trunk_checks: dict[str, tuple[Check, ...]] = field(default_factory=dict)
    merge_bases: dict[str, str] = field(default_factory=dict)
    # `status` has asked for those that were compared with trunk to be compared again.
    to_compare: set[int] = field(default_factory=set)


def failed_jobs(context: ThreadContext) -> dict[int, FailedJob]:
    """Return, by job, what the bot's comments have kept and what has been read since."""
    known = context.cache(_Known)
    if known.jobs is None:
        known.jobs = context.conversation.failed_jobs
    return known.jobs


def _if_readable(context: ThreadContext, read: Callable[[], _Found]) -> _Found | None:
    """Return None where GitHub refuses or, on the last try, gives no answer."""
    try:
        return read()
    except ForgeError as error:
        if not (context.repository.is_last_try or isinstance(error, Rejected)):
            raise
        log(
            f"#{context.pull.number}: going on without evidence: {type(error).__name__}"
        )
        return None


def _failed_checks(context: ThreadContext) -> list[Check]:
    """Return the failed checks, earliest first, so that later failures do not displace
    what was read.
    """
    failed = (c for c in context.pull.checks if c.outcome is Outcome.FAILED and c.job)
    now, jobs = context.now, failed_jobs(context)
    ordered = sorted(failed, key=lambda c: (c.is_cancelled, c.finished_at or now))
    for count, check in enumerate(ordered[:_MOST_LOGS_LIKE_TRUNKS]):
        job = jobs.get(check.job or 0)
        if not (job and job.on_trunk):
            return ordered[: max(count + 1, MOST_LOGS)]
    return ordered[:_MOST_LOGS_LIKE_TRUNKS]


def _workflow_of(context: ThreadContext, check: Check) -> Workflow | None:
    if is_defined_by(check, context.pull.paths):
        return None
    workflows = context.repository.files.workflows_on(context.destination)
    return next((w for w in workflows if w.file == check.file), None)


def _tests_the_head_alone(context: ThreadContext, check: Check, job: FailedJob) -> bool:
    pull = context.pull
    # A stack's base is a branch of ghstack's, and another app takes what it is pushed.
    if pull.is_stacked or check.source is Source.APP or check.is_for_earlier_base:
        return True
    if job.tested_with:
        return job.tested_with == pull.head
    if check.source is Source.JOB and check.event != "pull_request":
        return True
    workflow = _workflow_of(context, check)
    defined = workflow and workflow.job_of(check.name)
    return bool(defined and defined.checks_out_the_head)


def _trunk_commit(context: ThreadContext, check: Check, job: FailedJob) -> str | None:
    """Find the trunk commit whose code the job ran."""
    repository, head = context.repository, context.pull.head
    if _tests_the_head_alone(context, check, job):
        bases = context.cache(_Known).merge_bases
        if head not in bases:
            bases[head] = repository.branches.merge_base(context.destination, head)
        return bases[head]
    if job.tested_with:
        return job.tested_with
    # A re-run keeps the merge of the first attempt, which is when its suite was made.
    return repository.branches.tip_at(
        context.destination, check.began_at or context.now
    )


def _compared(context: ThreadContext, check: Check, job: FailedJob) -> FailedJob:
    repository, known = context.repository, context.cache(_Known).trunk_checks
    if not (commit := _trunk_commit(context, check, job)):
        return replace(job, trunk_jobs=())
    if commit not in known:
        known[commit] = repository.ci.trunk_checks(commit)
    theirs = namesakes(check, known[commit])
    failed = [c for c in theirs if c.outcome is Outcome.FAILED and c.job]
    ids = tuple(c.job or 0 for c in failed)
    job = replace(job, tested_with=commit)
    if ids == job.trunk_jobs and not any(c.is_unfinished for c in theirs):
        return job
    signatures = {
        f.signature for c in failed for f in failures_of(repository, c).failures
    }
    on_trunk = tuple(f.signature for f in job.failures if f.signature in signatures)
    is_open = len(on_trunk) < len(job.failures) and any(c.is_unfinished for c in theirs)
    return replace(job, trunk_jobs=None if is_open else ids, on_trunk=on_trunk)


def _is_to_compare(context: ThreadContext, job: FailedJob) -> bool:
    is_open = job.trunk_jobs is None or job.job in context.cache(_Known).to_compare
    return bool(context.config.triage and job.failures and is_open)


def _read(context: ThreadContext, check: Check) -> None:
    jobs = failed_jobs(context)

    def read() -> FailedJob:
        return read_failed_job(
            context.repository,
            check,
            lambda: _workflow_of(context, check),
            jobs.get,
            context.pull.head,
        )

    if job := jobs.get(check.job or 0) or _if_readable(context, read):
        ours = job
        if _is_to_compare(context, job) and not check.is_cancelled:
            job = _if_readable(context, lambda: _compared(context, check, ours)) or job
        elif check.is_cancelled:
            job = replace(job, trunk_jobs=())
        jobs[job.job] = job.shortened()
        context.cache(_Known).to_compare.discard(job.job)


def read_failure_logs(context: ThreadContext) -> None:
    """Read the failed jobs that have not been read yet, and compare them with trunk's."""
    done: set[Check] = set()
    while left := [check for check in _failed_checks(context) if check not in done]:
        for check in left:
            _read(context, check)
        done.update(left)


def is_triage_settled(context: ThreadContext) -> bool:
    """Return whether looking again could find nothing more."""
    tip = context.pull.base_tip
    jobs = (
        failed_jobs(context).get(check.job or 0) for check in _failed_checks(context)
    )
    return all(
        job and not _is_to_compare(context, job)
        # Trunk has moved on, and may be found to be mended.
        and not (job.on_trunk and job.tested_with != tip)
        for job in jobs
    )


def reopen_triage(context: ThreadContext) -> None:
    """Forget what may have changed: trunk's jobs get re-run, and logs arrive late."""
    known = context.cache(_Known)
    known.jobs = {n: job for n, job in failed_jobs(context).items() if job.failures}
    known.to_compare = set(known.jobs)
    known.trunk_checks.clear()


def give_up_retrying(context: ThreadContext, runs: Collection[int]) -> None:
    """Note that GitHub will not run these again."""
    for each in (context, *context.related.values()):
        jobs = failed_jobs(each)
        jobs |= {
            n: replace(j, failed_attempts=0) for n, j in jobs.items() if j.run in runs
        }


def jobs_to_keep(context: ThreadContext) -> tuple[FailedJob, ...]:
    """Return the head's failed jobs, and then their runs' earlier attempts."""
    checks, jobs = context.pull.checks, failed_jobs(context)
    current = [jobs[c.job] for c in _failed_checks(context) if c.job in jobs]
    runs = {check.run for check in checks if check.run}
    earlier = [job for job in jobs.values() if job.run in runs and job not in current]
    earlier.sort(key=lambda job: -job.job)
    return fitting((*current, *earlier[:MOST_LOGS]), _ROOM_IN_A_MARKER)


def diagnoses(context: ThreadContext, trusting: bool = False) -> dict[Check, Diagnosis]:
    """Say what each failure is down to, by the logs that have been read.

    If `trusting`, nothing is looked up.
    """
    pull, repository, jobs = context.pull, context.repository, failed_jobs(context)
    evidence = FailureEvidence(
        jobs,
        pull.triage_issues,
        pull.paths,
        repository.stored.flakes.known(context.now),
    )
    if not trusting:
        issues = standing_issues(
            evidence,
            pull.checks,
            context.conversation.is_bot,
            context.can_write,
            lambda number: repository.issues.issue(number).body,
        )
        evidence = replace(evidence, issues=issues)
    return diagnose(pull.checks, evidence, repository.policy)
