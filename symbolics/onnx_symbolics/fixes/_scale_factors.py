"""Linear and cubic resizing by a factor, where Resize comes to another size than torch.

Resize multiplies a size by its factor in float32, and torch in float64: 90 times 0.7 is
63 for one and 62 for the other.
"""

import functools
from collections.abc import Callable
from typing import Any

import numpy
import onnx_ir as ir
import torch
import torch.nn.functional as F

from onnx_symbolics.fixes._builder import Builder, Operand, shaped
from onnx_symbolics.fixes._fix import Case, Fix, aten, wave
from onnx_symbolics.fixes._resized_axes import LONG_AXIS, counts_of, lengths
from onnx_symbolics.fixes._terms import Term, where

SCALE_FACTORS = Fix(
    "scale-factors",
    "With some scale factors, the resized image is a pixel too large or too small.",
    [
        Case(
            "fixed_size",
            lambda x: F.interpolate(x, scale_factor=0.7, mode="linear"),
            (wave(1, 2, 90),),
        ),
        Case(
            "dynamic_size",
            lambda x: (
                F.interpolate(x, scale_factor=0.7, mode="bicubic"),
                F.interpolate(x, None, (0.7, 2), "bilinear", align_corners=True),
            ),
            (wave(1, 2, 8, 3),),
            (2,),
            more_inputs=((wave(1, 2, 90, 3),),),
        ),
    ],
    every_opset=True,
)
# Each pixel that has a share in a sample: how far it is from the one before, and its weight.
_Shares = dict[int, Term]


@functools.cache
def _resize_agrees(size: int | None, factor: float | None) -> bool:
    if factor is None:
        return True
    sizes = numpy.arange(LONG_AXIS) if size is None else numpy.array([size])
    counts = sizes.astype(numpy.float32) * numpy.float32(factor)
    torchs = (sizes * factor).astype(int)
    # Where a size stays although its factor is not 1, the two copy in different cases.
    stays = factor != 1 and (torchs == sizes)[sizes > 1].any()
    return not stays and numpy.array_equal(counts.astype(int), torchs)


def _linear(t: Term) -> _Shares:
    return {0: 1 - t, 1: t}


def _cubic(t: Term) -> _Shares:
    """Keys' kernel, with torch's coefficient of -0.75."""

    def near(d: Term) -> Term:
        return (1.25 * d - 2.25) * d * d + 1

    def far(d: Term) -> Term:
        return ((3.75 - 0.75 * d) * d - 6) * d + 3

    return {-1: far(t + 1), 0: near(t), 1: near(1 - t), 2: far(2 - t)}


def _lowering(kernel: Callable[[Term], _Shares]) -> Callable[..., ir.Value | None]:
    def sources(
        old: Term, new: Term, places: Term, factor: float | None, align_corners: bool
    ) -> Term:
        """Where each sample lies in the input."""
        if align_corners:
            return places * ((old - 1) / (new - 1).max(1))
        lying = (places + 0.5) * (1 / factor if factor else old / new) - 0.5
        if kernel is _cubic:
            return lying
        # torch copies an axis whose size stays, whatever the factor.
        return where(old.equals(new), places, lying.max(0))

    def lower(
        g: Builder, x: Operand, counts: Any, align_corners: bool, factors: Any
    ) -> ir.Value | None:
        if g.site.opset < 11 or not x.axes or not x.dtype.is_floating_point:
            return None
        if any(isinstance(given, Operand) for given in (counts, factors)):
            return None
        sizes = [axis.size for axis in x.axes[2:]]
        factors = factors or [None] * len(sizes)
        if any(isinstance(factor, Operand) for factor in factors):
            return None
        # With a single axis, stock has no Resize to leave the call to.
        if len(sizes) > 1 and all(map(_resize_agrees, sizes, factors)):
            return None
        exact = torch.promote_types(x.dtype, torch.float32)
        result = whole = Term(g, x.value).to(exact)
        counts = counts_of(sizes, counts, factors)
        for axis, (size, count, factor) in enumerate(
            zip(sizes, counts, factors, strict=True), 2
        ):
            length, total = lengths(whole, axis, size, count, factor)
            old, new, places = (n.to(exact) for n in (length, total, total.counting()))
            lying = sources(old, new, places, factor, align_corners)
            before = lying.op("Floor")
            along_axis = [-1, *[1] * (len(x.axes) - axis - 1)]
            parts = [
                result.take((before + step).max(0).min(old - 1).to(torch.int64), axis)
                * weight.reshape(along_axis)
                for step, weight in kernel(lying - before).items()
            ]
            result = sum(parts[1:], parts[0])
        known = [count if isinstance(count, int) else None for count in counts]
        kept = [axis.size for axis in x.axes[:2]]
        return shaped(result.to(x.dtype).value, [*kept, *known])

    return lower


SCALE_FACTORS.lowers(
    aten.upsample_linear1d.vec,
    aten.upsample_bilinear2d.vec,
    aten.upsample_trilinear3d.vec,
)(_lowering(_linear))
SCALE_FACTORS.lowers(aten.upsample_bicubic2d.vec)(_lowering(_cubic))
