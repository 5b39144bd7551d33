"""Keeps a NaN and -inf through MaxPool, which skips the one and cuts off the other.

The nodes are among those that ONNX Runtime runs in its blocked layout for images, so
the tensors between two convolutions need not be reordered.
"""

import math

import onnx_ir as ir

from onnx_symbolics.passes._editing import Edit, number_in
from onnx_symbolics.passes._non_finite import IS_USERS, may_be_nan

_T = ir.DataType


def _is_never_negative(value: ir.Value | None, depth: int = 12) -> bool:
    node = value.producer() if value else None
    if node is None or not depth:
        return False
    if node.op_type == "Clip" and len(node.inputs) > 1:
        return number_in(node.inputs[1]) >= 0
    if node.op_type in ("Concat", "MaxPool"):
        return all(_is_never_negative(source, depth - 1) for source in node.inputs)
    return node.op_type in ("Abs", "Exp", "Relu", "Sigmoid")


def _needs_mending(node: ir.Node) -> bool:
    """Return whether it is a MaxPool to mend.

    The `nan-pooling` fix has seen to one whose indices are used.
    """
    if node.op_type != "MaxPool" or node.domain or node.meta.get(IS_USERS):
        return False
    x, has_indices = node.inputs[0], any(
        v.uses() or v.is_graph_output() for v in node.outputs[1:]
    )
    return bool(
        x
        and x.dtype
        and x.dtype.is_floating_point()
        and may_be_nan(x)
        and not has_indices
    )


def _zero_or_nan(edit: Edit, x: ir.Value, is_never_negative: bool) -> ir.Value:
    """Return NaN for each window that holds one, and 0 for the others."""
    dtype, options = x.dtype, dict(edit.node.attributes)
    options.pop("storage_order", None)
    gaps = options.pop("dilations", None)
    assert dtype is not None
    if dtype == _T.DOUBLE or (gaps and set(gaps.as_ints()) != {1}):
        flags = edit.cast(edit.op("IsNaN", x), _T.FLOAT)
        found = edit.cast(edit.again(flags), _T.BOOL)
        choices = (edit.constant(number, dtype) for number in (math.nan, 0))
        return edit.op("Where", found, *choices)
    # Without negative numbers, two infinities cannot add up to a NaN.
    sizes = x if is_never_negative else edit.op("Relu", x)
    mean = edit.op("AveragePool", sizes, **options)
    # OpenVINO reads a beta of 0 as the default, 0.5.
    return edit.op("HardSigmoid", mean, alpha=-1.0, beta=-1.0)


def _mend(node: ir.Node, is_never_negative: bool) -> None:
    node.resize_outputs(1)
    edit, x, (result,) = Edit(node, "nan"), node.inputs[0], node.outputs
    assert x is not None and x.dtype is not None
    goes_to_relu = not result.is_graph_output() and all(
        user.op_type == "Relu" for user in result.consumers()
    )
    if is_never_negative or goes_to_relu or x.dtype not in (_T.FLOAT, _T.DOUBLE):
        largest = edit.again(x)
    else:
        # The runtime starts from the lowest number, and no other half overflows again.
        halves = edit.op("Mul", x, edit.constant(0.5, x.dtype))
        half = edit.again(halves)
        largest = edit.op("Add", half, half)
    edit.finish(edit.op("Add", largest, _zero_or_nan(edit, x, is_never_negative)))


def keep_non_finite_in_pools(graph: ir.Graph) -> None:
    pools = {
        n: _is_never_negative(n.inputs[0])
        for n in graph.all_nodes()
        if _needs_mending(n)
    }
    for node, is_never_negative in pools.items():
        _mend(node, is_never_negative)
