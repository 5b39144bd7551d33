"""Resizing, where torch's sampling grid or output size is not the one that Resize has."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy
import onnx_ir as ir
import torch
import torch.nn.functional as F
from torch import Tensor

from onnx_symbolics._compat import jit, private_aten
from onnx_symbolics._errors import warn
from onnx_symbolics.fixes._builder import Builder, Operand, shaped
from onnx_symbolics.fixes._fix import BuiltInFix, Case, aten, operator, wave
from onnx_symbolics.fixes._terms import Term, where

RESIZE = BuiltInFix(
    "resize",
    "Antialiasing ignores a scale factor, and samples elsewhere with align_corners.",
    [
        Case(
            "antialiased",
            lambda x: (
                F.interpolate(x, scale_factor=0.7, mode="bilinear", antialias=True),
                F.interpolate(
                    x, (3, 9), mode="bicubic", antialias=True, align_corners=True
                ),
            ),
            (wave(1, 2, 8, 6),),
        ),
        Case(
            "doubles",
            lambda x: F.interpolate(x, (5, 4), mode="bilinear", antialias=True),
            (wave(1, 2, 8, 6).double(),),
        ),
    ],
)


# The runtime blends neighbouring channels with a weight of 0, which spreads a NaN.
RESIZE.distrusts("upsample_linear1d")


@RESIZE.rewrites_as(aten.upsample_linear1d.default)
def _line_to_a_size(x: Tensor, size: Any, corners: bool, factor: Any = None) -> Any:
    """As the overload that `scale-factors` lowers, with no Resize."""
    if factor is not None:
        return NotImplemented
    return aten.upsample_linear1d.vec(x, size, corners, None)


def _triangle(d: Tensor) -> Tensor:
    return (1 - d).clamp(min=0)


def _keys_cubic(d: Tensor) -> Tensor:
    far = torch.where(d < 2, ((2.5 - 0.5 * d) * d - 4) * d + 2, 0)
    return torch.where(d < 1, (1.5 * d - 2.5) * d * d + 1, far)


def _antialiased(kernel: Callable[[Tensor], Tensor]) -> Callable[..., Any]:
    def rewrite(
        x: Tensor,
        counts: Sequence[int],
        align_corners: bool,
        height: float | None = None,
        width: float | None = None,
    ) -> Any:
        is_double = x.dtype == torch.float64
        if (
            not (align_corners or height or width or is_double)
            or not x.is_floating_point()
        ):
            return NotImplemented
        exact = x.dtype if is_double else torch.float32
        for dim, count, factor in zip((-2, -1), counts, (height, width), strict=True):
            size = x.shape[dim]
            old, new = (
                torch.arange(n, device=x.device).to(exact) + 0.5 for n in (size, count)
            )
            one = torch.ones([], dtype=exact, device=x.device)
            if align_corners:
                step = (
                    one * (size - 1) / torch.sym_max(count - 1, 1) * (one * count > 1)
                )
            else:
                step = one / factor if factor else one * size / count
            if factor and not align_corners:
                # torch copies an axis whose size stays, whatever the factor.
                step = torch.where(one * size == one * count, one, step)
            weights = kernel((old[:, None] - new * step).abs() / step.clamp(min=1))
            weights = weights / weights.sum(0).clamp(min=1e-30)
            x = (x.movedim(dim, -1) @ weights.to(x.dtype)).movedim(-1, dim)
        return x

    return rewrite


RESIZE.rewrites_as(private_aten.upsample_bilinear2d_aa.default)(_antialiased(_triangle))
RESIZE.rewrites_as(private_aten.upsample_bicubic2d_aa.default)(
    _antialiased(_keys_cubic)
)


def _of_bytes(resize: Any) -> Callable[..., Any]:
    def rewrite(x: Tensor, *rest: Any, **options: Any) -> Any:
        if x.dtype != torch.uint8:
            return NotImplemented
        warn(
            "Resizing uint8 computes in float32. torch rounds after each axis, so the "
            "results differ slightly. Resize floats to have the same in both."
        )
        return resize(x.float(), *rest, **options).round().clamp(0, 255).byte()

    return rewrite


@RESIZE.captures_for(F.interpolate)
def _of_traced_bytes(x: Tensor, **options: Any) -> Any:
    """dynamo cannot translate the operator alone if the trace computes its sizes."""
    if not jit.is_tracing() or options["mode"] not in ("bilinear", "bicubic"):
        return NotImplemented
    return _of_bytes(F.interpolate)(x, **options)


for _op in (
    *(aten.upsample_bilinear2d, aten.upsample_bicubic2d),
    *(private_aten.upsample_bilinear2d_aa, private_aten.upsample_bicubic2d_aa),
):
    RESIZE.rewrites_as(_op.default)(_of_bytes(_op.default))
    RESIZE.rewrites_as(_op.vec)(_of_bytes(_op.vec))
    RESIZE.distrusts(
        _op.__name__, lambda **given: next(iter(given.values())).dtype == torch.uint8
    )


# How many pixels of an axis of unknown size are tried.
_LONG_AXIS = 2**16


def _counts_of(
    sizes: Sequence[int | None], counts: Any, factors: Sequence[Any]
) -> list[Any]:
    """Return the new sizes as given, or from the factors.

    None where only a run can tell.
    """
    pairs = zip(sizes, factors, strict=True)
    return list(counts or (size and int(size * factor) for size, factor in pairs))


def _lengths(
    x: Term, axis: int, size: int | None, count: Any, factor: float | None
) -> tuple[Term, Term]:
    """Return the old and the new length, in int64."""
    g = x.g
    old = Term(g, g.cast(size or x.size(axis).value, torch.int64))
    if count is None:
        count = (old.to(torch.float64) * factor).value
    return old, Term(g, g.cast(count, torch.int64))


NEAREST = BuiltInFix(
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
def _takes_torchs_pixels(
    size: int | None, count: int | None, factor: float | None
) -> bool:
    """Return whether Resize takes torch's pixels on this axis.

    It is faster than a Gather.
    """
    if factor:
        scale, step = numpy.float32(factor), numpy.float32(1 / factor)
        if float(scale) != factor:
            return False
    elif size and count:
        scale, step = numpy.float32(count / size), numpy.float32(size / count)
    else:
        return False
    places = numpy.arange(count or _LONG_AXIS, dtype=numpy.float32)
    return numpy.array_equal(numpy.floor(places / scale), numpy.floor(places * step))


def _step(old: Term, new: Term, factor: float | Term | None) -> Term:
    """Return how far apart two samples lie in the input."""
    if isinstance(factor, Term):
        return (1 / factor).to(old.dtype)
    return old.like(1 / factor) if factor else old / new


def _nearest_places(
    size: Term, count: Term, factor: float | Term | None, is_exact: bool, is_image: bool
) -> Term:
    old, new = size.to(torch.float32), count.to(torch.float32)
    step = _step(old, new, factor)
    if factor is not None and is_image and not is_exact:
        # For a small image, torch goes by these two sizes and not by the factor.
        step = where(count.equals(size) | count.equals(size * 2), old / new, step)
    places = count.counting().to(torch.float32)
    sources = (places + 0.5 if is_exact else places) * step
    return sources.op("Floor").min(old - 1).to(torch.int64)


def _by_nearest(
    is_exact: bool, whole: Term, sizes: Sequence[int | None], counts: Any, factors: Any
) -> Term:
    result = whole
    # The last axis first, since its Gather is the slow one, and most calls enlarge.
    for axis in reversed(range(len(sizes))):
        factor = factors[axis]
        old, new = _lengths(whole, 2 + axis, sizes[axis], counts[axis], factor)
        places = _nearest_places(old, new, factor, is_exact, is_image=len(sizes) == 2)
        result = result.take(places, 2 + axis)
    return result


def _nearest_lowering(is_exact: bool) -> Callable[..., ir.Value | None]:
    def lower(g: Builder, x: Operand, counts: Any, *factors: Any) -> ir.Value | None:
        if not x.axes:
            return None
        sizes = [axis.size for axis in x.axes[2:]]
        if len(factors) == 1 and not isinstance(factors[0], float):
            factors = tuple(factors[0] or [None] * len(sizes))
        if any(isinstance(given, Operand) for given in (counts, *factors)):
            return None
        counts = _counts_of(sizes, counts, factors)
        known = [count if isinstance(count, int) else None for count in counts]
        if not is_exact and all(map(_takes_torchs_pixels, sizes, known, factors)):
            return None
        result = _by_nearest(is_exact, Term(g, x.value), sizes, counts, factors)
        return shaped(result.value, [*(axis.size for axis in x.axes[:2]), *known])

    return lower


for _op in (aten.upsample_nearest1d, aten.upsample_nearest2d, aten.upsample_nearest3d):
    NEAREST.lowers(_op.default, _op.vec)(_nearest_lowering(is_exact=False))
for _op in (
    private_aten.upsample_nearest_exact1d,
    private_aten.upsample_nearest_exact2d,
    private_aten.upsample_nearest_exact3d,
):
    NEAREST.lowers(_op.default, _op.vec)(_nearest_lowering(is_exact=True))


SCALE_FACTORS = BuiltInFix(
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
    return numpy.arange(_LONG_AXIS) if size is None else numpy.array([size])


@functools.cache
def _may_stay(size: int | None, factor: float | None) -> bool:
    """Return whether the size may stay although its factor is not 1.

    Resize may then copy.
    """
    sizes = _sizes_tried(size)
    stays = (sizes * (factor or 1)).astype(int) == sizes
    return factor not in (None, 1) and bool(stays[sizes > 1].any())


@functools.cache
def _gives_torchs_size(size: int | None, factor: float | None) -> bool:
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


def _by_blending(
    kernel: Callable[[Term], _Shares],
    whole: Term,
    sizes: Sequence[int | None],
    counts: Any,
    factors: Any,
    align_corners: bool = False,
) -> Term:
    result = whole = whole.to(torch.promote_types(whole.dtype, torch.float32))
    for axis, (size, count, factor) in enumerate(
        zip(sizes, counts, factors, strict=True), 2
    ):
        length, total = _lengths(whole, axis, size, count, factor)
        old, new, places = (
            n.to(whole.dtype) for n in (length, total, total.counting())
        )
        # Where each sample lies in the input.
        if align_corners:
            lying = places * ((old - 1) / (new - 1).max(1))
        else:
            lying = (places + 0.5) * _step(old, new, factor) - 0.5
            if kernel is not _cubic:
                # torch copies an axis whose size stays, whatever the factor.
                lying = where(~(old - new).to(torch.bool), places, lying.max(0))
        before = lying.op("Floor")
        along_axis = [-1, *[1] * (len(sizes) + 1 - axis)]
        parts = [
            result.take((before + step).max(0).min(old - 1).to(torch.int64), axis)
            * weight.reshape(along_axis)
            for step, weight in kernel(lying - before).items()
        ]
        result = sum(parts[1:], parts[0])
    return result


def _blending_lowering(
    kernel: Callable[[Term], _Shares],
) -> Callable[..., ir.Value | None]:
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
        if can_resize and all(map(_gives_torchs_size, sizes, factors)):
            return None
        exact = torch.promote_types(x.dtype, torch.float32)
        whole = Term(g, x.value).to(exact)
        counts = _counts_of(sizes, counts, factors)
        known = [count if isinstance(count, int) else None for count in counts]
        shape = [*(axis.size for axis in x.axes[:2]), *known]
        may_stay, is_cubic = any(map(_may_stay, sizes, factors)), kernel is _cubic
        if can_resize and g.site.opset >= 11 and not (may_stay and is_cubic):
            mode = "cubic" if is_cubic else "linear"
            result = _with_torchs_size(whole, factors, mode, align_corners, may_stay)
            return shaped(result.to(x.dtype).value, shape)
        result = _by_blending(kernel, whole, sizes, counts, factors, align_corners)
        return shaped(result.to(x.dtype).value, shape)

    return lower


SCALE_FACTORS.lowers(
    aten.upsample_linear1d.vec,
    aten.upsample_bilinear2d.vec,
    aten.upsample_trilinear3d.vec,
)(_blending_lowering(_linear))
SCALE_FACTORS.lowers(aten.upsample_bicubic2d.vec)(_blending_lowering(_cubic))


# Resizes by factors that the graph computes. `like` has the sizes that those give.
SCALED = operator(
    "scaled(Tensor x, Tensor factors, Tensor like, str mode) -> Tensor",
    lambda x, factors, _, mode: F.interpolate(x, None, factors.tolist(), mode),
    lambda x, _, like, mode: x.new_empty([*x.shape[:2], *like.shape]),
)


@SCALE_FACTORS.lowers(SCALED)
def _scaled(g: Builder, x: Operand, factors: Operand, _: Any, mode: str) -> ir.Value:
    whole, rank = Term(g, x.value), len(x.axes or ()) - 2
    each = [Term(g, factors.value).take(axis, 0) for axis in range(rank)]
    given: Any = whole, [None] * rank, [None] * rank, each
    if mode.startswith("nearest"):
        result = _by_nearest(mode != "nearest", *given)
    else:
        result = _by_blending(_cubic if mode == "bicubic" else _linear, *given)
    kept = [axis.size for axis in (x.axes or ())[:2]]
    return shaped(result.to(x.dtype).value, [*kept, *[None] * rank])
