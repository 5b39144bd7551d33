"""Chooses the failed jobs to run again, for a waiting merge and for a candidate alike."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from trunkwright.bot.merging.rules._causes import (
    Cause,
    Diagnosis,
    is_listed_as_flaky,
    shared_failures,
)
from trunkwright.bot.merging.rules._green import KnownWorkflows, comes_after
from trunkwright.bot.merging.rules._quarantine import FailureEvidence
from trunkwright.bot.state import FailedJob
from trunkwright.failures import Kind
from trunkwright.forge import Check, Outcome, Source
from trunkwright.settings import Triage

# How many more retries a job gets for what is known to flake.
EXTRA_RETRIES = 2
# A job with more failed tests than this had some other trouble, such as a dead network.
_MOST_FLAKES_OF_A_JOB = 5


def flakes_in(
    jobs: Iterable[FailedJob], checks: Sequence[Check]
) -> Iterator[tuple[str, FailedJob]]:
    """Yield each test that both failed and passed in one job, with the attempt that failed."""
    jobs = [job for job in jobs if not job.more]
    for job in jobs:
        tests = [f.id for f in job.failures if f.kind is Kind.TEST]
        now = [c for c in checks if (c.run, c.name) == (job.run, job.name)]
        # With namesakes in one run, nothing shows which of them this was.
        if len(now) != 1 or len(tests) > _MOST_FLAKES_OF_A_JOB:
            continue
        passed = set(tests if now[0].outcome is Outcome.PASSED else job.passed_before)
        for later in jobs:
            if (later.run, later.name) == (job.run, job.name) and later.job > job.job:
                tools = set() if later.gap else {f.tool for f in later.failures}
                passed |= {f.id for f in job.failures if f.tool in tools} - {
                    failure.id for failure in later.failures
                }
        yield from ((name, job) for name in tests if name in passed)


class Retries:
    """Decides which of one commit's failed jobs to run again."""

    def __init__(
        self,
        triage: Triage,
        checks: Sequence[Check],
        evidence: FailureEvidence,
        diagnoses: Mapping[Check, Diagnosis],
        workflows: KnownWorkflows,
    ) -> None:
        self._triage, self._evidence = triage, evidence
        self._diagnoses, self._workflows = diagnoses, workflows
        self._failed = [c for c in checks if c.outcome is Outcome.FAILED and c.run]
        earlier = {(job.run, job.name) for job in evidence.jobs.values()}
        self._under_way = [
            c for c in checks if c.is_unfinished and (c.run, c.name) in earlier
        ]
        self._shared = shared_failures(checks, evidence)
        here = flakes_in(evidence.jobs.values(), checks)
        self._flaky = evidence.flaky | {name for name, _ in here}

    def _may_pass(self, check: Check) -> bool:
        """Return whether the job may have failed by chance, and has a retry left."""
        job, diagnosis = self._evidence.jobs.get(check.job or 0), self._diagnoses.get(
            check
        )
        if not (job and diagnosis) or diagnosis.is_trunks or check.may_be_anothers:
            return False
        own = [each for each in diagnosis.failures if each.cause is not Cause.TRUNK]
        if any(
            failure.kind is Kind.FINDING
            or failure.is_in(self._evidence.paths)
            or (failure.id in self._shared and cause is Cause.NEW)
            for failure, cause in ((each.failure, each.cause) for each in own)
        ):
            return False
        known = [
            each.cause is not Cause.NEW
            or each.failure.id in self._flaky
            or is_listed_as_flaky(self._triage, check, each.failure)
            for each in own
        ]
        retries = self._triage.retries
        if retries and (diagnosis.is_listed or (known and all(known))):
            retries += EXTRA_RETRIES
        return 0 < job.failed_attempts <= retries

    def _causes_of(self, check: Check) -> list[Check]:
        """Return the jobs whose failure this one's follows from, or else the job itself."""
        others = [c for c in (*self._failed, *self._under_way) if not c.is_cancelled]
        # A test reporter's check, a matrix's cancelled legs and a job that sums the others
        # up all fail with a job, and may stay failed until its retry has ended.
        if check.source is not Source.REPORT:
            others = [other for other in others if other.run == check.run]
        if check.source is Source.JOB and not check.is_cancelled:
            has_own = any(
                f.kind is not Kind.OUTPUT for f in self._evidence.failures_of(check)
            )
            others = [
                c
                for c in others
                if not has_own and comes_after(check, c, self._workflows)
            ]
        firsts = [
            one
            for one in others
            if not any(comes_after(one, other, self._workflows) for other in others)
        ]
        return firsts or [check]

    def for_all_of(self, blocking: Iterable[Check]) -> tuple[Check, ...]:
        """Return the jobs to run again, if that may clear every one of these. Else none."""
        causes = dict.fromkeys(c for check in blocking for c in self._causes_of(check))
        may_pass = (
            check in self._under_way or self._may_pass(check) for check in causes
        )
        return tuple(causes) if all(may_pass) else ()


def describe_retry(job: FailedJob) -> str:
    """Return the value of its `Retried-Check` trailer."""
    tests = [failure.id for failure in job.failures if failure.kind is Kind.TEST]
    return f"{job.name} ({', '.join(tests[:3])[:300]})" if tests else job.name
