"""Puts new nodes beside one that a pass is mending."""

import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy
import onnx_ir as ir

from onnx_symbolics._core import nested


class Edit:
    """Its nodes go before `node`, and take their names and source line from it."""

    def __init__(self, node: ir.Node, purpose: str) -> None:
        self.node = node
        stem = next(output.name for output in node.outputs if output.name)
        self._names = (f"{stem}/{purpose}{count}" for count in itertools.count())

    def op(
        self,
        op_type: str,
        inputs: Sequence[Any],
        dtype: ir.DataType | None,
        **attributes: Any,
    ) -> ir.Value:
        name = next(self._names)
        output = ir.Value(name=name, type=ir.TensorType(dtype) if dtype else None)
        made = ir.node(
            op_type, inputs, attributes, outputs=[output], name=f"node_{name}"
        )
        made.metadata_props.update(self.node.metadata_props)
        self.node.prepend(made)
        return output

    def again(
        self, first: ir.Value, dtype: ir.DataType | None, op_type: str = ""
    ) -> ir.Value:
        """The node itself, or one with the same attributes, on another first input."""
        inputs = [first, *self.node.inputs[1:]]
        return self.op(
            op_type or self.node.op_type, inputs, dtype, **self.node.attributes
        )

    def constant(self, numbers: Any, dtype: ir.DataType) -> ir.Value:
        array = numpy.asarray(numbers).astype(dtype.numpy())
        return self.op("Constant", [], dtype, value=ir.tensor(array))

    def sum(
        self, x: ir.Value, axes: list[int], opset: int, *, keepdims: int
    ) -> ir.Value:
        """Unlike ReduceMax, ONNX Runtime's optimizer knows its shape at every opset."""
        if opset < 13:
            return self.op("ReduceSum", [x], x.dtype, axes=axes, keepdims=keepdims)
        inputs = [x, self.constant(axes, ir.DataType.INT64)]
        return self.op("ReduceSum", inputs, x.dtype, keepdims=keepdims)

    def cast(self, value: ir.Value, dtype: ir.DataType) -> ir.Value:
        return self.op("Cast", [value], dtype, to=dtype)

    def finish(self, result: ir.Value) -> None:
        """`result` takes the place and the name of the node's one output."""
        (old,) = self.node.outputs
        result.name, result.shape = old.name, old.shape
        result.metadata_props.update(old.metadata_props)
        old.replace_all_uses_with(result, replace_graph_outputs=True)
        assert self.node.graph is not None
        self.node.graph.remove(self.node, safe=True)


def number_in(value: ir.Value | None) -> float:
    """Read a constant of one element. NaN for any other value."""
    known = ir.convenience.get_const_tensor(value) if value else None
    is_number = (
        value and known is not None and known.size == 1 and not value.is_graph_input()
    )
    return float(known.numpy().item()) if is_number and known is not None else math.nan


def remove_if_unread(node: ir.Node | None) -> None:
    """Remove the node if nothing reads it, and then what only it has read."""
    pending = [node]
    while pending:
        node = pending.pop()
        if (
            node
            and node.graph
            and not any(v.uses() or v.is_graph_output() for v in node.outputs)
        ):
            for inner in list(nested(node)):
                pending += [value.producer() for value in inner.inputs if value]
                inner.resize_inputs(0)
            node.graph.remove(node)
