"""Covariances, modes and combinations, which torch computes by looking at the data."""

import functools
import math
import operator
from typing import Any

import torch
from torch import Tensor

from onnx_symbolics.fixes._fix import Case, Fix, aten, floating, wave

T = torch.tensor

STATISTICS = Fix(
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
