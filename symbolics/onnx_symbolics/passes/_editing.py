"""Puts new nodes beside one that a pass is mending."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy
import onnx_ir as ir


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
