"""The writing of ONNX nodes, which the fixes and the passes share."""

import abc
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy
import onnx_ir as ir
import torch

from onnx_symbolics._core._dtypes import ONNX_DTYPES

_GIVE_BOOL = {
    *("Equal", "Greater", "GreaterOrEqual", "Less", "LessOrEqual", "IsInf", "IsNaN"),
    *("And", "Not", "Or", "Xor"),
}
_GIVE_INT64 = {"ArgMax", "ArgMin", "NonZero", "Shape", "Size"}


def _in_onnx(dtype: ir.DataType | torch.dtype) -> ir.DataType:
    return ONNX_DTYPES[dtype] if isinstance(dtype, torch.dtype) else dtype


def _result_dtype(
    op_type: str, inputs: Sequence[ir.Value | None], attributes: Mapping[str, Any]
) -> Any:
    if op_type in _GIVE_BOOL:
        return ir.DataType.BOOL
    if op_type in _GIVE_INT64:
        return ir.DataType.INT64
    if "to" in attributes:
        return attributes["to"]
    if "value" in attributes:
        return attributes["value"].dtype
    first = inputs[1 if op_type == "Where" else 0]
    return first.dtype if first else None


class NodeBuilder(abc.ABC):
    """A writer of ONNX nodes. Its subclass decides where each node goes.

    New values take their names from `names`. A dtype may be torch's or ONNX's.
    """

    def __init__(self, names: Iterator[str]) -> None:
        self._names = names

    @abc.abstractmethod
    def _place(self, node: ir.Node) -> None:
        """Put a new node where it belongs."""

    def _value(self, dtype: ir.DataType | None) -> ir.Value:
        kind = ir.TensorType(dtype) if dtype else None
        return ir.Value(name=next(self._names), type=kind)

    def add(
        self,
        op_type: str,
        inputs: Sequence[ir.Value | None],
        attributes: Mapping[str, Any],
        dtypes: Sequence[ir.DataType | None],
    ) -> Sequence[ir.Value]:
        """Add a node with one output for each of `dtypes`, and return the outputs."""
        outputs = [self._value(dtype) for dtype in dtypes]
        name = f"node_{outputs[0].name}"
        self._place(ir.node(op_type, inputs, attributes, outputs=outputs, name=name))
        return outputs

    def op(self, op_type: str, *inputs: ir.Value | None, **attributes: Any) -> ir.Value:
        """Add a node with one output, and return that.

        The output has the first input's dtype, unless `_result_dtype` knows better.
        """
        dtype = _result_dtype(op_type, inputs, attributes)
        return self.add(op_type, inputs, attributes, [dtype])[0]

    def op_with_axes(
        self,
        op_type: str,
        x: ir.Value,
        axes: Sequence[int],
        opset: int,
        **attributes: Any,
    ) -> ir.Value:
        """Add a reduction, Squeeze or Unsqueeze. Old opsets take axes as attributes."""
        since = 13 if op_type in ("Squeeze", "Unsqueeze", "ReduceSum") else 18
        if opset < since:
            return self.op(op_type, x, axes=list(axes), **attributes)
        return self.op(op_type, x, self.constant(axes), **attributes)

    def literal(
        self, values: Any, dtype: ir.DataType | torch.dtype
    ) -> ir.TensorProtocol:
        """Return numbers as a tensor for an attribute.

        For a dtype of torch's, they are rounded or wrapped as torch converts them.
        """
        array = numpy.asarray(values)
        if isinstance(dtype, torch.dtype):
            exact = torch.from_numpy(array).to(dtype)
            array = (exact.float() if dtype == torch.bfloat16 else exact).numpy()
        return ir.tensor(array.astype(_in_onnx(dtype).numpy()))

    def constant(
        self, values: Any, dtype: ir.DataType | torch.dtype = ir.DataType.INT64
    ) -> ir.Value:
        return self.op("Constant", value=self.literal(values, dtype))

    def cast(self, x: ir.Value, dtype: ir.DataType | torch.dtype) -> ir.Value:
        """Return `x` in that dtype, with no Cast if it has the dtype already."""
        to = _in_onnx(dtype)
        return x if x.dtype == to else self.op("Cast", x, to=to)

    def size(self, x: ir.Value, axis: int) -> ir.Value:
        """Return the size of an axis at run time, as a scalar."""
        return self.op("Gather", self.op("Shape", x), self.constant(axis))

    def count_to(self, end: ir.Value) -> ir.Value:
        """Return `arange(end)` of an int64 scalar, as a Range of opset 11 or later."""
        return self.op("Range", self.constant(0), end, self.constant(1))
