"""Order statistics, and searches in sorted values."""

from collections.abc import Callable
from typing import Any

import onnx_ir as ir
import torch
from torch import Tensor

from onnx_symbolics._compat import private_aten, surely
from onnx_symbolics.fixes._builder import Builder, Operand
from onnx_symbolics.fixes._fix import BuiltInFix, Case, aten, wave
from onnx_symbolics.fixes._terms import Term, where

T = torch.tensor
_WITH_NAN = T([[3.0, torch.nan, 1, 2], [4, 2, 8, 6]])
ORDERING = BuiltInFix(
    "ordering",
    "median, kthvalue, a stable sort, searchsorted and weighted bincount cannot be exported.",
    [
        Case(
            "medians",
            lambda x: (x.median(1), x.nanmedian(1), x.nanmedian()),
            (_WITH_NAN,),
            (1,),
        ),
        Case("kth_value", lambda x: x.kthvalue(2), (_WITH_NAN,)),
        Case("stable_sort", lambda x: x.sort(stable=True), (T([2.0, 1, 2, 1]),)),
        Case(
            "search",
            lambda s, v: (torch.searchsorted(s, v), torch.bucketize(v, s, right=True)),
            (T([1.0, 3, 3, 5]), T([[0.0, 3], [6, 5]])),
        ),
        Case(
            "runs",
            lambda x: (x.unique_consecutive(True, True), x.unique_consecutive(dim=-1)),
            (T([[1.5, 1.5], [2, 1.5]]),),
        ),
        Case(
            "unique_with_nan",
            lambda x: x.unique(return_inverse=True, return_counts=True),
            (T([[2.0, torch.nan], [1, 2]]),),
        ),
        Case("weighted_counts", torch.bincount, (T([0, 2, 2]), wave(3))),
    ],
)
ORDERING.distrusts("bucketize")
ORDERING.distrusts("unique_dim", lambda sorted, **_: not sorted)
ORDERING.distrusts(
    "_unique2", lambda self, sorted, **_: self.dtype.is_floating_point or not sorted
)


@ORDERING.rewrites_as(aten.sort.stable)
def _stable_sort(
    x: Tensor, *, stable: bool | None, dim: int = -1, descending: bool = False
) -> Any:
    """TopK is stable by its definition."""
    return tuple(aten.sort.default(x, dim, descending))


def _ranked(x: Tensor, dim: int, rank: Tensor, keepdim: bool) -> tuple[Tensor, Tensor]:
    """Return the element of that rank along the axis.

    NaN comes last, as TopK does not promise.
    """
    keys = torch.where(x.isnan(), torch.inf, x) if x.is_floating_point() else x
    place = keys.sort(dim).indices.gather(dim, rank)
    value = x.gather(dim, place)
    return (value, place) if keepdim else (value.squeeze(dim), place.squeeze(dim))


def _count(flags: Tensor, dim: int) -> Tensor:
    return flags.sum(dim, keepdim=True)


@ORDERING.rewrites_as(aten.kthvalue.default)
def _kth_value(x: Tensor, k: int, dim: int = -1, keepdim: bool = False) -> Any:
    return _ranked(x, dim, torch.full_like(_count(x.isnan(), dim), k - 1), keepdim)


@ORDERING.rewrites_as(aten.nanmedian.dim)
def _median_of_numbers(x: Tensor, dim: int, keepdim: bool = False) -> Any:
    return _ranked(x, dim, (_count(~x.isnan(), dim) - 1).clamp(min=0) // 2, keepdim)


@ORDERING.rewrites_as(aten.median.dim)
def _median(x: Tensor, dim: int, keepdim: bool = False) -> Any:
    numbers, nans = _count(~x.isnan(), dim), _count(x.isnan(), dim)
    # The first NaN, if there is one.
    return _ranked(x, dim, torch.where(nans > 0, numbers, (numbers - 1) // 2), keepdim)


def _of_all(median: Callable[[Tensor, int], Any]) -> Callable[[Tensor], Any]:
    return lambda x: (
        torch.full([], torch.nan, device=x.device).to(x.dtype)
        if surely(x.numel() == 0)
        else median(x.reshape(-1), 0)[0]
    )


ORDERING.rewrites_as(aten.median.default)(_of_all(_median))
ORDERING.rewrites_as(aten.nanmedian.default)(_of_all(_median_of_numbers))


@ORDERING.rewrites_as(aten.searchsorted.Tensor, aten.searchsorted.Scalar)
def _search(
    ordered: Tensor,
    values: Any,
    *,
    out_int32: bool = False,
    right: bool = False,
    side: str | None = None,
    sorter: Tensor | None = None,
) -> Tensor:
    """Brings a call to the one form that is lowered: equal dtypes and ranks."""
    dtype = torch.result_type(ordered, values)
    if not isinstance(values, Tensor):
        values = torch.scalar_tensor(values, dtype=dtype, device=ordered.device)
    ordered = ordered if sorter is None else ordered.gather(-1, sorter)
    rows = values.reshape(-1) if ordered.dim() == 1 else values
    found = torch.searchsorted(
        ordered.to(dtype), rows.to(dtype), right=right or side == "right"
    )
    return found.reshape(values.shape).to(torch.int32 if out_int32 else torch.int64)


@ORDERING.rewrites_as(aten.bucketize.Tensor, aten.bucketize.Scalar)
def _bucketize(values: Any, bounds: Tensor, **options: Any) -> Tensor:
    return torch.searchsorted(bounds, values, **options)


@ORDERING.lowers(aten.searchsorted.Tensor)
def _binary_search(
    g: Builder, ordered: Operand, values: Operand, *, right: bool
) -> ir.Value:
    zero, one, two = map(g.constant, range(3))
    shape, size = g.op("Shape", values.value), g.size(ordered.value, -1)

    def step(
        _: ir.Value, low: ir.Value, high: ir.Value, left: ir.Value
    ) -> list[ir.Value]:
        middle = g.op("Div", g.op("Add", low, high), two)
        within = g.op("Min", middle, g.op("Sub", size, one))
        seen = g.op("GatherElements", ordered.value, within, axis=-1)
        # By negation, so that a NaN goes to the end as in torch.
        stop = g.op("Greater" if right else "GreaterOrEqual", seen, values.value)
        onward = g.op("And", g.op("Not", stop), g.op("Less", low, high))
        left = g.op("Div", left, two)
        low = g.op("Where", onward, g.op("Add", middle, one), low)
        return [
            g.op("Greater", left, zero),
            low,
            g.op("Where", onward, high, middle),
            left,
        ]

    start = [g.op("Expand", zero, shape), g.op("Expand", size, shape), size]
    return g.loop(size, start, step)[0]


@ORDERING.lowers(aten.bincount.default)
def _weighted_counts(
    g: Builder, x: Operand, weights: Operand | None, least: int | Operand
) -> ir.Value | None:
    if weights is None:
        return None
    dtype = torch.float32 if weights.dtype == torch.float32 else torch.float64
    places = g.cast(x, torch.int64)
    ends = g.op("Concat", g.op("Add", places, g.constant(1)), g.shape([least]), axis=0)
    zero = g.literal([0], dtype)
    bins = g.op("ConstantOfShape", g.op("ReduceMax", ends), value=zero)
    added = g.cast(weights, dtype)
    return g.op("ScatterElements", bins, places, added, reduction="add")


@ORDERING.lowers(private_aten.unique2.default)
def _unique_floats(
    g: Builder, x: Operand, _sorted: bool, inverse: bool, counts: bool
) -> list[ir.Value] | None:
    """A NaN derails the runtime's search. torch puts each one at the end, by itself."""
    if not x.dtype.is_floating_point:
        return None
    flat = Term(g, x.value).reshape([-1])
    is_nan = flat.op("IsNaN")
    numbers, nans = flat.op("Compress", ~is_nan), flat.op("Compress", is_nan)
    values, *integers = g.several("Unique", [numbers.value], 4)
    for value in integers:
        value.dtype = ir.DataType.INT64
    found, (_, places, sizes) = Term(g, values), (Term(g, v) for v in integers)
    nth_nan, nth_number = (
        flags.to(torch.int64).op("CumSum", 0) - 1 for flags in (is_nan, ~is_nan)
    )
    # The spare place is for a NaN that comes before any number.
    places = places.op("Concat", [0], axis=0).take(nth_number, 0)
    places = where(is_nan, found.size(0) + nth_nan, places)
    sizes = sizes.op("Concat", sizes.like(1).expand_as(nans), axis=0)
    return [
        found.op("Concat", nans, axis=0).value,
        (
            places.reshape(Term(g, x.value).op("Shape")).value
            if inverse or counts
            else g.constant([])
        ),
        sizes.value if counts else g.constant([]),
    ]


@ORDERING.captures_for(aten.unique_consecutive.default)
def _runs_from_the_front(
    x: Tensor, inverse: bool, counts: bool, dim: int | None
) -> Any:
    """torch miscounts the result's axes where the axis is negative."""
    if dim is None or dim >= 0:
        return NotImplemented
    return aten.unique_consecutive(x, inverse, counts, dim + x.dim())


@ORDERING.lowers(aten.unique_consecutive.default)
def _runs(
    g: Builder, x: Operand, inverse: bool, counts: bool, dim: int | None
) -> list[ir.Value]:
    rows = g.op("Reshape", x.value, g.constant([-1])) if dim is None else x.value
    axis, rank = (0, 1) if dim is None else (dim % len(x.axes or ()), len(x.axes or ()))
    size, zero, one = g.size(rows, axis), g.constant(0), g.constant(1)
    places = g.counting(size)
    before = g.op(
        "Gather", rows, g.op("Max", g.op("Sub", places, one), zero), axis=axis
    )
    changes = g.cast(g.op("Not", g.op("Equal", rows, before)), torch.int64)
    if others := [other for other in range(rank) if other != axis]:
        changes = g.along("ReduceSum", changes, others, keepdims=0)
    is_start = g.op("Or", g.cast(changes, torch.bool), g.op("Equal", places, zero))
    starts = g.op("Compress", places, is_start)
    bounds = g.op("Concat", starts, g.shape([size]), axis=0)
    ends = g.op("Gather", bounds, g.op("Add", g.counting(g.size(starts, 0)), one))
    run = g.op("Sub", g.op("CumSum", g.cast(is_start, torch.int64), zero), one)
    if dim is None:
        run = g.op("Reshape", run, g.op("Shape", x.value))
    # torch fills in both for an axis, whether or not they were asked for.
    nothing = g.constant([])
    return [
        g.op("Gather", rows, starts, axis=axis),
        run if inverse or dim is not None else nothing,
        g.op("Sub", ends, starts) if counts or dim is not None else nothing,
    ]
