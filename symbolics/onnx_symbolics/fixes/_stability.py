"""Formulas that overflow, cancel, or mistake a sign of zero as stock writes them."""

import math
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from onnx_symbolics.fixes._fix import BuiltInFix, Case, aten, floating

T = torch.tensor
STABILITY = BuiltInFix(
    "stability",
    "Some formulas give inf or 0 for ordinary values, or the wrong side of a branch cut.",
    [
        Case("log_sigmoid", F.logsigmoid, (T([-200.0, -30, 2]),)),
        Case(
            "near_zero", lambda x: (x.expm1() / x, x.log1p() / x), (T([1e-9, 1e-6, 1]),)
        ),
        Case("large_logaddexp", torch.logaddexp, (T([100.0, -200]), T([101.0, -201]))),
        Case("atan2", torch.atan2, (T([0.0, -0.0, 0, 1]), T([-1.0, -1, 0, 0]))),
        Case(
            "signs_of_zero",
            lambda x: (x.signbit(), x.cos().copysign(x)),
            (T([-0.0, 0]),),
        ),
        Case("ignoring_nan", torch.fmax, (T([torch.nan, 1]), T([2.0, torch.nan]))),
        Case("threshold", lambda x: F.softplus(x, 2, 1), (T([-1.0, 0.8, 3]),)),
        Case("short_vectors", lambda x: F.cosine_similarity(x, x), (T([[1e-5, 0]]),)),
    ],
)
STABILITY.distrusts("log_sigmoid log1p atan2 cosine_similarity logit isclose")
STABILITY.distrusts("softplus", lambda threshold, **_: threshold != 20)

# The work is in passes/_sigmoid_tail.py.
SIGMOID_TAIL = BuiltInFix(
    "sigmoid-tail",
    "The runtime's sigmoid is right to 1e-7, which below -17 is not one digit.",
    [Case("far_left", lambda x: x.sigmoid() * 1e9, (T([-17.0, -20, 1]),))],
    every_opset=True,
)


@STABILITY.rewrites_as(aten.log1p.default)
def _log1p(x: Tensor) -> Any:
    """The rounding in 1 + x cancels in the quotient."""
    if x.is_complex():
        return NotImplemented
    x = floating(x)
    near = 1 + x
    exact = torch.where(near == 1, x, near.log() * (x / (near - 1)))
    return torch.where(x == torch.inf, x, exact)


@STABILITY.rewrites_as(aten.expm1.default)
def _expm1(x: Tensor) -> Any:
    if x.is_complex():
        return NotImplemented
    x = floating(x)
    # Nothing cancels in this form, and it needs no Where, which is slow.
    return (x / 2).tanh() * (x.exp() + 1)


@STABILITY.rewrites_as(aten.log_sigmoid.default)
def _log_sigmoid(x: Tensor) -> Tensor:
    return x.clamp(max=0) - (-x.abs()).exp().log1p()


def _log_of_sum(a: Tensor, b: Tensor, unit: float) -> Tensor:
    # Equal infinities have no difference.
    gap = torch.where(a == b, 0, (a - b).abs())
    return torch.maximum(a, b) + (gap * -unit).exp().log1p() / unit


STABILITY.rewrites_as(aten.logaddexp.default)(lambda a, b: _log_of_sum(a, b, 1))
STABILITY.rewrites_as(aten.logaddexp2.default)(
    lambda a, b: _log_of_sum(a, b, math.log(2))
)


@STABILITY.rewrites_as(aten.signbit.default)
def _signbit(x: Tensor) -> Tensor:
    return (x < 0) | (1 / x < 0) if x.is_floating_point() else x < 0


@STABILITY.rewrites_as(aten.copysign.Tensor, aten.copysign.Scalar)
def _copysign(x: Tensor, sign: Any) -> Tensor:
    size = floating(x.to(torch.result_type(x, sign))).abs()
    if isinstance(sign, (int, float)):
        return size * math.copysign(1, sign)
    if not isinstance(sign, Tensor):
        sign = size.new_full([], sign)
    return size * torch.where(sign.signbit(), -1, 1).to(size.dtype)


@STABILITY.rewrites_as(aten.atan2.default)
def _atan2(y: Tensor, x: Tensor) -> Tensor:
    y, x = (floating(v.to(torch.result_type(y, x))) for v in (y, x))
    rise, run = y.abs(), x.abs()
    # 0 / 0 is flat here, and inf / inf is the diagonal.
    slope = torch.where(rise == run, rise.sign(), rise / run)
    return torch.where(x.signbit(), math.pi - slope.atan(), slope.atan()).copysign(y)


@STABILITY.rewrites_as(aten.angle.default)
def _angle(x: Tensor) -> Tensor:
    if x.is_complex():
        return torch.atan2(*torch.view_as_real(x).flip(-1).unbind(-1))
    x = floating(x)
    return torch.where(x.isnan(), x, (x < 0).to(x.dtype) * math.pi)


STABILITY.rewrites_as(aten.fmax.default)(
    lambda a, b: torch.where((a >= b) | b.isnan(), a, b)
)
STABILITY.rewrites_as(aten.fmin.default)(
    lambda a, b: torch.where((a <= b) | b.isnan(), a, b)
)


@STABILITY.rewrites_as(aten.hypot.default)
def _hypot(a: Tensor, b: Tensor) -> Tensor:
    """Scaled, so that no square overflows."""
    larger, smaller = torch.maximum(a.abs(), b.abs()), torch.minimum(a.abs(), b.abs())
    ratio = torch.where(larger == smaller, 1, smaller / larger)
    return larger * (1 + ratio * ratio).sqrt()
