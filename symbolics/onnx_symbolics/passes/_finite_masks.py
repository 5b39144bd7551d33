"""Attention clears the rows that its mask bars. A mask that cannot hold -inf bars none.

Many models mask with the lowest finite number, and add a bias that they have learned.
"""

import math
from collections.abc import Sequence

import numpy
import onnx_ir as ir

from onnx_symbolics.passes._editing import Edit, maker, number_in, remove_if_unread

_KEEP_ELEMENTS = (
    *("Expand", "Gather", "Identity", "Reshape", "Slice", "Squeeze", "Transpose"),
    "Unsqueeze",
)
_DEEPEST, _LARGEST_TABLE = 12, 2**20


def _least(value: ir.Value | None, depth: int = _DEEPEST) -> float:
    """Return a bound below every element of a float32 tensor, or NaN if one may be a NaN."""
    if not value or not depth or value.is_graph_input():
        return math.nan
    if (known := ir.convenience.get_const_tensor(value)) is not None:
        is_small = 0 < known.size <= _LARGEST_TABLE
        return float(known.numpy().min()) if is_small else math.nan
    if node := maker(value, *_KEEP_ELEMENTS):
        return _least(node.inputs[0], depth - 1)
    if node := maker(value, "Where", "Add"):
        bounds = numpy.float32([_least(x, depth - 1) for x in node.inputs[-2:]])  # type: ignore[arg-type]
        with numpy.errstate(all="ignore"):
            return float(bounds.sum() if node.op_type == "Add" else bounds.min())
    if (node := maker(value, "Cast")) and node.inputs[0]:
        is_idle = node.inputs[0].dtype == value.dtype == ir.DataType.FLOAT
        return _least(node.inputs[0], depth - 1) if is_idle else math.nan
    return math.nan


def _is_idle(clearing: ir.Node) -> bool:
    test = maker(clearing.inputs[0], "Less", "Equal")
    best = test and maker(test.inputs[0], "ReduceMax")
    product = maker(clearing.inputs[2], "MatMul")
    weights = product and maker(product.inputs[0], "Softmax")
    scores = weights and maker(weights.inputs[0], "Add")
    if not (test and best and scores) or (mask := best.inputs[0]) not in scores.inputs:
        return False
    limit = test.inputs[1] and ir.convenience.get_const_tensor(test.inputs[1])
    if not limit or limit.dtype != ir.DataType.FLOAT or limit.size != 1:
        return False
    least, number = _least(mask), limit.numpy().item()
    return bool(least >= number if test.op_type == "Less" else least > number)


def drop_idle_clearings(graph: ir.Graph) -> None:
    for node in list(graph):
        is_inner = node.op_type == "Where" and not node.outputs[0].is_graph_output()
        if is_inner and _is_idle(node) and node.inputs[2]:
            node.outputs[0].replace_all_uses_with(node.inputs[2])
            remove_if_unread(node)


def _are_scalars(values: Sequence[ir.Value | None], numbers: list[float]) -> bool:
    is_scalar = all(
        value and value.shape is not None and not len(value.shape) for value in values
    )
    return is_scalar and list(map(number_in, values)) == numbers


def count_barred_rows(graph: ir.Graph, opset: int) -> None:
    """Find barred rows by a sum.

    From opset 18, a ReduceMax makes ONNX Runtime's optimizer give up its fusions.
    """
    for test in [
        node for node in graph if opset >= 18 and node.op_type in ("Less", "Equal")
    ]:
        best, limit = maker(test.inputs[0], "ReduceMax"), test.inputs[1]
        if not (
            best and best.inputs[0] and limit and limit.dtype and len(best.inputs) > 1
        ):
            continue
        mask, axes = best.inputs[0], number_in(best.inputs[1])
        is_lowest = (
            limit.dtype.is_floating_point() and number_in(limit) <= limit.dtype.min
        )
        if (
            not is_lowest
            or math.isnan(axes)
            or not best.attributes.get_int("keepdims", 1)
        ):
            continue
        edit = Edit(test, "rows")
        choice = maker(mask, "Where")
        if (
            choice
            and choice.inputs[0]
            and _are_scalars(choice.inputs[1:], [0, -math.inf])
        ):
            is_open = choice.inputs[0]
        else:
            is_open = edit.op("Not", edit.again(mask))
        count = edit.sum(
            edit.cast(is_open, ir.DataType.FLOAT), [int(axes)], opset, keepdims=1
        )
        edit.finish(edit.op("Equal", count, edit.constant(0, ir.DataType.FLOAT)))
        remove_if_unread(best)
