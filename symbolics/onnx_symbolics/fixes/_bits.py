"""Shifts of signed integers, and the parts of a float."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from onnx_symbolics.fixes._builder import Builder, Scalar, result_type
from onnx_symbolics.fixes._fix import BuiltInFix, Case, aten, widened
from onnx_symbolics.fixes._terms import Term, where

T = torch.tensor

BITS = BuiltInFix(
    "bits",
    "A shift of a negative number or past the width is wrong, and frexp is missing.",
    [
        Case(
            "shifts",
            lambda x, n: (x << n, x >> n),
            (T([[-7], [2**62 + 1]]), T([0, 1, 63, 64])),
        ),
        Case("frexp", torch.frexp, (T([0, -8, 0.3, 1e-30, torch.inf]),)),
    ],
)
BITS.distrusts("__lshift__ __rshift__ bitwise_left_shift bitwise_right_shift")


def _shift(is_left: bool) -> Callable[..., Any]:
    """Return the lowering of a shift, as a product or a quotient.

    BitShift takes only unsigned types.
    """

    def lower(g: Builder, given: Scalar, count: Scalar) -> Any:
        if (dtype := result_type(given, count)).is_floating_point:
            return None
        x, bits = (
            Term(g, g.cast(g.cast(v, dtype), torch.int64)) for v in (given, count)
        )
        width = 8 * dtype.itemsize
        is_all = (bits < 0) | (bits >= (width if is_left else min(width, 63)))
        powers = x.like([*(2**n for n in range(63)), -(2**63)])
        factor = powers.take(where(is_all, 0, bits), 0)
        if is_left:
            return where(is_all, 0, x * factor).to(dtype).value
        return (
            where(is_all, -(x < 0).to(x.dtype), (x - x % factor) / factor)
            .to(dtype)
            .value
        )

    return lower


for _is_left, _named, _operator in (
    (True, aten.bitwise_left_shift, aten.__lshift__),
    (False, aten.bitwise_right_shift, aten.__rshift__),
):
    _ops = (
        _named.Tensor,
        _named.Tensor_Scalar,
        _named.Scalar_Tensor,
        _operator.Tensor,
        _operator.Scalar,
    )
    BITS.lowers(*_ops, stands_alone=True)(_shift(_is_left))


@BITS.rewrites_as(aten.frexp.Tensor)
def _mantissa_and_exponent(given: Tensor) -> tuple[Tensor, Tensor]:
    x, is_usual = widened(given), given.isfinite() & (given != 0)
    guess = torch.where(is_usual, x.abs().log2().floor(), 0)
    # The logarithm may have rounded across a power of 2. The largest takes two halves.
    size = (x / 2 ** (guess // 2) / 2 ** (guess - guess // 2)).abs()
    more = torch.where(is_usual, (size >= 1).to(x.dtype) + (size >= 2), 0)
    mantissa = torch.where(is_usual, size * x.sign() / 2**more, x)
    return mantissa.to(given.dtype), (guess + more).int()
