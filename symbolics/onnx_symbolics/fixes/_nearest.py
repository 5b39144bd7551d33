"""Resizing by the nearest pixel.

torch multiplies by a float32 step where Resize divides by a scale. When a sample falls on
the border of two pixels, they round to different ones: from 14 pixels to 16, for one.
"""

import functools
from collections.abc import Callable
from typing import Any

import numpy
import onnx_ir as ir
import torch
import torch.nn.functional as F

from onnx_symbolics._compat import private_aten
from onnx_symbolics.fixes._builder import Builder, Operand, shaped
from onnx_symbolics.fixes._fix import Case, Fix, aten, wave
from onnx_symbolics.fixes._resized_axes import LONG_AXIS, counts_of, lengths
from onnx_symbolics.fixes._terms import Term, where

NEAREST = Fix(
    "nearest",
    "At some sizes, resizing by the nearest pixel takes the pixel beside it.",
    [
        Case("to_a_size", lambda x: F.interpolate(x, (16, 4)), (wave(1, 2, 14, 14),)),
        Case(
            "to_the_size_of_another",
            lambda x, y: F.interpolate(x, y.shape[2:]),
            (wave(1, 2, 3, 4), wave(1, 1, 6, 8)),
            (2, 3),
            more_inputs=((wave(1, 2, 14, 2), wave(1, 1, 16, 82)),),
        ),
        Case(
            "by_a_factor",
            lambda x: (
                F.interpolate(x, scale_factor=0.6),
                F.interpolate(x, scale_factor=1.7, mode="nearest-exact"),
            ),
            (wave(1, 2, 5),),
            (2,),
            more_inputs=((wave(1, 2, 30),),),
        ),
    ],
    every_opset=True,
)


@functools.cache
def _resize_agrees(size: int | None, count: int | None, factor: float | None) -> bool:
    """Whether Resize takes torch's pixels on this axis. It is faster than a Gather."""
    if factor:
        scale, step = numpy.float32(factor), numpy.float32(1 / factor)
        if float(scale) != factor:
            return False
    elif size and count:
        scale, step = numpy.float32(count / size), numpy.float32(size / count)
    else:
        return False
    places = numpy.arange(count or LONG_AXIS, dtype=numpy.float32)
    return numpy.array_equal(numpy.floor(places / scale), numpy.floor(places * step))


def _places(
    size: Term, count: Term, factor: float | None, is_exact: bool, is_image: bool
) -> Term:
    old, new = size.to(torch.float32), count.to(torch.float32)
    step = old.like(1 / factor) if factor else old / new
    if factor and is_image and not is_exact:
        # For a small image, torch goes by these two sizes and not by the factor.
        step = where(count.equals(size) | count.equals(size * 2), old / new, step)
    places = count.counting().to(torch.float32)
    sources = (places + 0.5 if is_exact else places) * step
    return sources.op("Floor").min(old - 1).to(torch.int64)


def _lowering(is_exact: bool) -> Callable[..., ir.Value | None]:
    def lower(g: Builder, x: Operand, counts: Any, *factors: Any) -> ir.Value | None:
        if not x.axes:
            return None
        sizes = [axis.size for axis in x.axes[2:]]
        if len(factors) == 1 and not isinstance(factors[0], float):
            factors = tuple(factors[0] or [None] * len(sizes))
        if any(isinstance(given, Operand) for given in (counts, *factors)):
            return None
        counts = counts_of(sizes, counts, factors)
        known = [count if isinstance(count, int) else None for count in counts]
        if not is_exact and all(map(_resize_agrees, sizes, known, factors)):
            return None
        result = whole = Term(g, x.value)
        # The last axis first, since its Gather is the slow one, and most calls enlarge.
        for axis in reversed(range(len(sizes))):
            factor = factors[axis]
            old, new = lengths(whole, 2 + axis, sizes[axis], counts[axis], factor)
            places = _places(old, new, factor, is_exact, is_image=len(sizes) == 2)
            result = result.take(places, 2 + axis)
        return shaped(result.value, [*(axis.size for axis in x.axes[:2]), *known])

    return lower


for _op in (aten.upsample_nearest1d, aten.upsample_nearest2d, aten.upsample_nearest3d):
    NEAREST.lowers(_op.default, _op.vec)(_lowering(is_exact=False))
for _op in (
    private_aten.upsample_nearest_exact1d,
    private_aten.upsample_nearest_exact2d,
    private_aten.upsample_nearest_exact3d,
):
    NEAREST.lowers(_op.default, _op.vec)(_lowering(is_exact=True))
