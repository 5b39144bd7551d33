"""GridSample, which came with opset 16, and Col2Im, which came with 18."""

import itertools
import math

import numpy
import onnx_ir as ir

from onnx_symbolics.passes.opsets._step import Result, Rules, Step, Stuck

RULES = Rules()
_T = ir.DataType


def _taps(step: Step, axis: int) -> list[tuple[ir.Value, ir.Value]]:
    """Along one axis of the image: each pixel that is read, and its weight."""
    dtype, padding = step.dtype(1), step.get("padding_mode", "zeros")
    zero, half, one, two = (step.constant(n, dtype) for n in (0, 0.5, 1, 2))
    size = step.cast(step.input_size(axis), dtype)
    last = step.op("Sub", size, one)
    span, margin = (last, zero) if step.get("align_corners", 0) else (size, half)
    place = step.op("Gather", step[1], step.constant(3 - axis), axis=3)
    place = step.op("Mul", step.op("Add", place, one), step.op("Mul", span, half))
    if padding == "reflection":
        period = step.op("Max", step.op("Mul", span, two), one)
        rest = step.op("Mod", step.op("Abs", place), period, fmod=1)
        place = step.op("Min", rest, step.op("Sub", period, rest))
    place = step.op("Sub", place, margin)

    def within(value: ir.Value) -> ir.Value:
        return step.op("Min", step.op("Max", value, zero), last)

    place = place if padding == "zeros" else within(place)
    if step.get("mode", "bilinear") == "nearest":
        taps = [(step.op("Round", place), one)]
    else:
        below = step.op("Floor", place)
        share = step.op("Sub", place, below)
        taps = [
            (below, step.op("Sub", one, share)),
            (step.op("Add", below, one), share),
        ]
    return [
        (
            step.cast(inside := within(pixel), _T.INT64),
            step.op("Where", step.op("Equal", inside, pixel), weight, zero),
        )
        for pixel, weight in taps
    ]


@RULES.below(16, "GridSample")
def _gather_the_corners(step: Step) -> Result:
    if "cubic" in step.get("mode", "bilinear") or step.rank() != 4:
        raise Stuck("it is bicubic, or samples a volume")
    flat = step.constant([0, 0, -1])
    pixels, channels = step.op("Reshape", step[0], flat), step.constant([1])
    shape = step.op(
        "Concat",
        step.op("Shape", step[0], end=2),
        step.op("Shape", step[1], start=1, end=3),
        axis=0,
    )
    corners = []
    for (row, down), (column, across) in itertools.product(
        _taps(step, 2), _taps(step, 3)
    ):
        places = step.op("Add", step.op("Mul", row, step.input_size(3)), column)
        places = step.op("Expand", step.op("Unsqueeze", places, channels), shape)
        taken = step.op(
            "GatherElements", pixels, step.op("Reshape", places, flat), axis=2
        )
        weights = step.op("Unsqueeze", step.op("Mul", down, across), channels)
        corners.append(step.op("Mul", step.op("Reshape", taken, shape), weights))
    return step.op("Sum", *corners)


@RULES.below(18, "Col2Im")
def _fold_by_convolution(step: Step) -> Result:
    """A transposed convolution whose kernels each put one element in its place."""
    blocks = step.numbers(2, "block")
    rank, area = len(blocks), math.prod(blocks)
    strides, gaps = (step.get(name, [1] * rank) for name in ("strides", "dilations"))
    pads = list(step.get("pads", [0] * 2 * rank))
    spans = [(block - 1) * gap + 1 for block, gap in zip(blocks, gaps, strict=True)]
    room = [pads[a] + pads[a + rank] - spans[a] for a in range(rank)]
    free = step.op("Add", step[1], step.constant(room))
    counts = step.op(
        "Add", step.op("Div", free, step.constant(strides)), step.constant(1)
    )
    columns = step.op(
        "Reshape", step[0], step.op("Concat", step.constant([-1, area]), counts, axis=0)
    )
    kernels = step.constant(numpy.eye(area).reshape(area, 1, *blocks), step.dtype())
    whole = step.op("ConvTranspose", columns, kernels, strides=strides, dilations=gaps)
    ends = step.op(
        "Sub", step.op("Mod", free, step.constant(strides)), step.constant(pads[rank:])
    )
    starts = step.constant([0, 0, *(-pad for pad in pads[:rank]), 0, 0])
    image = step.op("Pad", whole, step.op("Concat", starts, ends, axis=0))
    batch = step.op("Shape", step[0], end=1)
    return step.op(
        "Reshape", image, step.op("Concat", batch, step.constant([-1]), step[1], axis=0)
    )
