"""Mends a mean and a group norm, where a dynamic axis may be empty at run time."""

import math
from collections.abc import Collection, Sequence

import onnx_ir as ir

from onnx_symbolics._core import downstream
from onnx_symbolics.passes._editing import Edit
from onnx_symbolics.passes._non_finite import IS_USERS

_T = ir.DataType
# An exporter's marks: on a node that takes no empty input, and on a value whose shape
# the file does not declare.
IS_NEVER_EMPTY = "onnx_symbolics.is_never_empty"
# The key under which a value holds the sizes that the exporter knew.
SIZES = "onnx_symbolics.sizes"
_SIZED_BY_VALUES = {
    "Compress",
    "Loop",
    "NonMaxSuppression",
    "NonZero",
    "Range",
    "Unique",
}
_ELEMENTWISE = {
    *("Abs", "Add", "BatchNormalization", "Cast", "Clip", "Div", "Erf", "Gelu"),
    *("HardSigmoid", "HardSwish", "Identity", "LeakyRelu", "Mul", "Pow", "Reciprocal"),
    *("Relu", "Sigmoid", "Sqrt", "Sub", "Tanh"),
}
_WINDOWS = ("AveragePool", "Conv", "ConvTranspose", "MaxPool")


def _sizes(value: ir.Value) -> Sequence[object] | None:
    return value.meta.get(SIZES) or (None if value.shape is None else list(value.shape))


def _integers(value: ir.Value | None) -> list[int] | None:
    tensor = ir.convenience.get_const_tensor(value) if value else None
    return None if tensor is None else list(tensor.numpy().reshape(-1).tolist())


def _sources(value: ir.Value, depth: int = 5) -> set[ir.Value]:
    """Gather it and what it is computed from, element by element."""
    node = value.producer()
    if not depth or node is None or node.op_type not in _ELEMENTWISE:
        return {value}
    computed = (x for x in node.inputs if x and not ir.convenience.get_const_tensor(x))
    return {value}.union(*(_sources(source, depth - 1) for source in computed))


def _only_normalizes(value: ir.Value, sources: set[ir.Value], depth: int = 8) -> bool:
    """Return whether it only goes back into the tensor that it came from, which is empty too."""
    return bool(depth and not value.is_graph_output()) and all(
        user.op_type in _ELEMENTWISE
        and (
            any(x is not value and x and _sources(x, 2) & sources for x in user.inputs)
            or _only_normalizes(user.outputs[0], sources, depth - 1)
        )
        for user in value.consumers()
    )


class _Graph:
    def __init__(self, graph: ir.Graph, positive: Collection[object]) -> None:
        self._positive = positive
        free = {x for x in graph.inputs if x.shape is None or not x.shape.is_static()}
        numbers = {x for x in graph.inputs if x.shape is not None and not len(x.shape)}
        self._varying = free | downstream(
            graph,
            lambda node: node.op_type in _SIZED_BY_VALUES
            or (node.op_type == "Slice" and not all(map(_integers, node.inputs[1:])))
            or not (free | numbers).isdisjoint(node.inputs),
        )
        self._graph = graph

    def may_be_empty(self, x: ir.Value, axes: Sequence[int] | None) -> bool:
        if (sizes := _sizes(x)) is None:
            return x in self._varying or x.graph is not self._graph
        return any(
            not isinstance(size, int) and size not in self._positive
            for size in (sizes if not axes else [sizes[axis] for axis in axes])
        )

    def mend_mean(self, node: ir.Node) -> None:
        """The runtime's mean of nothing is 0, and torch's is NaN."""
        x, given = node.inputs[0], node.inputs[1] if len(node.inputs) > 1 else None
        axes = node.attributes.get_ints("axes") or _integers(given)
        if not (x and x.dtype and x.dtype.is_floating_point()):
            return
        if node.meta.get(IS_NEVER_EMPTY) or not self.may_be_empty(x, axes):
            return
        sources = _sources(x)
        makers = {made.op_type for value in sources if (made := value.producer())}
        is_of_an_image = axes and 0 not in axes and makers.intersection(_WINDOWS)
        is_kept = node.attributes.get_int("keepdims", 1)
        if is_of_an_image or (is_kept and _only_normalizes(node.outputs[0], sources)):
            return
        edit = Edit(node, "empty")
        if axes and min(axes) < 0 and (sizes := _sizes(x)):
            # The runtime misreads a negative axis of an empty tensor.
            axes = [axis % len(sizes) for axis in axes]
            if given:
                node.replace_input_with(1, edit.constant(axes))
            else:
                node.attributes.add(ir.AttrInt64s("axes", axes))
        has_any = edit.cast(edit.cast(edit.op("Size", x), _T.BOOL), x.dtype)
        edit.finish(edit.op("Div", edit.again(x), has_any))

    def mend_groups(self, reshape: ir.Node) -> None:
        """Stock reshapes to [0, groups, -1], and of an empty batch -1 could be any size."""
        x, shape = reshape.inputs[0], _integers(reshape.inputs[1])
        if not (x and shape and shape[::2] == [0, -1] and self.may_be_empty(x, [0])):
            return
        edit, groups, sizes = Edit(reshape, "empty"), shape[1], _sizes(x)
        known = [size for size in (sizes or ())[1:] if isinstance(size, int)]
        if sizes and len(known) == len(sizes) - 1:
            whole = edit.constant([0, groups, math.prod(known) // groups], _T.INT64)
        else:
            ends = (edit.constant([end]) for end in (1, 2**62))
            rest = edit.op("Slice", edit.op("Shape", x), *ends)
            count = edit.op("ReduceProd", rest)
            each = edit.op("Div", count, edit.constant(groups))
            # ONNX Runtime would put -1 back into a Concat with one unknown.
            last = edit.op("Mul", each, edit.constant([0, 0, 1]))
            whole = edit.op("Add", last, edit.constant([0, groups, 0]))
        reshape.replace_input_with(1, whole)


def allow_for_empty_axes(
    graph: ir.Graph, opset: int, positive: Collection[object]
) -> None:
    """Mend the nodes whose input may be empty.

    `positive` are the symbolic sizes that were declared to be 1 or more.
    """
    nodes = [
        node
        for node in graph.all_nodes()
        if node.op_type in ("ReduceMean", "InstanceNormalization")
        and not (node.domain or node.meta.get(IS_USERS))
    ]
    known = _Graph(graph, positive) if nodes else None
    for node in nodes:
        assert known and node.inputs[0]
        maker = node.inputs[0].producer()
        if node.op_type == "ReduceMean":
            known.mend_mean(node)
        elif maker and maker.op_type == "Reshape" and opset >= 10:
            known.mend_groups(maker)
