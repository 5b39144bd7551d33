"""arange, linspace, eye and one_hot: factories that count."""

from typing import Any

import onnx_ir as ir
import torch

from onnx_symbolics.fixes._builder import (
    Builder,
    Operand,
    Scalar,
    dtype_of_numbers,
    shaped,
)
from onnx_symbolics.fixes._fix import Case, Fix, aten, wave, working_dtype

RANGES = Fix(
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


@RANGES.captures_for(torch.nn.functional.one_hot)
def _one_hot_of_a_size(x: torch.Tensor, num_classes: Any = -1) -> Any:
    if type(num_classes) is not torch.SymInt:
        return NotImplemented
    count: Any = num_classes
    return (x[..., None] == torch.arange(count, device=x.device)).long()
