"""The private parts of torch that the rest of the package needs."""

import collections
import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeGuard

import torch
from torch._ops import OpOverload
from torch._subclasses.fake_tensor import FakeTensor, unset_fake_temporarily
from torch.utils import _pytree as pytree
from torch.utils._python_dispatch import TorchDispatchMode, _disable_current_modes
from torch.utils._pytree import TreeSpec

__all__ = [
    "OpOverload",
    "TensorKey",
    "TorchDispatchMode",
    "TreeSpec",
    "children_of",
    "has_data",
    "is_container",
    "keys_of",
    "pytree",
    "swapped",
]


@contextmanager
def swapped(owner: Any, name: str, replacement: Any) -> Iterator[None]:
    """Replaces an attribute that `owner` has or inherits, and leaves no trace after."""
    getattr(owner, name)
    own = vars(owner).get(name)
    setattr(owner, name, replacement)
    try:
        yield
    finally:
        if own is None:
            delattr(owner, name)
        else:
            setattr(owner, name, own)


def has_data(value: object) -> TypeGuard[torch.Tensor]:
    return (
        isinstance(value, torch.Tensor)
        and not isinstance(value, FakeTensor)
        and not value.is_meta
    )


@dataclass(frozen=True)
class TensorKey:
    """The value of a tensor that is a dict's key, which outlives the trace."""

    values: str
    dtype: str

    @classmethod
    def of(cls, key: torch.Tensor) -> "TensorKey":
        known = key.constant if isinstance(key, FakeTensor) else key
        if known is None:
            raise TypeError(
                "A dict's key is computed by the model. Use str or int keys."
            )
        with unset_fake_temporarily(), _disable_current_modes():
            values = known.tolist()
        return cls(json.dumps(values), str(key.dtype).removeprefix("torch."))


def keys_of(spec: TreeSpec) -> list[Any] | None:
    """The keys of a mapping's children; None for any other container."""
    if spec.type is collections.defaultdict:
        return list(spec.context[1])
    if isinstance(spec.type, type) and issubclass(spec.type, Mapping):
        return list(spec.context)
    return None


def is_container(value: object) -> bool:
    return isinstance(value, (Mapping, list, tuple)) or not pytree.tree_is_leaf(value)


def children_of(value: Any) -> list[Any] | None:
    """What a container holds, one level down; None for a leaf."""
    if isinstance(value, Mapping):
        return list(value.values())
    if isinstance(value, (list, tuple)):
        return list(value)
    kind = pytree.SUPPORTED_NODES.get(type(value))
    return list(kind.flatten_fn(value)[0]) if kind else None
