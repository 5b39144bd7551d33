"""The orthogonal polynomials of torch.special, by their recurrences."""

from collections.abc import Callable
from typing import Any

import onnx_ir as ir
import torch

from onnx_symbolics.fixes._builder import Builder, Scalar
from onnx_symbolics.fixes._fix import BuiltInFix, Case, aten, wave

# P(k + 1) = ((a x + b) P(k) - c P(k - 1)) / d. Each of a to d is m k + n, given as
# (m, n). Before them stands P(1), as m x + n.
_CHEBYSHEV = ((0, 2), (0, 0), (0, 1), (0, 1))
_SHIFTED = ((0, 4), (0, -2), (0, 1), (0, 1))
_RECURRENCES = {
    "chebyshev_polynomial_t": ((1, 0), *_CHEBYSHEV),
    "chebyshev_polynomial_u": ((2, 0), *_CHEBYSHEV),
    "chebyshev_polynomial_v": ((2, -1), *_CHEBYSHEV),
    "chebyshev_polynomial_w": ((2, 1), *_CHEBYSHEV),
    "shifted_chebyshev_polynomial_t": ((2, -1), *_SHIFTED),
    "shifted_chebyshev_polynomial_u": ((4, -2), *_SHIFTED),
    "shifted_chebyshev_polynomial_v": ((4, -3), *_SHIFTED),
    "shifted_chebyshev_polynomial_w": ((4, -1), *_SHIFTED),
    "hermite_polynomial_h": ((2, 0), (0, 2), (0, 0), (2, 0), (0, 1)),
    "hermite_polynomial_he": ((1, 0), (0, 1), (0, 0), (1, 0), (0, 1)),
    "laguerre_polynomial_l": ((-1, 1), (0, -1), (2, 1), (1, 0), (1, 1)),
    "legendre_polynomial_p": ((1, 0), (2, 1), (0, 0), (1, 0), (1, 1)),
}
POLYNOMIALS = BuiltInFix(
    "polynomials",
    "The Chebyshev, Hermite, Laguerre and Legendre polynomials cannot be exported.",
    [
        Case(
            "of_several_degrees",
            lambda x, n: [getattr(torch.special, name)(x, n) for name in _RECURRENCES],
            (wave(3, 1).double() / 2, torch.tensor([-1, 0, 1, 2, 7])),
        )
    ],
)


def _recurrence(first: tuple[int, int], *terms: tuple[int, int]) -> Callable[..., Any]:
    def lower(g: Builder, given: Scalar, degree: Scalar) -> ir.Value:
        dtype = g.site.dtype
        assert dtype
        x, n = g.cast(given, dtype), g.cast(degree, torch.int64)

        def linear(v: ir.Value, line: tuple[int, int]) -> ir.Value:
            slope, offset = (g.constant(number, dtype) for number in line)
            return g.op("Add", g.op("Mul", v, slope), offset)

        def step(
            count: ir.Value, result: ir.Value, last: ir.Value, now: ir.Value
        ) -> Any:
            k = g.cast(g.op("Add", count, g.constant(1)), dtype)
            a, b, c, d = (linear(k, line) for line in terms)
            grown = g.op("Mul", g.op("Add", g.op("Mul", a, x), b), now)
            following = g.op("Div", g.op("Sub", grown, g.op("Mul", c, last)), d)
            result = g.op("Where", g.op("Equal", n, count), last, result)
            return [g.constant(True, torch.bool), result, now, following]

        zeros = g.op(
            "Expand",
            g.constant(0, dtype),
            g.op("Shape", g.op("Add", x, g.cast(n, dtype))),
        )
        ones = g.op("Expand", g.constant(1, dtype), g.op("Shape", x))
        steps = g.op("Add", g.op("ReduceMax", n, keepdims=0), g.constant(1))
        return g.loop(steps, [zeros, ones, linear(x, first)], step)[0]

    return lower


for _name, _lines in _RECURRENCES.items():
    _op = getattr(aten, f"special_{_name}")
    POLYNOMIALS.lowers(_op.default, _op.x_scalar, _op.n_scalar)(_recurrence(*_lines))
