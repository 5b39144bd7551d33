"""Puts new nodes beside one that a pass is mending."""

import itertools
import math

import onnx_ir as ir

from onnx_symbolics._core import NodeBuilder, nested


class Edit(NodeBuilder):
    """A builder whose nodes go before `node`, with its name and its source line."""

    def __init__(self, node: ir.Node, purpose: str) -> None:
        stem = next(output.name for output in node.outputs if output.name)
        super().__init__(f"{stem}/{purpose}{count}" for count in itertools.count())
        self.node = node

    def _place(self, node: ir.Node) -> None:
        node.metadata_props.update(self.node.metadata_props)
        self.node.prepend(node)

    def again(self, first: ir.Value, op_type: str = "") -> ir.Value:
        """Add a copy of the node with another first input, and maybe another operator."""
        inputs = [first, *self.node.inputs[1:]]
        return self.op(op_type or self.node.op_type, *inputs, **self.node.attributes)

    def sum(
        self, x: ir.Value, axes: list[int], opset: int, *, keepdims: int
    ) -> ir.Value:
        """Add a ReduceSum.

        ONNX Runtime's optimizer knows its shape at every opset, unlike ReduceMax's.
        """
        return self.op_with_axes("ReduceSum", x, axes, opset, keepdims=keepdims)

    def finish(self, result: ir.Value) -> None:
        """Give `result` the place and the name of the node's one output."""
        (old,) = self.node.outputs
        result.name, result.shape = old.name, old.shape
        result.metadata_props.update(old.metadata_props)
        old.replace_all_uses_with(result, replace_graph_outputs=True)
        assert self.node.graph is not None
        self.node.graph.remove(self.node, safe=True)


def maker(value: ir.Value | None, *op_types: str) -> ir.Node | None:
    """Return the node that gives the value, if it is one of these standard operators."""
    node = value.producer() if value else None
    return node if node and node.op_type in op_types and not node.domain else None


def sizes_in(value: ir.Value | None) -> list[object]:
    """List its sizes, each of which equals another only where that is known."""
    sizes = value.shape or () if value else ()
    return [n if isinstance(n, int) else n.value or object() for n in sizes]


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
