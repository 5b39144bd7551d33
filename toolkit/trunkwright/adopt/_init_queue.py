"""`trunkwright init --queue`: turns the merge queue on, and prepares CI for it."""

import json
import textwrap
from collections.abc import Sequence
from dataclasses import replace

import yaml

from trunkwright import _checkout, _paths
from trunkwright._errors import TrunkwrightError
from trunkwright.adopt._generated import Project
from trunkwright.adopt._revisions import Revision, unrevised
from trunkwright.adopt._templates import fill, quoted, template, yaml_list
from trunkwright.adopt._triggers import with_entries
from trunkwright.adopt._upgrade import write_revision
from trunkwright.adopt._workflows import find_ci
from trunkwright.bot.features import FEATURES
from trunkwright.bot.merging import (
    hazards,
    publishing_hazard,
    queue_workflows,
    wakes_the_bot,
)
from trunkwright.settings import (
    ALL_SECRETS,
    Config,
    Workflow,
    child,
    compose,
    entries,
    pairs,
    read_rules,
    read_workflow,
    scalar,
    secrets_of,
)

_TRIGGER = "workflow_dispatch"
_CAUTION = (
    "The queue runs these workflows on code that is not merged yet, by the event"
    " workflow_dispatch. See that none of their steps deploys or publishes on that event,"
    " and that none needs a pull request."
)


def wake_job(workflow: Workflow) -> str:
    others = [job.id for job in workflow.jobs if job.id != _paths.WAKE_JOB]
    return fill(template("wake-job.yml"), {"needs": json.dumps(others)})


def _line_start(text: str, index: int) -> int:
    return text.rfind("\n", 0, index) + 1


def with_trigger(text: str) -> str:
    """Add the queue's trigger to a workflow, in the style that its `on` is written in."""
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


def _checks(
    project: Project, workflows: Sequence[Workflow], config: Config
) -> list[str]:
    """Return the mandatory workflows, or those of them that already run with no pull request."""
    rules = read_rules(_checkout.read(project.root, _paths.RULES))[0]
    mandatory = [name for rule in rules for name in rule.checks or ()]
    ci = [
        workflow
        for workflow in workflows
        if workflow.jobs and workflow.runs_on("pull_request", project.branch)
        if workflow.file != _paths.LINT_WORKFLOW
    ]
    ci = [w for w in ci if any(map(w.is_named_by, mandatory))] or ci
    ci = [w for w in ci if w.triggers.keys() & {"push", "merge_group"}] or ci
    names = []
    for workflow in ci:
        if not (sign := publishing_hazard(workflow, workflows, config, project.branch)):
            names.append(workflow.name)
            continue
        secrets = ", ".join(secrets_of(workflow, workflows)).replace(ALL_SECRETS, "all")
        print(
            f"note: {workflow.file} is left out of the queue, as it may publish or deploy:"
            f" {sign}. If it is safe on unmerged code, list it under `safe_to_dispatch`, add"
            f" {quoted(workflow.name)} to `queue.checks`, and run this again."
            + (secrets and f" Candidates would get these secrets: {secrets}.")
            + (secrets and " `queue.secrets` lists those that a fork's code may get.")
        )
    return names


def _turn_on(project: Project, workflows: Sequence[Workflow]) -> Config:
    """Add a queue to the config if it has none, and return the config."""
    file = unrevised(project, _paths.CONFIG)
    config, problems = FEATURES.read_config(file.content)
    if problems or file.conflicts:
        lines = "".join(f"\n{problem}" for problem in (*file.conflicts, *problems))
        raise TrunkwrightError(f"mend the config first:{lines}")
    if config.queue:
        return config
    if not (checks := _checks(project, workflows, config)):
        raise TrunkwrightError(
            "no workflow is clearly fit for the queue, which would have nothing to test;"
            f" write `queue: {{checks: [NAME]}}` in {_paths.CONFIG}, and run this again"
        )
    section = (
        "# Each merge must pass these checks on top of its base, and of those ahead of it.\n"
        f"queue:\n  checks:{yaml_list(checks, 4)}\n"
    )
    file = replace(file, after=f"{file.before.rstrip()}\n\n{section}".lstrip())
    config, problems = FEATURES.read_config(file.content)
    if problems or not config.queue:
        raise TrunkwrightError(f"put this into {_paths.CONFIG} yourself:\n{section}")
    write_revision(project, file)
    return config


def _prepared(project: Project, workflow: Workflow) -> Revision | None:
    """Return the workflow made ready for the queue, or None if the edit would change
    anything else.
    """
    file = unrevised(project, workflow.path)
    text = with_trigger(file.before)
    text = text if wakes_the_bot(workflow) else with_wake_job(text, workflow)
    new = read_workflow(workflow.file, text.encode())
    others = [[j for j in w.jobs if j.id != _paths.WAKE_JOB] for w in (workflow, new)]
    is_sound = (
        not new.problems
        and new.can_be_dispatched
        and wakes_the_bot(new)
        and others[0] == others[1]
        and new.triggers.keys() == {*workflow.triggers, "workflow_dispatch"}
    )
    # A job may not ask for more permissions than whoever calls its workflow has.
    is_called = "workflow_call" in workflow.triggers and not wakes_the_bot(workflow)
    return replace(file, after=text) if is_sound and not is_called else None


def _print_instructions(workflow: Workflow) -> None:
    print(f"left   {workflow.path} as it is. Change it by hand:")
    if not workflow.can_be_dispatched:
        print("  Give it a `workflow_dispatch` trigger with no required input.")
    if "workflow_call" in workflow.triggers:
        print("  Grant `actions: write` wherever another workflow calls it.")
    if not wakes_the_bot(workflow):
        print("  End its jobs with this one:")
        print(textwrap.indent(wake_job(workflow), " " * 4), end="")


def _keep_running_on_trunk(
    project: Project, config: Config, files: Sequence[str]
) -> None:
    """List the workflows under `trunk_workflows`, since GITHUB_TOKEN's merges start none."""
    if not (new := [file for file in files if file not in config.trunk_workflows]):
        return
    file = unrevised(project, _paths.CONFIG)
    keys = {key.lower(): node for key, node in pairs(compose(file.before))}
    if node := keys.get("trunk_workflows"):
        text = with_entries(file.before, node, new)
    else:
        text = f"{file.before.rstrip()}\n\ntrunk_workflows:{yaml_list(new, 2)}\n"
    file = replace(file, after=text)
    wanted = replace(config, trunk_workflows=(*config.trunk_workflows, *new))
    if FEATURES.read_config(file.content) == (wanted, []):
        write_revision(project, file)
        print(f"note: each merge by GITHUB_TOKEN now starts {', '.join(new)}.")
    else:
        print(f"note: list {', '.join(new)} under `trunk_workflows` yourself.")


def init_queue() -> int:
    """Run `trunkwright init --queue`, and return its exit status."""
    project = Project.here()
    workflows, trunk, status = find_ci(project.root), project.branch, 0
    config, on_trunk = _turn_on(project, workflows), []
    for workflow in queue_workflows(
        config.queue.checks if config.queue else (), workflows
    ):
        if not (file := _prepared(project, workflow)):
            _print_instructions(workflow)
            status = 1
            continue
        if file.after != file.before:
            write_revision(project, file)
        is_safe = not publishing_hazard(workflow, workflows, config, trunk)
        on_trunk += [workflow.file] * (is_safe and workflow.runs_on("push", trunk))
    _keep_running_on_trunk(project, config, on_trunk)
    for hazard in hazards(config, workflows, trunk, has_actions_token=True):
        print(f"note: {hazard.text} {hazard.remedy}")
    print(f"note: {_CAUTION}")
    return status
