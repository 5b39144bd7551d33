"""The one definition of green, for a pull request, a candidate, trunk and the stable branch."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from trunkwright import _paths
from trunkwright.bot.merging.rules._causes import is_unstable
from trunkwright.bot.merging.rules._counted_checks import is_optional
from trunkwright.forge import Check, Issue, Outcome, PullRequest, Source
from trunkwright.settings import Context, Policy, Workflow, context_of_event

_EXPRESSION = re.compile(r"\$\{\{.*?\}\}")


@dataclass(frozen=True)
class Demands:
    """What the settings ask of one commit's checks."""

    policy: Policy
    # Parts of the names of the mandatory checks.
    names: tuple[str, ...]
    # On a pull request every check counts. On a branch, only the mandatory ones do.
    counts_all: bool = False
    # The open issues on unstable jobs that a writer stands behind.
    issues: tuple[Issue, ...] = ()
    excuses_unstable: bool = True

    def is_advisory(self, check: Check) -> bool:
        """Return whether the check neither blocks nor delays anything."""
        return is_optional(check, self.policy, self.names) or (
            self.excuses_unstable
            and is_unstable(check, self.policy, self.issues, self.names)
        )

    def is_mandatory(self, check: Check) -> bool:
        """Return whether the check has to pass.

        Where no check is named, each one has to.
        """
        names = self.names or ("",) * self.counts_all
        return any(name in check.name for name in names) and not self.is_advisory(check)

    def counts(self, check: Check) -> bool:
        return (
            not self.is_advisory(check) if self.counts_all else self.is_mandatory(check)
        )


@dataclass(frozen=True)
class CheckResults:
    # Those that count, with the jobs that GitHub has yet to make.
    counted: tuple[Check, ...]
    failed: tuple[Check, ...]
    unfinished: tuple[Check, ...]
    # Each mandatory job that was skipped, with the failures that kept it from running.
    not_run: Mapping[Check, tuple[Check, ...]]
    # The names under which nothing has really passed.
    untested: tuple[str, ...]

    @property
    def is_green(self) -> bool:
        return not (self.failed or self.unfinished or self.not_run or self.untested)


# By file. None: the commit changes that file, so its text shows nothing.
KnownWorkflows = Mapping[str, Workflow | None]


def known_workflows(
    workflows: Iterable[Workflow], edited: Iterable[str] = ()
) -> KnownWorkflows:
    """Return the workflows by file, with None for one that is edited or cannot be read."""
    folder = f"{_paths.WORKFLOWS}/"
    known = {w.file: None if w.problems else w for w in workflows}
    return known | {
        p.removeprefix(folder): None for p in edited if p.startswith(folder)
    }


def comes_after(later: Check, earlier: Check, workflows: KnownWorkflows) -> bool | None:
    """Return whether one job needs another of its run. None: the workflow does not show."""
    workflow = workflows.get(later.file or "")
    job, other = (workflow and workflow.job_of(c.name) for c in (later, earlier))
    if not (workflow and job and other):
        return None
    # A job that calls a workflow stands for several, in an order that only that one shows.
    return None if job == other and job.uses else other in workflow.needed_by(job)


def stands_for(skipped: str, name: str) -> bool:
    """Return whether a skipped job stands for this check.

    It shows no values of its matrix, and none of the jobs that it calls.
    """
    first, *rest = _EXPRESSION.split(skipped)
    if rest:
        return name.startswith(first) and all(piece in name for piece in rest)
    return name == skipped or name.startswith((f"{skipped} (", f"{skipped} / "))


def real_failures(
    failed: Sequence[Check], cancelled: Sequence[Check], workflows: KnownWorkflows
) -> list[Check]:
    """Leave out a job that only sums up the others, and so fails when they are cancelled."""
    return [
        check
        for check in failed
        if check not in cancelled
        and not any(
            c.run == check.run and comes_after(check, c, workflows) for c in cancelled
        )
    ]


def is_never_run(check: Check, workflows: KnownWorkflows, event: Context) -> bool:
    """Return whether the workflow's text shows that this job does not run for the event."""
    workflow = workflows.get(check.file or "")
    job = workflow and workflow.job_of(check.name)
    return bool(workflow and job and not workflow.may_run(job, event))


def _kept_from_running(
    skipped: Check, failures: Iterable[Check], workflows: KnownWorkflows
) -> tuple[Check, ...]:
    if is_never_run(skipped, workflows, context_of_event(skipped.event)):
        return ()
    return tuple(
        failure
        for failure in failures
        if (failure.run, failure.file) == (skipped.run, skipped.file)
        and comes_after(skipped, failure, workflows) is not False
    )


def _jobs(checks: Iterable[Check], outcome: Outcome) -> list[Check]:
    return [c for c in checks if c.outcome is outcome and c.source is Source.JOB]


def _unfinished_advisory_jobs(checks: Iterable[Check], demands: Demands) -> list[Check]:
    """Leave out those of a workflow that is advisory as a whole."""
    return [
        check
        for check in checks
        if check.source is Source.JOB
        and check.is_unfinished
        and demands.is_advisory(check)
        and not demands.is_advisory(replace(check, name=check.workflow or ""))
    ]


def _jobs_still_to_come(
    checks: Sequence[Check], demands: Demands, workflows: KnownWorkflows
) -> Iterator[Check]:
    """Yield the jobs that a run with only an advisory job left has yet to make.

    A job appears only once those that it needs have ended.
    """
    runs = {check.run: check for check in _unfinished_advisory_jobs(checks, demands)}
    for run, check in runs.items():
        if not check.file or check.file not in workflows:
            continue
        prefix, names = f"{check.workflow} / ", [str(check.workflow)]
        if workflow := workflows[check.file]:
            there = [c.name.removeprefix(prefix) for c in checks if c.run == run]
            names = [
                prefix + (job.name or job.id)
                for job in workflow.jobs
                if job.id != _paths.WAKE_JOB and not any(map(job.is_called, there))
            ]
        for name in names:
            yield Check(name, Outcome.PENDING, check.workflow, began_at=check.began_at)


def needs_workflows(checks: Sequence[Check], demands: Demands) -> bool:
    """Return whether the workflows' files can change what these checks mean."""
    failed = _jobs(checks, Outcome.FAILED)
    stopped = (*_jobs(checks, Outcome.SKIPPED), *(c for c in failed if c.is_cancelled))
    runs = {check.run for check in failed}
    # To retry, the bot has to know whether one failed job only follows from another.
    may_follow = bool(demands.policy.config.triage) and len(failed) > len(runs)
    is_in_doubt = may_follow or any(check.run in runs for check in stopped)
    return is_in_doubt or bool(_unfinished_advisory_jobs(checks, demands))


def _untested(
    checks: Sequence[Check], demands: Demands, excused: Collection[Check]
) -> Iterator[str]:
    current = [check for check in checks if not check.is_for_earlier_base]
    passed = [
        c.name
        for c in current
        if (c.outcome is Outcome.PASSED or c in excused) and demands.counts(c)
    ]
    for name in demands.names:
        named = [check for check in current if name in check.name]
        # An unstable workflow asks for nothing, as long as something else was tested.
        is_waived = named and passed and all(map(demands.is_advisory, named))
        if not (is_waived or any(name in other for other in passed)):
            yield name


def judge_checks(
    checks: Sequence[Check],
    demands: Demands,
    workflows: KnownWorkflows,
    excused: Collection[Check] = (),
) -> CheckResults:
    """Sort a commit's checks into passed, failed and awaited.

    An excuse covers its own failure, and no job that the failure stopped.
    """
    every = (*checks, *_jobs_still_to_come(checks, demands, workflows))
    counted = tuple(filter(demands.counts, every))
    failed = dict.fromkeys(
        c for c in counted if c.outcome is Outcome.FAILED and c not in excused
    )
    let_go = [check for check in _jobs(checks, Outcome.FAILED) if check not in failed]
    # On a branch, a workflow whose file is gone has no jobs to ask for.
    let_go = [
        check for check in let_go if demands.counts_all or check.file in workflows
    ]
    skipped = filter(
        demands.is_mandatory, _jobs(counted, Outcome.SKIPPED) if let_go else ()
    )
    causes = {check: _kept_from_running(check, let_go, workflows) for check in skipped}
    return CheckResults(
        counted,
        tuple(failed),
        tuple(check for check in counted if check.is_unfinished),
        {check: failures for check, failures in causes.items() if failures},
        tuple(_untested(checks, demands, excused)),
    )


def skipped_in_draft(pull: PullRequest) -> list[Check]:
    """Return the jobs that were skipped before it was marked ready, and have not run since."""
    ready_at = pull.ready_at
    skipped = _jobs(pull.checks, Outcome.SKIPPED) if ready_at else []
    early = [c for c in skipped if c.began_at and ready_at and c.began_at < ready_at]
    again = {(check.name, check.file) for check in skipped if check not in early}
    return [check for check in early if (check.name, check.file) not in again]


def was_skipped_for_draft(
    check: Check, results: CheckResults, demands: Demands, workflows: KnownWorkflows
) -> bool:
    """Return whether one of those was mandatory, and the draft may be why it was skipped."""
    if not demands.is_mandatory(check) or is_never_run(
        check, workflows, context_of_event(check.event)
    ):
        return False
    workflow = workflows.get(check.file or "")
    if workflow and (job := workflow.job_of(check.name)):
        conditions = "".join(
            j.condition for j in (job, *workflow.needed_by(job))
        ).lower()
        if "draft" in conditions or (conditions and "needs." not in conditions):
            return "draft" in conditions
    if demands.names:
        return any(name in check.name for name in results.untested)
    return all(other.outcome is not Outcome.PASSED for other in results.counted)
