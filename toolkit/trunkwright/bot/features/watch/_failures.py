"""Reads a run's failed jobs, and says whether it has a breakage's failures."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import timedelta

from trunkwright.bot.context import RepositoryReader
from trunkwright.bot.merging import has_timed_out, read_failed_job, stands_for
from trunkwright.bot.state import Breakage, FailedJob, ProbeResult
from trunkwright.failures import Failure, Kind
from trunkwright.forge import Check, Outcome
from trunkwright.settings import Workflow

# Of one run.
_MOST_LOGS = 10
Jobs = Mapping[int, FailedJob]


def read_jobs(
    repository: RepositoryReader, failed: Sequence[Check], kept: Jobs
) -> dict[int, FailedJob]:
    """Read the first few failed jobs, unless they are among those that were kept."""

    def read(check: Check) -> FailedJob:
        def workflow() -> Workflow | None:
            workflows = repository.files.workflows_on(repository.default_branch)
            return next((w for w in workflows if w.file == check.file), None)

        return read_failed_job(repository, check, workflow, kept.get)

    return {c.job: kept.get(c.job) or read(c) for c in failed[:_MOST_LOGS] if c.job}


def with_timeout(
    repository: RepositoryReader, checks: Sequence[Check]
) -> tuple[Check, ...]:
    """Count a run's longest cancelled job as failed, if it ran out of time."""

    def duration(check: Check) -> timedelta:
        start, end = check.started_at, check.finished_at
        return end - start if start and end else timedelta()

    longest = max((c for c in checks if c.is_cancelled), key=duration, default=None)
    if not (longest and has_timed_out(repository, longest)):
        return tuple(checks)
    return tuple(replace(c, is_cancelled=False) if c is longest else c for c in checks)


def named(failures: Iterable[Failure]) -> set[str]:
    """Return the ids of the tests and findings. Other output may differ in each run."""
    return {failure.id for failure in failures if failure.kind is not Kind.OUTPUT}


def shared_failures(breakage: Breakage, jobs: Jobs) -> set[str]:
    """Return the ids of those of the breakage's failures that these jobs have."""
    return named(breakage.failures) & named(
        f for j in jobs.values() for f in j.failures
    )


def has_mended(checks: Sequence[Check], is_green: bool, name: str) -> bool:
    """Return whether a run has passed the check of that name, or is green without one."""
    if any(c.name == name and c.outcome is Outcome.PASSED for c in checks):
        return True
    skipped = (check.name for check in checks if check.outcome is Outcome.SKIPPED)
    return is_green and not any(stands_for(other, name) for other in skipped)


def _matrix_of(name: str) -> str:
    return name.partition(" (")[0]


def result_of(
    breakage: Breakage,
    checks: Sequence[Check],
    failed: Sequence[Check],
    is_green: bool,
    jobs: Jobs,
) -> ProbeResult:
    """Say whether a run that has ended has the breakage.

    That goes by the failed tests and findings or, where the logs name none, by the jobs.
    """
    names = {name for name, _ in breakage.jobs}
    same_jobs = {c.name: jobs.get(c.job or 0) for c in failed if c.name in names}
    if named(breakage.failures):
        # Only the first few failures of a job that has many are kept.
        is_hidden = any(job and job.more for job in same_jobs.values())
        has_it = bool(shared_failures(breakage, jobs)) or is_hidden
    else:
        # The leg of a matrix that fails first has the others cancelled.
        stopped = {
            _matrix_of(c.name) for c in checks if c.is_cancelled and c.name in names
        }
        has_it = any(_matrix_of(c.name) in stopped for c in failed) or any(
            not (job and named(job.failures) and not job.gap)
            for job in same_jobs.values()
        )
    if has_it:
        return ProbeResult.FAILED
    left = [name for name in names if not has_mended(checks, is_green, name)]
    if not (left or failed):
        return ProbeResult.PASSED
    is_complete = ((job := same_jobs.get(name)) and not job.gap for name in left)
    return ProbeResult.FAILED_OTHERWISE if all(is_complete) else ProbeResult.UNKNOWN
