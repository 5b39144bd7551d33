"""Walks the nodes of a YAML file, which keep every value as text and know their places.

Each function takes any node, or None, and finds nothing in one of the wrong kind.
"""

import functools

import yaml

# What PyYAML raises. An escape past Unicode gives a ValueError or an OverflowError.
YAML_FAULTS = (yaml.YAMLError, ValueError, OverflowError, RecursionError)
_NULLS = {"", "~", "null", "Null", "NULL"}


@functools.lru_cache
def compose(text: str) -> yaml.Node | None:
    """Parse text that is to be edited, or return None if it is not YAML.

    Unlike in a `Document`, the nodes' places count in `text` itself.
    """
    try:
        node: yaml.Node | None = yaml.compose(text, yaml.BaseLoader)
    except YAML_FAULTS:
        return None
    return node


def is_null(node: yaml.Node | None) -> bool:
    """Return whether the node is missing, blank or a spelling of `null`."""
    plain = isinstance(node, yaml.ScalarNode) and not node.style
    return node is None or (plain and node.value in _NULLS)


def scalar(node: yaml.Node | None) -> str:
    """Return a scalar's text."""
    return str(node.value) if isinstance(node, yaml.ScalarNode) else ""


def entries(node: yaml.Node | None) -> list[yaml.Node]:
    """Return a list's entries."""
    return list(node.value) if isinstance(node, yaml.SequenceNode) else []


def texts_of(node: yaml.Node | None) -> list[str]:
    """Return the texts of a list, or the one text of a scalar."""
    return list(filter(None, (scalar(node), *map(scalar, entries(node)))))


def pairs(node: yaml.Node | None) -> list[tuple[str, yaml.Node]]:
    """Return a mapping's keys with their values, in order and with any repeats."""
    items = node.value if isinstance(node, yaml.MappingNode) else []
    return [(scalar(key), value) for key, value in items]


def fields_of(node: yaml.Node | None) -> dict[str, yaml.Node]:
    """Return a mapping's values by key."""
    return {key: value for key, value in pairs(node) if key}


def child(node: yaml.Node | None, *keys: str) -> yaml.Node | None:
    """Return the value that these keys lead to, through nested mappings."""
    for key in keys:
        node = fields_of(node).get(key)
    return node
