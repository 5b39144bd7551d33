"""Examines whether the merge queue can push its candidates, start CI on them, and hear
of its end.
"""

from collections.abc import Iterator

from trunkwright import _paths
from trunkwright.bot.merging import (
    cannot_start,
    queue_workflows,
    sources_of,
    wakes_the_bot,
)
from trunkwright.bot.reader import LiveRepository
from trunkwright.doctor._branch_rules import rules_against_pushes
from trunkwright.doctor._finding import Finding, ok, problem, warning
from trunkwright.forge import branch_api

_PREPARE = "Run `trunkwright init --queue`, and push what it changes."


def _workflows(repository: LiveRepository, names: tuple[str, ...]) -> Iterator[Finding]:
    workflows = repository.files.workflows_on(repository.default_branch)
    for name in (name for name in names if not sources_of(name, workflows)):
        yield warning(
            f"No workflow gives the queue `{name}`.",
            f"Correct the name, or have your CI build the branches {_paths.CANDIDATE_PREFIX}*.",
        )
    for workflow in queue_workflows(names, workflows):
        if cannot_start(workflow, repository.has_actions_token):
            yield problem(f"The queue cannot start {workflow.file}.", _PREPARE)
        elif repository.has_actions_token and not wakes_the_bot(workflow):
            yield warning(
                f"The end of {workflow.file} will not wake the bot, which then holds a"
                " runner and looks every five minutes.",
                _PREPARE,
            )
        else:
            yield ok(f"The queue can start {workflow.file}, and will hear of its end.")


def examine(repository: LiveRepository) -> Iterator[Finding]:
    trunk, github = repository.default_branch, repository.github
    if not (settings := repository.config.queue):
        yield ok("The config has no merge queue.")
        return
    if repository.stored.is_line_unreadable:
        yield problem(
            f"{_paths.QUEUE_STATE_FILE} on the branch {_paths.QUEUE_STATE_BRANCH} cannot be read.",
            "Restore that file, or delete the branch.",
        )
    if repository.branches.has_github_queue(trunk):
        yield warning(
            f"{trunk} has GitHub's merge queue, so the bot hands its merges to that.",
            "Turn one of the two queues off.",
        )
    yield from _workflows(repository, settings.checks)
    yield from rules_against_pushes(repository, "the queue's", _paths.QUEUE_BRANCHES)
    for _, parameters in branch_api.binding_rules(github, trunk, has_queue=False):
        if parameters.get(branch_api.STRICT):
            yield problem(
                f"{trunk} takes only a branch that is up to date, which few in line are.",
                "Turn that rule off. The queue does what it is for.",
            )
