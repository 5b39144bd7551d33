"""Keeps a NaN or an infinity where ONNX Runtime would make a number of it.

Its extremes and their indices pass over a NaN, and a Clip that lacks a bound cuts off at
the largest float. Each node that is mended costs one more look at its input.
"""

import math

import onnx_ir as ir

from onnx_symbolics.passes._editing import Edit

_T = ir.DataType
# Marks a node of a translation that the user gave.
IS_USERS = "onnx_symbolics.is_users"
_EXTREMES = ("ReduceMax", "ReduceMin", "ArgMax", "ArgMin")
_MOVES = ("Expand", "Identity", "Reshape", "Slice", "Squeeze", "Transpose", "Unsqueeze")


def may_be_nan(value: ir.Value | None, depth: int = 8) -> bool:
    assert value is not None
    if (
        known := ir.convenience.get_const_tensor(value)
    ) is not None and known.size == 1:
        return value.is_graph_input() or math.isnan(known.numpy().item())
    if value.dtype is not None and not value.dtype.is_floating_point():
        return False
    node = value.producer()
    if node and node.op_type == "DequantizeLinear":
        return False
    if node is None or not depth or node.op_type not in ("Cast", "Where", *_MOVES):
        return True
    sources = node.inputs[1:] if node.op_type == "Where" else node.inputs[:1]
    return any(may_be_nan(source, depth - 1) for source in sources)


def _only_finds_barred_rows(node: ir.Node) -> bool:
    """Return whether it only asks which rows of an attention mask are all -inf."""
    result = node.outputs[0]
    limits = [
        user.op_type in ("Equal", "Less")
        and ir.convenience.get_const_tensor(user.inputs[1] or result)
        for user in result.consumers()
    ]
    return not result.is_graph_output() and all(
        limit and limit.size == 1 and limit.numpy().item() <= limit.dtype.min
        for limit in limits
    )


def _extreme(edit: Edit, x: ir.Value, opset: int) -> None:
    node = edit.node
    # Not uint8, which would be quicker, since TensorRT takes none inside a graph.
    flags = edit.cast(edit.op("IsNaN", x), _T.FLOAT)
    if node.op_type.startswith("Reduce"):
        assert x.dtype is not None
        found = edit.again(flags, "ReduceMax")
        nan = edit.constant(math.nan, x.dtype)
    else:
        nan = edit.again(flags, "ArgMax")
        axis = node.attributes.get_int("axis", 0)
        kept = node.attributes.get_int("keepdims", 1)
        found = edit.sum(flags, [axis], opset, keepdims=kept)
    has_nan = edit.op("Greater", found, edit.constant(0, _T.FLOAT))
    edit.finish(edit.op("Where", has_nan, nan, edit.again(x)))


def _clip(edit: Edit, x: ir.Value, opset: int) -> None:
    node, limits = edit.node, {"min": -math.inf, "max": math.inf}
    dtype = x.dtype
    assert dtype is not None
    if opset < 11:
        for name in limits.keys() - node.attributes.keys():
            node.attributes.add(ir.AttrFloat32(name, limits[name]))
        return
    node.resize_inputs(3)
    bounds = dict(zip(("Max", "Min"), node.inputs[1:], strict=True))
    if any(bound is not None and may_be_nan(bound) for bound in bounds.values()):
        for op_type, bound in bounds.items():
            x = x if bound is None else edit.op(op_type, x, bound)
        edit.finish(x)
        return
    for index, limit in enumerate(limits.values(), 1):
        if node.inputs[index] is None:
            node.replace_input_with(index, edit.constant(limit, dtype))


def _grid_sample(edit: Edit, x: ir.Value) -> None:
    """The runtime reads the first pixel for a place that is not finite."""
    # The grid has the image's dtype, even where the graph does not declare it.
    node, grid, dtype = edit.node, edit.node.inputs[1], x.dtype
    assert grid is not None and dtype is not None
    mode = node.attributes.get_string("mode", "linear") or ""
    padding = node.attributes.get_string("padding_mode", "zeros")
    if "cubic" not in mode and padding != "zeros":
        if padding == "border":
            bounds = [edit.constant(limit, dtype) for limit in (-1, 1)]
            (inside,) = edit.add("Clip", [grid, *bounds], {}, [dtype])
            node.replace_input_with(1, inside)
        return
    (zero_or_nan,) = edit.add("Sub", [grid, grid], {}, [dtype])
    last, second = (edit.constant([axis]) for axis in (-1, 1))
    spots = edit.op("ReduceSum", zero_or_nan, last, keepdims=0)
    spots = edit.op("Unsqueeze", spots, second)
    sampled = edit.again(x)
    if mode == "nearest":
        outside = [edit.op("IsNaN", spots), edit.constant(0, dtype)]
        edit.finish(edit.op("Where", *outside, sampled))
    else:
        edit.finish(edit.op("Add", sampled, spots))


def keep_non_finite(node: ir.Node, opset: int) -> None:
    """Mend one node, whose input must have its type by now."""
    x = node.inputs[0] if node.inputs else None
    if (
        node.meta.get(IS_USERS)
        or x is None
        or opset < 9
        or not (x.dtype and x.dtype.is_floating_point())
    ):
        return
    if node.op_type == "GridSample":
        _grid_sample(Edit(node, "place"), x)
    elif node.op_type == "Clip":
        _clip(Edit(node, "bound"), x, opset)
    elif (
        node.op_type in _EXTREMES
        and may_be_nan(x)
        and not _only_finds_barred_rows(node)
    ):
        _extreme(Edit(node, "nan"), x, opset)
