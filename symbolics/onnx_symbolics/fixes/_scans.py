"""Running products and extremes, which ONNX lacks."""

from collections.abc import Callable
from typing import Any

import onnx_ir as ir
import torch

from onnx_symbolics.fixes._builder import Builder, Operand
from onnx_symbolics.fixes._fix import BuiltInFix, Case, aten, wave, working_dtype
from onnx_symbolics.fixes._terms import Term, where

SCANS = BuiltInFix(
    "scans",
    "cumprod, cummax and cummin cannot be exported, and logcumsumexp underflows.",
    [
        Case("running_product", lambda x: x.cumprod(0), (wave(5, 2),), (0,)),
        Case("far_apart", lambda x: x.logcumsumexp(0), (wave(4) * 300,)),
        Case(
            "running_extremes",
            lambda x: (x.cummax(0), x.cummin(-1)),
            (torch.tensor([1.0, 3, 3, 0, torch.nan, 5]),),
            (0,),
        ),
    ],
)


def _places(g: Builder, x: Operand, dim: int) -> tuple[ir.Value, ir.Value]:
    """Return 0, 1 and so on, both as a vector and shaped to broadcast along the axis."""
    assert x.axes is not None
    places = g.counting(g.size(x.value, dim))
    shape = [-1, *[1] * (len(x.axes) - 1 - dim % len(x.axes))]
    return places, g.op("Reshape", places, g.constant(shape))


def _scan(
    g: Builder,
    x: Operand,
    start: ir.Value,
    dim: int,
    combine: Callable[[ir.Value, ir.Value], ir.Value],
) -> ir.Value:
    """Each element takes in the one 1 before it, then 2, 4 and so on: log n steps."""
    size, (places, along) = g.size(x.value, dim), _places(g, x, dim)

    def step(_: ir.Value, running: ir.Value, reach: ir.Value) -> list[ir.Value]:
        back = g.op("Max", g.op("Sub", places, reach), g.constant(0))
        both = combine(g.op("Gather", running, back, axis=dim), running)
        further = g.op("Add", reach, reach)
        taken = g.op("Where", g.op("Less", along, reach), running, both)
        return [g.op("Less", further, size), taken, further]

    return g.loop(g.constant(63), [start, g.constant(1)], step)[0]


@SCANS.lowers(aten.cumprod.default)
def _cumprod(g: Builder, x: Operand, dim: int) -> ir.Value:
    assert g.site.dtype
    start = g.cast(x, g.site.dtype)
    return _scan(g, x, start, dim, lambda a, b: g.op("Mul", a, b))


def _running(extreme: str) -> Callable[..., Any]:
    def lower(g: Builder, x: Operand, dim: int) -> list[ir.Value]:
        values = _scan(g, x, x.value, dim, lambda a, b: g.op(extreme, a, b))
        # Of equal values torch takes the last, and a NaN beats every number.
        is_nan = g.op("Not", g.op("Equal", x.value, x.value))
        is_record = g.op("Or", g.op("Equal", x.value, values), is_nan)
        records = g.op("Where", is_record, _places(g, x, dim)[1], g.constant(0))
        return [values, _scan(g, x, records, dim, lambda a, b: g.op("Max", a, b))]

    return lower


SCANS.lowers(aten.cummax.default)(_running("Max"))
SCANS.lowers(aten.cummin.default)(_running("Min"))


@SCANS.lowers(aten.logcumsumexp.default)
def _running_log_of_sums(g: Builder, x: Operand, dim: int) -> ir.Value:
    """Stock shifts all by the largest, and so loses whatever comes well before that."""

    def combine(first: ir.Value, second: ir.Value) -> ir.Value:
        a, b = Term(g, first), Term(g, second)
        gap = where(a.equals(b), 0, abs(a - b))
        return (a.max(b) + ((-gap).op("Exp") + 1).op("Log")).value

    return g.cast(_scan(g, x, g.cast(x, working_dtype(x.dtype)), dim, combine), x.dtype)


SCANS.distrusts("logcumsumexp")
