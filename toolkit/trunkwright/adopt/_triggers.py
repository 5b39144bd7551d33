"""What wakes the bot: the CI workflows, handles and freeze label that its workflow names."""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass

import yaml

from trunkwright import _paths
from trunkwright.adopt._templates import quoted
from trunkwright.adopt._workflows import name_pattern
from trunkwright.settings import (
    Config,
    Workflow,
    child,
    compose,
    entries,
    is_null,
    scalar,
)

_RELAY_NAME = "trunkwright relay"
_HANDLE = re.compile(r"contains\(\s*github\.event\.comment\.body,\s*'([^']+)'\s*\)")
_LABEL = re.compile(r"github\.event\.label\.name == (fromJSON\('.*?'\)|'(?:[^']|'')*')")


@dataclass(frozen=True)
class Triggers:
    # The workflows' names, as patterns for `workflow_run`.
    workflows: tuple[str, ...] = ()
    handles: tuple[str, ...] = ()
    # The label, written as an Actions expression.
    freeze_label: str | None = None
    hears_issues: bool = False
    # The notes workflow keeps release pull requests, and no draft.
    releases: bool = False

    @property
    def mentions(self) -> str:
        body = "github.event.comment.body"
        return " || ".join(f"contains({body}, '{name}')" for name in self.handles)


def _literal(text: str) -> str:
    if text.isprintable() and not {"{", "}"} & set(text):
        return "'" + text.replace("'", "''") + "'"
    # GitHub would expand a `${{` even inside quotes, and YAML would fold a line break.
    escaped = re.sub("[{}']", lambda match: f"\\u{ord(match[0]):04x}", json.dumps(text))
    return f"fromJSON('{escaped}')"


def needed_triggers(config: Config, workflows: Iterable[Workflow]) -> Triggers:
    names = [
        workflow.name
        for workflow in workflows
        if workflow.file not in _paths.OWN_WORKFLOWS
        and workflow.can_check_pull_requests(config)
    ]
    return Triggers(
        tuple(dict.fromkeys(map(name_pattern, (_RELAY_NAME, *names)))),
        config.handles,
        _literal(config.freeze_label) if config.freeze_label else None,
        hears_issues=bool(config.freeze_label),
        releases=config.release is not None,
    )


def _followed(top: yaml.Node | None) -> yaml.Node | None:
    return child(top, "on", "workflow_run", "workflows")


def triggers_in(text: str) -> Triggers:
    top = compose(text)
    condition = scalar(child(top, "jobs", "bot", "if"))
    label = _LABEL.search(condition)
    return Triggers(
        tuple(map(scalar, entries(_followed(top)))),
        tuple(_HANDLE.findall(condition)),
        label[1] if label else None,
        hears_issues=child(top, "on", "issues") is not None,
        releases=any(
            scalar(child(step, "with", "task")) == "release"
            for step in entries(child(top, "jobs", "notes", "steps"))
        ),
    )


def follow(text: str, patterns: Iterable[str]) -> str:
    """Add the missing patterns to the workflow's `workflow_run` list."""
    node = _followed(compose(text))
    is_list = isinstance(node, yaml.SequenceNode)
    return with_entries(text, node, patterns) if node and is_list else text


def with_entries(text: str, node: yaml.Node, values: Iterable[str]) -> str:
    """Add the values that a list lacks, in its own style. A lone value becomes a list."""
    listed = entries(node)
    missing = [quoted(v) for v in values if v not in map(scalar, listed or [node])]
    if not missing:
        return text
    if not isinstance(node, yaml.SequenceNode):
        start, end = node.start_mark.index, node.end_mark.index
        old = [] if is_null(node) else [text[start:end]]
        gap = " " * (start == end)
        return f"{text[:start]}{gap}[{', '.join((*old, *missing))}]{text[end:]}"
    if not listed:
        at, added = node.end_mark.index - 1, ", ".join(missing)
    elif node.flow_style:
        at, added = listed[-1].end_mark.index, "".join(f", {v}" for v in missing)
    else:
        at = f"{text}\n".index("\n", listed[-1].end_mark.index - 1)
        line = text[: listed[0].start_mark.index].rpartition("\n")[2]
        indent = " " * (len(line) - len(line.lstrip()))
        added = "".join(f"\n{indent}- {value}" for value in missing)
    return text[:at] + added + text[at:]
