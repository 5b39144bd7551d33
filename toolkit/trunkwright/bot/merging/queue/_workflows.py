"""Which workflows give the queue's checks, and how each gets to run on a candidate."""

from collections.abc import Sequence
from contextlib import suppress

from trunkwright import _paths
from trunkwright.bot.state import Ci
from trunkwright.settings import (
    PULL_EVENTS,
    UnclearPattern,
    Workflow,
    dispatch_on,
    may_hold,
)


def starts_on_push(workflow: Workflow) -> bool:
    """Return whether any candidate starts it, if an App or a PAT pushes that."""
    return workflow.always_runs_on("push", _paths.SOME_CANDIDATE)


def wakes_the_bot(workflow: Workflow, *branches: str) -> bool:
    """Return whether it has the job for that, and runs it last when dispatched on these branches."""
    conditions = [job.condition for job in workflow.jobs if job.id == _paths.WAKE_JOB]
    if not all(
        may_hold(c, dispatch_on(branch)) for c in conditions for branch in branches
    ):
        return False
    needs = {job.id: job.needs for job in workflow.jobs}
    waiting = [_paths.WAKE_JOB] if _paths.WAKE_JOB in needs else []
    while waiting:
        waiting += needs.pop(waiting.pop(), ())
    return not needs


def sources_of(name: str, workflows: Sequence[Workflow]) -> list[Workflow]:
    """Return the workflows that give a check, but none that only happens to have such a
    job, for it may be a release.
    """
    having = [workflow for workflow in workflows if workflow.has_check(name)]
    named = [workflow for workflow in having if workflow.is_named_by(name)]
    for_changes = [
        workflow
        for workflow in named or having
        if workflow.triggers.keys() & {"pull_request", "merge_group"}
        or starts_on_push(workflow)
    ]
    return for_changes or named


def queue_workflows(
    names: Sequence[str], workflows: Sequence[Workflow]
) -> list[Workflow]:
    """Return the workflows that give the queue's checks."""
    files = {source.file for name in names for source in sources_of(name, workflows)}
    return [workflow for workflow in workflows if workflow.file in files]


def cannot_start(workflow: Workflow, has_actions_token: bool) -> bool:
    """Return whether neither a candidate's push nor a dispatch can start it."""
    is_pushed = starts_on_push(workflow) and not has_actions_token
    return not (is_pushed or workflow.can_be_dispatched)


def edits_a_workflow(paths: Sequence[str]) -> bool:
    """Return whether one of the paths is a workflow's file."""
    return any(path.startswith(f"{_paths.WORKFLOWS}/") for path in paths)


def _is_filtered_out(workflow: Workflow, paths: Sequence[str]) -> bool:
    with suppress(UnclearPattern):
        if "pull_request" in workflow.triggers:
            return not workflow.takes_paths("pull_request", paths)
    return False


def runs_for(workflow: Workflow, base: str) -> bool:
    """Return False if its filters show that it tests only other branches than this one."""
    events = [
        e for e in (*PULL_EVENTS, "merge_group", "push") if e in workflow.triggers
    ]
    with suppress(UnclearPattern):
        if events and not starts_on_push(workflow):
            return any(workflow.takes_branch(event, base) for event in events)
    return True


def is_for_other_branches(
    name: str, base: str, workflows: Sequence[Workflow], on_trunk: Sequence[Workflow]
) -> bool:
    """Return whether workflows give that check, but none that this base has and runs."""
    sources = sources_of(name, workflows)
    # One that cannot be read may be its source.
    if any(w.problems for w in workflows) or any(runs_for(w, base) for w in sources):
        return False
    return bool(sources or sources_of(name, on_trunk))


def ci_for(
    names: Sequence[str],
    workflows: Sequence[Workflow],
    paths: Sequence[str],
    has_actions_token: bool,
    has_lanes: bool,
) -> Ci:
    """Return how to test a candidate that changes these files."""
    is_edited = edits_a_workflow(paths)
    due: dict[str, Workflow] = {}
    excused = []
    for name in names:
        sources = left = sources_of(name, workflows)
        if has_lanes and paths and not is_edited:
            left = [source for source in sources if not _is_filtered_out(source, paths)]
        due |= {workflow.file: workflow for workflow in left}
        excused += [name] if sources and not left else []
    dispatched = [w for w in due.values() if has_actions_token or not starts_on_push(w)]
    return Ci(
        tuple(due),
        tuple(workflow.file for workflow in dispatched),
        tuple(excused),
        has_actions_token and not all(map(wakes_the_bot, dispatched)),
        is_edited,
    )


def started_on_a_candidate(
    names: Sequence[str], workflows: Sequence[Workflow], has_actions_token: bool
) -> list[Workflow]:
    """Return the queue's workflows, and the others that the candidate's push starts."""
    queued = queue_workflows(names, workflows)
    return [
        workflow
        for workflow in workflows
        if workflow in queued
        or (
            not has_actions_token and workflow.may_run_on("push", _paths.SOME_CANDIDATE)
        )
    ]
