"""Sizes as the TorchScript tracer holds them, for the `size-branches` fix."""

from typing import Any

import torch
from torch import Tensor

from onnx_symbolics._compat import jit, unrecorded
from onnx_symbolics._core import EXACT_DTYPES
from onnx_symbolics.exporters.size_branches import ByValue, Merge, Sizes
from onnx_symbolics.exporters.torchscript._immutable_sizes import in_doubles, is_size
from onnx_symbolics.exporters.torchscript._traced_numbers import (
    TracedNumber,
    operand,
    traced,
    value_of,
)
from onnx_symbolics.fixes import EITHER

_SIZES = ("aten::size", "aten::numel")


def _is_of_sizes(tensor: Tensor) -> bool:
    """Return whether the graph computes it from sizes and constants alone, with a size in it."""
    pending, seen, has_size = [jit.get_value_trace(tensor)], set[int](), False
    while pending:
        value = pending.pop()
        node = value.node()
        if node.kind() in ("prim::Param", "prim::GetAttr", "prim::TracedAttr"):
            return False
        if node.kind() in _SIZES:
            has_size = True
        elif node.kind() == "prim::ListUnpack" and _is_merge(node.input().node()):
            condition, *sides = node.input().node().inputs()
            pending += [condition, *(s.node().inputsAt(value.offset()) for s in sides)]
        elif value.unique() not in seen:
            seen.add(value.unique())
            pending += node.inputs()
    return has_size


def _is_merge(node: Any) -> bool:
    return bool(node.kind() == EITHER.name())


class TracedSizes(Sizes):
    def traced(self, value: Any) -> Any:
        if not isinstance(value, Tensor | TracedNumber) or not jit.get_tracing_state():
            return None
        if isinstance(value, TracedNumber):
            dtype = EXACT_DTYPES[type(value_of(value))]
            return value if _is_of_sizes(operand(value, dtype)) else None
        if value.dim() or value.is_complex() or not _is_of_sizes(value):
            return None
        value = in_doubles(value)
        with unrecorded():
            number = value.item()
        return traced(number, value)

    def is_a_number(self, value: Any) -> bool:
        return is_size(value)

    def by_value(self, test: Any) -> ByValue | None:
        if not isinstance(test, Tensor | TracedNumber) or not jit.get_tracing_state():
            return None
        if isinstance(test, TracedNumber):
            test = operand(test, torch.bool)
        truth = test.reshape([]).bool()
        with unrecorded():
            return ByValue(truth, bool(truth))

    def in_example(self, number: Any) -> Any:
        return value_of(number)

    def tensor(self, number: Any, dtype: torch.dtype) -> Tensor:
        return operand(number, dtype)

    def number(self, tensor: Tensor, in_example: Any) -> Any:
        return traced(in_example, tensor)

    def as_in(self, value: Any, other: Any) -> Any:
        if isinstance(value, TracedNumber) and type(other) in EXACT_DTYPES:
            tensor = operand(value, EXACT_DTYPES[type(other)])
            return traced(other, self.as_in(tensor, other))
        if not isinstance(value, Tensor):
            return value
        with unrecorded():
            if type(other) in EXACT_DTYPES:
                made = value.new_tensor(other)
            elif isinstance(other, Tensor) and other.shape != value.shape:
                made = value.new_zeros(other.shape)
            else:
                return value
        jit.set_value_trace(made, jit.get_value_trace(value))
        return made

    def note_range(self, index: Any, count: Any) -> None:
        """Do nothing, since the tracer has the number itself."""

    def negation(self, truth: Any) -> Any:
        return truth ^ True

    def extreme(self, a: Any, b: Any, *, is_max: bool) -> Any:
        truth = b > a if is_max else b < a
        if not isinstance(truth, TracedNumber):
            return b if truth else a
        return Merge(self, truth).of(b, a)

    def note_shape(self, merged: Tensor, in_example: Tensor) -> None:
        """Do nothing, since the tracer has the example's own tensors."""
