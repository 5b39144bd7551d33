"""Says what each failure is down to, and so whether its job can be passed over.

Without evidence a failure is new. That a test is known to flake is never evidence.
"""

import enum
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from trunkwright.bot.merging.rules._counted_checks import is_named_itself
from trunkwright.bot.merging.rules._quarantine import (
    FailureEvidence,
    marks_job,
    quarantines,
)
from trunkwright.bot.state import MOST_FAILURES_KEPT, FailedJob
from trunkwright.failures import Failure, Gap, Kind
from trunkwright.forge import Check, Issue, Outcome, Source
from trunkwright.settings import Policy, Triage

# With more different failures than this, CI has tested too little to excuse any.
MOST_EXCUSED = 10
# A failure is no accident in a third of the jobs, within these bounds.
_FEWEST_THAT_ARE_MANY, _ALWAYS_MANY = 3, 10


class Cause(enum.StrEnum):
    """What a failure is down to."""

    NEW = "new failure"
    TRUNK = "broken on trunk"
    FLAKY = "flaky"
    QUARANTINED = "quarantined"
    OTHER_ATTEMPT = "passed in another attempt"
    UNSTABLE = "unstable"


@dataclass(frozen=True)
class Explained:
    failure: Failure
    cause: Cause
    # The issue that says so.
    source: str | None = None


@dataclass(frozen=True)
class Diagnosis:
    """What a failed job is down to. It is excusable unless that is `NEW`."""

    cause: Cause
    # The issue that names the whole job.
    source: str | None = None
    failures: tuple[Explained, ...] = ()
    # A maintainer has listed the whole job, whatever failed in it.
    is_listed: bool = False

    @property
    def is_trunks(self) -> bool:
        """Whether trunk has all of its failures, be they complete or not."""
        return {each.cause for each in self.failures} == {Cause.TRUNK}


def namesakes(check: Check, others: Iterable[Check]) -> list[Check]:
    """Return the same job on another commit. A run without jobs yet has its workflow's name."""
    named = (other for other in others if other.name in (check.name, check.workflow))
    return [other for other in named if other.file == check.file]


def is_unstable(
    check: Check, policy: Policy, issues: Iterable[Issue], names: Sequence[str] = ()
) -> bool:
    """Return whether `triage` or an issue calls it so, and nothing names the job itself."""
    triage = policy.config.triage
    is_listed = triage is not None and (
        any(part in check.name for part in triage.unstable)
        or any(marks_job(issue, check, Cause.UNSTABLE) for issue in issues)
    )
    return is_listed and not is_named_itself(check, policy, names)


def shared_failures(checks: Sequence[Check], evidence: FailureEvidence) -> set[str]:
    """Return the ids of the failures that many jobs have."""
    jobs = sum(
        c.source is Source.JOB and c.outcome is not Outcome.SKIPPED for c in checks
    )
    many = min(max(-(-jobs // 3), _FEWEST_THAT_ARE_MANY), _ALWAYS_MANY)
    counts = Counter(
        name for check in checks for name in {f.id for f in evidence.failures_of(check)}
    )
    return {name for name, count in counts.items() if count >= many}


def is_listed_as_flaky(triage: Triage, check: Check, failure: Failure | None) -> bool:
    """Return whether `triage` lists the failure as flaky or, with no failure, the whole job."""
    # A flaky error does not cover for another one beside it.
    line = failure.line if failure and not failure.others else ""
    return any(
        entry.check in check.name and entry.error in line for entry in triage.flaky
    )


def _job_cause(job: FailedJob | None, failures: Sequence[Explained]) -> Cause:
    causes = {each.cause for each in failures}
    if not job or not causes or (job.more and causes != {Cause.TRUNK}):
        return Cause.NEW
    # An entry of `flaky` asks only that nothing shows the run to have been cut short.
    if job.gap and not (job.gap is Gap.NO_COUNT and causes == {Cause.FLAKY}):
        return Cause.NEW
    return next(cause for cause in Cause if cause in causes)


def diagnose(
    checks: Sequence[Check],
    evidence: FailureEvidence,
    policy: Policy,
    is_candidate: bool = False,
) -> dict[Check, Diagnosis]:
    """Say what each failed job is down to. Without `triage`, nothing is said."""
    if not (triage := policy.config.triage):
        return {}
    issues = evidence.issues
    # Trunk's run may have failed in the same way by chance.
    in_doubt = evidence.flaky - shared_failures(checks, evidence)

    def explain(check: Check, job: FailedJob) -> Iterator[Explained]:
        for failure in job.failures:
            told = (issue.url for issue in issues if quarantines(issue, failure, check))
            if failure.id in job.passed_before:
                yield Explained(failure, Cause.OTHER_ATTEMPT)
            elif failure.signature in job.on_trunk and failure.id not in in_doubt:
                yield Explained(failure, Cause.TRUNK)
            elif (source := next(told, None)) and not failure.is_in(evidence.paths):
                yield Explained(failure, Cause.QUARANTINED, source)
            elif not is_candidate and is_listed_as_flaky(triage, check, failure):
                yield Explained(failure, Cause.FLAKY)
            else:
                yield Explained(failure, Cause.NEW)

    def diagnosis(check: Check) -> Diagnosis:
        job = evidence.jobs.get(check.job or 0)
        failures = tuple(explain(check, job)) if job else ()
        unstable, flaky = (
            next((issue.url for issue in issues if marks_job(issue, check, word)), None)
            for word in (Cause.UNSTABLE, Cause.FLAKY)
        )
        if is_unstable(check, policy, issues):
            return Diagnosis(Cause.UNSTABLE, unstable, failures, is_listed=True)
        cause = _job_cause(job, failures)
        is_listed = bool(flaky) or is_listed_as_flaky(triage, check, None)
        if (
            is_listed
            and not is_candidate
            and (cause is not Cause.TRUNK or (job and job.more))
        ):
            return Diagnosis(Cause.FLAKY, flaky, failures, is_listed)
        return Diagnosis(cause, None, failures, is_listed and cause is Cause.NEW)

    return {c: diagnosis(c) for c in checks if c.outcome is Outcome.FAILED}


def count_of_excused(
    excused: Iterable[tuple[Check, Diagnosis]], evidence: FailureEvidence
) -> int:
    """Count the different failures. A job that is listed as a whole counts as one."""
    different: set[object] = set()
    most_left_out = 0
    for check, diagnosis in excused:
        names = frozenset(
            (
                each.failure.id
                if each.failure.kind is Kind.TEST
                else each.failure.signature
            )
            for each in diagnosis.failures
            if each.cause is not Cause.OTHER_ATTEMPT
        )
        if not diagnosis.is_listed:
            different |= names
            most_left_out = max(most_left_out, evidence.jobs[check.job or 0].more)
        elif diagnosis.cause is not Cause.UNSTABLE:
            different.add(names or check.name)
    # Nothing is known of those that were left out, so they always reach the limit.
    return max(len(different) + most_left_out, MOST_FAILURES_KEPT * bool(most_left_out))
