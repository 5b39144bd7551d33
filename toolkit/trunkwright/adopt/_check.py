"""`trunkwright check`: validates the settings, and that the workflows suit them."""

from collections.abc import Iterator
from pathlib import Path

from trunkwright import _checkout, _paths
from trunkwright.adopt._workflows import find_workflows, name_pattern
from trunkwright.bot.features._registry import FEATURES
from trunkwright.settings._config import Config
from trunkwright.settings._document import Problem
from trunkwright.settings._rules import read_rules
from trunkwright.settings._workflows import Workflow


def _warning(root: Path, path: str, near: str, message: str) -> Problem:
    lines = (_checkout.read(root, path) or b"").splitlines()
    line = next((n for n, text in enumerate(lines, 1) if near.encode() in text), 1)
    return Problem(path, line, f"warning: {message}")


def _flow_faults(root: Path, workflow: Workflow | None) -> Iterator[str]:
    if workflow is None or not workflow.takes("sha", "pull_request"):
        yield "is not a workflow that takes the inputs sha and pull_request"
        return
    if "inputs.sha" not in workflow.run_name:
        yield "needs ${{ inputs.sha }} in its run-name, or a crash may start it twice"
    text = (root / _paths.WORKFLOWS / workflow.file).read_bytes()
    if _paths.BOT_WORKFLOW.encode() not in text:
        yield f"should end by dispatching {_paths.BOT_WORKFLOW}, which wakes the bot"


def _warnings(root: Path, config: Config) -> Iterator[Problem]:
    """Gaps that delay the bot until its next sweep, or leave trunk untested."""
    workflows = {workflow.file: workflow for workflow in find_workflows(root)[0]}
    for file in config.trunk_workflows:
        if file not in workflows or not workflows[file].can_be_dispatched:
            message = f"{file} is not a workflow that can be dispatched without inputs"
            yield _warning(root, _paths.CONFIG, file, message)
    for file in (flow.workflow for flow in config.ciflow):
        for fault in _flow_faults(root, workflows.get(file)):
            yield _warning(root, _paths.CONFIG, file, f"{file} {fault}")
    for file in sorted(_paths.OWN_WORKFLOWS & workflows.keys()):
        path = f"{_paths.WORKFLOWS}/{file}"
        text = (root / path).read_bytes().lower()
        # A relay with no `if` lets everything through.
        for handle in config.handles if b"contains(" in text else ():
            if f"'{handle.lower()}'".encode() not in text:
                message = f"the job's `if` does not listen for {handle}"
                yield _warning(root, path, "contains(", message)
        if file == _paths.BOT_WORKFLOW and b"wake-at" not in text:
            message = "it has no `wake` job; delete it and run `trunkwright init`"
            yield _warning(root, path, "jobs:", message)
        if config.cla and b"statuses: read" in text:
            message = "the CLA's status needs `statuses: write`"
            yield _warning(root, path, "statuses:", message)
        is_choosy = file == _paths.RELAY_WORKFLOW and b"labeled" not in text
        if is_choosy and (FEATURES.informs(config) or config.ciflow):
            message = (
                "it passes on too few events; delete it and run `trunkwright init`"
            )
            yield _warning(root, path, "types:", message)
    if bot := workflows.pop(_paths.BOT_WORKFLOW, None):
        path = f"{_paths.WORKFLOWS}/{bot.file}"
        for workflow in workflows.values():
            pattern = name_pattern(workflow.name)
            is_ci = workflow.file != _paths.NOTES_WORKFLOW
            if (
                is_ci
                and workflow.can_check_pull_requests(config)
                and pattern not in bot.followed
            ):
                message = f"add '{pattern}' here, so that its end wakes the bot"
                yield _warning(root, path, "workflows:", message)


def check() -> int:
    root = _checkout.find_root()
    contents = {p: _checkout.read(root, p) for p in (_paths.CONFIG, _paths.RULES)}
    config, problems = FEATURES.read_config(contents[_paths.CONFIG])
    problems += read_rules(contents[_paths.RULES])[1]
    for problem in (*problems, *_warnings(root, config)):
        print(problem)
    for path, content in contents.items():
        if all(problem.path != path for problem in problems):
            print(
                f"{path}: {'absent, so the defaults hold' if content is None else 'ok'}"
            )
    return 1 if problems else 0
