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


def _sizes_tried(size: int | None) -> Any:
    return numpy.arange(LONG_AXIS) if size is None else numpy.array([size])


@functools.cache
def _may_stay(size: int | None, factor: float | None) -> bool:
    """Whether the size may stay although its factor is not 1. Resize may then copy."""
    sizes = _sizes_tried(size)
    stays = (sizes * (factor or 1)).astype(int) == sizes
    return factor not in (None, 1) and bool(stays[sizes > 1].any())


@functools.cache
def _resize_agrees(size: int | None, factor: float | None) -> bool:
    if factor is None:
        return True
    sizes = _sizes_tried(size)
    counts = sizes.astype(numpy.float32) * numpy.float32(factor)
    is_alike = numpy.array_equal(counts.astype(int), (sizes * factor).astype(int))
    return is_alike and not _may_stay(size, factor)


@functools.cache
def _least_step(factor: float) -> float:
    """Find how far a scale has to move for Resize to come to torch's size at any size."""
    sizes, scale = _sizes_tried(None), numpy.float32(factor)
    lengths, counts = sizes.astype(numpy.float32), (sizes * factor).astype(int)
    lack = (counts - numpy.floor(lengths * scale)).astype(numpy.float32)
    step = numpy.spacing(scale)
    for moved in (step, 2 * step):
        if numpy.array_equal(numpy.floor(lengths * (scale + lack * moved)), counts):
            return float(moved)
    return float(3 * step)


def _with_torchs_size(
    x: Term, factors: list[float], mode: str, align_corners: bool, may_stay: bool
) -> Term:
    """One Resize, whose scales are moved in their last digit where the size needs it."""
    g, sizes, factors = x.g, x.op("Shape"), [1.0, 1.0, *factors]
    counts = (sizes.to(torch.float64) * factors).to(torch.int64)
    unused: Any = g.constant([], torch.float32) if g.site.opset < 13 else None
    if align_corners:
        grid, inputs = "align_corners", [unused, unused, counts.value]
    else:
        rough = (sizes.to(torch.float32) * factors).op("Floor")
        step = list(map(_least_step, factors))
        scales = (counts.to(torch.float32) - rough) * step + factors
        if may_stay:
            scales = where(counts.equals(sizes), 1, scales)
        grid, inputs = "half_pixel", [unused, scales.value]
    options = {"mode": mode, "coordinate_transformation_mode": grid}
    return Term(g, g.op("Resize", x.value, *inputs, **options))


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
        return where(~(old - new).to(torch.bool), places, lying.max(0))

    def lower(
        g: Builder, x: Operand, counts: Any, align_corners: bool, factors: Any
    ) -> ir.Value | None:
        if not x.axes or not x.dtype.is_floating_point:
            return None
        if any(isinstance(given, Operand) for given in (counts, factors)):
            return None
        sizes = [axis.size for axis in x.axes[2:]]
        factors = factors or [None] * len(sizes)
        if any(isinstance(factor, Operand) for factor in factors):
            return None
        # Resize blends the channels of a single axis, and has no kernel for doubles.
        can_resize = len(sizes) > 1 and x.dtype != torch.float64
        if can_resize and all(map(_resize_agrees, sizes, factors)):
            return None
        exact = torch.promote_types(x.dtype, torch.float32)
        result = whole = Term(g, x.value).to(exact)
        counts = counts_of(sizes, counts, factors)
        known = [count if isinstance(count, int) else None for count in counts]
        shape = [*(axis.size for axis in x.axes[:2]), *known]
        may_stay, is_cubic = any(map(_may_stay, sizes, factors)), kernel is _cubic
        if can_resize and g.site.opset >= 11 and not (may_stay and is_cubic):
            mode = "cubic" if is_cubic else "linear"
            result = _with_torchs_size(whole, factors, mode, align_corners, may_stay)
            return shaped(result.to(x.dtype).value, shape)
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
        return shaped(result.to(x.dtype).value, shape)

    return lower


SCALE_FACTORS.lowers(
    aten.upsample_linear1d.vec,
    aten.upsample_bilinear2d.vec,
    aten.upsample_trilinear3d.vec,
)(_lowering(_linear))
SCALE_FACTORS.lowers(aten.upsample_bicubic2d.vec)(_lowering(_cubic))
