"""Arithmetic on sizes as Python does it: it rounds down, and its floats are doubles."""

import math
import operator
from collections.abc import Callable, Hashable, Mapping

import torch
import torch.nn.functional as F

from onnx_symbolics._core import EXACT_DTYPES, Formula
from onnx_symbolics.fixes._builder import Builder
from onnx_symbolics.fixes._fix import BuiltInFix, Case, wave
from onnx_symbolics.fixes._terms import Term, where

SIZE_ARITHMETIC = BuiltInFix(
    "size-arithmetic",
    "A negative size is divided towards 0, and a ratio of sizes has too few digits.",
    [
        Case(
            "negative_half",
            lambda x: F.pad(x, ((8 - x.shape[0]) // 2, 0)),
            (wave(4),),
            (0,),
            more_inputs=((wave(9),),),
            min_opset=11,
        ),
        Case(
            "ratio",
            lambda x: x[: math.floor(x.shape[0] * 0.7)],
            (wave(8),),
            (0,),
            more_inputs=((wave(90),),),
            exporters=("dynamo",),
        ),
    ],
    every_opset=True,
)


def _real(x: Term) -> Term:
    return x.to(torch.float64)


def _floor(x: Term) -> Term:
    """Round down to int64. The runtime has no Floor for doubles at some opsets."""
    whole = x.to(torch.int64)
    return whole - (x < whole.to(x.dtype)).to(torch.int64)


def _round(x: Term) -> Term:
    nearest = _floor(_real(x) + 0.5)
    return where(
        (_real(nearest) - _real(x)).equals(0.5),
        nearest - _remainder(nearest, nearest.like(2)),
        nearest,
    )


def _floor_divide(a: Term, b: Term) -> Term:
    if a.dtype.is_floating_point:
        return _real(_round((a - _remainder(a, b)) / b))
    # Without Mod, which opset 9 lacks.
    quotient = a / b
    return quotient - ((a - quotient * b) * b < 0).to(torch.int64)


def _remainder(a: Term, b: Term) -> Term:
    if not a.dtype.is_floating_point:
        return a - _floor_divide(a, b) * b
    rest = a.op("Mod", b, fmod=1)
    return where(rest * b < 0, rest + b, rest)


def _power(a: Term, b: Term) -> Term:
    result = _real(a) ** _real(b)
    return result if a.dtype.is_floating_point else _round(result)


_ON_NUMBERS: dict[str, Callable[..., Term]] = {
    **{
        name: getattr(operator, name)
        for name in ("add", "sub", "mul", "neg", "abs", "lt", "le", "gt", "ge")
    },
    "truediv": lambda a, b: _real(a) / _real(b),
    "floordiv": _floor_divide,
    "mod": _remainder,
    "pow": _power,
    "lshift": lambda a, b: a * _power(b.like(2), b),
    "rshift": lambda a, b: _floor_divide(a, _power(b.like(2), b)),
    "and": lambda a, b: a.op("BitwiseAnd", b),
    "or": lambda a, b: a.op("BitwiseOr", b),
    "eq": Term.equals,
    "ne": lambda a, b: ~a.equals(b),
    "max": lambda a, b: where(a < b, b, a),
    "min": lambda a, b: where(b < a, b, a),
    "float": _real,
    "floor": _floor,
    "ceil": lambda x: -_floor(-x),
    "trunc": lambda x: x.to(torch.int64),
    "round": _round,
    "sqrt": lambda x: _real(x).op("Sqrt"),
    "exp": lambda x: _real(x).op("Exp"),
    "log": lambda x: _real(x).op("Log"),
    "log2": lambda x: _real(x).op("Log") / math.log(2),
    "log10": lambda x: _real(x).op("Log") / math.log(10),
}
_ON_TRUTHS: dict[str, Callable[..., Term]] = {
    "both": operator.and_,
    "either": operator.or_,
    "not": operator.invert,
}
# A quotient of whole numbers is rounded without doubles, which some runtimes lack.
_OF_A_QUOTIENT: dict[str, Callable[[Term, Term], Term]] = {
    "floor": _floor_divide,
    "ceil": lambda a, b: -_floor_divide(-a, b),
    "trunc": operator.truediv,
}


def computed(g: Builder, formula: Formula, sizes: Mapping[Hashable, Term]) -> Term:
    """Write the formula as nodes of opset 18, in bool, int64 and float64."""
    if formula.op == "size":
        return sizes[formula.value]
    if formula.op == "number":
        return Term(g, g.constant(formula.value, EXACT_DTYPES[type(formula.value)]))
    is_quotient = formula.op in _OF_A_QUOTIENT and formula.operands[0].op == "truediv"
    parts = formula.operands[0].operands if is_quotient else formula.operands
    operands = [computed(g, part, sizes) for part in parts]
    if formula.op in _ON_TRUTHS:
        return _ON_TRUTHS[formula.op](*(x.to(torch.bool) for x in operands))
    is_real = any(x.dtype.is_floating_point for x in operands)
    operands = [x.to(torch.float64 if is_real else torch.int64) for x in operands]
    if is_quotient and not is_real:
        return _OF_A_QUOTIENT[formula.op](*operands)
    if is_quotient:
        operands = [operands[0] / operands[1]]
    return _ON_NUMBERS[formula.op](*operands)
