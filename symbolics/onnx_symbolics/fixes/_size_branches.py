"""Python that decides by a size. Most of the work is in exporters/size_branches."""

import math
from collections.abc import Sequence
from typing import Any

import onnx_ir as ir
import torch
import torch.nn.functional as F
from torch import Tensor

from onnx_symbolics._compat import surely
from onnx_symbolics._core import EXACT_DTYPES
from onnx_symbolics.fixes._builder import Builder, Operand, Scalar, shaped
from onnx_symbolics.fixes._fix import BuiltInFix, Case, operator, wave


def _in_pairs(x: Tensor) -> Tensor:
    if x.shape[0] % 2:
        x = F.pad(x, (0, 1))
    return x.reshape(-1, 2)


def _scaled(x: Tensor) -> Tensor:
    return x / int(math.ceil(x.shape[0] / 2))


SIZE_BRANCHES = BuiltInFix(
    "size-branches",
    "An `if` on a dynamic size, or `int` of one, keeps what the example gave.",
    [
        Case("if_on_a_size", _in_pairs, (wave(4),), (0,), min_opset=11),
        Case("int_of_a_size", _scaled, (wave(4),), (0,)),
    ],
    every_opset=True,
)


def _pick(condition: Tensor, then: list[Tensor], otherwise: list[Tensor]) -> Any:
    return [x.clone() for x in (then if condition else otherwise)]


def _shapes(_: Tensor, then: list[Tensor], otherwise: list[Tensor]) -> list[Tensor]:
    def size(m: Any, n: Any) -> Any:
        return m if surely(m == n) else torch.library.get_ctx().new_dynamic_size()

    return [
        a.new_empty(list(map(size, a.shape, b.shape)))
        for a, b in zip(then, otherwise, strict=True)
    ]


# The operator that becomes an If, and gives the tensors of one side or of the other.
EITHER = operator(
    "either(Tensor condition, Tensor[] then, Tensor[] otherwise) -> Tensor[]",
    _pick,
    _shapes,
)


def _as_operand(g: Builder, x: Scalar) -> Operand:
    if isinstance(x, Operand):
        return x
    return Operand(g.constant(x, EXACT_DTYPES[type(x)]), EXACT_DTYPES[type(x)], ())


@SIZE_BRANCHES.lowers(EITHER, takes_complex=True)
def _either(
    g: Builder, condition: Scalar, then: list[Scalar], otherwise: list[Scalar]
) -> Sequence[ir.Value]:
    sides = [[_as_operand(g, x) for x in side] for side in (then, otherwise)]
    results = g.branches(
        g.cast(condition, torch.bool),
        lambda: [x.value for x in sides[0]],
        lambda: [x.value for x in sides[1]],
    )
    for result, a, b in zip(results, *sides, strict=True):
        if a.axes is not None and b.axes is not None:
            pairs = zip(a.axes, b.axes, strict=True)
            shaped(result, [m.size if m.size == n.size else None for m, n in pairs])
    return results


# The same tensor, which torch is to take for one of other sizes.
AS_SIZED = operator(
    "as_sized(Tensor x, SymInt[] sizes) -> Tensor",
    lambda x, sizes: x.clone(),
    lambda x, sizes: x.new_empty(sizes),
)


@SIZE_BRANCHES.lowers(AS_SIZED, takes_complex=True)
def _as_sized(g: Builder, x: Operand, sizes: list[Scalar]) -> ir.Value:
    return x.value
