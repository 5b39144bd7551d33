"""The gamma function's family. Each is computed from its asymptotic series."""

import math
from typing import Any

import torch
from numpy.polynomial import Polynomial
from torch import Tensor

from onnx_symbolics._compat import untraced
from onnx_symbolics.fixes._fix import BuiltInFix, Case, aten, floating, widened

_X = torch.tensor([-3.6, -0.25, 0.1, 1, 2.5, 400])
GAMMA = BuiltInFix(
    "gamma",
    "lgamma, digamma and polygamma cannot be exported.",
    [
        Case("log_gamma", torch.lgamma, (_X.double(),)),
        Case(
            "derivatives",
            lambda x: (x.digamma(), x.polygamma(1), x.polygamma(3)),
            (_X,),
        ),
        Case("half_near_a_pole", lambda x: x.polygamma(1), (_X.half() - 4.39,)),
    ],
)
# B2, B4, ...
_BERNOULLI = (1 / 6, -1 / 30, 1 / 42, -1 / 30, 5 / 66)
# The recurrence takes an argument this far up, to where the series is exact enough.
_SHIFT = 10


def _series(z: Tensor, weights: list[float]) -> Tensor:
    """Return the sum of weights[k - 1] / z ** (2 * k)."""
    total, step = torch.zeros_like(z), 1 / (z * z)
    for weight in reversed(weights):
        total = (total + weight) * step
    return total


def _right_half(x: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Return where to reflect, the values passed on the way up (on a last axis), and
    the last of them.
    """
    z = torch.where(x <= 0, 1 - x, x)
    return x <= 0, z[..., None] + torch.arange(_SHIFT, device=x.device), z + _SHIFT


def _cotangent(x: Tensor) -> Tensor:
    rest = x - x.round()
    return (math.pi * (0.5 - rest.abs())).sin() / (math.pi * rest).sin()


@GAMMA.rewrites_as(aten.lgamma.default)
def _log_gamma(given: Tensor) -> Tensor:
    x = widened(given)
    reflect, passed, z = _right_half(x)
    weights = [b / (2 * k * (2 * k - 1)) for k, b in enumerate(_BERNOULLI, 1)]
    stirling = (
        (z - 0.5) * z.log() - z + math.log(math.tau) / 2 + z * _series(z, weights)
    )
    result = stirling - passed.log().sum(-1)
    sine = (math.pi * (x - x.round()).abs()).sin()
    result = torch.where(reflect, math.log(math.pi) - sine.log() - result, result)
    return torch.where(x.abs() == torch.inf, torch.inf, result).to(
        floating(given).dtype
    )


@GAMMA.rewrites_as(aten.digamma.default)
def _digamma(given: Tensor) -> Tensor:
    x = widened(given)
    reflect, passed, z = _right_half(x)
    weights = [b / (2 * k) for k, b in enumerate(_BERNOULLI, 1)]
    result = z.log() - 0.5 / z - _series(z, weights) - (1 / passed).sum(-1)
    result = torch.where(reflect, result - math.pi * _cotangent(x), result)
    pole = torch.where(x == 0, -1 / x, torch.nan)
    return torch.where(reflect & (x == x.floor()), pole, result).to(
        floating(given).dtype
    )


@GAMMA.rewrites_as(aten.polygamma.default)
def _polygamma(n: int, given: Tensor) -> Any:
    if n == 0:
        return given.digamma()
    x = widened(given)
    reflect, passed, z = _right_half(x)
    whole, sign = math.factorial(n), (-1) ** (n + 1)
    weights = [
        b * math.factorial(2 * k + n - 1) / math.factorial(2 * k) / whole
        for k, b in enumerate(_BERNOULLI, 1)
    ]
    zeta = (1 / n + 0.5 / z + _series(z, weights)) / z**n + (passed ** -(n + 1)).sum(-1)
    result = zeta * float(sign * whole)
    # Each derivative of the cotangent is a polynomial in the cotangent.
    derivative = Polynomial([0, 1])
    for _ in range(n):
        derivative = derivative.deriv() * Polynomial([-math.pi, 0, -math.pi])
    cotangent, slope = _cotangent(x), torch.zeros_like(x)
    for coefficient in reversed(derivative.coef):
        slope = slope * cotangent + float(coefficient)
    if n == 1:
        # torch rounds this angle, and near a pole that is most of the result.
        slope = -math.pi / (x * math.pi).sin() ** 2
    else:
        slope = torch.where(x == x.floor(), -sign * torch.inf, slope)
    result = torch.where(reflect, -sign * result - math.pi * slope, result)
    with untraced():
        # torch's own sums give a NaN or an infinity there, depending on the order.
        low, high = torch.tensor([-torch.inf, torch.inf]).polygamma(n).tolist()
    result = result.masked_fill(x == -torch.inf, low).masked_fill(x == torch.inf, high)
    return result.to(floating(given).dtype)


@GAMMA.captures_for(Tensor.polygamma_)
def _polygamma_in_place(x: Tensor, n: int) -> Tensor:
    """Its arguments are in another order than those of the operator that it stands for."""
    return x.copy_(x.polygamma(n))
