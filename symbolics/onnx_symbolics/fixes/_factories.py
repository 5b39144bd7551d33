"""Factories follow the sizes that they are given, in the dtype that torch gives."""

from collections.abc import Sequence
from typing import Any

import onnx_ir as ir
import torch

from onnx_symbolics._compat import jit, pytree, unrecorded
from onnx_symbolics.fixes._builder import (
    Builder,
    Number,
    Operand,
    Scalar,
    dtype_of_numbers,
    shaped,
)
from onnx_symbolics.fixes._fix import Case, Fix, aten, wave

FACTORIES = Fix(
    "factories",
    "full and its kin get the wrong dtype, round their value, or fix a dynamic size.",
    [
        Case(
            "full_of_an_integer",
            lambda x: torch.full(x.shape, 2),
            (wave(3, 2),),
            dynamic=(0,),
        ),
        Case(
            "full_of_a_double",
            lambda x: torch.full_like(x, 1e100)
            + torch.full(x.shape, 0.1, dtype=x.dtype, device=x.device),
            (wave(3).double(),),
        ),
        Case("full_of_a_bool", lambda x: torch.full(x.shape, True), (wave(3),)),
    ],
    every_opset=True,
)

# A whole shape arrives as one vector when scripted code passes `x.shape` on.
Sizes = Sequence[Operand | ir.Value | int] | Operand


def _filled(g: Builder, shape: ir.Value, value: Scalar, dtype: torch.dtype) -> ir.Value:
    # ConstantOfShape and Expand have no kernel for bfloat16.
    working = torch.float32 if dtype == torch.bfloat16 else dtype
    if isinstance(value, Number):
        result = g.op("ConstantOfShape", shape, value=g.literal([value], working))
    else:
        scalar = g.op("Reshape", g.cast(value, working), g.constant([]))
        result = g.op("Expand", scalar, shape)
    return g.cast(result, dtype)


@FACTORIES.lowers(aten.full.default)
def _full(
    g: Builder, sizes: Sizes, value: Scalar, *, dtype: torch.dtype | None
) -> ir.Value:
    dtype = dtype or g.site.dtype or dtype_of_numbers(value)
    if not isinstance(sizes, Operand):
        return shaped(_filled(g, g.shape(sizes), value, dtype), sizes)
    rank = sizes.axes[0].size if sizes.axes else None
    result = _filled(g, sizes.value, value, dtype)
    return shaped(result, None if rank is None else [None] * rank)


def _sizes_of(g: Builder, x: Operand) -> Sizes:
    if x.axes is None:
        return Operand(g.op("Shape", x.value), torch.int64, None)
    return [
        g.size(x.value, dim) if axis.size is None else axis.size
        for dim, axis in enumerate(x.axes)
    ]


@FACTORIES.lowers(aten.full_like.default)
def _full_like(
    g: Builder, x: Operand, value: Scalar, *, dtype: torch.dtype | None
) -> ir.Value:
    result = _filled(g, g.op("Shape", x.value), value, dtype or x.dtype)
    return shaped(result, None if x.axes is None else [axis.size for axis in x.axes])


@FACTORIES.lowers(aten.new_full.default)
def _new_full(
    g: Builder, x: Operand, sizes: Sizes, value: Scalar, *, dtype: torch.dtype | None
) -> ir.Value:
    return _full(g, sizes, value, dtype=dtype or x.dtype)


@FACTORIES.lowers(aten.randint.low)
def _random_integers(
    g: Builder, low: Scalar, high: Scalar, sizes: Sizes, *, dtype: torch.dtype | None
) -> ir.Value:
    # Over a wide range, float32 would leave numbers out.
    is_narrow = type(low) is type(high) is int and max(abs(low), abs(high)) <= 2**16
    exact = torch.float32 if is_narrow else torch.float64
    span = g.op("Sub", g.cast(high, exact), g.cast(low, exact))
    like = _full(g, sizes, 0, dtype=exact)
    drawn = g.cast(g.op("Mul", g.op("RandomUniformLike", like), span), torch.int64)
    result = g.cast(g.op("Add", drawn, g.cast(low, torch.int64)), dtype or torch.int64)
    result.shape = like.shape
    return result


@FACTORIES.lowers(aten.randint.default)
def _random_naturals(
    g: Builder, high: Scalar, sizes: Sizes, *, dtype: torch.dtype | None
) -> ir.Value:
    return _random_integers(g, 0, high, sizes, dtype=dtype)


@FACTORIES.lowers(aten.randint_like.low_dtype)
def _random_integers_like(
    g: Builder, x: Operand, low: Scalar, high: Scalar, *, dtype: torch.dtype | None
) -> ir.Value:
    return _random_integers(g, low, high, _sizes_of(g, x), dtype=dtype or x.dtype)


@FACTORIES.lowers(aten.randint_like.default)
def _random_naturals_like(
    g: Builder, x: Operand, high: Scalar, *, dtype: torch.dtype | None
) -> ir.Value:
    return _random_integers_like(g, x, 0, high, dtype=dtype)


def _stacked(data: Any, dtype: torch.dtype) -> torch.Tensor:
    if isinstance(data, (list, tuple)):
        return torch.stack([_stacked(item, dtype) for item in data])
    if isinstance(data, torch.Tensor):
        return data.detach().reshape([]).to(dtype)
    return torch.tensor(data, dtype=dtype)


@FACTORIES.captures_for(torch.tensor, torch.as_tensor, torch.asarray)
def _tensor_of_tensors(data: Any, dtype: Any = None, device: Any = None) -> Any:
    """TorchScript's tracer gives each size as a tensor, and would keep only its value."""
    if not isinstance(data, (list, tuple)) or not jit.is_tracing():
        return NotImplemented
    if not any(map(torch.is_tensor, pytree.tree_leaves(list(data)))):
        return NotImplemented
    with unrecorded():
        like = torch.tensor(data, dtype=dtype, device=device)
    return _stacked(data, like.dtype).to(like.device)


@FACTORIES.captures_for(torch.Tensor.new_tensor)
def _new_tensor(
    x: torch.Tensor, data: Any, dtype: Any = None, device: Any = None
) -> Any:
    return _tensor_of_tensors(data, dtype or x.dtype, device or x.device)


@FACTORIES.captures_for(torch.fill)
def _fill(x: torch.Tensor, value: Any) -> Any:
    """The tracer records it as an operator that does not exist."""
    if torch.is_tensor(value):
        return value.to(x.dtype).expand_as(x).clone()
    return torch.full_like(x, int(value) if isinstance(value, bool) else value)


@FACTORIES.captures_for(torch.as_tensor, torch.asarray)
def _tensor_of_sizes(data: Any, dtype: torch.dtype | None = None, **where: Any) -> Any:
    items = data if isinstance(data, (list, tuple)) else [data]
    if not any(isinstance(item, (torch.SymInt, torch.SymFloat)) for item in items):
        return NotImplemented
    return torch.tensor(data, dtype=dtype, device=where.get("device"))
