"""Reads the base's workflows and recent checks' names, only where a decision needs them."""

from collections.abc import Sequence
from dataclasses import replace

from trunkwright.bot.context._contexts import ThreadContext
from trunkwright.bot.merging.rules._counted_checks import checks_of, has_reported
from trunkwright.bot.merging.rules._decision import Evidence, Request
from trunkwright.bot.merging.rules._expected_checks import (
    FilterVerdicts,
    unfinished_optional_jobs,
)
from trunkwright.settings._rules import Rule


def with_workflows(
    context: ThreadContext,
    request: Request,
    rules: Sequence[Rule],
    evidence: Evidence,
    to_explain: bool = True,
) -> Evidence:
    """Unless `to_explain`, it leaves out what could change only the wording."""
    repository, pull, config = context.repository, context.pull, context.config
    if request.before_rebase or not pull.is_open:
        return evidence
    checks = checks_of(pull, config)
    names = (
        *(n for rule in rules for n in rule.checks or ()),
        *config.unforceable_checks,
    )
    absent = [name for name in names if not has_reported(name, checks)]
    if not (absent or unfinished_optional_jobs(pull, repository.policy)):
        return evidence
    evidence = replace(evidence, workflows=repository.workflows_on(context.destination))
    paths = (*pull.paths, *evidence.rename_sources)
    filters = FilterVerdicts(pull, paths, request.paths_below, evidence)

    def needs_recent_checks(name: str) -> bool:
        if filters.is_in_a_workflow(name):
            is_unsure = not filters.names_a_workflow(name)
            return is_unsure and filters.only_filtered_workflows_have(name)
        return to_explain and not repository.shows_check(name)

    if any(map(needs_recent_checks, absent)):
        return replace(evidence, recent_checks=repository.recent_checks())
    return evidence
