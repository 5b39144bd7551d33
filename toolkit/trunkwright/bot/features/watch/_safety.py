"""Says whether the watch may start a workflow, and what else would follow from that."""

from collections.abc import Iterator, Sequence

from trunkwright import _paths
from trunkwright.bot.context import RepositoryReader
from trunkwright.bot.merging import wakes_the_bot
from trunkwright.bot.text import code
from trunkwright.settings import (
    Config,
    Workflow,
    concurrency_groups,
    shared_concurrency_group,
    sign_of_publishing,
)


def _workflow(workflows: Sequence[Workflow], file: str) -> Workflow | None:
    return next((w for w in workflows if w.file == file and not w.problems), None)


def why_not_to_run(repository: RepositoryReader, file: str, commit: str) -> str | None:
    """Say why the workflow may be neither retried nor dispatched, as that commit has it.

    `safe_to_dispatch` does not count: to deploy an old commit is another matter.
    """
    if not file:
        return "it runs outside Actions"
    if file not in repository.config.trunk_workflows:
        return f"{code(file)} is not listed under `trunk_workflows`"
    workflows = repository.files.workflows_at(commit)
    if not (workflow := _workflow(workflows, file)):
        return f"{code(file)} is missing or cannot be read"
    sign = sign_of_publishing(workflow, workflows, repository.default_branch)
    return (
        sign and f"{code(file)} may publish or deploy, as {code(sign.replace('`', ''))}"
    )


def _started_too(
    repository: RepositoryReader, workflow: Workflow, workflows: Sequence[Workflow]
) -> Iterator[str]:
    """Yield the publishing workflows that an App's or a PAT's branch and run would start."""
    trunk = repository.default_branch
    for among in (workflows, repository.files.workflows_on(trunk)):
        for other in among:
            follows = other.may_run_on("workflow_run", _paths.SOME_PROBE) and any(
                name == workflow.name or set(name) & set("*?+[!\\")
                for name in other.followed
            )
            is_started = follows or other.triggers.keys() & {"create", "delete"}
            if is_started and sign_of_publishing(other, among, trunk):
                yield other.file


def why_not_to_probe(
    repository: RepositoryReader, file: str, commit: str
) -> str | None:
    """Say why the workflow may not be dispatched on a branch at that commit."""
    if reason := why_not_to_run(repository, file, commit):
        return reason
    workflows = repository.files.workflows_at(commit)
    workflow = _workflow(workflows, file)
    if not (workflow and workflow.can_be_dispatched):
        return f"{code(file)} cannot be dispatched without inputs"
    if group := shared_concurrency_group(workflow, workflows):
        return (
            f"its runs would cancel each other in the concurrency group {code(group)}"
        )
    if not repository.has_actions_token and (
        other := next(_started_too(repository, workflow, workflows), None)
    ):
        return f"that would also start {code(other)}, which may publish or deploy"
    return None


def push_starts_workflows(repository: RepositoryReader, commit: str) -> bool:
    """Return whether the bot's push of a branch at that commit would start any."""
    return not repository.has_actions_token and any(
        workflow.problems or workflow.may_run_on("push", _paths.SOME_PROBE)
        for workflow in repository.files.workflows_at(commit)
    )


def _groups(repository: RepositoryReader, file: str, commit: str) -> list[str]:
    workflows = repository.files.workflows_at(commit)
    workflow = _workflow(workflows, file)
    return list(concurrency_groups(workflow, workflows)) if workflow else []


def runs_one_at_a_commit(repository: RepositoryReader, file: str, commit: str) -> bool:
    """Return whether two of its runs on one commit may cancel each other."""
    return any("github.sha" in group for group in _groups(repository, file, commit))


def runs_one_at_a_branch(repository: RepositoryReader, file: str, commit: str) -> bool:
    """Return whether a retry on trunk may cancel the run of a later commit."""
    return any("github.sha" not in group for group in _groups(repository, file, commit))


def silent_workflows(
    config: Config, workflows: Sequence[Workflow], trunk: str
) -> list[Workflow]:
    """Return those that the watch may start, and whose end would then not wake the bot."""
    return [
        workflow
        for workflow in workflows
        if config.watch_trunk and workflow.file in config.trunk_workflows
        if workflow.jobs and workflow.can_be_dispatched
        if not sign_of_publishing(workflow, workflows, trunk)
        if not wakes_the_bot(workflow, trunk, _paths.SOME_PROBE)
    ]
