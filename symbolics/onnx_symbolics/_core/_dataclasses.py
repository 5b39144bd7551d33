"""A dataclass that pytree does not know travels as a named tuple of what it holds.

Registering its class would outlast the export, and clash with the user's own call.
"""

import collections
import dataclasses
import functools
from typing import Any

from onnx_symbolics._compat import pytree


class _Opened:
    # The class, and the names of what it holds. No field can have such a name.
    __dataclass__: tuple[type, tuple[str, ...]]


@functools.lru_cache(maxsize=256)
def _tuple_for(kind: type, names: tuple[str, ...]) -> Any:
    fields = collections.namedtuple("Fields", names, rename=True)  # type: ignore[misc]
    return type(kind.__name__, (fields, _Opened), {"__dataclass__": (kind, names)})


def opened(value: Any) -> Any:
    """Anything else stays as it is. What `__post_init__` added follows the fields."""
    is_instance = dataclasses.is_dataclass(value) and not isinstance(value, type)
    if not is_instance or type(value) in pytree.SUPPORTED_NODES or callable(value):
        return value
    fields = [f.name for f in dataclasses.fields(value) if hasattr(value, f.name)]
    names = tuple(dict.fromkeys([*fields, *getattr(value, "__dict__", ())]))
    kind: Any = type(value)
    return _tuple_for(kind, names)(*(getattr(value, name) for name in names))


def restored(tree: Any) -> Any:
    """As the model takes it, with each dataclass an instance of its class again."""

    def restore(value: Any) -> Any:
        if not isinstance(value, _Opened):
            return value
        kind, names = value.__dataclass__
        instance: object = object.__new__(kind)
        for name, item in zip(names, value, strict=True):  # type: ignore[call-overload]
            object.__setattr__(instance, name, restored(item))
        return instance

    leaves = pytree.tree_leaves(tree, is_leaf=_is_opened)
    # Else a registered class, which may be a cache, would be rebuilt for nothing.
    if not any(map(_is_opened, leaves)):
        return tree
    return pytree.tree_map(restore, tree, is_leaf=_is_opened)


def _is_opened(value: object) -> bool:
    return isinstance(value, _Opened)
