"""Fourier transforms, which came with opset 17, as products with tables of sines."""

import math

import onnx_ir as ir

from onnx_symbolics.passes.opsets._step import Result, Rules, Step

RULES = Rules()
_T = ir.DataType


def _scalar(step: Step, value: ir.Value) -> ir.Value:
    return step.op("Reshape", step.cast(value, _T.INT64), step.constant([]))


def _column(step: Step, vector: ir.Value) -> ir.Value:
    return step.op("Unsqueeze", vector, step.constant([1]))


@RULES.below(17, "DFT")
def _transform(step: Step) -> Result:
    """It takes the square of the length in time and in memory."""
    rank, dtype = step.rank(), step.dtype()
    axis, is_inverse = step.axis(step.get("axis", 1)), step.get("inverse", 0)
    given, one, two = step.input_size(axis), step.constant(1), step.constant(2)
    takes_half = is_inverse and step.get("onesided", 0)
    length = step.op("Mul", step.op("Sub", given, one), two) if takes_half else given
    length = length if step.optional(1) is None else _scalar(step, step[1])
    half = step.op("Add", step.op("Div", length, two), one)
    rows = _column(step, step.count_to(given))
    columns = step.count_to(
        half if step.get("onesided", 0) and not is_inverse else length
    )

    def real(value: ir.Value) -> ir.Value:
        return step.cast(value, _T.DOUBLE)

    # Whole turns go first, while they are exact.
    turns = step.op(
        "Div", real(step.op("Mod", step.op("Mul", rows, columns), length)), real(length)
    )
    angles = step.op(
        "Mul", turns, step.constant(math.tau if is_inverse else -math.tau, _T.DOUBLE)
    )
    weights = real(step.op("Less", rows, half if takes_half else length))
    if takes_half:
        # Each stands for its mirror image too, unless it is its own.
        is_mirrored = step.cast(
            step.op("Mod", step.op("Mul", rows, two), length), _T.BOOL
        )
        weights = step.op("Add", weights, step.op("Mul", weights, real(is_mirrored)))
    if is_inverse:
        weights = step.op("Div", weights, real(length))
    shifted = step.op("Add", angles, step.constant(math.pi / 2, _T.DOUBLE))
    cosines, sines = (
        step.cast(step.op("Mul", step.op("Sin", a), weights), dtype)
        for a in (shifted, angles)
    )
    order = [*(a for a in range(rank - 1) if a != axis), axis]
    pairs = step[0]
    if step.static_size(-1) != 2:
        # A real signal may have one part alone.
        pairs = step.op("Pad", pairs, step.constant([0] * (2 * rank - 1) + [1]))
    a, b = (
        step.op(
            "Transpose",
            step.op("Gather", pairs, step.constant(n), axis=rank - 1),
            perm=order,
        )
        for n in (0, 1)
    )
    parts = [step.op("Sub", step.op("MatMul", a, cosines), step.op("MatMul", b, sines))]
    if not takes_half:
        parts.append(
            step.op("Add", step.op("MatMul", a, sines), step.op("MatMul", b, cosines))
        )
    last = step.constant([rank - 1])
    result = step.op(
        "Concat", *(step.op("Unsqueeze", p, last) for p in parts), axis=rank - 1
    )
    return step.op(
        "Transpose", result, perm=[*map(order.index, range(rank - 1)), rank - 1]
    )


@RULES.below(17, "STFT")
def _frame_by_frame(step: Step) -> Result:
    signal, hop, window = step[0], _scalar(step, step[1]), step.optional(2)
    if step.rank() == 2:
        signal = step.op("Unsqueeze", signal, step.constant([2]))
    length = (
        step.op("Size", window) if step.optional(3) is None else _scalar(step, step[3])
    )
    end = step.op("Add", step.op("Sub", step.input_size(1), length), step.constant(1))
    starts = _column(step, step.op("Range", step.constant(0), end, hop))
    frames = step.op(
        "Gather", signal, step.op("Add", starts, step.count_to(length)), axis=1
    )
    if window is not None:
        frames = step.op("Mul", frames, _column(step, window))
    return step.op("DFT", frames, axis=2, onesided=step.get("onesided", 1))
