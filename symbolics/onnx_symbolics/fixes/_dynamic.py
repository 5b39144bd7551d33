"""Sizes and values that get burned into a graph. The work is in exporters/."""

import functools
import math
from typing import Any

import onnx_ir as ir
import torch
import torch.nn.functional as F
from torch import Tensor

from onnx_symbolics._compat import (
    OpOverload,
    has_data,
    jit,
    patches,
    schema_of,
    unrecorded,
)
from onnx_symbolics.fixes._builder import Builder, Operand, shaped
from onnx_symbolics.fixes._fix import BuiltInFix, Case, aten, is_traced, wave


class _Recurrent(torch.nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.lstm, self.gru = torch.nn.LSTM(3, 2), torch.nn.GRU(
            2, 2, bidirectional=True
        )

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        y: torch.Tensor = self.gru(self.lstm(x)[0])[0]
        return y + torch.ones_like(y).cumsum(0)


class _Attention(torch.nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.attention = torch.nn.MultiheadAttention(4, 2, batch_first=True)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self.attention(x, x, x)[0]  # type: ignore[no-any-return]


DYNAMIC = BuiltInFix(
    "dynamic",
    "len(), item(), recurrent layers and attention keep the sizes or values of the example.",
    [
        Case("len", lambda x: x.sum(0) / len(x), (wave(2, 3),), (0,)),
        Case(
            "item",
            lambda x, n: x * n.tolist()[0] + n[1].item(),
            (wave(3), torch.tensor([2, 3])),
            more_inputs=((wave(3), torch.tensor([5, 7])),),
        ),
        Case("recurrent", _Recurrent, (wave(4, 2, 3),), (0,)),
        Case("attention", _Attention, (wave(2, 3, 4),), (0, 1)),
    ],
)


@DYNAMIC.captures_method(patches.DETECT_CAUSAL_MASK)
def _is_declared_causal(mask: Any, is_causal: Any = None, size: Any = None) -> bool:
    """torch drops a mask whose values are the causal ones, and the next may have others."""
    return is_causal is True


@DYNAMIC.captures_method(patches.CHECK)
def _check_of_sizes(error_type: Any, cond: Any, message: Any) -> Any:
    """The tracer gives a comparison of sizes as a tensor, which torch._check rejects."""
    if not jit.is_tracing() or not isinstance(cond, Tensor):
        return NotImplemented
    with unrecorded():
        return patches.CHECK.original(error_type, bool(cond), message)


@DYNAMIC.captures_method(patches.MODULE_TO)
def _move_to_its_own_place(module: torch.nn.Module, *args: Any, **kwargs: Any) -> Any:
    """torch.export fails on any move of its stand-ins for weights, even to where they are."""
    weights = [*module.parameters(), *filter(torch.is_floating_point, module.buffers())]
    is_there = all(not has_data(w) and w.to(*args, **kwargs) is w for w in weights)
    return module if weights and is_there else NotImplemented


@DYNAMIC.captures_for(Tensor.__deepcopy__)
def _copy(x: Tensor, _: Any) -> Any:
    """torch copies the memory, which neither exporter follows."""
    return x.detach().clone() if type(x) is not torch.nn.Parameter else NotImplemented


@DYNAMIC.captures_for(Tensor.stride)
def _strides(x: Tensor, dim: int | None = None) -> Any:
    """Both exporters follow a size, but neither a stride."""
    if not (jit.is_tracing() or _is_dynamic(x)) or not x.dim() or not x.is_contiguous():
        return NotImplemented
    sizes = [x.size(axis) for axis in range(1, x.dim())]
    strides = tuple(math.prod(sizes[axis:]) for axis in range(x.dim()))
    return strides if dim is None else strides[dim]


@DYNAMIC.captures_custom_operators
def _with_plain_sizes(op: OpOverload, *args: Any, **kwargs: Any) -> Any:
    """The tracer crashes on a list of traced sizes for a library's operator.

    As plain numbers they are followed up by verification.
    """
    names = [argument.name for argument in schema_of(op).arguments]
    given = {**dict(zip(names, args, strict=False)), **kwargs}
    lists = [a.name for a in schema_of(op).arguments if "List[int]" in str(a.type)]
    traced = [
        name
        for name in lists
        if isinstance(given.get(name), list | tuple)
        and any(map(torch.is_tensor, given[name]))
    ]
    if not traced:
        return NotImplemented
    return op(**given | {name: list(map(int, given[name])) for name in traced})


@DYNAMIC.lowers(aten.sym_numel.default)
def _count_of_elements(g: Builder, x: Operand) -> ir.Value:
    return g.op("Size", x.value)


@DYNAMIC.lowers(aten.unflatten.int, torchscript_only=True)
def _unflatten(g: Builder, x: Operand, dim: Any, sizes: Any) -> ir.Value | None:
    """Stock's result claims the example's sizes, and what follows relies on them."""
    if not x.axes or not isinstance(dim, int) or not isinstance(sizes, list):
        return None
    dim %= len(x.axes)
    known = [axis.size for axis in x.axes]
    if (None not in known and g.site.opset >= 13) or 0 in known:
        return None
    whole: list[Any] = [
        g.size(x.value, axis) if size is None else size
        for axis, size in enumerate(known)
    ]
    if -1 in sizes:
        # Reshape cannot work it out for an empty tensor.
        rest = whole[dim]
        for size in (size for size in sizes if size != -1):
            if isinstance(rest, int) and isinstance(size, int):
                rest //= size
            else:
                rest = g.op("Div", *(g.cast(n, torch.int64) for n in (rest, size)))
        sizes = [rest if size == -1 else size for size in sizes]
    whole[dim : dim + 1] = sizes
    options = {"allowzero": 1} if g.site.opset >= 14 else {}
    return shaped(g.op("Reshape", x.value, g.shape(whole), **options), whole)


@DYNAMIC.lowers(aten.reshape.default, aten.view.default, torchscript_only=True)
def _reshape_of_nothing(g: Builder, x: Operand, sizes: Any) -> ir.Value | None:
    """To stock's Reshape, a size of 0 means the input's size on that axis."""
    may_be_empty = any(a.size is None and a.example == 0 for a in x.axes or ())
    if g.site.opset < 14 or not may_be_empty or not isinstance(sizes, list):
        return None
    result = g.op("Reshape", x.value, g.shape(sizes), allowzero=1)
    return shaped(result, [None if size == -1 else size for size in sizes])


DYNAMIC_OPERANDS = BuiltInFix(
    "dynamic-operands",
    "take_along_dim, gradient, matrix norms and max_pool1d fix a dynamic size.",
    [
        Case(
            "take_along_dim",
            lambda x: x.take_along_dim(x[..., :1].argsort(1), 1),
            (wave(2, 3, 4),),
            (0, 1),
        ),
        Case("gradient", lambda x: torch.gradient(x, dim=1), (wave(3, 4),), (0,)),
        Case(
            "matrix_norm",
            lambda x: (torch.linalg.matrix_norm(x, 1), torch.linalg.norm(x[0], -2)),
            (wave(2, 3, 4),),
            (0, 2),
        ),
        Case(
            "affine_grid",
            lambda x: [
                F.affine_grid(x[:, 0, :2, :3], x.shape, align_corners=is_aligned)
                for is_aligned in (False, True)
            ],
            (wave(2, 1, 3, 4),),
            (0, 2, 3),
            min_opset=11,
        ),
        Case(
            "window_and_frequencies",
            lambda x: torch.hann_window(x.shape[0]) + torch.fft.fftfreq(x.shape[0]),
            (wave(5),),
            (0,),
            min_opset=11,
        ),
        # Its work is in exporters/dynamo/_result_shapes.py.
        Case("max_pool1d", lambda x: F.max_pool1d(x, 3, 2, 1), (wave(2, 6),), (0, 1)),
    ],
)


def _is_dynamic(*tensors: Tensor) -> bool:
    return any(torch.SymInt in map(type, x.shape) for x in tensors)


@DYNAMIC_OPERANDS.captures_for(
    torch.take_along_dim, Tensor.take_along_dim, aten.take_along_dim.default
)
def _take_along_dim(input: Tensor, indices: Tensor, dim: int | None = None) -> Any:
    if not _is_dynamic(input, indices):
        return NotImplemented
    if dim is None:
        return input.flatten().gather(0, indices.flatten())
    dim %= input.dim()
    others = ([*x.shape[:dim], 1, *x.shape[dim + 1 :]] for x in (input, indices))
    sizes = list(torch.broadcast_shapes(*others))
    sizes[dim] = -1
    return input.expand(sizes).gather(dim, (indices % input.shape[dim]).expand(sizes))


@DYNAMIC_OPERANDS.captures_for(
    torch.linalg.matrix_norm, aten.linalg_matrix_norm.default
)
def _matrix_norm(
    input: Tensor,
    ord: Any,
    dim: Any = (-2, -1),
    keepdim: bool = False,
    *,
    dtype: Any = None,
) -> Any:
    if isinstance(ord, str) or not _is_dynamic(input):
        return NotImplemented
    x = input.to(dtype or input.dtype).movedim(tuple(dim), (-2, -1))
    if abs(ord) == 2:
        candidates = torch.linalg.svdvals(x)
    else:
        candidates = x.abs().sum(-2 if abs(ord) == 1 else -1)
    norm = candidates.amax(-1) if ord > 0 else candidates.amin(-1)
    return norm[..., None, None].movedim((-2, -1), tuple(dim)) if keepdim else norm


@DYNAMIC_OPERANDS.captures_for(torch.linalg.norm, aten.linalg_norm.default)
def _norm_of_matrices(
    input: Tensor,
    ord: Any,
    dim: Any = None,
    keepdim: bool = False,
    *,
    dtype: Any = None,
) -> Any:
    dims = range(input.dim()) if dim is None else dim
    if ord is None or isinstance(dims, int) or len(dims) != 2:
        return NotImplemented
    return _matrix_norm(input, ord, dims, keepdim, dtype=dtype)


def _slopes(x: Tensor, spacing: Any, edge_order: int) -> Tensor:
    """Along the last axis. `spacing` is a step, or the coordinate of each sample."""
    if not isinstance(spacing, Tensor) or not spacing.dim():
        inner = (x[..., 2:] - x[..., :-2]) / spacing / 2
        first, last = (spacing, spacing), (spacing, spacing)
    else:
        steps = spacing[1:] - spacing[:-1]
        before, after = steps[:-1], steps[1:]
        inner = (
            -after / (before * (before + after)) * x[..., :-2]
            + (after - before) / (before * after) * x[..., 1:-1]
            + before / (after * (before + after)) * x[..., 2:]
        )
        first, last = (steps[:1], steps[1:2]), (steps[-1:], steps[-2:-1])

    def at_edge(places: tuple[int, ...], near: Any, far: Any) -> Any:
        """Inwards, of the line through two samples or the parabola through three."""
        y = [x[..., place, None] for place in places[: edge_order + 1]]
        if edge_order == 1:
            return (y[1] - y[0]) / near
        both = near + far
        return (
            -(near + both) / (near * both) * y[0]
            + both / (near * far) * y[1]
            - near / (far * both) * y[2]
        )

    return torch.cat(
        [at_edge((0, 1, 2), *first), inner, -at_edge((-1, -2, -3), *last)], -1
    )


@DYNAMIC_OPERANDS.captures_for(torch.gradient)
def _gradient(
    input: Tensor, *, spacing: Any = None, dim: Any = None, edge_order: int = 1
) -> tuple[Tensor, ...]:
    """At fixed sizes too, since the tracer cannot record a list of steps."""
    dims = range(input.dim()) if dim is None else [dim] if isinstance(dim, int) else dim
    if not isinstance(spacing, list | tuple):
        spacing = [1 if spacing is None else spacing] * len(dims)
    return tuple(
        _slopes(input.movedim(axis, -1), own, edge_order).movedim(-1, axis)
        for axis, own in zip(dims, spacing, strict=True)
    )


@DYNAMIC_OPERANDS.captures_for(F.affine_grid, aten.affine_grid_generator.default)
def _affine_grid(theta: Tensor, size: Any, align_corners: bool | None = None) -> Any:
    if torch.SymInt not in map(type, size):
        return NotImplemented

    def centres(count: Any) -> Any:
        doubled = 2 * torch.arange(count, device=theta.device) + 1 - count
        return doubled.to(theta.dtype) / (
            torch.sym_max(count - 1, 1) if align_corners else count
        )

    axes = torch.meshgrid(*map(centres, size[2:]), indexing="ij")
    points = torch.stack([*axes[::-1], torch.ones_like(axes[0])], -1)
    return (points.flatten(0, -2) @ theta.mT).unflatten(1, size[2:])


@DYNAMIC_OPERANDS.captures_for(Tensor.fill_diagonal_)
def _fill_diagonal(x: Tensor, fill_value: Any, wrap: bool = False) -> Any:
    if x.dim() != 2 or wrap or not (jit.is_tracing() or _is_dynamic(x)):
        return NotImplemented
    rows, columns = (torch.arange(size, device=x.device) for size in x.shape)
    return x.masked_fill_(rows[:, None] == columns, fill_value)


def _frequencies(
    is_real: bool, n: Any, d: float = 1.0, *, dtype: Any = None, device: Any = None
) -> Any:
    if not is_traced(n):
        return NotImplemented
    steps = torch.arange(n // 2 + 1 if is_real else n, device=device)
    steps = steps if is_real else torch.where(2 * steps < n, steps, steps - n)
    return steps.to(dtype or torch.get_default_dtype()) / n / d


def _raised_cosine(
    weights: tuple[float, ...],
    window_length: Any,
    periodic: bool = True,
    *,
    dtype: Any = None,
    device: Any = None,
) -> Any:
    if not is_traced(window_length):
        return NotImplemented
    places = torch.arange(window_length, device=device).to(
        dtype or torch.get_default_dtype()
    )
    # The last place is the length less 1, and a window of one place is 1.
    last = places[-1:]
    angles = 2 * math.pi * places / (last + int(periodic))
    waves = sum(
        weight * (angles * n).cos() for n, weight in [*enumerate(weights)][::-1]
    )
    return torch.where(last > 0, waves, 1)


for _function, _form in {
    torch.fft.fftfreq: functools.partial(_frequencies, False),
    torch.fft.rfftfreq: functools.partial(_frequencies, True),
    torch.hann_window: functools.partial(_raised_cosine, (0.5, -0.5)),
    torch.hamming_window: functools.partial(_raised_cosine, (0.54, -0.46)),
    torch.blackman_window: functools.partial(_raised_cosine, (0.42, -0.5, 0.08)),
}.items():
    DYNAMIC_OPERANDS.captures_for(_function)(_form)
