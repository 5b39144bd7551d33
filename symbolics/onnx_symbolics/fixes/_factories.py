"""Factories and ranges, which follow the sizes that they are given, in the dtype that
torch gives.
"""

import functools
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
from onnx_symbolics.fixes._fix import (
    BuiltInFix,
    Case,
    aten,
    is_traced,
    wave,
    working_dtype,
)

FACTORIES = BuiltInFix(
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


@FACTORIES.rewrites_as(aten.uniform.default)
def _uniform(x: torch.Tensor, low: float = 0, high: float = 1, **_: Any) -> Any:
    return torch.rand_like(x) * (high - low) + low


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


RANGES = BuiltInFix(
    "ranges",
    "arange, linspace and eye drift, fix a dynamic size, or do not load in some dtypes.",
    [
        Case(name, model, (wave(3),), dynamic=(0,))
        for name, model in {
            "half_arange": lambda x: torch.arange(x.shape[0], dtype=torch.float16),
            "small_steps": lambda x: torch.arange(
                0.1, x.shape[0], 0.1, dtype=torch.double
            ),
            "linspace_of_a_size": lambda x: torch.linspace(-1, 1, x.shape[0]),
            "triangle": lambda x: torch.triu_indices(x.shape[0], x.shape[0], 1),
            "eye_of_bools": lambda x: torch.eye(x.shape[0], 2, dtype=torch.bool),
        }.items()
    ],
    every_opset=True,
)


def _is_whole(number: Scalar) -> bool:
    if isinstance(number, Operand):
        return not number.dtype.is_floating_point
    return number % 1 == 0 and abs(number) < 2**53 or isinstance(number, int)


@RANGES.lowers(aten.arange.start_step)
def _arange(
    g: Builder, start: Scalar, end: Scalar, step: Scalar, *, dtype: torch.dtype | None
) -> ir.Value | None:
    """Range takes few dtypes, and adds up its step, so that errors grow."""
    natural = dtype_of_numbers(start, end, step)
    dtype = dtype or natural
    if g.site.opset >= 11 and all(map(_is_whole, (start, end, step))):
        if dtype == natural == torch.int64:
            return None
        whole = g.op("Range", *(g.cast(x, torch.int64) for x in (start, end, step)))
        return shaped(g.cast(whole, dtype), [None])
    # For int64 alone, torch truncates its arguments before it counts.
    exact = dtype if dtype == torch.int64 else torch.float64
    first, last, stride = (
        g.cast(g.cast(x, exact), torch.float64) for x in (start, end, step)
    )
    steps = g.op("Div", g.op("Sub", last, first), stride)
    # Ceil has no kernel for doubles at every opset.
    whole = g.cast(steps, torch.int64)
    short = g.op("Less", g.cast(whole, torch.float64), steps)
    places = g.counting(g.op("Add", whole, g.cast(short, torch.int64)))
    working = working_dtype(dtype) if dtype.is_floating_point else torch.int64
    offsets = g.op("Mul", g.cast(places, working), g.cast(step, working))
    return shaped(g.cast(g.op("Add", g.cast(start, working), offsets), dtype), [None])


@RANGES.lowers(aten.arange.start)
def _arange_by_one(
    g: Builder, start: Scalar, end: Scalar, *, dtype: torch.dtype | None
) -> ir.Value | None:
    return _arange(g, start, end, 1, dtype=dtype)


@RANGES.lowers(aten.arange.default)
def _arange_from_zero(
    g: Builder, end: Scalar, *, dtype: torch.dtype | None
) -> ir.Value | None:
    return _arange(g, 0, end, 1, dtype=dtype)


@RANGES.lowers(
    aten.linspace.default,
    aten.linspace.Scalar_Tensor,
    aten.linspace.Tensor_Scalar,
    aten.linspace.Tensor_Tensor,
)
def _linspace(
    g: Builder,
    start: Scalar,
    end: Scalar,
    steps: Operand | int,
    *,
    dtype: torch.dtype | None,
) -> ir.Value:
    """Counts up from the start and down from the end, as torch does, so both are exact."""
    dtype = dtype or torch.get_default_dtype()
    working = torch.float32 if dtype.is_floating_point else torch.float64
    working = torch.promote_types(dtype, working)
    first, last = (g.cast(g.cast(x, dtype), working) for x in (start, end))
    up = g.cast(g.counting(steps), working)
    one = g.constant(1, working)
    gaps = g.op("Sub", g.cast(steps, working), one)
    down = g.op("Sub", gaps, up)
    step = g.op("Div", g.op("Sub", last, first), g.op("Max", gaps, one))
    result = g.op(
        "Where",
        g.op("Less", down, up),
        g.op("Sub", last, g.op("Mul", step, down)),
        g.op("Add", first, g.op("Mul", step, up)),
    )
    return shaped(g.cast(result, dtype), [steps])


@RANGES.captures_for(torch.linspace)
def _linspace_of_sizes(start: Any, end: Any, steps: Any, **options: Any) -> Any:
    if not any(
        isinstance(x, (torch.SymInt, torch.SymFloat)) for x in (start, end, steps)
    ):
        return NotImplemented
    dtype = options.get("dtype") or torch.get_default_dtype()
    exact = working_dtype(dtype) if dtype.is_floating_point else torch.float64
    places = torch.arange(steps, device=options.get("device")).to(exact)
    share = places / torch.sym_max(steps - 1, 1)
    first, last = (
        torch.zeros_like(places).add(x).to(dtype).to(exact) for x in (start, end)
    )
    return torch.lerp(first, last, share).to(dtype)


@RANGES.lowers(aten.eye.m)
def _eye(
    g: Builder,
    rows: Operand | int,
    columns: Operand | int,
    *,
    dtype: torch.dtype | None,
) -> ir.Value:
    down = g.along("Unsqueeze", g.counting(rows), [1])
    ones = g.op("Equal", down, g.counting(columns))
    return shaped(g.cast(ones, dtype or torch.get_default_dtype()), [rows, columns])


@RANGES.lowers(aten.eye.default)
def _square_eye(
    g: Builder, size: Operand | int, *, dtype: torch.dtype | None
) -> ir.Value:
    return _eye(g, size, size, dtype=dtype)


@RANGES.lowers(aten.one_hot.default)
def _one_hot(g: Builder, x: Operand, classes: Operand | int) -> ir.Value | None:
    if x.axes is None:
        return None
    count: Operand | ir.Value | int = classes
    if classes == -1:
        count = g.op("Add", g.op("ReduceMax", x.value, keepdims=0), g.constant(1))
    hot = g.op("Equal", g.along("Unsqueeze", x.value, [len(x.axes)]), g.counting(count))
    return shaped(g.cast(hot, torch.int64), [*(axis.size for axis in x.axes), count])


def _places_in_a_triangle(
    cut: Any,
    row: Any,
    col: Any,
    offset: Any = 0,
    *,
    dtype: Any = torch.int64,
    device: Any = None,
) -> Any:
    if not is_traced(row, col, offset):
        return NotImplemented
    down, across = (torch.arange(size, device=device) for size in (row, col))
    return cut(across - down[:, None], offset).nonzero().T.to(dtype)


for _indices, _cut in ((torch.triu_indices, torch.ge), (torch.tril_indices, torch.le)):
    RANGES.captures_for(_indices)(functools.partial(_places_in_a_triangle, _cut))


@RANGES.captures_for(torch.nn.functional.one_hot)
def _one_hot_of_a_size(x: torch.Tensor, num_classes: Any = -1) -> Any:
    if isinstance(num_classes, torch.Tensor) and not jit.is_tracing():
        num_classes = num_classes.item()
    if type(num_classes) is not torch.SymInt:
        return NotImplemented
    count: Any = num_classes
    return (x[..., None] == torch.arange(count, device=x.device)).long()
