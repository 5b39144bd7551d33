"""Gives a CI workflow the trigger by which the bot starts it, and the job that wakes the bot."""

import json
import textwrap
from collections.abc import Sequence
from dataclasses import replace

import yaml

from trunkwright import _checkout, _paths
from trunkwright.adopt._generated import Project
from trunkwright.adopt._revisions import Revision, unrevised, write_revision
from trunkwright.adopt._templates import fill, template
from trunkwright.adopt._workflows import find_ci
from trunkwright.bot.features import FEATURES
from trunkwright.bot.features.watch import silent_workflows
from trunkwright.bot.merging import wakes_the_bot
from trunkwright.settings import (
    Workflow,
    child,
    compose,
    entries,
    pairs,
    read_workflow,
    scalar,
)

_TRIGGER = "workflow_dispatch"


def wake_job(workflow: Workflow) -> str:
    others = [job.id for job in workflow.jobs if job.id != _paths.WAKE_JOB]
    return fill(template("wake-job.yml"), {"needs": json.dumps(others)})


def _line_start(text: str, index: int) -> int:
    return text.rfind("\n", 0, index) + 1


def with_trigger(text: str) -> str:
    """Add the bot's trigger to a workflow, in the style that its `on` is written in."""
    top = compose(text)
    node = child(top, "on")
    if (
        not (top and node)
        or child(node, _TRIGGER)
        or _TRIGGER in map(scalar, entries(node))
    ):
        return text
    start, end = node.start_mark.index, node.end_mark.index
    if not isinstance(node, yaml.CollectionNode):
        return f"{text[:start]}[{text[start:end]}, {_TRIGGER}]{text[end:]}"
    is_list = isinstance(node, yaml.SequenceNode)
    if node.flow_style:
        entry = f"{_TRIGGER}, " if is_list else f"{_TRIGGER}: {{}}, "
        return text[: start + 1] + entry + text[start + 1 :]
    # Straight below `on:`, so that no comment is parted from what it is about.
    key = next(k for k, _ in top.value if k.value == "on")
    at = text.index("\n", key.end_mark.index) + 1
    entry = f"- {_TRIGGER}" if is_list else f"{_TRIGGER}:"
    return f"{text[:at]}{' ' * node.start_mark.column}{entry}\n{text[at:]}"


def with_wake_job(text: str, workflow: Workflow) -> str:
    """Add the job that wakes the bot after the other jobs, or renew one that is out of date."""
    jobs = child(compose(text), "jobs")
    if not isinstance(jobs, yaml.MappingNode) or jobs.flow_style:
        return text
    if needs := child(jobs, _paths.WAKE_JOB, "needs"):
        others = [name for name, _ in pairs(jobs) if name != _paths.WAKE_JOB]
        start, end = needs.start_mark.index, needs.end_mark.index
        is_inline = getattr(needs, "flow_style", True)
        return text[:start] + json.dumps(others) + text[end:] if is_inline else text
    end = jobs.end_mark.index
    at = _line_start(text, end) if text[end:].strip() else len(text)
    job = textwrap.indent(wake_job(workflow), " " * jobs.start_mark.column)
    before, after = text[:at].removesuffix("\n") + "\n", text[at:]
    gap = "" if before.endswith("\n\n") else "\n"
    return before + gap + job + (after and f"\n{after}")


def _with_condition(text: str, workflow: Workflow) -> str:
    """Give the job that wakes the bot the `if` of today's template."""
    old = child(compose(text), "jobs", _paths.WAKE_JOB, "if")
    new = scalar(child(compose(wake_job(workflow)), _paths.WAKE_JOB, "if"))
    if not old:
        return text
    start, end = old.start_mark.index, len(text[: old.end_mark.index].rstrip())
    return text[:start] + new + text[end:]


def _prepared(
    project: Project, workflow: Workflow, branches: Sequence[str]
) -> Revision | None:
    """Return the workflow made ready for the bot, or None if the edit would change
    anything else.
    """
    file = unrevised(project, workflow.path)
    text = with_trigger(file.before)
    text = text if wakes_the_bot(workflow) else with_wake_job(text, workflow)
    if not wakes_the_bot(read_workflow(workflow.file, text.encode()), *branches):
        text = _with_condition(text, workflow)
    new = read_workflow(workflow.file, text.encode())
    others = [[j for j in w.jobs if j.id != _paths.WAKE_JOB] for w in (workflow, new)]
    is_sound = (
        not new.problems
        and new.can_be_dispatched
        and wakes_the_bot(new, *branches)
        and others[0] == others[1]
        and new.triggers.keys() == {*workflow.triggers, "workflow_dispatch"}
    )
    # A job may not ask for more permissions than whoever calls its workflow has.
    is_called = "workflow_call" in workflow.triggers and not wakes_the_bot(workflow)
    return replace(file, after=text) if is_sound and not is_called else None


def _print_instructions(workflow: Workflow, branches: Sequence[str]) -> None:
    print(f"left   {workflow.path} as it is. Change it by hand:")
    if not workflow.can_be_dispatched:
        print("  Give it a `workflow_dispatch` trigger with no required input.")
    if "workflow_call" in workflow.triggers:
        print("  Grant `actions: write` wherever another workflow calls it.")
    if not wakes_the_bot(workflow, *branches):
        print("  End its jobs with this one:")
        print(textwrap.indent(wake_job(workflow), " " * 4), end="")


def prepare(project: Project, workflow: Workflow, *branches: str) -> bool:
    """Have the workflow wake the bot from these branches, or print how to and return False."""
    if not (file := _prepared(project, workflow, branches)):
        _print_instructions(workflow, branches)
    elif file.after != file.before:
        write_revision(project, file)
    return bool(file)


def prepare_for_the_watch(project: Project) -> bool:
    """Have each of `trunk_workflows` wake the bot if it watches trunk. Return whether any was changed."""
    config = FEATURES.read_config(_checkout.read(project.root, _paths.CONFIG))[0]
    silent = silent_workflows(config, find_ci(project.root), project.branch)
    changed = [
        w.file for w in silent if prepare(project, w, project.branch, _paths.SOME_PROBE)
    ]
    if changed:
        print(
            f"note: the job `{_paths.WAKE_JOB}` tells the bot of the end of {', '.join(changed)},"
            " for `watch_trunk`."
        )
    return bool(changed)
