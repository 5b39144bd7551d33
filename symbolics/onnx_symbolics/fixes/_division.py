"""Integer and floor division, and remainders."""

import onnx_ir as ir
import torch

from onnx_symbolics.fixes._builder import Builder, Operand, Scalar, result_type
from onnx_symbolics.fixes._fix import BuiltInFix, Case, aten

T = torch.tensor
DIVISION = BuiltInFix(
    "division",
    "Floor division truncates, and quotients and remainders of large values are rounded.",
    [
        Case("negative_floor", lambda a, b: a // b, (T([-7, 7, -8]), T([2, -2, 2]))),
        Case(
            "large_quotient",
            lambda a: torch.div(a, 2, rounding_mode="trunc"),
            (T([2**40 + 3, -(2**25) - 1]),),
        ),
        Case("float_floor", lambda a: a // 0.1, (T([1.0, -6, 0.35]),), min_opset=10),
        Case("large_remainder", lambda a: a % 3.0, (T([1e9, -1e9, 7]),), min_opset=10),
        Case("gcd", torch.gcd, (T([12, -18, 0, 7]), T([18, 12, 5, 0]))),
    ],
    every_opset=True,
)


def _rounds_up(g: Builder, rest: ir.Value, b: ir.Value, dtype: torch.dtype) -> ir.Value:
    """Return whether truncation went the other way than floor does."""
    zero = g.constant(0, dtype)
    return g.op(
        "Or",
        g.op("And", g.op("Less", rest, zero), g.op("Greater", b, zero)),
        g.op("And", g.op("Greater", rest, zero), g.op("Less", b, zero)),
    )


def _operands(
    g: Builder, a: Scalar, b: Scalar
) -> tuple[ir.Value, ir.Value, torch.dtype, torch.dtype]:
    """Return both operands in a type that has the kernels, then that type and the result's."""
    dtype = result_type(a, b)
    least = torch.float32 if dtype.is_floating_point else torch.int32
    working = torch.promote_types(dtype, least)
    x, y = (g.cast(g.cast(v, dtype), working) for v in (a, b))
    return x, y, working, g.site.dtype or dtype


@DIVISION.lowers(aten.floor_divide.default, aten.floor_divide.Scalar)
def _floor_divide(g: Builder, a: Scalar, b: Scalar) -> ir.Value | None:
    x, y, working, dtype = _operands(g, a, b)
    plain = g.op("Div", x, y)
    if all(
        n.is_natural if isinstance(n, Operand) else type(n) is int and n >= 0
        for n in (a, b)
    ):
        return g.cast(plain, dtype)
    if not working.is_floating_point:
        rest = g.op("Sub", x, g.op("Mul", plain, y))
        return g.cast(
            g.op("Sub", plain, g.cast(_rounds_up(g, rest, y, working), working)), dtype
        )
    if g.site.opset < 10:
        return g.cast(g.op("Floor", plain), dtype)
    # As Python does it. floor(1 / 0.1) is 10, but 0.1 fits into 1 only 9 times.
    rest = g.op("Mod", x, y, fmod=1)
    whole = g.op("Div", g.op("Sub", x, rest), y)
    whole = g.op("Sub", whole, g.cast(_rounds_up(g, rest, y, working), working))
    below = g.op("Floor", whole)
    is_nearer = g.op("Greater", g.op("Sub", whole, below), g.constant(0.5, working))
    nearest = g.op("Add", below, g.cast(is_nearer, working))
    return g.cast(g.op("Where", g.cast(y, torch.bool), nearest, plain), dtype)


@DIVISION.lowers(aten.div.Tensor_mode, aten.div.Scalar_mode)
def _divide(
    g: Builder, a: Scalar, b: Scalar, *, rounding_mode: str | None
) -> ir.Value | None:
    if rounding_mode == "floor":
        return _floor_divide(g, a, b)
    x, y, working, dtype = _operands(g, a, b)
    if rounding_mode is None:
        dtype = dtype if dtype.is_floating_point else torch.get_default_dtype()
        return g.op("Div", g.cast(x, dtype), g.cast(y, dtype))
    quotient = g.op("Div", x, y)
    if working.is_floating_point:
        size = g.op("Floor", g.op("Abs", quotient))
        quotient = g.op("Mul", g.op("Sign", quotient), size)
    return g.cast(quotient, dtype)


@DIVISION.lowers(aten.fmod.Tensor, aten.fmod.Scalar)
def _fmod(g: Builder, a: Scalar, b: Scalar) -> ir.Value | None:
    x, y, working, dtype = _operands(g, a, b)
    if not working.is_floating_point:
        # The runtime's fmod goes through doubles.
        return g.cast(g.op("Sub", x, g.op("Mul", g.op("Div", x, y), y)), dtype)
    return g.cast(g.op("Mod", x, y, fmod=1), dtype) if g.site.opset >= 10 else None


@DIVISION.lowers(
    aten.remainder.Tensor, aten.remainder.Scalar, aten.remainder.Scalar_Tensor
)
def _remainder(g: Builder, a: Scalar, b: Scalar) -> ir.Value | None:
    if g.site.opset < 10:
        return None
    x, y, working, dtype = _operands(g, a, b)
    if not working.is_floating_point:
        return g.cast(g.op("Mod", x, y), dtype)
    rest = g.op("Mod", x, y, fmod=1)
    wrapped = g.op("Where", _rounds_up(g, rest, y, working), g.op("Add", rest, y), rest)
    return g.cast(wrapped, dtype)


@DIVISION.lowers(aten.gcd.default)
def _gcd(g: Builder, a: Scalar, b: Scalar) -> ir.Value:
    x, y, working, dtype = _operands(g, a, b)

    def step(_: ir.Value, x: ir.Value, y: ir.Value) -> list[ir.Value]:
        done = g.op("Equal", y, g.constant(0, working))
        divisor = g.op("Add", y, g.cast(done, working))
        rest = g.op("Sub", x, g.op("Mul", g.op("Div", x, divisor), divisor))
        return [g.any(rest), g.op("Where", done, x, y), rest]

    # Euclid takes at most 92 steps on 64 bits.
    return g.cast(
        g.loop(g.constant(93), [g.op("Abs", x), g.op("Abs", y)], step)[0], dtype
    )
