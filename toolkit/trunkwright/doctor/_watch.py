"""Examines whether the trunk watch can push its branches, and hears of the end of its runs."""

from collections.abc import Iterator

from trunkwright import _paths
from trunkwright.bot.features.watch import silent_workflows
from trunkwright.bot.reader import LiveRepository
from trunkwright.doctor._branch_rules import rules_against_pushes
from trunkwright.doctor._finding import Finding, ok, warning


def examine(repository: LiveRepository) -> Iterator[Finding]:
    config, trunk = repository.config, repository.default_branch
    if not config.watch_trunk:
        yield ok("The bot does not watch trunk.")
        return
    findings = list(
        rules_against_pushes(
            repository, "the watch's", (_paths.WATCH_BRANCH, _paths.SOME_PROBE)
        )
    )
    if repository.stored.is_watch_unreadable:
        findings.append(
            warning(
                f"{_paths.WATCH_FILE} on the branch {_paths.WATCH_BRANCH} cannot be read.",
                "Delete that branch.",
            )
        )
    if repository.has_actions_token:
        findings += (
            warning(
                f"The bot hears of the end of {workflow.file} on trunk only at its next run.",
                "Run `trunkwright init --upgrade`, and push what it changes.",
            )
            for workflow in silent_workflows(
                config, repository.files.workflows_on(trunk), trunk
            )
        )
    yield from findings or [ok("Nothing is in the way of the trunk watch.")]
