"""Keeps the digits of a small sigmoid, where something can depend on them.

A runtime's Sigmoid is right to 1e-7. That is enough for a gate, as in `x * sigmoid(x)`,
and for whatever adds it to larger numbers.
"""

import math

import onnx_ir as ir

from onnx_symbolics.passes._editing import Edit, number_in
from onnx_symbolics.passes._non_finite import IS_USERS

# Beside a number of this size, an error of 1e-7 is within the usual tolerance.
_LARGE = 1e-3
_DROWNING = {
    *("Conv", "ConvTranspose", "Gemm", "MatMul", "GRU", "LSTM", "RNN", "Softmax"),
    *("BatchNormalization", "InstanceNormalization", "LayerNormalization"),
    *("Exp", "QuantizeLinear", "Round", "Shape", "Size"),
}
_BESIDE_ANOTHER = {
    *("Add", "Sub", "Clip", "Max"),
    *("Greater", "GreaterOrEqual", "Less", "LessOrEqual"),
}
# What a gated value is followed through, on its way to a logarithm or a divisor.
_SCALING = {
    *("Abs", "Cast", "Gather", "Identity", "Mul", "Neg", "Reshape", "Slice"),
    *("Squeeze", "Transpose", "Unsqueeze"),
}


def _is_sigmoid(value: ir.Value | None) -> bool:
    node = value.producer() if value else None
    return node is not None and node.op_type == "Sigmoid"


def _is_magnified(start: ir.Value) -> bool:
    """Return whether a relative error in it can reach an output, a logarithm or a divisor."""
    pending, seen = [(start, False)], set[tuple[ir.Value, bool]]()
    while pending:
        value, is_gated = state = pending.pop()
        if state in seen:
            continue
        seen.add(state)
        if value.is_graph_output() and not is_gated:
            return True
        for user, place in value.uses():
            kind = user.op_type
            if kind in ("Log", "Reciprocal") or (kind, place) == ("Div", 1):
                return True
            other = user.inputs[1 - place] if place < 2 <= len(user.inputs) else None
            size = abs(number_in(other))
            is_activation = (
                other is not None and math.isnan(size) and not _is_sigmoid(other)
            )
            if kind in _DROWNING or (is_gated and kind not in _SCALING):
                continue
            if kind in _BESIDE_ANOTHER and (
                size >= _LARGE or (is_activation and kind in ("Add", "Sub"))
            ):
                continue
            gated = is_gated or (kind == "Mul" and is_activation)
            pending += ((output, gated) for output in user.outputs)
    return False


def keep_sigmoid_tails(graph: ir.Graph) -> None:
    """Write out each Sigmoid whose small values matter.

    A 16-bit type has no digits that small.
    """
    needed = [
        (node, x.dtype)
        for node in graph.all_nodes()
        if node.op_type == "Sigmoid" and not node.domain and not node.meta.get(IS_USERS)
        if (x := node.inputs[0]) and x.dtype in (ir.DataType.FLOAT, ir.DataType.DOUBLE)
        if _is_magnified(node.outputs[0])
    ]
    for node, dtype in needed:
        edit = Edit(node, "tail")
        odds = edit.op("Exp", edit.op("Neg", *node.inputs))
        total = edit.op("Add", odds, edit.constant(1, dtype))
        edit.finish(edit.op("Reciprocal", total))
