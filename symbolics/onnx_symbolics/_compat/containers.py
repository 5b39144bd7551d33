"""The keys, fields and children of the containers that torch's pytree knows."""

import collections
import dataclasses
from collections.abc import Mapping
from typing import Any

from onnx_symbolics._compat.typed import TreeSpec, pytree


def keys_of(spec: TreeSpec) -> list[Any] | None:
    """The keys of a mapping's children; None for any other container."""
    if spec.type is collections.defaultdict:
        return list(spec.context[1])
    if isinstance(spec.type, type) and issubclass(spec.type, Mapping):
        # Whoever registers a class chooses its context.
        keys = spec.context
        if isinstance(keys, (list, tuple)) and len(keys) == spec.num_children:
            return list(keys)
    return None


def fields_of(spec: TreeSpec) -> list[str] | None:
    """The names of the children of a named tuple or a dataclass."""
    if spec.type is collections.namedtuple:
        return list(spec.context._fields)
    if not dataclasses.is_dataclass(spec.type):
        return None
    # torch.export.register_dataclass lists those that are children, then those left out.
    match spec.context:
        case [list(names), list()] if len(names) == spec.num_children:
            return names
    return None


def field_names(value: object) -> tuple[str, ...]:
    """Those of a named tuple."""
    return getattr(value, "_fields", ()) if isinstance(value, tuple) else ()


def is_container(value: object) -> bool:
    return isinstance(value, (Mapping, list, tuple)) or not pytree.tree_is_leaf(value)


def children_of(value: Any) -> list[Any] | None:
    """What a container holds, one level down; None for a leaf."""
    if kind := pytree.SUPPORTED_NODES.get(type(value)):
        return list(kind.flatten_fn(value)[0])
    if isinstance(value, Mapping):
        return list(value.values())
    return list(value) if isinstance(value, (list, tuple)) else None
