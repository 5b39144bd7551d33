"""Dispatches workflows, and finds those that an earlier run dispatched."""

from datetime import datetime

from trunkwright import _paths
from trunkwright.bot.context import StartTrunkCi
from trunkwright.bot.executor import _messages as messages
from trunkwright.bot.reader import LiveRepository
from trunkwright.forge import PullRequest, Rejected


def flow_dispatches(
    repository: LiveRepository, pull: PullRequest, workflow: str
) -> list[datetime]:
    return repository.github.dispatches_for(
        workflow, repository.default_branch, pull.head
    )


def dispatch_flow(repository: LiveRepository, pull: PullRequest, workflow: str) -> None:
    inputs = {"sha": pull.head, "pull_request": str(pull.number)}
    repository.github.dispatch(workflow, repository.default_branch, **inputs)


def start_trunk_ci(repository: LiveRepository, start: StartTrunkCi) -> list[str]:
    """Return what to say of it. After an earlier landing, another run may have got here."""
    branch, landed_earlier, usual = start.branch, start.landed_earlier, []
    if repository.has_actions_token and branch == repository.default_branch:
        drafts = {_paths.NOTES_WORKFLOW} & set(repository.workflows)
        usual = [*repository.config.trunk_workflows, *drafts]
    started, notes = [], []
    for workflow in dict.fromkeys((*usual, *start.more)):
        try:
            if not (
                landed_earlier
                and repository.github.was_dispatched(workflow, branch, landed_earlier)
            ):
                repository.github.dispatch(workflow, branch)
            started.append(workflow)
        except Rejected as error:
            notes.append(messages.not_dispatched(workflow, error.reason))
    return (
        [messages.dispatched(started, repository.has_actions_token), *notes]
        if started
        else notes
    )
