"""Tensors of the model's own classes, which torch.export cannot make of its fake ones."""

import contextlib
import functools
from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor

from onnx_symbolics._compat import core, pytree


@functools.cache
def _fake_class(kind: type) -> type:
    """Return a class that has the model's methods and `__torch_function__`, and no data."""
    fake: Any = type("FakeTensor", (core.FakeTensor,), {})
    made: type = type(kind)(kind.__name__, (kind, fake), {"in_eager": kind})
    # Afterwards, since torch takes the usual one from each new class of fake tensors.
    fake.__torch_function__ = vars(Tensor)["__torch_function__"]
    return made


def class_of(x: Tensor) -> type:
    """Return the class that a tensor would have in eager."""
    if type(x) is core.FakeTensor:
        return torch.nn.Parameter if isinstance(x, torch.nn.Parameter) else Tensor
    found: type = vars(type(x)).get("in_eager", type(x))
    return found


def of_own_classes(tree: Any) -> list[Any]:
    return [x for x in pytree.tree_leaves(tree) if "in_eager" in vars(type(x))]


@contextlib.contextmanager
def as_plain_fakes(tensors: list[Any]) -> Iterator[None]:
    """Hide their classes from torch within the block."""
    with contextlib.ExitStack() as stack:
        for x in tensors:
            stack.callback(setattr, x, "__class__", type(x))
            x.__class__ = core.FakeTensor
        yield


def as_subclass(x: Tensor, kind: type) -> Any:
    if not isinstance(x, core.FakeTensor):
        return core.as_subclass(x, kind)
    with as_plain_fakes([x]):
        made = torch.ops.aten.alias.default(x)
    if kind is not Tensor:
        made.__class__ = (
            kind if issubclass(kind, core.FakeTensor) else _fake_class(kind)
        )
    return made


def without_subclass(leaf: Any) -> Any:
    return as_subclass(leaf, Tensor) if of_own_classes([leaf]) else leaf
