"""Finds values in a workflow, with their places in its text."""

import functools
from collections.abc import Iterable

import yaml

from trunkwright.adopt._templates import quoted
from trunkwright.settings import YAML_FAULTS, is_null


@functools.lru_cache
def compose(text: str) -> yaml.Node | None:
    """None if it is not YAML. Unlike in a `Document`, places count in `text` itself."""
    try:
        node: yaml.Node | None = yaml.compose(text, yaml.BaseLoader)
    except YAML_FAULTS:
        return None
    return node


def pairs(node: yaml.Node | None) -> list[tuple[str, yaml.Node]]:
    items = node.value if isinstance(node, yaml.MappingNode) else []
    return [(scalar(key), value) for key, value in items]


def child(node: yaml.Node | None, *keys: str) -> yaml.Node | None:
    for key in keys:
        node = dict(pairs(node)).get(key)
    return node


def entries(node: yaml.Node | None) -> list[yaml.Node]:
    return list(node.value) if isinstance(node, yaml.SequenceNode) else []


def scalar(node: yaml.Node | None) -> str:
    return str(node.value) if isinstance(node, yaml.ScalarNode) else ""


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
