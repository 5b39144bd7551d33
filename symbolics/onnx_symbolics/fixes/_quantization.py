"""Fake quantization in any range, and dynamically quantized layers."""

from collections.abc import Callable
from typing import Any

import onnx_ir as ir
import torch
import torch.nn.functional as F
from torch import Tensor

from onnx_symbolics._compat import private_aten, schema_of, unrecorded
from onnx_symbolics._core import ONNX_DTYPES
from onnx_symbolics.fixes._builder import Builder, Operand, Scalar, shaped
from onnx_symbolics.fixes._fix import BuiltInFix, Case, aten, operator, wave
from onnx_symbolics.fixes._recurrent import own_grid, run_layers
from onnx_symbolics.fixes._terms import Term

_BYTES = {torch.uint8: (0, 255), torch.int8: (-128, 127)}
# With `reduce_range`, which torch's layers always ask for, and without.
_LEVELS = {True: 127, False: 255}

QUANTIZATION = BuiltInFix(
    "quantization",
    "Fake quantization is refused in most ranges, and dynamic quantization in all.",
    [
        Case(
            "four_bits",
            lambda x: torch.fake_quantize_per_tensor_affine(x, 0.125, 1, -8, 7),
            (wave(7),),
        ),
        Case(
            "int8_product",
            lambda a: private_aten.int_mm(a, a.T),
            ((wave(24, 8).sign() * 127).char(),),
        ),
    ],
)


@QUANTIZATION.lowers(private_aten.int_mm.default, stands_alone=True)
def _product_of_bytes(g: Builder, a: Operand, b: Operand) -> ir.Value:
    if a.dtype != b.dtype:
        # On some processors, the kernel for uint8 by int8 saturates at 16 bits.
        return g.op("MatMul", g.cast(a, torch.int32), g.cast(b, torch.int32))
    return g.add("MatMulInteger", [a.value, b.value], {}, [ir.DataType.INT32])[0]


def _fake_quantized(
    x: Operand, scale: Term, zero: Term, least: int, most: int, axis: int | None = None
) -> ir.Value:
    g = scale.g
    value, options = Term(g, x.value).to(torch.float32), (
        {} if axis is None else {"axis": axis}
    )
    kind = next(
        (t for t, (low, high) in _BYTES.items() if low <= least <= most <= high), None
    )

    def spread(own: Term) -> Term:
        after = len(x.axes or ()) - 1 - (axis or 0)
        return own if axis is None else own.reshape([-1, *[1] * after])

    if kind is None or zero.dtype.is_floating_point:
        steps, shift = value * (1 / spread(scale)), spread(zero.to(torch.float32))
        is_whole = not zero.dtype.is_floating_point
        steps = steps.op("Round") + shift if is_whole else (steps + shift).op("Round")
        result = (steps.max(least).min(most) - shift) * spread(scale)
    else:
        if (least, most) != _BYTES[kind]:
            low, high = (
                spread((n - zero.to(torch.float32)) * scale) for n in (least, most)
            )
            value = value.max(low).min(high)
        grid = scale.value, zero.to(kind).value
        integers = g.op("QuantizeLinear", value.value, *grid, **options)
        integers.dtype = ONNX_DTYPES[kind]
        result = Term(g, g.op("DequantizeLinear", integers, *grid, **options))
        result.value.dtype = ir.DataType.FLOAT
    return shaped(result.to(x.dtype).value, x.axes and [a.size for a in x.axes])


@QUANTIZATION.lowers(
    aten.fake_quantize_per_tensor_affine.default,
    aten.fake_quantize_per_tensor_affine.tensor_qparams,
    stands_alone=True,
)
def _per_tensor(
    g: Builder, x: Operand, scale: Scalar, zero: Scalar, *limits: int
) -> Any:
    size, shift = (
        (
            Term(g, g.cast(n, dtype)).reshape([])
            if isinstance(n, Operand)
            else Term(g, g.cast(n, dtype))
        )
        for n, dtype in ((scale, torch.float32), (zero, torch.int32))
    )
    return _fake_quantized(x, size, shift, *limits)


@QUANTIZATION.lowers(aten.fake_quantize_per_channel_affine.default, stands_alone=True)
def _per_channel(
    g: Builder,
    x: Operand,
    scale: Operand,
    zero: Operand,
    axis: int,
    least: int,
    most: int,
) -> ir.Value:
    size = Term(g, g.cast(scale, torch.float32))
    return _fake_quantized(x, size, Term(g, zero.value), least, most, axis)


def _integer_product(
    x: Tensor, steps: Tensor, scales: Tensor, zeros: Tensor, _: int
) -> Tensor:
    """Compute the product in eager, without the rounding of `x` that only the graph needs."""
    return x @ ((steps.float() - zeros.float()) * scales)


_DYNAMIC_LINEAR = operator(
    "dynamic_linear(Tensor x, Tensor steps, Tensor scales, Tensor zeros, int levels) -> Tensor",
    _integer_product,
)


@QUANTIZATION.lowers(_DYNAMIC_LINEAR, stands_alone=True)
def _dynamic_linear(
    g: Builder,
    x: Operand,
    weight: Operand,
    scales: Operand,
    zeros: Operand,
    levels: int,
) -> ir.Value:
    assert x.axes and weight.axes
    steps, scale, zero = own_grid(Term(g, x.value), levels)
    own, shift = (term.to(torch.uint8).value for term in (steps, zero))
    product = g.op("MatMulInteger", own, weight.value, shift, zeros.value)
    product.dtype = ir.DataType.INT32
    result = Term(g, product).to(x.dtype) * (scale * Term(g, scales.value))
    return shaped(result.value, [axis.size for axis in (*x.axes[:-1], weight.axes[1])])


def _integers(weight: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    if weight.qscheme() == torch.per_tensor_affine:
        scales, zeros = map(torch.tensor, (weight.q_scale(), weight.q_zero_point()))
    else:
        scales, zeros = (
            weight.q_per_channel_scales(),
            weight.q_per_channel_zero_points(),
        )
    steps = weight.int_repr().t().contiguous()
    return steps, scales.float(), zeros.to(steps.dtype)


@QUANTIZATION.captures_custom_operators
def _dynamically_quantized(
    op: Any, x: Tensor, packed: Any, reduce_range: Any = False
) -> Any:
    name = schema_of(op).name
    if name.replace("_relu", "").removesuffix("_fp16") != "quantized::linear_dynamic":
        return NotImplemented
    with unrecorded():
        weight, bias = packed.unpack()
        integers = weight.is_quantized and _integers(weight)
        bias = None if bias is None else bias.detach()
    if integers:
        y = _DYNAMIC_LINEAR(x, *integers, _LEVELS[reduce_range])
    else:
        y = F.linear(x, weight)
    y = y if bias is None else y + bias
    return y.relu() if "_relu" in name else y


def _quantized_layers(cell: str) -> Callable[..., Any]:
    def stand_in(x: Tensor, state: Any, cells: Any, *options: Any, **named: Any) -> Any:
        if isinstance(options[0], (list, tuple)):
            # The form for packed sequences.
            return NotImplemented
        _, count, dropout, training, both_ways, batch_first = options
        weights = []
        with unrecorded():
            for packed in cells:
                pairs = [part.unpack() for part in packed.__getstate__()[0][4]]
                weights += [weight.dequantize() for weight, _ in pairs]
                weights += [
                    w.new_zeros(len(w), dtype=x.dtype) if b is None else b.detach()
                    for w, b in pairs
                ]
        levels = _LEVELS[True] if pairs[0][0].is_quantized else 0
        x = x.transpose(0, 1) if batch_first else x
        y, *last = run_layers(
            cell,
            x,
            None,
            state,
            weights,
            True,
            count,
            dropout,
            training,
            both_ways,
            levels,
        )
        return y.transpose(0, 1) if batch_first else y, *last

    return stand_in


QUANTIZATION.captures_for(aten.quantized_lstm)(_quantized_layers("LSTM"))
QUANTIZATION.captures_for(aten.quantized_gru)(_quantized_layers("GRU"))
