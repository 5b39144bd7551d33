"""Antialiased resizing, where torch's sampling grid is not the one that Resize has."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from onnx_symbolics._compat import jit, private_aten
from onnx_symbolics._errors import warn
from onnx_symbolics.fixes._fix import Case, Fix, aten, wave

RESIZE = Fix(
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
