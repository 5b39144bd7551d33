"""The incomplete gamma functions and Hurwitz's zeta, whose sums run as long as they need."""

import math
from collections.abc import Callable

import onnx_ir as ir
import torch

from onnx_symbolics.fixes._builder import Builder, Scalar
from onnx_symbolics.fixes._fix import BuiltInFix, Case, aten
from onnx_symbolics.fixes._terms import Term, repeat, where

T = torch.tensor
_MOST_TERMS = 100_000
# B2 / 2!, B4 / 4!, ...
_BERNOULLI = (1 / 12, -1 / 720, 1 / 30240, -1 / 1209600, 1 / 47900160)

SERIES = BuiltInFix(
    "series",
    "igamma, igammac and zeta cannot be exported.",
    [
        Case(
            "incomplete_gamma",
            lambda a, x: (a.igamma(x), a.igammac(x)),
            (T([[0.0], [0.3], [4], [900]]), T([-1, 0, 0.1, 5, 880, torch.inf])),
        ),
        Case(
            "zeta",
            torch.special.zeta,
            (T([[0.5], [1], [2], [3.5]]), T([-20.5, 0, 0.25, 40])),
        ),
    ],
)


def _pair(g: Builder, first: Scalar, second: Scalar) -> tuple[Term, Term]:
    a, b = (Term(g, g.cast(x, torch.float64)) for x in (first, second))
    return a.expand_as(b), b.expand_as(a)


def _log_gamma(a: Term) -> Term:
    z, passed = a + 8, math.prod((a + k for k in range(1, 8)), start=a)
    rest = (1 / 12 - (1 / 360 - 1 / 1260 / (z * z)) / (z * z)) / z
    stirling = (z - 0.5) * z.op("Log") - z + math.log(math.tau) / 2 + rest
    return stirling - passed.op("Log")


def _incomplete_gamma(is_upper: bool) -> Callable[..., ir.Value]:
    def lower(g: Builder, first: Scalar, second: Scalar) -> ir.Value:
        a, x = _pair(g, first, second)
        is_usual = (a > 0) & (x > 0) & (a < math.inf) & (x < math.inf)
        is_left, one = x < a + 1, a.like(1).expand_as(a)

        def step(
            turn: Term, total: Term, term: Term, c: Term, d: Term, _: Term
        ) -> list[Term]:
            """A term of the series, and on the right one of Lentz's continued fraction."""
            n = (turn + 1).to(torch.float64)
            above, below = n * (a - n), x + 1 - a + 2 * n
            c, d = below + above / c, 1 / (below + above * d)
            term = term * x / (a + n)
            new = where(is_left, total + term, total * c * d)
            return [
                new,
                term,
                c,
                d,
                (is_usual & (abs(new - total) > abs(new) * 1e-15)).any(),
            ]

        start = 1 / where(is_left, a, x + 1 - a)
        state = [start, start, one * math.inf, start, is_usual.any()]
        total = repeat(
            Term(g, g.constant(_MOST_TERMS)), state, step, lambda *now: now[-1]
        )[0]
        part = total * (a * x.op("Log") - x - _log_gamma(a)).op("Exp")
        is_asked = ~is_left if is_upper else is_left
        is_whole = a.equals(0) | x.equals(math.inf)
        limit = (~is_whole if is_upper else is_whole).to(torch.float64)
        is_defined = (a >= 0) & (x >= 0) & ~a.equals(x)
        result = where(
            is_usual,
            where(is_asked, part, 1 - part),
            where(is_defined, limit, math.nan),
        )
        assert g.site.dtype
        return result.to(g.site.dtype).value

    return lower


SERIES.lowers(aten.igamma.default)(_incomplete_gamma(is_upper=False))
SERIES.lowers(aten.igammac.default)(_incomplete_gamma(is_upper=True))


@SERIES.lowers(
    aten.special_zeta.default,
    aten.special_zeta.self_scalar,
    aten.special_zeta.other_scalar,
)
def _zeta(g: Builder, first: Scalar, second: Scalar) -> ir.Value:
    """Term by term until each q has passed 12, and the rest by Euler and Maclaurin."""
    x, q = _pair(g, first, second)
    lowest = where(q > -_MOST_TERMS, q, 0).op("ReduceMin", keepdims=0).min(0)
    total, far = repeat(
        (13 - lowest).to(torch.int64),
        [x.like(0).expand_as(x), q],
        lambda _, total, now: [total + now**-x, now + 1],
    )
    rest, factor = far / (x - 1) + 0.5, x / far
    for k, number in enumerate(_BERNOULLI):
        rest = rest + factor * number
        factor = factor * (x + 2 * k + 1) * (x + 2 * k + 2) / (far * far)
    total = where(q > -_MOST_TERMS, total + rest * far**-x, math.nan)
    is_pole = x.equals(1) | ((x > 1) & (q <= 0) & q.equals(q.op("Floor")))
    assert g.site.dtype
    return (
        where(is_pole, math.inf, where(x < 1, math.nan, total)).to(g.site.dtype).value
    )
