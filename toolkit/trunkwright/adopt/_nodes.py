"""Finds values in a workflow, with their places in its text."""

import functools

import yaml

from trunkwright.settings._yaml import YAML_FAULTS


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
