"""Reads one failed job: its log or its report, its steps, and its other attempts."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from trunkwright.bot.context import RepositoryReader
from trunkwright.bot.merging.rules import flakes_in
from trunkwright.bot.state import FailedJob, Sighting
from trunkwright.failures import (
    MAX_LOG_BYTES,
    MAX_REPORT_BYTES,
    PATCH_MARK,
    Gap,
    JobFailures,
    Kind,
    checked_out,
    gravest,
    is_housekeeping,
    read_annotations,
    read_junit,
    read_log,
)
from trunkwright.forge import (
    Check,
    ForgeError,
    JobAttempt,
    Outcome,
    Rejected,
    Rerun,
    Source,
)
from trunkwright.settings import Workflow, context_of_event

# The other attempts of a job whose logs are read, if the bot has not kept them.
_MOST_OTHER_ATTEMPTS = 3
# For one head in one pass, so that no pull request can keep the bot busy.
_MOST_BYTES_A_HEAD = 256 * 2**20
_MOST_LOGS = 10
# GitHub calls a job that outlasts its `timeout-minutes` cancelled, and only notes why.
_TIMED_OUT = "exceeded the maximum execution time"


class _Log(NamedTuple):
    found: JobFailures
    tested_with: str = ""
    has_patches: bool = False


@dataclass
class _Read:
    """What this pass has read. Pull requests share the logs of trunk's jobs."""

    logs: dict[int, _Log] = field(default_factory=dict)
    attempts: dict[int, tuple[JobAttempt, ...]] = field(default_factory=dict)
    bytes_by_head: Counter[str] = field(default_factory=Counter)


def attempts_in(
    repository: RepositoryReader, run: int, job: int | None = None
) -> tuple[JobAttempt, ...]:
    """Return the run's jobs, as they were once that one had ended."""
    known = repository.cache(_Read).attempts
    if run not in known or not any(
        job in (None, other.id) and other.conclusion for other in known[run]
    ):
        known[run] = ()
        with suppress(Rejected):
            known[run] = repository.ci.job_attempts(run)
    return known[run]


def has_timed_out(repository: RepositoryReader, check: Check) -> bool:
    """Return whether a cancelled job ran out of time."""
    notes = repository.ci.failure_annotations(check.job) if check.job else ()
    return _TIMED_OUT in "".join(notes)


def failed_attempts(
    repository: RepositoryReader, check: Check
) -> tuple[int, int] | None:
    """Return how many attempts a failed job's run has had, and in how many the job failed."""
    if not (check.run and (job := _attempt_of(repository, check))):
        return None
    others = other_attempts(job, attempts_in(repository, check.run, job.id))
    return job.attempt, 1 + sum(other.has_failed for other in others)


def _attempt_of(repository: RepositoryReader, check: Check) -> JobAttempt | None:
    jobs = attempts_in(repository, check.run, check.job) if check.run else ()
    return next((job for job in jobs if job.id == check.job), None)


def _report(repository: RepositoryReader, check: Check) -> JobFailures | None:
    """Read the JUnit artifact that the job made, if the config names one."""
    triage = repository.config.triage
    job = triage and triage.junit and _attempt_of(repository, check)
    if not (triage and job and check.run and job.started_at and job.completed_at):
        return None
    with suppress(Rejected):
        for artifact in repository.ci.artifacts(
            check.run, triage.junit_name(job.id, job.name, job.attempt)
        ):
            # Another attempt may have left one of the same name.
            if (
                artifact.created_at
                and job.started_at <= artifact.created_at <= job.completed_at
            ):
                if artifact.size > MAX_REPORT_BYTES:
                    return None
                return read_junit(repository.ci.artifact(artifact.id, MAX_REPORT_BYTES))
    return None


def _read_log(repository: RepositoryReader, check: Check, job: int, head: str) -> _Log:
    log, sizes = (
        _Log(JobFailures(gap=Gap.NO_CAUSE)),
        repository.cache(_Read).bytes_by_head,
    )
    if head and sizes[head] >= _MOST_BYTES_A_HEAD:
        return _Log(JobFailures(gap=Gap.TOO_LONG))
    with suppress(Rejected):
        if check.source is Source.JOB:
            content = repository.ci.job_log(job, MAX_LOG_BYTES)
            sizes[head] += len(content)
            found = read_log(content)
            if all(failure.kind is Kind.OUTPUT for failure in found.failures) and (
                report := _report(repository, check)
            ):
                found = read_log(content, report)
            tested_with = checked_out(content, head) if head else None
            log = _Log(found, tested_with or "", PATCH_MARK.encode() in content)
    with suppress(Rejected):
        if not log.found.failures:
            noted = read_annotations(repository.ci.failure_annotations(job))
            # A job's annotations are only a part of what went wrong in it.
            gap = (
                gravest((noted.gap, log.found.gap))
                if check.source is Source.JOB
                else noted.gap
            )
            log = log._replace(found=replace(noted, gap=gap))
    return log


def _log(repository: RepositoryReader, check: Check, head: str = "") -> _Log:
    logs, job = repository.cache(_Read).logs, check.job or 0
    if job not in logs:
        logs[job] = _read_log(repository, check, job, head)
    return logs[job]


def failures_of(repository: RepositoryReader, check: Check) -> JobFailures:
    """Return what a failed job's log shows. Its steps are not looked at."""
    return _log(repository, check).found


def telling_line(repository: RepositoryReader, check: Check) -> str:
    """Return the first failure of a job on a branch. It is empty if there is none to be had."""
    if check.job is None:
        return check.description
    with suppress(ForgeError):
        return "".join(f.line for f in failures_of(repository, check).failures[:1])
    return ""


def _with_steps(
    found: JobFailures,
    check: Check,
    job: JobAttempt,
    workflow: Callable[[], Workflow | None],
) -> JobFailures:
    """Note a step that the failure kept from running."""
    skipped = [name for name in job.skipped_steps if not is_housekeeping(name)]
    if skipped and (file := workflow()) and (defined := file.job_of(check.name)):
        anyway = defined.steps_skipped_anyway(context_of_event(check.event))
        skipped = [name for name in skipped if name not in anyway]
    return replace(found, gap=gravest((found.gap, Gap.LATER_STEP if skipped else None)))


def other_attempts(job: JobAttempt, jobs: Sequence[JobAttempt]) -> list[JobAttempt]:
    """Return the other times that it ran, newest first. With namesakes, none can be told."""
    named = [other for other in jobs if other.name == job.name]
    if max(Counter(other.attempt for other in named).values(), default=0) > 1:
        return []
    # Each attempt lists the jobs that it did not run again, with their old times.
    newest_first = sorted(named, key=lambda other: -other.attempt)
    times = {other.started_at: other for other in newest_first}
    return [other for at, other in times.items() if at != job.started_at]


def read_failed_job(
    repository: RepositoryReader,
    check: Check,
    workflow: Callable[[], Workflow | None],
    kept: Callable[[int], FailedJob | None],
    head: str = "",
) -> FailedJob:
    """Read a failed job's log, steps and other attempts.

    `workflow` gives its file as it ran, and `kept` an earlier attempt.
    """
    found, tested_with, has_patches = _log(repository, check, head)
    record = FailedJob(
        check.job or 0,
        check.run,
        check.name,
        found.failures,
        gap=found.gap,
        has_patches=has_patches,
        tested_with=tested_with,
    )
    if not (repository.config.triage and check.run) or check.is_cancelled:
        return replace(record, gap=Gap.STOPPED) if check.is_cancelled else record
    if not (job := _attempt_of(repository, check)):
        return replace(record, gap=gravest((found.gap, Gap.NO_STEPS)))
    jobs = attempts_in(repository, check.run, job.id)
    others = other_attempts(job, jobs)
    tests = {f.id: f.tool for f in found.failures if f.kind is Kind.TEST}
    passed: set[str] = set()
    for other in others[:_MOST_OTHER_ATTEMPTS] if tests else ():
        if other.conclusion == "success":
            passed |= tests.keys()
        elif other.has_failed:
            if (earlier := kept(other.id)) and not earlier.more:
                theirs = JobFailures(earlier.failures, earlier.gap)
            else:
                theirs = failures_of(repository, replace(check, job=other.id))
                theirs = _with_steps(theirs, check, other, workflow)
            # It may have failed in another step, ahead of any test.
            tools = {f.tool for f in theirs.failures} if theirs.is_complete else set()
            failed = {failure.id for failure in theirs.failures}
            passed |= {name for name, tool in tests.items() if tool in tools} - failed
    is_told_apart = others or job.attempt == 1
    return replace(
        record,
        gap=_with_steps(found, check, job, workflow).gap,
        failed_attempts=(
            1 + sum(o.has_failed for o in others) if is_told_apart else job.attempt
        ),
        passed_before=tuple(sorted(passed)),
    )


def flakes_of_run(
    repository: RepositoryReader, rerun: Rerun
) -> Iterator[tuple[str, Sighting]]:
    """Yield each test that failed in one attempt of a run and passed in another."""

    def as_check(job: JobAttempt) -> Check:
        outcome = Outcome.PASSED if job.conclusion == "success" else Outcome.FAILED
        return Check(
            f"{rerun.workflow} / {job.name}",
            outcome,
            rerun.workflow,
            job=job.id,
            run=rerun.id,
            event=rerun.event,
            source=Source.JOB,
        )

    jobs = sorted(attempts_in(repository, rerun.id), key=lambda job: -job.attempt)
    latest = [as_check(job) for job in jobs if job.attempt == jobs[0].attempt]
    # Each attempt lists the jobs that it did not run again, with their old times.
    failed = {(job.name, job.started_at): job for job in jobs if job.has_failed}
    times = {job.id: job.completed_at or repository.now for job in failed.values()}
    records = [
        read_failed_job(repository, as_check(job), lambda: None, lambda _: None)
        for job in list(failed.values())[:_MOST_LOGS]
    ]
    for name, job in flakes_in(records, latest):
        yield name, Sighting(rerun.id, job.job, times[job.job])
