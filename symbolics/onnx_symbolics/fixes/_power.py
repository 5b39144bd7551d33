"""pow, in the dtype that torch gives, and exact on integers."""

import onnx_ir as ir
import torch

from onnx_symbolics.fixes._builder import Builder, Operand, Scalar, result_type
from onnx_symbolics.fixes._fix import BuiltInFix, Case, aten

POW = BuiltInFix(
    "pow",
    "An integer base truncates a float result, and large integer powers are rounded.",
    [
        Case(
            "integer_base_float_exponent",
            torch.pow,
            (torch.tensor([2, 3, 4]), torch.tensor([0.5, 1.5, -1.0])),
        ),
        Case(
            "large_and_negative_integer_powers",
            torch.pow,
            (torch.tensor([3, 7, -1, 2]), torch.tensor([39, 21, -3, -1])),
        ),
    ],
    every_opset=True,
)


def _fixed_power(g: Builder, base: ir.Value, exponent: int) -> ir.Value:
    if exponent == 0:
        return g.op("Expand", g.constant(1), g.op("Shape", base))
    if exponent == 1:
        return base
    half = _fixed_power(g, g.op("Mul", base, base), exponent // 2)
    return g.op("Mul", half, base) if exponent % 2 else half


def _integer_power(g: Builder, base: ir.Value, exponent: ir.Value) -> ir.Value:
    """Square and multiply. Pow goes through doubles, which hold only 53 bits."""
    zero, one, two = map(g.constant, range(3))

    def step(
        _: ir.Value, result: ir.Value, square: ir.Value, bits: ir.Value
    ) -> list[ir.Value]:
        rest = g.op("Div", bits, two)
        even = g.op("Equal", bits, g.op("Mul", rest, two))
        return [
            g.any(rest),
            g.op("Where", even, result, g.op("Mul", result, square)),
            g.op("Mul", square, square),
            rest,
        ]

    ones = g.op("Expand", one, g.op("Shape", g.op("Add", base, exponent)))
    power, _, _ = g.loop(g.constant(64), [ones, base, exponent], step)
    # Below 1 in size, unless the base is 1 or -1.
    vanishes = g.op(
        "And",
        g.op("Less", exponent, zero),
        g.op("Not", g.op("Equal", g.op("Abs", base), one)),
    )
    return g.op("Where", vanishes, zero, g.op("Expand", power, g.op("Shape", ones)))


def _float_power(
    g: Builder, base: Scalar, exponent: Scalar, dtype: torch.dtype
) -> ir.Value:
    # No runtime has Pow for bfloat16, and torch computes it in float32 too.
    working = torch.float32 if dtype == torch.bfloat16 else dtype
    x = g.cast(g.cast(base, dtype), working)
    if exponent in (0.5, -0.5):
        # torch takes a square root, which differs from Pow at -inf and -0.
        root = g.op("Sqrt", x)
        return root if exponent == 0.5 else g.op("Reciprocal", root)
    if (
        isinstance(exponent, Operand)
        and exponent.dtype in (torch.int32, torch.int64)
        and g.site.opset >= 12
    ):
        return g.op("Pow", x, exponent.value)
    return g.op("Pow", x, g.cast(g.cast(exponent, dtype), working))


@POW.lowers(aten.pow.Tensor_Tensor, aten.pow.Tensor_Scalar, aten.pow.Scalar)
def _pow(g: Builder, base: Scalar, exponent: Scalar) -> ir.Value:
    dtype = result_type(base, exponent)
    if dtype.is_floating_point:
        result = _float_power(g, base, exponent, dtype)
    else:
        # Products wrap alike in every width, so the narrower types are cut out of int64.
        wide = g.cast(g.cast(base, dtype), torch.int64)
        if isinstance(exponent, int) and exponent >= 0:
            result = _fixed_power(g, wide, exponent)
        else:
            bits = g.cast(g.cast(exponent, dtype), torch.int64)
            result = _integer_power(g, wide, bits)
    return g.cast(g.cast(result, dtype), g.site.dtype or dtype)


@POW.lowers(
    aten.float_power.Tensor_Tensor,
    aten.float_power.Tensor_Scalar,
    aten.float_power.Scalar,
)
def _pow_in_doubles(g: Builder, base: Scalar, exponent: Scalar) -> ir.Value:
    return _float_power(g, base, exponent, torch.float64)


@POW.captures_for(torch.pow, torch.Tensor.pow, torch.Tensor.__pow__)
def _pow_of_bools(*operands: object, **keywords: object) -> object:
    """Eager gives a bool here by a short cut, and both tracers expect otherwise."""
    if len(operands) != 2 or keywords:
        return NotImplemented
    base, exponent = operands
    flags = base if isinstance(exponent, bool) else exponent if base is True else None
    if not isinstance(flags, torch.Tensor) or flags.dtype != torch.bool:
        return NotImplemented
    return flags.clone() if exponent is True else torch.ones_like(flags)
