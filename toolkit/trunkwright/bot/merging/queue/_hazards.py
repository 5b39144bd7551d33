"""What `init`, `check` and `doctor` say of the workflows that the bot starts."""

import json
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from trunkwright.bot.merging.queue._workflows import (
    queue_workflows,
    started_on_a_candidate,
)
from trunkwright.settings import (
    ALL_SECRETS,
    Config,
    Queue,
    Workflow,
    commits_to_its_branch,
    pull_request_only_jobs,
    secrets_of,
    shared_concurrency_group,
    sign_of_publishing,
)


class Hazard(NamedTuple):
    workflow: Workflow
    # Words of the line that it is about.
    near: str
    text: str
    remedy: str


def publishing_hazard(
    workflow: Workflow, workflows: Sequence[Workflow], config: Config, trunk: str
) -> str | None:
    """Say why the workflow may publish, unless a maintainer has declared it safe."""
    if workflow.file in config.safe_to_dispatch:
        return None
    return sign_of_publishing(workflow, workflows, trunk)


def _publishers(
    config: Config, workflows: Sequence[Workflow], trunk: str
) -> Iterator[Hazard]:
    queued = queue_workflows(config.queue.checks if config.queue else (), workflows)
    for workflow in workflows:
        lists = {
            ("trunk_workflows", "after each merge"): workflow.file
            in config.trunk_workflows,
            ("queue.checks", "on each candidate"): workflow in queued,
        }
        for key, when in filter(lists.get, lists):
            if sign := publishing_hazard(workflow, workflows, config, trunk):
                yield Hazard(
                    workflow,
                    "on:",
                    f"The bot starts {workflow.file} {when}, and it may publish or"
                    f" deploy: {sign}.",
                    f"Take it out of `{key}`. If it is safe to start it that way, list it"
                    " under `safe_to_dispatch`.",
                )


def _on_a_candidate(
    workflow: Workflow, workflows: Sequence[Workflow], settings: Queue
) -> Iterator[Hazard]:
    jobs = [
        f"`{job}`"
        for job in pull_request_only_jobs(workflow)
        if not settings.is_pull_request_only(job)
        and any(name in job or name.startswith(job) for name in settings.checks)
    ]
    if jobs:
        yield Hazard(
            workflow,
            "if:",
            f"These jobs run only on pull requests: {', '.join(jobs)}. The queue pauses"
            " when a candidate skips one.",
            "Let each run on workflow_dispatch too. If it tests nothing that a merge could"
            " break, list it under `queue.pull_request_only`.",
        )
    if settings.slots > 1 and (group := shared_concurrency_group(workflow, workflows)):
        yield Hazard(
            workflow,
            "concurrency:",
            f"All candidates share the concurrency group `{group}` of {workflow.file}, so"
            " their runs cancel each other.",
            "Put ${{ github.ref }} into the group's name.",
        )
    if commits_to_its_branch(workflow, workflows):
        yield Hazard(
            workflow,
            "jobs:",
            f"{workflow.file} seems to commit to its branch, and the queue drops a"
            " candidate that anybody pushes to.",
            "Give that step `if: github.event_name == 'pull_request'`.",
        )


def hazards(
    config: Config, workflows: Sequence[Workflow], trunk: str, has_actions_token: bool
) -> Iterator[Hazard]:
    """Yield what could do harm, or stall the queue, when the bot starts these workflows."""
    yield from _publishers(config, workflows, trunk)
    if not (settings := config.queue):
        return
    for workflow in started_on_a_candidate(
        settings.checks, workflows, has_actions_token
    ):
        if names := settings.unaccepted(secrets_of(workflow, workflows)):
            which = "every secret" if ALL_SECRETS in names else ", ".join(names)
            yield Hazard(
                workflow,
                "secrets",
                f"On a candidate, {workflow.file} would give a fork's code secrets: {which}."
                " The queue takes no pull request from an outsider's fork until you"
                " accept that.",
                f"To accept it, list {json.dumps(names)} under `queue.secrets`.",
            )
    for workflow in queue_workflows(settings.checks, workflows):
        yield from _on_a_candidate(workflow, workflows, settings)
