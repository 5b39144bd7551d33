"""Applies the definition of green to a commit on a branch, reading what it takes."""

import functools
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import chain

from trunkwright.bot.context import RepositoryReader
from trunkwright.bot.merging.rules import (
    Demands,
    Diagnosis,
    FailureEvidence,
    diagnose,
    judge_checks,
    known_workflows,
    needs_workflows,
    real_failures,
    standing_issues,
    vouched_issues,
)
from trunkwright.bot.state import FailedJob
from trunkwright.forge import Check, Issue, Outcome, Source, same_login
from trunkwright.settings import Policy, Workflow


def is_the_bot(repository: RepositoryReader, login: str | None) -> bool:
    """Return whether the login is an account that the bot acts or has acted as."""
    return any(same_login(login, account) for account in repository.accounts)


def branch_demands(
    repository: RepositoryReader,
    names: Iterable[str],
    checks: Sequence[Check],
    issues: Iterable[Issue],
) -> Demands:
    """Return what a commit on a branch needs to be green, given the names of its checks."""
    is_bot = functools.partial(is_the_bot, repository)
    vouched = vouched_issues(issues, checks, is_bot, repository.people.can_write)
    return Demands(repository.policy, tuple(names), issues=vouched)


def workflows_for(
    repository: RepositoryReader, branch: str, checks: Sequence[Check], demands: Demands
) -> tuple[Workflow, ...]:
    """Return the branch's workflows, if they can change what the checks mean."""
    return (
        repository.files.workflows_on(branch)
        if needs_workflows(checks, demands)
        else ()
    )


def is_green_on_trunk(
    repository: RepositoryReader, commit: str, names: Sequence[str]
) -> bool:
    """Return whether a commit of the default branch has passed these checks."""
    checks = repository.ci.trunk_checks(commit)
    may_be_unstable = repository.config.triage and not all(
        check.passes for check in checks
    )
    issues = repository.issues.triage_issues() if may_be_unstable else ()
    demands = branch_demands(repository, names, checks, issues)
    workflows = workflows_for(repository, repository.default_branch, checks, demands)
    return judge_checks(checks, demands, known_workflows(workflows)).is_green


def is_trunk_ci(policy: Policy, check: Check) -> bool:
    """Return whether a check on the default branch says if that is green.

    A push's run does, and one of `trunk_workflows`. Other CI does if a merge needs it.
    """
    config = policy.config
    if check.source is Source.JOB:
        return check.event == "push" or check.file in config.trunk_workflows
    needed = chain(
        config.queue.checks if config.queue else (),
        *(rule.checks or () for rule in policy.rules),
    )
    return check.source is not Source.REPORT and any(n in check.name for n in needed)


def judge_on_trunk(
    repository: RepositoryReader,
    checks: Sequence[Check],
    excused: Collection[Check] = (),
) -> tuple[list[Check], bool]:
    """Return those of trunk's checks that have really failed, and whether they are green.

    A cancelled run has neither.
    """
    may_be_unstable = repository.config.triage and not all(c.passes for c in checks)
    issues = repository.issues.triage_issues() if may_be_unstable else ()
    demands = replace(branch_demands(repository, (), checks, issues), counts_all=True)
    workflows = known_workflows(
        workflows_for(repository, repository.default_branch, checks, demands)
    )
    results = judge_checks(checks, demands, workflows, excused)
    cancelled = [check for check in results.failed if check.is_cancelled]
    has_run = any(check.outcome is not Outcome.SKIPPED for check in checks)
    return (
        real_failures(results.failed, cancelled, workflows),
        results.is_green and has_run,
    )


def branch_evidence(
    repository: RepositoryReader,
    checks: Sequence[Check],
    jobs: Mapping[int, FailedJob],
    issues: Sequence[Issue],
) -> FailureEvidence:
    """Return the evidence on a branch's failed jobs, with the issues that a writer stands behind."""
    evidence = FailureEvidence(
        jobs, issues, (), repository.stored.flakes.known(repository.now)
    )
    standing = standing_issues(
        evidence,
        checks,
        functools.partial(is_the_bot, repository),
        repository.people.can_write,
        lambda number: repository.issues.issue(number).body,
    )
    return replace(evidence, issues=standing)


def diagnose_on_trunk(
    repository: RepositoryReader, checks: Sequence[Check], jobs: Mapping[int, FailedJob]
) -> dict[Check, Diagnosis]:
    """Say what each of trunk's failed jobs is down to. Without `triage`, nothing is said."""
    if not repository.config.triage:
        return {}
    evidence = branch_evidence(
        repository, checks, jobs, repository.issues.triage_issues()
    )
    return diagnose(checks, evidence, repository.policy)
