"""The keys, fields and children of the containers that torch's pytree knows."""

import collections
import dataclasses
from collections.abc import Mapping
from typing import Any

from onnx_symbolics._compat.typed import TreeSpec, pytree


def keys_of(spec: TreeSpec) -> list[Any] | None:
    """Return the keys of a mapping's children, or None for any other container."""
    if spec.type is collections.defaultdict:
        return list(spec.context[1])
    if isinstance(spec.type, type) and issubclass(spec.type, Mapping):
        # Whoever registers a class chooses its context.
        keys = spec.context
        if isinstance(keys, (list, tuple)) and len(keys) == spec.num_children:
            return list(keys)
    return None


def fields_of(spec: TreeSpec) -> list[str] | None:
    """Return the field names of a named tuple or a dataclass, and otherwise None."""
    if spec.type is collections.namedtuple:
        return list(spec.context._fields)
    if not dataclasses.is_dataclass(spec.type):
        return None
    # torch.export.register_dataclass lists the children's names, then those left out.
    match spec.context:
        case [list(names), list()] if len(names) == spec.num_children:
            return names
    return None


def field_names(value: object) -> tuple[str, ...]:
    """Return the field names of a named tuple. Any other value has none."""
    return getattr(value, "_fields", ()) if isinstance(value, tuple) else ()


def is_container(value: object) -> bool:
    """Return whether the value is a mapping, a list, a tuple or another pytree node."""
    return isinstance(value, (Mapping, list, tuple)) or not pytree.tree_is_leaf(value)


def children_of(value: Any) -> list[Any] | None:
    """Return what a container holds, one level down, or None for a leaf."""
    if kind := pytree.SUPPORTED_NODES.get(type(value)):
        return list(kind.flatten_fn(value)[0])
    if isinstance(value, Mapping):
        return list(value.values())
    return list(value) if isinstance(value, (list, tuple)) else None
