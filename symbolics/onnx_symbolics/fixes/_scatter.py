"""Scatters and their reductions, and indexing."""

import functools
from collections.abc import Callable
from typing import Any

import onnx_ir as ir
import torch
from torch import Tensor

from onnx_symbolics._compat import surely
from onnx_symbolics.fixes._builder import Builder, Operand, broadcast, shaped
from onnx_symbolics.fixes._fix import BuiltInFix, Case, aten, wave

T = torch.tensor
_INTO = (T([9.0, 2, 3]), T([0, 0, 2]), T([4.0, 7, -torch.inf]))


def _masked_rows(x: Tensor, rows: Tensor) -> Tensor:
    y = x.clone()
    y[rows] = x[0] * 2
    y[rows, 1] = x[rows, 0]
    return y


SCATTER = BuiltInFix(
    "scatter",
    "Scatters drop their reduction or duplicates, and some indices read the wrong element.",
    [
        Case("mean", lambda x, i, s: x.scatter_reduce(0, i, s, "mean"), _INTO),
        Case(
            "without_self",
            lambda x, i, s: x.scatter_reduce(0, i, s, "amax", include_self=False),
            _INTO,
        ),
        Case("index_reduce", lambda x, i, s: x.index_reduce(0, i, s, "prod"), _INTO),
        Case("duplicates", lambda x, i, s: x.index_add(0, i, s, alpha=2), _INTO),
        Case("of_flags", lambda x, i, s: (x > 0).index_add(0, i, s > 0), _INTO),
        Case("larger_source", lambda x, i, s: x.scatter_add(0, i[:2], s), _INTO),
        Case("negative_indices", lambda x, i: x[i, -i], (wave(3, 4), T([1, 2]))),
        Case(
            "masked_rows",
            _masked_rows,
            (wave(3, 2), T([True, True, True])),
            more_inputs=((wave(3, 2), T([False, True, False])),),
        ),
        Case(
            "adding_by_mask",
            lambda x: x.index_put((x[:, 0] > 0,), x[0], True),
            (wave(4, 2),),
        ),
        Case("put", lambda x, i, s: x.put(i, s, accumulate=True), _INTO),
        Case("masked_select", lambda x: x.masked_select(x[0] > 0), (wave(2, 3),)),
    ],
)


def _are_natural(indices: list[Any]) -> bool:
    """Stock adds up several indices, which is right if none of them is negative."""
    return all(isinstance(index, Operand) and index.is_natural for index in indices)


SCATTER.distrusts(
    "index_add index_copy index_fill scatter_add scatter_reduce masked_scatter masked_select take"
)
SCATTER.distrusts(
    "index",
    lambda indices, **_: not isinstance(indices, list)
    or (sum(i is not None for i in indices) > 1 and not _are_natural(indices)),
)
SCATTER.distrusts(
    "scatter", lambda index, src=None, **_: src is not None and src.axes != index.axes
)


def _fitted(op: Any) -> Callable[..., Any]:
    """ONNX wants a source of the index's own shape, and no scalars."""

    def rewrite(
        x: Tensor, dim: int, index: Tensor, source: Tensor, *args: Any, **kwargs: Any
    ) -> Any:
        if surely(index.numel() == 0):
            return x.clone()
        into, index, source = (t if t.dim() else t[None] for t in (x, index, source))
        for axis, size in enumerate(index.shape):
            if not surely(source.shape[axis] == size):
                source = source.narrow(axis, 0, size)
        result = op(into, dim, index, source, *args, **kwargs)
        return result if x.dim() else result[0]

    return rewrite


def _reduce(
    x: Tensor,
    dim: int,
    index: Tensor,
    source: Tensor,
    how: str,
    *,
    include_self: bool = True,
) -> Tensor:
    start = x
    if not include_self:
        # An extreme can start from any one of its own values.
        neutral = {"sum": 0, "mean": 0, "prod": 1}.get(how)
        first = source if neutral is None else torch.full_like(source, neutral)
        start = x.scatter(dim, index, first)
    if how in ("amax", "amin") and x.is_floating_point():
        # The runtime's comparison passes over a NaN.
        nans = start.isnan().int().scatter_add(dim, index, source.isnan().int())
        return torch.where(
            nans > 0, torch.nan, start.scatter_reduce(dim, index, source, how)
        )
    if how != "mean":
        return start.scatter_reduce(dim, index, source, how)
    counts = torch.full_like(x, int(include_self), dtype=torch.int64)
    counts = counts.scatter_add(dim, index, torch.ones_like(index, dtype=torch.int64))
    mode = None if x.is_floating_point() else "floor"
    total = start.scatter_add(dim, index, source)
    return total.div(counts.clamp(min=1), rounding_mode=mode).to(x.dtype)


SCATTER.rewrites_as(aten.scatter.src)(_fitted(aten.scatter.src))
SCATTER.rewrites_as(aten.scatter_add.default)(_fitted(aten.scatter_add.default))
SCATTER.rewrites_as(aten.scatter_reduce.two)(_fitted(_reduce))


@SCATTER.rewrites_as(aten.gather.default)
def _gather_with_a_scalar(x: Tensor, dim: int, index: Tensor, **_: Any) -> Any:
    if x.dim() == index.dim():
        return NotImplemented
    return x.reshape(-1).gather(0, index.reshape(-1)).reshape(index.shape)


SCATTER.distrusts("gather", lambda self, index, **_: () in (self.axes, index.axes))


@SCATTER.rewrites_as(aten.scatter.value)
def _scatter_number(x: Tensor, dim: int, index: Tensor, value: Any) -> Tensor:
    return x.scatter(dim, index, torch.full_like(index, value, dtype=x.dtype))


@SCATTER.rewrites_as(aten.scatter.reduce, aten.scatter.value_reduce)
def _old_reduce(
    x: Tensor, dim: int, index: Tensor, source: Any, *, reduce: str
) -> Tensor:
    if not isinstance(source, Tensor):
        source = torch.full_like(index, source, dtype=x.dtype)
    return x.scatter_reduce(
        dim, index, source, {"add": "sum", "multiply": "prod"}[reduce]
    )


@SCATTER.rewrites_as(aten.index_reduce.default)
def _index_reduce(
    x: Tensor, dim: int, index: Tensor, source: Tensor, how: str, **options: Any
) -> Tensor:
    if not x.dim():
        return x.scatter_reduce(0, index, source, how, **options)
    along = [-1 if axis == dim % x.dim() else 1 for axis in range(x.dim())]
    spread = index.reshape(along).expand_as(source)
    return x.scatter_reduce(dim, spread, source, how, **options)


@SCATTER.rewrites_as(aten.index_add.default)
def _index_add(
    x: Tensor, dim: int, index: Tensor, source: Tensor, *, alpha: Any = 1
) -> Any:
    if not x.dim():
        return x + (source * alpha).sum().to(x.dtype)
    if x.dtype == torch.bool:
        return x.int().index_add(dim, index, source.int() * bool(alpha)) > 0
    return NotImplemented


@SCATTER.lowers(aten.masked_select.default)
def _masked_select(g: Builder, x: Operand, mask: Operand) -> ir.Value:
    values = g.op("Expand", x.value, g.op("Shape", mask.value))
    flags = g.op("Expand", mask.value, g.op("Shape", values))
    flat = g.constant([-1])
    return g.op("Compress", g.op("Reshape", values, flat), g.op("Reshape", flags, flat))


@SCATTER.rewrites_as(aten.take.default)
def _take(x: Tensor, index: Tensor) -> Tensor:
    return x.reshape(-1).index_select(0, index.reshape(-1)).reshape(index.shape)


@SCATTER.rewrites_as(aten.put.default)
def _put(x: Tensor, index: Tensor, source: Tensor, accumulate: bool = False) -> Tensor:
    write = torch.scatter_add if accumulate else torch.scatter
    return write(x.reshape(-1), 0, index.reshape(-1), source.reshape(-1)).reshape(
        x.shape
    )


@SCATTER.lowers(aten.nonzero_static.default)
def _first_nonzero(
    g: Builder, x: Operand, *, size: Operand | int, fill_value: int
) -> ir.Value:
    found = g.op("Transpose", g.op("NonZero", g.cast(x, torch.bool)))
    pads = g.shape([0, 0, g.op("Sub", g.cast(size, torch.int64), g.size(found, 0)), 0])
    return g.op("Pad", found, pads, g.constant(fill_value))


@SCATTER.lowers(aten.index.Tensor, torchscript_only=True)
def _index_leading_axes(g: Builder, x: Operand, indices: Any) -> ir.Value | None:
    """Lower an index of the leading axes directly, which needs no trip through dynamo."""
    if g.site.opset < 11 or not isinstance(indices, list) or len(indices) < 2:
        return None
    if _are_natural(indices):
        return None
    if not x.axes or not all(
        index and index.axes is not None and index.dtype in (torch.int32, torch.int64)
        for index in indices
    ):
        return None
    places = [g.cast(index, torch.int64) for index in indices]
    shape = g.op("Shape", functools.reduce(functools.partial(g.op, "Add"), places))
    rank = max(len(index.axes) for index in indices)
    columns = [g.along("Unsqueeze", g.op("Expand", p, shape), [rank]) for p in places]
    result = g.op("GatherND", x.value, g.op("Concat", *columns, axis=rank))
    sizes = broadcast([axis.size for axis in index.axes] for index in indices)
    return shaped(result, [*sizes, *(axis.size for axis in x.axes[len(indices) :])])


# Stock's loop fails on a count of 0.
SCATTER.distrusts(
    "repeat_interleave",
    lambda repeats, **_: isinstance(repeats, Operand) and bool(repeats.axes),
)


@SCATTER.rewrites_as(aten.repeat_interleave.Tensor)
def _places_of_repeats(counts: Tensor, *, output_size: Any = None) -> Any:
    """Stock takes no `output_size`."""
    if output_size is None:
        return NotImplemented
    places = torch.arange(output_size, device=counts.device)
    return torch.searchsorted(counts.cumsum(0), places, right=True).to(counts.dtype)


@SCATTER.rewrites_as(aten.index_put.default)
def _put_by_a_later_mask(
    x: Tensor, indices: list[Tensor | None], values: Tensor, accumulate: bool = False
) -> Any:
    """As in `x[:, mask] = 0`. Stock takes a mask only for the first axes."""
    given = [index for index in indices if index is not None]
    if indices[0] is not None or all(index.dtype != torch.bool for index in given):
        return NotImplemented
    if len(given) == 1 and not accumulate and surely(values.numel() == 1):
        before = next(n for n, index in enumerate(indices) if index is not None)
        after = [None] * (x.dim() - before - given[0].dim())
        return torch.where(given[0][(..., *after)], values.reshape([]), x)
    places: list[Tensor | None] = []
    for index in indices:
        is_mask = index is not None and index.dtype == torch.bool
        places += (
            index.nonzero().unbind(1) if is_mask and index is not None else [index]
        )
    return aten.index_put(x, places, values, accumulate)


@SCATTER.rewrites_as(aten.repeat_interleave.self_int)
def _repeat_by_a_size(x: Tensor, count: Any, dim: int | None = None, **_: Any) -> Any:
    """Stock repeats nothing if the count is dynamic."""
    if isinstance(count, int):
        return NotImplemented
    x, axis = (x.reshape(-1), 0) if dim is None else (x, dim % x.dim())
    before, (size, *after) = x.shape[:axis], x.shape[axis:]
    spread = x.unsqueeze(axis + 1).expand(*before, size, count, *after)
    return spread.reshape(*before, size * count, *after)


@SCATTER.captures_for(torch.index_fill, Tensor.index_fill)
def _fill_with_a_size(x: Tensor, dim: int, index: Tensor, value: Any) -> Any:
    is_alike = not isinstance(value, Tensor) or value.dtype == x.dtype
    return NotImplemented if is_alike else x.index_fill(dim, index, value.to(x.dtype))
