"""Covariances, modes and combinations, which torch computes by looking at the data."""

import functools
import math
import operator
from collections.abc import Sequence
from typing import Any

import onnx_ir as ir
import torch
from torch import Tensor

from onnx_symbolics._compat import surely, unrecorded
from onnx_symbolics.fixes._builder import Builder, Operand, Scalar, shaped
from onnx_symbolics.fixes._fix import BuiltInFix, Case, aten, floating, wave
from onnx_symbolics.fixes._terms import Term, where

T = torch.tensor

STATISTICS = BuiltInFix(
    "statistics",
    "cov, corrcoef, mode and combinations cannot be exported.",
    [
        Case(
            "covariance",
            lambda x: (x.cov(aweights=x[0].abs()), x.corrcoef()),
            (wave(3, 5),),
        ),
        Case("mode", torch.mode, (T([[3.0, 1, 3, 2, 1, 3], [5, 4, 9, 8, 7, 6]]),)),
        Case("pairs", torch.combinations, (wave(4),), (0,)),
    ],
)


@STATISTICS.captures_for(torch.cov, Tensor.cov)
def _covariance(
    x: Tensor, *, correction: Any = 1, fweights: Any = None, aweights: Any = None
) -> Any:
    if x.is_complex():
        return NotImplemented
    rows = floating(x) if x.dim() == 2 else floating(x).reshape(1, -1)
    weights = torch.ones_like(rows.sum(0))
    for given in (fweights, aweights):
        weights = weights if given is None else weights * given
    total = weights.sum()
    lost = (
        correction
        if aweights is None
        else correction * (weights * aweights).sum() / total
    )
    apart = rows - (rows * weights).sum(1, keepdim=True) / total
    result = apart @ (apart * weights).t() / (total - lost).clamp(min=0)
    return result.to(rows.dtype).squeeze((0, 1))


@STATISTICS.captures_for(torch.corrcoef, Tensor.corrcoef)
def _correlation(x: Tensor) -> Any:
    if (both := _covariance(x)) is NotImplemented:
        return both
    if not both.dim():
        return both / both
    spread = both.diagonal().sqrt()
    return (both / spread[:, None] / spread).clamp(-1, 1)


@STATISTICS.rewrites_as(aten.mode.default)
def _mode(x: Tensor, dim: int = -1, keepdim: bool = False) -> Any:
    """The least of the most frequent values, and the last place that has it."""
    if not x.dim():
        return NotImplemented
    values, order = x.movedim(dim, -1).sort(-1)
    places = torch.arange(values.shape[-1], device=x.device)
    before = values.index_select(-1, (places - 1).clamp(min=0))
    run_starts = torch.where(values != before, places, 0).cummax(-1).values
    best = (places - run_starts).argmax(-1, keepdim=True)
    results = (both.gather(-1, best).movedim(-1, dim) for both in (values, order))
    return tuple(result if keepdim else result.squeeze(dim) for result in results)


@STATISTICS.captures_for(torch.combinations)
def _combinations(x: Tensor, r: int = 2, with_replacement: bool = False) -> Any:
    if r < 2 or (
        isinstance(size := x.size(0), int)
        and not math.comb(size + (r - 1) * with_replacement, r)
    ):
        return x.new_zeros((0, r) if r else 0) if r != 1 else x[:, None].clone()
    places = torch.arange(size, device=x.device)
    grids = [places[(..., *[None] * after)] for after in reversed(range(r))]
    rises = map(operator.le if with_replacement else operator.lt, grids, grids[1:])
    return x[functools.reduce(operator.and_, rises).nonzero()]


HISTOGRAMS = BuiltInFix(
    "histograms",
    "histc and histogram cannot be exported, or only for some limits.",
    [
        Case("between_extremes", lambda x: x.histc(3), (wave(2, 5),), (0,)),
        Case("of_nothing", lambda x: torch.histogram(x, 3), (wave(0, 2),)),
        Case(
            "weighted_density",
            lambda x: torch.histogram(x, 4, range=(-1, 2), weight=x * x, density=True),
            (wave(9),),
        ),
    ],
)


@HISTOGRAMS.lowers(aten.histc.default, stands_alone=True)
def _histc(g: Builder, x: Operand, bins: int, least: Scalar, most: Scalar) -> Any:
    dtype = x.dtype if x.dtype.is_floating_point else torch.float64
    values = Term(g, g.cast(x, dtype)).reshape([-1])
    low, high = (Term(g, g.cast(limit, dtype)) for limit in (least, most))
    if isinstance(least, Operand) or isinstance(most, Operand) or least == most:
        is_open = low.equals(high)
        low = where(is_open, values.op("ReduceMin", keepdims=0), low)
        high = where(is_open, values.op("ReduceMax", keepdims=0), high)
        margin = low.equals(high).to(dtype)
        low, high = low - margin, high + margin
    count = Term(g, g.cast(bins, torch.int64))
    places = ((values - low) * count.to(dtype) / (high - low)).to(torch.int64)
    inside = (values >= low) & (values <= high)
    places = where(inside, places.min(count - 1), 0)
    zeros: ir.Value = g.op(
        "ConstantOfShape", g.shape([bins]), value=g.literal([0], torch.int64)
    )
    ones = inside.to(torch.int64).value
    counts = g.op("ScatterElements", zeros, places.value, ones, reduction="add")
    return shaped(g.cast(counts, x.dtype), [bins])


def _is_empty(x: Tensor) -> bool:
    with unrecorded():
        return surely(x.numel() == 0)


def _columns(points: Tensor) -> list[Tensor]:
    return [values.reshape(-1) for values in points.unbind(-1)]


def _edges(x: Tensor, count: int, limits: Sequence[float] | None) -> Tensor:
    if limits:
        low, high = (x.new_full([], limit) for limit in limits)
    elif _is_empty(x):
        low, high = x.new_zeros([]), x.new_ones([])
    else:
        low, high = x.min(), x.max()
        # So they are where a dynamic axis is empty.
        low, high = torch.where(low > high, 0, low), torch.where(low > high, 1, high)
    margin = (low == high).to(x.dtype) / 2
    return aten.linspace(low - margin, high + margin, count + 1, dtype=x.dtype)  # type: ignore[no-any-return]


def _histogram(
    points: Tensor, edges: Sequence[Tensor], weight: Tensor | None, density: bool
) -> Tensor:
    """A point has a coordinate for each of `edges`. The last bin holds its upper edge."""
    columns = _columns(points)
    added = torch.ones_like(columns[0]) if weight is None else weight.reshape(-1)
    places, volumes = torch.zeros_like(added, dtype=torch.int64), points.new_ones([])
    for values, bounds in zip(columns, edges, strict=True):
        count = bounds.shape[0] - 1
        own = torch.searchsorted(bounds, values.contiguous(), right=True) - 1
        places = places * count + own.clamp(0, count - 1)
        added = torch.where((values >= bounds[0]) & (values <= bounds[-1]), added, 0)
        volumes = volumes[..., None] * bounds.diff()
    totals = torch.zeros_like(volumes).reshape(-1).scatter_add(0, places, added)
    totals = totals.reshape(volumes.shape)
    return totals / totals.sum() / volumes if density else totals


def _all_edges(
    points: Tensor, bins: Any, limits: Sequence[float] | None
) -> list[Tensor]:
    columns = _columns(points)
    bins = [bins] * len(columns) if isinstance(bins, int) else bins
    return [
        (
            _edges(values, own, limits and limits[2 * axis : 2 * axis + 2])
            if isinstance(own, int)
            else own.clone()
        )
        for axis, (values, own) in enumerate(zip(columns, bins, strict=True))
    ]


@HISTOGRAMS.captures_for(torch.histogramdd)
def _in_several_dimensions(
    x: Tensor,
    bins: Any,
    range: Sequence[float] | None = None,
    weight: Tensor | None = None,
    density: bool = False,
) -> Any:
    edges = _all_edges(x, bins, range)
    return torch.return_types.histogramdd(
        (_histogram(x, edges, weight, density), tuple(edges))
    )


@HISTOGRAMS.captures_for(torch.histogram, Tensor.histogram)
def _in_one_dimension(
    x: Tensor,
    bins: Any = 100,
    *,
    range: Sequence[float] | None = None,
    weight: Tensor | None = None,
    density: bool = False,
) -> Any:
    totals, (edges,) = _in_several_dimensions(
        x.reshape(-1, 1), [bins], range, weight, density
    )
    return torch.return_types.histogram((totals, edges))
