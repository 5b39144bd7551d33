"""`trunkwright init --queue`: turns the merge queue on, and prepares CI for it."""

from collections.abc import Sequence
from dataclasses import replace

from trunkwright import _checkout, _paths
from trunkwright._errors import TrunkwrightError
from trunkwright.adopt._generated import Project
from trunkwright.adopt._revisions import unrevised, write_revision
from trunkwright.adopt._templates import quoted, yaml_list
from trunkwright.adopt._triggers import with_entries
from trunkwright.adopt._wake_job import prepare, prepare_for_the_watch
from trunkwright.adopt._workflows import find_ci
from trunkwright.bot.features import FEATURES
from trunkwright.bot.merging import (
    hazards,
    publishing_hazard,
    queue_workflows,
)
from trunkwright.settings import (
    ALL_SECRETS,
    Config,
    Workflow,
    compose,
    pairs,
    read_rules,
    secrets_of,
)

_CAUTION = (
    "The queue runs these workflows on code that is not merged yet, by the event"
    " workflow_dispatch. See that none of their steps deploys or publishes on that event,"
    " and that none needs a pull request."
)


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
        if not prepare(project, workflow):
            status = 1
            continue
        is_safe = not publishing_hazard(workflow, workflows, config, trunk)
        on_trunk += [workflow.file] * (is_safe and workflow.runs_on("push", trunk))
    _keep_running_on_trunk(project, config, on_trunk)
    prepare_for_the_watch(project)
    for hazard in hazards(config, workflows, trunk, has_actions_token=True):
        print(f"note: {hazard.text} {hazard.remedy}")
    print(f"note: {_CAUTION}")
    return status
