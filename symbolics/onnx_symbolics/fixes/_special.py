"""The special functions that ONNX lacks: the error function's family, Bessel's and Airy's."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import onnx_ir as ir
import torch
from numpy.polynomial import chebyshev
from torch import Tensor

from onnx_symbolics._compat import untraced
from onnx_symbolics.fixes._builder import Builder, Operand
from onnx_symbolics.fixes._fix import (
    BuiltInFix,
    Case,
    aten,
    floating,
    operator,
    widened,
)
from onnx_symbolics.fixes._terms import Term


def _evaluate(x: Tensor, coefficients: Sequence[float]) -> Tensor:
    total = torch.zeros_like(x)
    for coefficient in reversed(coefficients):
        total = total * x + coefficient
    return total


# A polynomial is one operator, since dozens of steps would each be traced three times.
# The coefficients start with the constant one.
_POLYNOMIAL = operator(
    "polynomial(Tensor x, float[] coefficients) -> Tensor",
    _evaluate,
    lambda x, _: torch.empty_like(x),
)


def _polynomial(x: Tensor, coefficients: Sequence[float]) -> Tensor:
    result: Tensor = _POLYNOMIAL(x, coefficients)
    return result


def _lower_polynomial(
    g: Builder, given: Operand, coefficients: Sequence[float]
) -> ir.Value:
    x = Term(g, given.value)
    total = x.like(coefficients[-1])
    for coefficient in reversed(coefficients[:-1]):
        total = total * x + coefficient
    return total.value


_X = torch.tensor([-4.0, -0.3, 0, 1e-4, 1, 5, 12])
SPECIAL = BuiltInFix(
    "special",
    "erfc and erfcx lose their tails, and erfinv, i0, i1 and erf of doubles are missing.",
    [
        Case("tails", lambda x: (torch.special.erfcx(x), x[:-1].erfc().log()), (_X,)),
        Case("gelu_of_doubles", torch.nn.functional.gelu, (_X.double(),)),
        Case("inverses", lambda x: (x.erfinv(), torch.special.ndtri(x)), (_X.tanh(),)),
        Case("bessel", lambda x: (x.i0(), torch.special.i1e(x)), (_X,)),
    ],
)
SPECIAL.lowers(_POLYNOMIAL)(_lower_polynomial)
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
    return _polynomial(t, _coefficients(function, degree))


def _level_erfcx(x: Tensor) -> Tensor:
    return torch.special.erfcx(x) * (1 + x)  # type: ignore[no-any-return]


def _scaled_tail(x: Tensor, like: Tensor) -> Tensor:
    """Return erfcx(|x|)."""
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


_NEAR_AND_FAR = torch.tensor([-20.0, -1.5, 0, 1e-3, 3, 11.9, 12.1, 60])

BESSEL = BuiltInFix(
    "bessel",
    "The Bessel functions J, Y and K, and the Airy function, cannot be exported.",
    [
        Case(
            "each",
            lambda x: [
                getattr(torch.special, name)(x)
                for name in ("bessel_j0", "bessel_y1", "modified_bessel_k0", "airy_ai")
            ],
            (_NEAR_AND_FAR,),
        )
    ],
)

# Both forms are good to 1e-10 here.
_FAR = 12
_TERMS = range(36)


def _near(
    x: Tensor, order: float, weight: Callable[[int], float] = lambda _: 1
) -> Tensor:
    """J's series, for x from 0 up."""
    terms = [weight(k) / math.gamma(k + 1) / math.gamma(k + order + 1) for k in _TERMS]
    return (x / 2) ** order * _polynomial(-x * x / 4, terms)


def _far(x: Tensor, order: float, delay: float = 0) -> Tensor:
    """Hankel's expansion of J, or with a `delay` of a quarter turn, of Y."""
    terms = [1.0]
    for k in range(1, 2 * _FAR):
        terms.append(terms[-1] * (4 * order**2 - (2 * k - 1) ** 2) / (8 * k))
    even, odd = (_polynomial(-1 / (x * x), terms[first::2]) for first in (0, 1))
    phase = x - (order / 2 + 1 / 4 + 2 * delay) * math.pi
    return (2 / math.pi / x).sqrt() * (even * phase.cos() - odd / x * phase.sin())


def _first_kind(x: Tensor, order: float) -> Tensor:
    return torch.where(x < _FAR, _near(x, order), _far(x, order))


def _second_kind(x: Tensor, order: int) -> Tensor:
    def digammas(k: int) -> float:
        harmonic = (sum(1 / n for n in range(1, m + 1)) for m in (k, k + order))
        return sum(harmonic) - 2 * 0.5772156649015329

    near = 2 * (x / 2).log() * _near(x, order) - _near(x, order, digammas)
    near = (near - 2 / x if order else near) / math.pi
    return torch.where(
        x == 0, -torch.inf, torch.where(x < _FAR, near, _far(x, order, 1 / 4))
    )


def _scaled_k(x: Tensor, order: float) -> Tensor:
    """The integral of exp(x - x cosh t) cosh(order t), by the trapezoid rule."""
    count = 96
    step = 2 * (20 / x).sqrt().asinh()[..., None] / count
    t = step * (torch.arange(count, device=x.device) + 0.5)
    heights = (-2 * x[..., None] * (t / 2).sinh() ** 2).exp() * (order * t).cosh()
    integral = torch.where(x == torch.inf, 0, (heights * step).sum(-1))
    return torch.where(x == 0, torch.inf, integral)


def _airy(x: Tensor) -> Tensor:
    size = x.abs().clamp(min=1e-20)
    z = 2 / 3 * size**1.5
    left = size.sqrt() / 3 * (_first_kind(z, 1 / 3) + _first_kind(z, -1 / 3))
    right = (size / 3).sqrt() / math.pi * _scaled_k(z, 1 / 3) * (-z).exp()
    # The integral's range grows as z falls, and the tangent at 0 is exact enough by then.
    tangent = 0.3550280538878172 - 0.2588194037928068 * x
    return torch.where(size < 1e-3, tangent, torch.where(x < 0, left, right))


_FORMULAS: dict[str, Callable[[Tensor], Tensor]] = {
    "bessel_j0": lambda x: _first_kind(x.abs(), 0),
    "bessel_j1": lambda x: _first_kind(x.abs(), 1) * x.sign(),
    "bessel_y0": lambda x: _second_kind(x, 0),
    "bessel_y1": lambda x: _second_kind(x, 1),
    "scaled_modified_bessel_k0": lambda x: _scaled_k(x, 0),
    "scaled_modified_bessel_k1": lambda x: _scaled_k(x, 1),
    "modified_bessel_k0": lambda x: _scaled_k(x, 0) * (-x).exp(),
    "modified_bessel_k1": lambda x: _scaled_k(x, 1) * (-x).exp(),
    "airy_ai": _airy,
}


def _in_doubles(formula: Callable[[Tensor], Tensor]) -> Callable[[Tensor], Tensor]:
    return lambda x: formula(x.double()).to(floating(x).dtype)


for _name, _formula in _FORMULAS.items():
    BESSEL.rewrites_as(getattr(aten, f"special_{_name}").default)(_in_doubles(_formula))
