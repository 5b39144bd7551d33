"""What a CI workflow needs for the merge queue, and its text with that added."""

import json
import textwrap

import yaml

from trunkwright import _paths
from trunkwright.adopt._nodes import child, compose, entries, pairs, scalar
from trunkwright.adopt._templates import fill, template
from trunkwright.settings import Workflow

_TRIGGER = "workflow_dispatch"


def wake_job(workflow: Workflow) -> str:
    others = [job.id for job in workflow.jobs if job.id != _paths.WAKE_JOB]
    return fill(template("wake-job.yml"), {"needs": json.dumps(others)})


def _line_start(text: str, index: int) -> int:
    return text.rfind("\n", 0, index) + 1


def with_trigger(text: str) -> str:
    """In the style that `on` is written in."""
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
    """After the other jobs, in place of one that is out of date."""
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
