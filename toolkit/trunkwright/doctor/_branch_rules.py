"""Holds GitHub's merge methods, rulesets and branch protection against the config."""

from collections.abc import Iterator, Sequence

from trunkwright import _paths
from trunkwright.bot.features.stable_branch import STABLE_CHECKS
from trunkwright.bot.merging import MERGE_METHOD
from trunkwright.bot.reader import LiveRepository
from trunkwright.bot.text import github_refusals as refusals
from trunkwright.doctor._finding import Finding, ok, problem, warning
from trunkwright.forge import Json, branch_api

_BYPASS = "Run the bot with an App that may bypass that rule."


def _under_rule(
    repository: LiveRepository, kind: str, parameters: Json
) -> Iterator[Finding]:
    trunk, method = repository.default_branch, MERGE_METHOD.of(repository.config)
    if kind == "merge_queue" and repository.has_actions_token:
        yield problem(f"{trunk} requires GitHub's merge queue.", refusals.QUEUE)
    if kind in ("update", "lock_branch"):
        yield problem(f"The token may not update {trunk}.", _BYPASS)
    if kind == "required_signatures":
        yield warning(f"{trunk} requires signed commits.", refusals.SIGNATURES)
    if kind == "required_linear_history" and method == "merge":
        yield problem(f"{trunk} takes no merge commit.", refusals.METHOD)
    if method not in parameters.get("allowed_merge_methods", [method]):
        yield problem(
            f"A ruleset of {trunk} forbids the {method} method.", refusals.METHOD
        )
    if parameters.get("require_last_push_approval"):
        yield warning(
            f"{trunk} requires approval of the latest push, so `merge -r` cannot land.",
            "Use `rebase`, get a new approval, and then use `merge`.",
        )
    if parameters.get("dismiss_stale_reviews_on_push"):
        yield warning(
            f"{trunk} dismisses stale approvals, which a rebase by the bot may set off.",
            "Ask for a new approval where `merge -r` is refused.",
        )
    if (count := parameters.get("required_approving_review_count") or 0) > 1:
        yield warning(
            f"{trunk} requires {count} approvals, and a merge rule only one.",
            "Give `merge` once it has them all, or GitHub refuses at the last moment.",
        )
    if checks := parameters.get("required_status_checks"):
        names = ", ".join(check["context"] for check in checks)
        yield warning(
            f"{trunk} requires checks that `merge -f` and `merge -i` cannot pass: {names}.",
            refusals.REQUIRED_CHECKS,
        )
    if parameters.get(branch_api.STRICT):
        yield warning(
            f"{trunk} takes only a branch that is up to date.",
            "Use `merge -r`, or turn that rule off.",
        )


def _own_branches(repository: LiveRepository) -> Iterator[Finding]:
    config = repository.config
    stable = config.stable_branch if STABLE_CHECKS.of(config) else None
    for branch in filter(None, (stable, config.cla.branch if config.cla else None)):
        if repository.branches.protection(branch).lets_token_push:
            yield ok(f"No rule keeps the token from pushing to {branch}.")
        else:
            yield problem(f"The bot has to push to {branch}, and may not.", _BYPASS)


def rules_against_pushes(
    repository: LiveRepository, whose: str, branches: Sequence[str]
) -> Iterator[Finding]:
    """Find the rules that forbid a new and unsigned commit on a branch that is deleted afterwards."""
    for branch in branches:
        rules = branch_api.binding_rules(repository.github, branch, has_queue=False)
        if kinds := sorted({kind for kind, _ in rules} - {"required_linear_history"}):
            yield problem(
                f"Rules apply to {whose} branch {branch}: {', '.join(kinds)}.",
                "Exclude trunkwright/** from that ruleset, or let the bot's App bypass it.",
            )


def _names_of_branches(repository: LiveRepository) -> Iterator[Finding]:
    if wanted := repository.config.own_branches:
        there = repository.branches.workspace.remote_branches()
        if other := _paths.branch_in_the_way(there, wanted):
            yield problem(
                f"The branch {other} is in the bot's way.", refusals.in_the_way(other)
            )


def examine(repository: LiveRepository) -> Iterator[Finding]:
    trunk, method = repository.default_branch, MERGE_METHOD.of(repository.config)
    settings = branch_api.merge_settings(repository.github, trunk)
    if method in settings.methods:
        yield ok(f"The repository allows the {method} method.")
    else:
        yield problem(f"The repository forbids the {method} method.", refusals.METHOD)
    rules = branch_api.binding_rules(repository.github, trunk, settings.has_queue)
    found = [finding for rule in rules for finding in _under_rule(repository, *rule)]
    yield from dict.fromkeys(found) or [
        ok(f"No rule of {trunk} stands in a merge's way.")
    ]
    if not repository.branches.protection(trunk).lets_token_push:
        yield warning(
            f"The token may not push to {trunk}, so a ghstack stack cannot land, and a"
            " revert goes through a pull request.",
            "If you need either as a push, run the bot with an App that may bypass.",
        )
    yield from _own_branches(repository)
    yield from _names_of_branches(repository)
