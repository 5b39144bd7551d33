"""`trunkwright init --queue`: turns the merge queue on, and prepares CI for it."""

import re
import textwrap
from collections.abc import Sequence
from dataclasses import replace

from trunkwright import _checkout, _paths
from trunkwright._errors import TrunkwrightError
from trunkwright.adopt._generated import Project
from trunkwright.adopt._queue_workflows import wake_job, with_trigger, with_wake_job
from trunkwright.adopt._revisions import Revision, unrevised
from trunkwright.adopt._templates import quoted, yaml_list
from trunkwright.adopt._upgrade import write_revision
from trunkwright.adopt._workflows import find_workflows
from trunkwright.bot.features._registry import FEATURES
from trunkwright.bot.policy.queue._workflows import queue_workflows, wakes_the_bot
from trunkwright.settings._rules import read_rules
from trunkwright.settings._workflows import Workflow, read_workflow

_CAUTION = (
    "The queue runs these workflows on code that is not merged yet, by the event"
    " workflow_dispatch. See that none of their steps deploys or publishes on that event,"
    " and that none needs a pull request."
)

# Signs that a workflow can reach beyond its own run. Coverage services do no harm.
_MAY_PUBLISH = re.compile(
    r"secrets\.(?!GITHUB_TOKEN|CODECOV|COVERALLS)|secrets: *inherit|write-all"
    r"|^ *environment:|\b(contents|packages|pages|id-token|deployments): *write"
    r"|publish|deploy|gh-pages",
    re.IGNORECASE | re.MULTILINE,
)


def _may_publish(project: Project, workflow: Workflow) -> bool:
    text = re.sub("(?m)^ *#.*", "", unrevised(project, workflow.path).before)
    return "release" in workflow.triggers or bool(_MAY_PUBLISH.search(text))


def _checks(project: Project, workflows: Sequence[Workflow]) -> list[str]:
    """The mandatory workflows, or those of them that already run with no pull request."""
    rules = read_rules(_checkout.read(project.root, _paths.RULES))[0]
    mandatory = [name for rule in rules for name in rule.checks or ()]
    ci = [
        workflow
        for workflow in workflows
        if workflow.jobs and workflow.runs_on("pull_request", project.branch)
        if workflow.file not in (*_paths.OWN_WORKFLOWS, _paths.LINT_WORKFLOW)
    ]
    ci = [w for w in ci if any(map(w.is_named_by, mandatory))] or ci
    ci = [w for w in ci if w.triggers.keys() & {"push", "merge_group"}] or ci
    risky = [workflow for workflow in ci if _may_publish(project, workflow)]
    for workflow in risky:
        print(
            f"note: {workflow.file} is left out of the queue, as it may publish or uses"
            f" secrets. If it is safe on unmerged code, add {quoted(workflow.name)} to"
            " `queue.checks`, and run this again."
        )
    return [workflow.name for workflow in ci if workflow not in risky]


def _turn_on(project: Project, workflows: Sequence[Workflow]) -> tuple[str, ...]:
    """The queue's checks."""
    file = unrevised(project, _paths.CONFIG)
    config, problems = FEATURES.read_config(file.content)
    if problems or file.conflicts:
        lines = "".join(f"\n{problem}" for problem in (*file.conflicts, *problems))
        raise TrunkwrightError(f"mend the config first:{lines}")
    if config.queue:
        return config.queue.checks
    if not (checks := _checks(project, workflows)):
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
    return config.queue.checks


def _prepared(project: Project, workflow: Workflow) -> Revision | None:
    """None unless reading the result shows that it has gained just what it needs."""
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


def init_queue() -> int:
    project = Project.here()
    workflows, status = find_workflows(project.root)[0], 0
    for workflow in queue_workflows(_turn_on(project, workflows), workflows):
        if not (file := _prepared(project, workflow)):
            _print_instructions(workflow)
            status = 1
        elif file.after != file.before:
            write_revision(project, file)
    print(f"note: {_CAUTION}")
    return status
