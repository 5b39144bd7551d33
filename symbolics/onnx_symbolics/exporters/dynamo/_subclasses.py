"""Tensors of the model's own classes, which torch.export cannot make of its fake ones."""

import functools
from typing import Any

import torch
from torch import Tensor

from onnx_symbolics._compat import core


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


def as_subclass(x: Tensor, kind: type) -> Any:
    if not isinstance(x, core.FakeTensor):
        return core.as_subclass(x, kind)
    own, x.__class__ = type(x), core.FakeTensor
    try:
        made = torch.ops.aten.alias.default(x)
    finally:
        x.__class__ = own
    if kind is not Tensor:
        made.__class__ = (
            kind if issubclass(kind, core.FakeTensor) else _fake_class(kind)
        )
    return made


def without_subclass(leaf: Any) -> Any:
    return as_subclass(leaf, Tensor) if "in_eager" in vars(type(leaf)) else leaf
