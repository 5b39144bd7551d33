"""Applies the definition of green to a commit on a branch, reading what it takes."""

import functools
from collections.abc import Iterable, Sequence

from trunkwright.bot.context import RepositoryReader
from trunkwright.bot.merging.rules import (
    Demands,
    judge_checks,
    known_workflows,
    needs_workflows,
    vouched_issues,
)
from trunkwright.forge import Check, Issue, same_login
from trunkwright.settings import Workflow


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
