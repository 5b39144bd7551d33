"""Reads the failed jobs of one candidate, and says which to pass over and which to retry."""

import functools
from collections.abc import Iterator, Sequence
from dataclasses import replace

from trunkwright.bot.context import RepositoryReader
from trunkwright.bot.merging.facts import MOST_LOGS, branch_evidence, read_failed_job
from trunkwright.bot.merging.rules import (
    MOST_EXCUSED,
    Cause,
    Diagnosis,
    FailureEvidence,
    KnownWorkflows,
    Retries,
    count_of_excused,
    describe_retry,
    diagnose,
    flakes_in,
    is_unforceable,
)
from trunkwright.bot.state import (
    EXCUSED_FAILURE,
    RETRIED_CHECK,
    Candidate,
    FailedJob,
    Sighting,
    fitting,
)
from trunkwright.bot.text import log
from trunkwright.failures import Kind
from trunkwright.forge import Check, ForgeError, Issue, RateLimited
from trunkwright.settings import Triage, Workflow

# For each candidate, in the line's file.
_ROOM = 10_000


class CandidateFailures:
    def __init__(
        self,
        repository: RepositoryReader,
        triage: Triage,
        candidate: Candidate,
        checks: Sequence[Check],
        issues: Sequence[Issue],
    ) -> None:
        self._repository, self._triage, self._candidate = repository, triage, candidate
        self._checks, self._issues = checks, issues
        self._jobs = {job.job: job for job in candidate.failed_jobs}

    @functools.cached_property
    def _paths(self) -> list[str]:
        git, commit = self._repository.branches.git(), self._candidate.commit
        if not git.fetch(commit):
            raise ForgeError(f"{self._candidate.branch} is gone")
        return git.changed_paths(git.read(commit).parents[0], commit)

    def _workflow_of(self, check: Check) -> Workflow | None:
        if self._candidate.ci.is_edited:
            return None
        workflows = self._repository.files.workflows_on(self._candidate.base)
        return next((w for w in workflows if w.file == check.file), None)

    def _evidence(self) -> FailureEvidence:
        evidence = branch_evidence(
            self._repository, self._checks, self._jobs, self._issues
        )
        changed = [path for job in self._jobs.values() for path in job.changed_files]
        return replace(evidence, paths=changed)

    def _diagnoses(self, evidence: FailureEvidence) -> dict[Check, Diagnosis]:
        return diagnose(
            self._checks, evidence, self._repository.policy, is_candidate=True
        )

    def _read(self, check: Check) -> FailedJob:
        workflow = functools.partial(self._workflow_of, check)
        job = read_failed_job(
            self._repository, check, workflow, self._jobs.get
        ).shortened()
        # Kept with the job, so that later runs need no git.
        changed = (f for f in job.failures if f.files and f.is_in(self._paths))
        return replace(
            job, changed_files=tuple(dict.fromkeys(f.files[0] for f in changed))
        )

    def read(self, failed: Sequence[Check], workflows: KnownWorkflows) -> None:
        """Read these jobs, until one is found that settles the candidate as red."""
        for check in [c for c in failed if c.job and c.run and not c.is_cancelled][
            :MOST_LOGS
        ]:
            try:
                if check.job not in self._jobs:
                    self._jobs[check.job or 0] = self._read(check)
            except ForgeError as error:
                if isinstance(error, RateLimited) or not self._repository.is_last_try:
                    raise
                return log(
                    f"{self._candidate.branch}: going on without a log: {type(error).__name__}"
                )
            is_new = self._diagnoses(self._evidence())[check].cause is Cause.NEW
            # Other output may be that of a job that only sums up the rest.
            is_own = any(
                f.kind is not Kind.OUTPUT for f in self._jobs[check.job or 0].failures
            )
            if is_new and is_own and not self.retries([check], workflows):
                return

    def excused(self) -> dict[Check, Cause]:
        """Return the jobs whose failed tests are quarantined, or passed in another attempt."""
        evidence, config = self._evidence(), self._repository.config
        excused = {
            check: diagnosis
            for check, diagnosis in self._diagnoses(evidence).items()
            if diagnosis.cause in (Cause.QUARANTINED, Cause.OTHER_ATTEMPT)
            and not is_unforceable(check.name, config)
        }
        is_few = count_of_excused(excused.items(), evidence) <= MOST_EXCUSED
        return {check: each.cause for check, each in excused.items() if is_few}

    def retries(
        self, failed: Sequence[Check], workflows: KnownWorkflows
    ) -> tuple[Check, ...]:
        evidence = self._evidence()
        rule = Retries(
            self._triage, self._checks, evidence, self._diagnoses(evidence), workflows
        )
        return rule.for_all_of(failed)

    def give_up_on(self, run: int) -> None:
        """Note that GitHub will not run it again."""
        jobs = self._jobs
        jobs |= {
            n: replace(j, failed_attempts=0) for n, j in jobs.items() if j.run == run
        }

    def jobs_to_keep(self) -> tuple[FailedJob, ...]:
        return fitting(sorted(self._jobs.values(), key=lambda job: -job.job), _ROOM)

    def flakes(self) -> Iterator[tuple[str, Sighting]]:
        for name, job in flakes_in(self._jobs.values(), self._checks):
            yield name, Sighting(job.run or 0, job.job, self._repository.now)

    def trailers(self) -> list[tuple[str, str]]:
        """Return what the commits of its members record of it."""
        current = {check.job for check in self._checks}
        retried = (
            describe_retry(job)
            for n, job in sorted(self._jobs.items())
            if n not in current
        )
        return [
            *(
                (EXCUSED_FAILURE, f"{c.name} ({why})")
                for c, why in self.excused().items()
            ),
            *((RETRIED_CHECK, text) for text in retried),
        ]
