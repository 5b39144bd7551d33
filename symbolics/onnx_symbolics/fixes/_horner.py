"""A polynomial as one operator, since dozens of steps would each be traced three times."""

from collections.abc import Sequence

import onnx_ir as ir
import torch
from torch import Tensor

from onnx_symbolics.fixes._builder import Builder, Operand
from onnx_symbolics.fixes._operators import operator
from onnx_symbolics.fixes._terms import Term


def _evaluate(x: Tensor, coefficients: Sequence[float]) -> Tensor:
    total = torch.zeros_like(x)
    for coefficient in reversed(coefficients):
        total = total * x + coefficient
    return total


# The coefficients start with the constant one.
POLYNOMIAL = operator(
    "polynomial(Tensor x, float[] coefficients) -> Tensor",
    _evaluate,
    lambda x, _: torch.empty_like(x),
)


def polynomial(x: Tensor, coefficients: Sequence[float]) -> Tensor:
    result: Tensor = POLYNOMIAL(x, coefficients)
    return result


def lower_polynomial(
    g: Builder, given: Operand, coefficients: Sequence[float]
) -> ir.Value:
    x = Term(g, given.value)
    total = x.like(coefficients[-1])
    for coefficient in reversed(coefficients[:-1]):
        total = total * x + coefficient
    return total.value
