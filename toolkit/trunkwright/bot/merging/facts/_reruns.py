"""Finds the tests that flaked in a run of trunk's that somebody ran again."""

from collections.abc import Iterator

from trunkwright.bot.context import RepositoryReader
from trunkwright.bot.merging.facts._jobs import attempts_in, read_failed_job
from trunkwright.bot.merging.rules import flakes_in
from trunkwright.bot.state import Sighting
from trunkwright.forge import Check, JobAttempt, Outcome, Rerun, Source

_MOST_LOGS = 10


def flakes_of_run(
    repository: RepositoryReader, rerun: Rerun
) -> Iterator[tuple[str, Sighting]]:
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
