"""Views, and writes through them. See exporters/torchscript/_view_writes.py."""

import itertools
from collections.abc import Sequence
from typing import Any, cast

import onnx_ir as ir
import torch
import torch.nn.functional as F
from torch import Tensor

from onnx_symbolics._compat import base_of, jit, private_aten, surely, unrecorded
from onnx_symbolics.fixes._builder import Builder, Operand, Scalar, is_empty, shaped
from onnx_symbolics.fixes._fix import BuiltInFix, Case, aten, wave
from onnx_symbolics.fixes._terms import Term


def _write_through_views(x: Tensor) -> tuple[Tensor, Tensor]:
    y = x.clone()
    column = y[:, 0]
    y.view(-1).masked_fill_(x.view(-1) > 1, 9.0)
    y[1][:2] = -1.0
    y.diagonal().mul_(3)
    return y, column


VIEWS = BuiltInFix(
    "views",
    "A write through a view is lost, and some views read the wrong elements.",
    [
        Case("writes", _write_through_views, (wave(3, 3),)),
        Case(
            "diagonal_beside_inf",
            torch.diagonal,
            (torch.tensor([[1, -torch.inf], [2, 3]]),),
        ),
        Case(
            "strides_of_a_transpose",
            lambda x: x.t().as_strided((2, 2), (1, 2)),
            (wave(2, 3),),
        ),
        Case("windows", lambda x: x.unfold(-1, 2, 3), (wave(2, 7),), (0,)),
        Case("narrow_from_the_end", lambda x: x.narrow(0, -2, 2), (wave(5),)),
        Case("cross_on_the_first_axis", lambda x: torch.cross(x, x.t()), (wave(3, 3),)),
        Case("no_elements", lambda x: (x.reshape(3, 0), x.roll(1)), (wave(0, 2),)),
        Case("roll_by_a_size", lambda x: x.roll(x.shape[0] // 2, 0), (wave(4),), (0,)),
        Case(
            "split_by_a_size",
            lambda x: torch.cat([x, -x, x[:1]]).split(len(x) + 1),
            (wave(4),),
            (0,),
        ),
    ],
)
VIEWS.distrusts("hstack vstack dstack atleast_1d atleast_2d atleast_3d")
VIEWS.distrusts("diagonal as_strided cross")
VIEWS.distrusts("flip", lambda dims, **_: not dims)
VIEWS.distrusts("narrow", lambda start, **_: isinstance(start, int) and start < 0)
VIEWS.distrusts("roll")
# To stock's Reshape, a size of 0 means "as it was".
VIEWS.distrusts("reshape view", lambda self, **_: is_empty(self))
# The last part would keep the example's size.
VIEWS.distrusts(
    "split unsafe_split",
    lambda self, dim, split_size=None, **_: isinstance(split_size, int)
    and self.axes
    and self.axes[dim].size is None,
)


@VIEWS.lowers(aten.view_as.default, aten.reshape_as.default, torchscript_only=True)
def _view_as(g: Builder, x: Operand, like: Operand) -> ir.Value | None:
    """A dynamic size may be 0, which Reshape takes for the size that `x` has."""
    if g.site.opset < 14 or not like.axes or all(axis.size for axis in like.axes):
        return None
    result = g.op("Reshape", x.value, g.op("Shape", like.value), allowzero=1)
    return shaped(result, [axis.size for axis in like.axes])


def _diagonal_places(x: Tensor, offset: int) -> Tensor:
    """Return the diagonal's places in the last two axes, flattened."""
    rows, columns = x.shape[-2:]
    row, column = max(-offset, 0), max(offset, 0)
    count = torch.sym_max(torch.sym_min(rows - row, columns - column), 0)
    return torch.arange(count, device=x.device) * (columns + 1) + row * columns + column


@VIEWS.rewrites_as(aten.diagonal.default, aten.diagonal_copy.default)
def _diagonal(x: Tensor, offset: int = 0, first: int = 0, second: int = 1) -> Tensor:
    """Stock multiplies by a mask, so an inf elsewhere turns the diagonal to NaN."""
    moved = x.movedim((first, second), (-2, -1))
    return moved.flatten(-2).index_select(-1, _diagonal_places(moved, offset))


@VIEWS.rewrites_as(aten.diagonal_scatter.default)
def _diagonal_scatter(
    x: Tensor, source: Tensor, offset: int = 0, first: int = 0, second: int = 1
) -> Tensor:
    moved = x.movedim((first, second), (-2, -1))
    places = _diagonal_places(moved, offset).expand_as(source)
    written = moved.flatten(-2).scatter(-1, places, source.to(x.dtype))
    return written.reshape(moved.shape).movedim((-2, -1), (first, second))


@VIEWS.rewrites_as(aten.as_strided_scatter.default)
def _strided_scatter(
    x: Tensor, source: Tensor, size: Any, stride: Any, offset: int | None = None
) -> Any:
    if not x.is_contiguous():
        return NotImplemented
    places = torch.arange(x.numel(), device=x.device).as_strided(
        size, stride, offset or 0
    )
    return (
        x.reshape(-1)
        .scatter(0, places.reshape(-1), source.reshape(-1))
        .reshape(x.shape)
    )


@VIEWS.captures_for(torch.as_strided, Tensor.as_strided)
def _as_strided(
    x: Tensor, size: Any, stride: Any, storage_offset: int | None = None
) -> Any:
    """Strides count in memory, and the exporters count in the tensor that they are given."""
    whole = x if base_of(x) is None else base_of(x)
    if whole is x and x.is_contiguous():
        return NotImplemented
    order = sorted(range(whole.dim()), key=whole.stride().__getitem__, reverse=True)
    offset = x.storage_offset() if storage_offset is None else storage_offset
    return whole.permute(order).as_strided(size, stride, offset)


@VIEWS.rewrites_as(aten.cross.default)
def _cross(a: Tensor, b: Tensor, dim: int | None = None) -> Any:
    first = next((d for d, size in enumerate(a.shape) if surely(size == 3)), -1)
    return torch.linalg.cross(a, b, dim=first if dim is None else dim)


@VIEWS.rewrites_as(aten.roll.default)
def _roll_of_pairs(x: Tensor, shifts: list[int], dims: Sequence[int] = ()) -> Any:
    if not (x.is_complex() and dims and x.dim()):
        return NotImplemented
    pairs = torch.view_as_real(x.resolve_conj())
    return torch.view_as_complex(pairs.roll(shifts, [d % x.dim() for d in dims]))


@VIEWS.lowers(aten.roll.default, stands_alone=True)
def _roll(g: Builder, x: Operand, shifts: Any, dims: Any) -> ir.Value | None:
    """A shift may pass the size, and either may be known only at run time."""
    if not x.axes or not isinstance(shifts, list) or not isinstance(dims, list):
        return None
    if is_empty(x):
        return g.op("Identity", x.value)
    result = Term(g, x.value) if dims else Term(g, x.value).reshape([-1])
    for shift, dim in zip(shifts, dims or [0], strict=True):
        known = x.axes[dim].size if dims else None
        if known and isinstance(shift, int):
            turn = result.like([-shift % known], torch.int64)
        else:
            turn = -Term(g, g.shape([shift])) % result.size(dim).max(1)
        zero, end, axes = (turn.like([n]) for n in (0, 2**62, dim))
        last, first = result.op("Slice", turn, end, axes), result.op(
            "Slice", zero, turn, axes
        )
        result = last.op("Concat", first, axis=dim)
    result = result if dims else result.reshape(Term(g, x.value).op("Shape"))
    return shaped(result.value, [axis.size for axis in x.axes])


@VIEWS.lowers(aten.unfold.default, torchscript_only=True)
def _windows(g: Builder, x: Operand, dim: Any, size: Any, step: Any) -> ir.Value | None:
    """Stock takes a slice for each window, and stacks them wrongly for a negative axis."""
    if not x.axes or {type(dim), type(size), type(step)} != {int}:
        return None
    sizes: list[Any] = [axis.size for axis in x.axes]
    dim %= len(sizes)
    whole = Term(g, x.value)
    if (length := sizes[dim]) is None:
        count = ((whole.size(dim) - size) / step + 1).value
    else:
        count = sizes[dim] = (length - size) // step + 1
    starts = Term(g, g.along("Unsqueeze", g.counting(count), [1])) * step
    taken = whole.take(starts + list(range(size)), dim)
    order = [axis for axis in range(len(sizes) + 1) if axis != dim + 1]
    return shaped(taken.op("Transpose", perm=[*order, dim + 1]).value, [*sizes, size])


@VIEWS.lowers(torch.ops.prims.copy_strided.default)
def _in_another_layout(g: Builder, x: Operand, _strides: Any) -> ir.Value:
    return g.op("Identity", x.value)


@VIEWS.lowers(aten.copy.default, stands_alone=True)
def _copy(g: Builder, x: Operand, source: Scalar, *_: Any) -> ir.Value:
    """Stock does not broadcast."""
    result = g.op("Expand", g.cast(source, x.dtype), g.op("Shape", x.value))
    return shaped(result, x.axes and [axis.size for axis in x.axes])


@VIEWS.captures_for(torch.tensor_split, Tensor.tensor_split)
def _split_evenly(x: Tensor, count: Any, dim: int = 0) -> Any:
    """Which parts get one more would be as in the example."""
    if type(count) is not int or count < 1 or type(size := x.size(dim)) is int:
        return NotImplemented
    each, rest = size // count, size % count
    lesser: Any = torch.sym_min if isinstance(size, torch.SymInt) else torch.clamp_max
    bounds = [part * each + lesser(rest, part) for part in range(count + 1)]
    before = [slice(None)] * (dim % x.dim())
    return tuple(x[(*before, slice(*pair))] for pair in itertools.pairwise(bounds))


@VIEWS.rewrites_as(aten.split.Tensor, aten.unsafe_split.Tensor)
def _split_by_a_size(x: Tensor, each: Any, dim: int = 0) -> Any:
    """Split into as many parts as in the example.

    Stock's optimizer fails on its own translation.
    """
    if type(each) is not torch.SymInt:
        return NotImplemented
    count = int((x.shape[dim] + each - 1) // each)
    return [aten.slice(x, dim, n * each, (n + 1) * each) for n in range(count)]


@VIEWS.captures_for(torch.split, Tensor.split)
def _split_by_a_traced_size(x: Tensor, each: Any, dim: int = 0) -> Any:
    """The tracer follows sizes in a list, and fixes one that stands alone."""
    if not jit.is_tracing() or not isinstance(each, Tensor) or each.dim():
        return NotImplemented
    with unrecorded():
        whole = max(-(-x.size(dim) // int(each)) - 1, 0)
    sizes: Any = [*[each] * whole, x.size(dim) - whole * each]
    return x.split_with_sizes(sizes, dim)


@VIEWS.captures_for(torch.roll, Tensor.roll)
def _roll_by_one_size(x: Tensor, shifts: Any, dims: Any = ()) -> Any:
    """The tracer follows a size in a list, and fixes one that stands alone."""
    listed: Any = [shifts]
    return x.roll(listed, dims) if isinstance(shifts, Tensor) else NotImplemented


@VIEWS.captures_for(torch.narrow, Tensor.narrow)
def _narrow_from_a_tensor(x: Tensor, dim: int, start: Any, length: Any) -> Any:
    """It may count from the end, which neither exporter allows for."""
    if not isinstance(start, Tensor):
        return NotImplemented
    start = start + (start < 0) * x.size(dim)
    if jit.is_tracing():
        return x.narrow(dim, start, length)
    return x.index_select(dim, torch.arange(length, device=x.device) + start)


@VIEWS.captures_for(torch.chunk, Tensor.chunk, torch.unsafe_chunk, Tensor.unsafe_chunk)
def _chunks_of_a_dynamic_axis(x: Tensor, chunks: Any, dim: int = 0) -> Any:
    """Make as many chunks as in the example. torch.export makes a list that stock
    cannot take apart.
    """
    size: Any = x.size(dim) if x.dim() else None
    if type(size) is not torch.SymInt or type(chunks) is not int:
        return NotImplemented
    if not (example := size.node.hint):
        return NotImplemented
    each, before = (size + chunks - 1) // chunks, [slice(None)] * (dim % x.dim())
    starts = [part * each for part in range(-(-example // each.node.hint))]
    return tuple(
        x[(*before, slice(*pair))] for pair in itertools.pairwise([*starts, None])
    )


@VIEWS.captures_for(torch.tensor_split, Tensor.tensor_split)
def _sections_in_a_tensor(x: Tensor, sections: Any, dim: int = 0) -> Any:
    """A graph has a fixed number of them anyway. Stock's sequence takes few dtypes."""
    if not jit.is_tracing():
        return NotImplemented
    if isinstance(sections, list | tuple) and any(map(torch.is_tensor, sections)):
        ends: Any = [0, *sections, None]
    elif isinstance(sections, Tensor) and not sections.dim():
        count, size = int(sections), cast(Tensor, x.size(dim))
        each, more = size // count, size % count
        ends = [n * each + more.clamp(max=n) for n in range(count + 1)]
    else:
        return NotImplemented
    before = [slice(None)] * (dim % x.dim())
    return tuple(x[(*before, slice(*pair))] for pair in itertools.pairwise(ends))


@VIEWS.rewrites_as(private_aten.chunk_cat.default)
def _chunks_side_by_side(tensors: list[Tensor], dim: int, count: int) -> Tensor:
    """Stock pads a tensor only if the example needs it."""

    def chunks(x: Tensor) -> Tensor:
        axis = dim % x.dim()
        padding = [0, 0] * (x.dim() - 1 - axis) + [0, -x.shape[axis] % count]
        return torch.constant_pad_nd(x, padding).reshape(*x.shape[:axis], count, -1)

    return torch.cat(list(map(chunks, tensors)), -1)


def _write_to_aliases(x: Tensor) -> Tensor:
    y = x.clone()
    y.type_as(x).add_(1)
    F.dropout(y, training=False).mul_(2)
    torch.einsum("...ii->...i", y).neg_()
    return y


ALIASES = BuiltInFix(
    "aliases",
    "A write to the result of type_as, dropout or einsum does not reach its input.",
    [Case("writes_to_results", _write_to_aliases, (wave(2, 3, 3),))],
)


@ALIASES.captures_for(Tensor.type_as)
def _of_its_own_type(x: Tensor, other: Tensor) -> Any:
    return x if (x.dtype, x.device) == (other.dtype, other.device) else NotImplemented


@ALIASES.captures_for(F.dropout, torch.dropout)
def _with_none_dropped(
    x: Tensor, p: Any, train: Any = None, training: Any = None, inplace: bool = False
) -> Any:
    return x if train is False or training is False else NotImplemented


def _labels(term: str, rank: int) -> list[Any]:
    """Return an einsum label for each axis. Those that `...` stands for get numbers."""
    before, dots, after = term.partition("...")
    return [*before, *range((rank - len(before + after)) * bool(dots)), *after]


@ALIASES.captures_for(torch.einsum)
def _with_no_sum(equation: Any, x: Any) -> Any:
    if not isinstance(equation, str) or "->" not in equation or not torch.is_tensor(x):
        return NotImplemented
    source, target = equation.replace(" ", "").split("->")
    labels = _labels(source, x.dim())
    wanted = _labels(target, len(set(labels)))
    if len(labels) != x.dim() or sorted(map(str, wanted)) != sorted(
        map(str, {*labels})
    ):
        return NotImplemented
    for label in wanted:
        while labels.count(label) > 1:
            first, second = [i for i, own in enumerate(labels) if own == label][:2]
            x = x.diagonal(0, first, second)
            del labels[second], labels[first]
            labels.append(label)
    return x.permute([labels.index(label) for label in wanted])
