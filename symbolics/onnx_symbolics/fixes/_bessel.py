"""Bessel and Airy functions, in doubles: a power series near 0, and an expansion far out."""

import math
from collections.abc import Callable

import torch
from torch import Tensor

from onnx_symbolics.fixes._fix import Case, Fix, aten, floating
from onnx_symbolics.fixes._horner import polynomial

_X = torch.tensor([-20.0, -1.5, 0, 1e-3, 3, 11.9, 12.1, 60])

BESSEL = Fix(
    "bessel",
    "The Bessel functions J, Y and K, and the Airy function, cannot be exported.",
    [
        Case(
            "each",
            lambda x: [
                getattr(torch.special, name)(x)
                for name in ("bessel_j0", "bessel_y1", "modified_bessel_k0", "airy_ai")
            ],
            (_X,),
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
    return (x / 2) ** order * polynomial(-x * x / 4, terms)


def _far(x: Tensor, order: float, delay: float = 0) -> Tensor:
    """Hankel's expansion of J, or with a `delay` of a quarter turn, of Y."""
    terms = [1.0]
    for k in range(1, 2 * _FAR):
        terms.append(terms[-1] * (4 * order**2 - (2 * k - 1) ** 2) / (8 * k))
    even, odd = (polynomial(-1 / (x * x), terms[first::2]) for first in (0, 1))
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
