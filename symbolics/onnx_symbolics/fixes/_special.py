"""Error functions and modified Bessel functions, as polynomials fitted to torch's own."""

import functools
import math
from collections.abc import Callable
from typing import Any

import torch
from numpy.polynomial import chebyshev
from torch import Tensor

from onnx_symbolics._compat import untraced
from onnx_symbolics.fixes._fix import Case, Fix, aten, floating, widened
from onnx_symbolics.fixes._horner import POLYNOMIAL, lower_polynomial, polynomial

_X = torch.tensor([-4.0, -0.3, 0, 1e-4, 1, 5, 12])
SPECIAL = Fix(
    "special",
    "erfc and erfcx lose their tails, and erfinv, i0, i1 and erf of doubles are missing.",
    [
        Case("tails", lambda x: (torch.special.erfcx(x), x[:-1].erfc().log()), (_X,)),
        Case("gelu_of_doubles", torch.nn.functional.gelu, (_X.double(),)),
        Case("inverses", lambda x: (x.erfinv(), torch.special.ndtri(x)), (_X.tanh(),)),
        Case("bessel", lambda x: (x.i0(), torch.special.i1e(x)), (_X,)),
    ],
)
SPECIAL.lowers(POLYNOMIAL)(lower_polynomial)
SPECIAL.distrusts("erf gelu", lambda self, **_: self.dtype == torch.float64)
# The middle of [0, inf), when that is mapped to [-1, 1).
_MIDDLE = 4.0


@functools.cache
def _coefficients(function: Callable[[Tensor], Tensor], degree: int) -> list[float]:
    def sampled(t: Any) -> Any:
        with untraced():
            return function(torch.from_numpy(_MIDDLE * (1 + t) / (1 - t))).numpy()

    return [
        float(c)
        for c in chebyshev.cheb2poly(chebyshev.chebinterpolate(sampled, degree))
    ]


def _fitted(function: Callable[[Tensor], Tensor], x: Tensor, like: Tensor) -> Tensor:
    """`function(x)` for x from 0 up, where it is smooth and has a limit."""
    t = 1 - 2 * _MIDDLE / (x + _MIDDLE)
    degree = 26 if like.dtype == torch.float64 else 16
    return polynomial(t, _coefficients(function, degree))


def _level_erfcx(x: Tensor) -> Tensor:
    return torch.special.erfcx(x) * (1 + x)  # type: ignore[no-any-return]


def _scaled_tail(x: Tensor, like: Tensor) -> Tensor:
    """erfcx(|x|)."""
    return _fitted(_level_erfcx, x.abs(), like) / (1 + x.abs())


def _rewrites(*ops: Any) -> Callable[[Callable[[Tensor, Tensor], Tensor]], Any]:
    def register(formula: Callable[[Tensor, Tensor], Tensor]) -> Any:
        SPECIAL.rewrites_as(*ops)(
            lambda x: formula(widened(x), x).to(floating(x).dtype)
        )
        return formula

    return register


@_rewrites(aten.special_erfcx.default)
def _erfcx(x: Tensor, like: Tensor) -> Tensor:
    tail = _scaled_tail(x, like)
    return torch.where(x < 0, 2 * (x * x).exp() - tail, tail)


@_rewrites(aten.erfc.default, aten.special_erfc.default)
def _erfc(x: Tensor, like: Tensor) -> Tensor:
    tail = (-x * x).exp() * _scaled_tail(x, like)
    return torch.where(x < 0, 2 - tail, tail)


@SPECIAL.rewrites_as(aten.erf.default)
def _erf_of_doubles(x: Tensor) -> Any:
    """The runtime has Erf for float32 alone."""
    if x.dtype != torch.float64:
        return NotImplemented
    near_zero = x * (1 - x * x / 3) * (2 / math.sqrt(math.pi))
    return torch.where(x.abs() < 1e-3, near_zero, 1 - x.erfc())


@SPECIAL.rewrites_as(aten.gelu.default)
def _gelu_of_doubles(x: Tensor, *, approximate: str = "none") -> Any:
    if x.dtype != torch.float64 or approximate != "none":
        return NotImplemented
    return x * (x * -math.sqrt(0.5)).erfc() / 2


def _inverse_tail(tail: Tensor, like: Tensor) -> Tensor:
    """The x from 0 up whose erfc is `tail`: Newton's method on the logarithm."""
    wanted = tail.log()
    x = (0.3 - wanted).sqrt() - math.sqrt(0.3)
    for _ in range(5 if like.dtype == torch.float64 else 3):
        scaled = _scaled_tail(x, like)
        x = x + (scaled.log() - x * x - wanted) * scaled * (math.sqrt(math.pi) / 2)
    return torch.where(tail == 0, torch.inf, x)


@_rewrites(aten.erfinv.default)
def _erfinv(y: Tensor, like: Tensor) -> Tensor:
    near_zero = y * (1 + y * y * (math.pi / 12)) * (math.sqrt(math.pi) / 2)
    return torch.where(
        y.abs() < 1e-2, near_zero, _inverse_tail(1 - y.abs(), like) * y.sign()
    )


@_rewrites(aten.special_ndtri.default)
def _ndtri(p: Tensor, like: Tensor) -> Tensor:
    size = _inverse_tail(2 * torch.minimum(p, 1 - p), like)
    return size * (p - 0.5).sign() * math.sqrt(2)


def _level_i0e(x: Tensor) -> Tensor:
    return torch.special.i0e(x) * (1 + x).sqrt()  # type: ignore[no-any-return]


def _level_i1e(x: Tensor) -> Tensor:
    return torch.special.i1e(x) * (1 + x) ** 1.5 / x  # type: ignore[no-any-return]


@_rewrites(aten.special_i0e.default)
def _i0e(x: Tensor, like: Tensor) -> Tensor:
    return _fitted(_level_i0e, x.abs(), x) / (1 + x.abs()).sqrt()


@_rewrites(aten.special_i1e.default)
def _i1e(x: Tensor, like: Tensor) -> Tensor:
    size = _fitted(_level_i1e, x.abs(), x) * x / (1 + x.abs()) ** 1.5
    return torch.where(x.isinf(), 0, size)


_rewrites(aten.i0.default, aten.special_modified_bessel_i0.default)(
    lambda x, like: _i0e(x, like) * x.abs().exp()
)
_rewrites(aten.special_i1.default, aten.special_modified_bessel_i1.default)(
    lambda x, like: _i1e(x, like) * x.abs().exp()
)
_rewrites(aten.special_spherical_bessel_j0.default)(
    lambda x, like: torch.where(x.abs() == torch.inf, 0, (x / math.pi).sinc())
)
