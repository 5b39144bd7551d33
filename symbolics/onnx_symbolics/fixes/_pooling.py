"""Pooling: windows at any size, `divisor_override`, `ceil_mode` and NaN."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from onnx_symbolics._compat import jit, private_aten, pytree, surely
from onnx_symbolics.fixes._fix import BuiltInFix, Case, aten, per_axis, wave

_IMAGE = wave(1, 2, 5, 6)
POOLING = BuiltInFix(
    "pooling",
    "Adaptive windows are fixed to the example, and divisor_override is ignored.",
    [
        Case(
            "adaptive_mean",
            lambda x: F.adaptive_avg_pool2d(x, 2),
            (wave(1, 2, 4, 6),),
            (2, 3),
        ),
        Case(
            "adaptive_max",
            lambda x: F.adaptive_max_pool2d(x, (3, 4), True),
            (_IMAGE,),
            (2,),
        ),
        Case(
            "adaptive_to_a_size",
            lambda x: (
                F.adaptive_max_pool1d(x[0].mT, x.shape[2] + 1),
                F.interpolate(x[0].mT, scale_factor=1.5, mode="area"),
            ),
            (_IMAGE,),
            (2,),
        ),
        Case(
            "divisor",
            lambda x: F.avg_pool2d(x, 3, 2, 1, True, divisor_override=2),
            (_IMAGE,),
        ),
        Case(
            "window_in_the_padding",
            lambda x: F.max_pool2d(x, 2, 2, 1, 1, True),
            (_IMAGE,),
        ),
    ],
)
POOLING.distrusts(
    "avg_pool1d avg_pool2d avg_pool3d",
    lambda ceil_mode, divisor_override=None, **_: ceil_mode or divisor_override,
)
POOLING.distrusts("adaptive_max_pool1d adaptive_max_pool2d adaptive_max_pool3d")
for _rank in (1, 2, 3):
    POOLING.distrusts(
        f"max_pool{_rank}d max_pool{_rank}d_with_indices avg_pool{_rank}d adaptive_avg_pool{_rank}d",
        lambda self, rank=_rank, **_: len(self.axes or ()) == rank + 1,
    )
# Without indices, the work is in passes/_max_pooling.py.
NAN_POOLING = BuiltInFix(
    "nan-pooling",
    "The runtime's max pooling skips a NaN, and makes a number of -inf.",
    [
        Case(
            "nan",
            lambda x: F.max_pool1d(x, 2),
            (torch.tensor([[[1, torch.nan, 2, 3, -torch.inf, -torch.inf]]]),),
        )
    ],
    every_opset=True,
)


def _windows(x: Tensor, dim: int, count: int) -> tuple[Tensor, Tensor]:
    """Return the places in each window, repeating the last to a common width, and which count."""
    size, steps = x.shape[dim], torch.arange(count, device=x.device)[:, None]
    ends = ((steps + 1) * size + count - 1) // count
    places = steps * size // count + torch.arange(size // count + 2, device=x.device)
    return torch.minimum(places, ends - 1), places < ends


@POOLING.rewrites_as(
    private_aten.adaptive_avg_pool2d.default, private_aten.adaptive_avg_pool3d.default
)
def _adaptive_mean(x: Tensor, counts: Sequence[int]) -> Tensor:
    sizes = x.shape[-len(counts) :]
    pairs = list(zip(sizes, counts, strict=True))
    if not surely(x.numel() == 0) and all(
        isinstance(size, int) and surely(size % count == 0) for size, count in pairs
    ):
        pool = F.avg_pool2d if len(counts) == 2 else F.avg_pool3d
        return pool(x, [size // count for size, count in pairs])
    return _mean_of_windows(x, counts)


def _mean_of_windows(x: Tensor, counts: Sequence[int]) -> Tensor:
    for dim, count in enumerate(counts, -len(counts)):
        places, inside = _windows(x, dim, count)
        later = [1] * (-dim - 1)
        inside = inside.reshape(*inside.shape, *later)
        index: Any = (..., places, *[slice(None)] * len(later))
        x = torch.where(inside, x[index], 0).sum(dim) / inside.sum(1)
    return x


def _maximum_of_equal_windows(x: Tensor, counts: Sequence[int]) -> Tensor | None:
    """Return the maximum of each window, or None if the windows may differ in size."""
    if all(surely(count == 1) for count in counts):
        return x.amax(tuple(range(x.dim() - len(counts), x.dim())), keepdim=True)
    pairs = list(zip(x.shape[-len(counts) :], counts, strict=True))
    if all(
        isinstance(size, int) and surely(size % count == 0) for size, count in pairs
    ):
        pool = getattr(aten, f"max_pool{len(counts)}d")
        return pool(x, [size // count for size, count in pairs])  # type: ignore[no-any-return]
    return None


@POOLING.rewrites_as(aten.adaptive_max_pool2d.default, aten.adaptive_max_pool3d.default)
def _adaptive_max(x: Tensor, counts: Sequence[int]) -> tuple[Tensor, Tensor]:
    sizes, direct = x.shape[-len(counts) :], _maximum_of_equal_windows(x, counts)
    origins = (
        torch.arange(math.prod(sizes), device=x.device).reshape(sizes).expand_as(x)
    )
    # The last axis first, so that of equal values the earliest wins.
    for dim, count in reversed(list(enumerate(counts, -len(counts)))):
        places, _ = _windows(x, dim, count)
        windows, sources = (t.movedim(dim, -1)[..., places] for t in (x, origins))
        x, best = windows.max(-1)
        origins = sources.gather(-1, best[..., None])[..., 0]
        # Of several NaNs in a window, torch takes the last.
        last = torch.where(windows.isnan(), sources, -1).amax(-1)
        origins = torch.where(last < 0, origins, last)
        x, origins = x.movedim(-1, dim), origins.movedim(-1, dim)
    # Most callers drop the indices, and with them all of the above.
    return x if direct is None else direct, origins


def _dynamic_counts(x: Tensor, size: Any, rank: int) -> list[Any] | None:
    """Return the output's sizes, or None unless one is a symbol.

    In `size`, None stands for the input's own.
    """
    given = size if isinstance(size, (list, tuple)) else [size] * rank
    counts = [x.size(dim) if n is None else n for dim, n in enumerate(given, -rank)]
    return counts if any(type(count) is torch.SymInt for count in counts) else None


def _list_a_traced_size(pool: Callable[..., Any], rank: int) -> None:
    """The tracer follows sizes in a list, and fixes one that stands alone."""

    @POOLING.captures_for(pool)
    def listed(x: Tensor, output_size: Any, **options: Any) -> Any:
        is_alone = isinstance(output_size, Tensor)
        return pool(x, [output_size] * rank, **options) if is_alone else NotImplemented


def _capture_dynamic_counts(rank: int) -> None:
    """Most of these operators take plain numbers, so the example's would stay."""

    def mean(x: Tensor, output_size: Any) -> Any:
        counts = _dynamic_counts(x, output_size, rank)
        return _mean_of_windows(x, counts) if counts else NotImplemented

    def both(x: Tensor, output_size: Any, return_indices: bool = True) -> Any:
        counts = _dynamic_counts(x, output_size, rank)
        return _adaptive_max(x, counts) if counts else NotImplemented

    def maximum(x: Tensor, output_size: Any, return_indices: bool = False) -> Any:
        found = both(x, output_size)
        return found if return_indices or found is NotImplemented else found[0]

    avg, top = f"adaptive_avg_pool{rank}d", f"adaptive_max_pool{rank}d"
    POOLING.captures_for(getattr(F, avg), getattr(aten, avg).default)(mean)
    POOLING.captures_for(getattr(F, top))(maximum)
    for name in (avg, top, f"{top}_with_indices"):
        _list_a_traced_size(getattr(F, name), rank)
    POOLING.captures_for(getattr(F, f"{top}_with_indices"), getattr(aten, top).default)(
        both
    )


@POOLING.captures_for(F.interpolate)
def _area_of_a_line(x: Tensor, *, size: Any, scale_factor: Any, **options: Any) -> Any:
    """Resize a line as an image, which alone may have a dynamic size."""
    if x.dim() != 3 or options["mode"] != "area" or jit.is_tracing():
        return NotImplemented
    sizes: Any = (
        None if n is None else [1, *pytree.tree_leaves(n)] for n in (size, scale_factor)
    )
    return F.interpolate(x[:, :, None], *sizes, **options)[:, :, 0]


def _padding(
    x: Tensor, spans: list[int], strides: list[int], pads: list[int], ceil: bool
) -> list[int]:
    """Return what holds torch's windows exactly. Its last may not start in the padding."""
    amounts: list[int] = []
    for size, span, stride, pad in zip(
        x.shape[-len(spans) :], spans, strides, pads, strict=True
    ):
        last = (size + 2 * pad - span + (stride - 1) * ceil) // stride
        last = torch.sym_min(last, (size + pad - 1) // stride)
        amounts[:0] = [pad, last * stride + span - size - pad]
    return amounts


def _average(op: Any, rank: int) -> Callable[..., Any]:
    def rewrite(
        x: Tensor,
        kernel: Sequence[int],
        stride: Sequence[int] = (),
        padding: Sequence[int] = (0,),
        ceil_mode: bool = False,
        count_padding: bool = True,
        divisor: int | None = None,
    ) -> Any:
        if not divisor and not ceil_mode:
            return NotImplemented
        spans, strides, pads = (
            per_axis(v, rank) for v in (kernel, stride or kernel, padding)
        )
        wide = x if x.is_floating_point() else x.float()

        def padded(values: Tensor, fill: float) -> Tensor:
            amounts = _padding(values, spans, strides, pads, ceil_mode)
            return F.pad(values, amounts, value=fill)

        def mean(values: Tensor) -> Any:
            return op(padded(values, 0), spans, strides)

        if divisor:
            total = mean(wide) * math.prod(spans)
            return ((total if x is wide else total.round()) / divisor).to(x.dtype)
        ones = wide.new_ones([1, *x.shape[-rank:]])
        if count_padding:
            # The padding counts, but not what ceil_mode adds beyond it.
            ones = padded(ones, 1)
            for dim, size, pad in zip(
                range(-rank, 0), x.shape[-rank:], pads, strict=True
            ):
                inside = torch.arange(ones.shape[dim], device=x.device) < size + 2 * pad
                ones = ones * inside.reshape(-1, *[1] * (-dim - 1))
            share = op(ones, spans, strides)
        else:
            share = mean(ones)
        if x is wide:
            return mean(x) / share
        total, count = ((v * math.prod(spans)).round() for v in (mean(wide), share))
        return (total / count).to(x.dtype)

    return rewrite


def _places_before_padding(
    places: Tensor, padded: Sequence[int], sizes: Sequence[int]
) -> Tensor:
    """Return indices into a flattened image, once the ends of its axes are cut to `sizes`."""
    result, step = torch.zeros_like(places), 1
    for wide, size in zip(reversed(padded), reversed(sizes), strict=True):
        result = result + places % wide * step
        places, step = places // wide, step * size
    return result


def _maximum(op: Any, rank: int) -> Callable[..., Any]:
    def rewrite(
        x: Tensor,
        kernel: Sequence[int],
        stride: Sequence[int] = (),
        padding: Sequence[int] = (0,),
        dilation: Sequence[int] = (1,),
        ceil_mode: bool = False,
    ) -> Any:
        sizes, strides, pads, gaps = (
            per_axis(v, rank) for v in (kernel, stride or kernel, padding, dilation)
        )
        spans = [(size - 1) * gap + 1 for size, gap in zip(sizes, gaps, strict=True)]
        # Only then can a window start in the padding, which ONNX counts before opset 22.
        can_overrun = any(
            s + p > w for s, p, w in zip(strides, pads, spans, strict=True)
        )
        if not ceil_mode or not can_overrun:
            return NotImplemented
        lowest = -torch.inf if x.is_floating_point() else torch.iinfo(x.dtype).min
        # The operator keeps its own padding, so that no index points before the image.
        amounts = _padding(x, spans, strides, pads, True)
        ends = zip(amounts[::2], amounts[1::2], strict=True)
        more = [n for pad, end in ends for n in (0, torch.sym_max(end - pad, 0))]
        padded = F.pad(x, more, value=lowest)
        result = op(padded, sizes, strides, pads, gaps)
        if isinstance(result, Tensor):
            return result
        return result[0], _places_before_padding(
            result[1], padded.shape[-rank:], x.shape[-rank:]
        )

    return rewrite


def _keeping_nan_and_its_place(op: Any, rank: int) -> Callable[..., Any]:
    def rewrite(x: Tensor, *window: Any) -> Any:
        if not x.is_floating_point():
            return NotImplemented
        sizes, (values, places) = x.shape[-rank:], op(x, *window)
        numbers = torch.arange(math.prod(sizes), device=x.device).reshape(sizes)
        # Of several in a window, torch takes the last.
        last = op(torch.where(x.isnan(), numbers, -1).float(), *window)[0].long()
        return torch.where(last < 0, values, torch.nan), torch.where(
            last < 0, places, last
        )

    return rewrite


for _rank in (1, 2, 3):
    _capture_dynamic_counts(_rank)
    _both = getattr(aten, f"max_pool{_rank}d_with_indices").default
    POOLING.rewrites_as(_both)(_maximum(_both, _rank))
    NAN_POOLING.rewrites_as(_both)(_keeping_nan_and_its_place(_both, _rank))
    NAN_POOLING.distrusts(f"max_pool{_rank}d_with_indices")
    _mean, _max = (getattr(aten, f"{k}_pool{_rank}d").default for k in ("avg", "max"))
    POOLING.rewrites_as(_mean)(_average(_mean, _rank))
    POOLING.rewrites_as(_max)(_maximum(_max, _rank))


DYNAMIC_WINDOWS = BuiltInFix(
    "dynamic-windows",
    "A pooling window of a dynamic size is fixed to the example's.",
    [
        Case(
            "global_mean",
            lambda x: F.avg_pool2d(x, x.shape[2:]),
            (wave(1, 2, 3, 4),),
            (2, 3),
        ),
        Case(
            "maximum_over_time",
            lambda x: (
                F.max_pool1d(x, x.size(2)),
                F.avg_pool1d(x, x.size(2) // 2 + 1, 1),
            ),
            (wave(1, 2, 4),),
            (2,),
        ),
    ],
)


def _pooled(
    x: Tensor, kernel: list[Any], stride: list[Any], is_mean: bool, ceil_mode: bool
) -> Tensor:
    reduce: Any = torch.mean if is_mean else torch.amax
    for dim, (span, step) in enumerate(zip(kernel, stride, strict=True), -len(kernel)):
        size = x.shape[dim]
        if surely(span == size):
            x = reduce(x, dim, keepdim=True)
            continue
        last = (size - span) // step
        if ceil_mode:
            last = torch.sym_min((size - span + step - 1) // step, (size - 1) // step)
        starts = torch.arange(last + 1, device=x.device) * step
        places = starts[:, None] + torch.arange(span, device=x.device)
        windows = x.movedim(dim, -1)[
            ..., places.clamp(max=size - 1) if ceil_mode else places
        ]
        if is_mean and ceil_mode:
            x = torch.where(places < size, windows, 0).sum(-1) / (places < size).sum(-1)
        else:
            x = reduce(windows, -1)
        x = x.movedim(-1, dim)
    return x


def _with_a_dynamic_window(pool: Any, rank: int, is_mean: bool) -> Callable[..., Any]:
    others = ("ceil_mode", "count_include_pad", "divisor_override")
    names = ("padding", *(others if is_mean else ("dilation", "ceil_mode")))

    def pooled(
        x: Tensor, kernel_size: Any, stride: Any = None, *rest: Any, **named: Any
    ) -> Any:
        kernel = per_axis(kernel_size, rank)
        steps = (stride is not None and per_axis(stride, rank)) or kernel
        if isinstance(kernel_size, Tensor) or isinstance(stride, Tensor):
            # The tracer follows sizes in a list, and fixes one that stands alone.
            return pool(x, kernel, steps, *rest, **named)
        options = dict(zip(names, rest, strict=False), **named)
        options.pop("count_include_pad", None)
        ceil_mode = options.pop("ceil_mode", False)
        is_dense = all(gap == 1 for gap in per_axis(options.pop("dilation", 1), rank))
        is_plain = is_dense and not any(pytree.tree_leaves(options))
        if not is_plain or torch.SymInt not in map(type, (*kernel, *steps)):
            return NotImplemented
        return _pooled(x, kernel, steps, is_mean, ceil_mode)

    return pooled


for _rank in (1, 2, 3):
    for _name in (f"avg_pool{_rank}d", f"max_pool{_rank}d"):
        for _pool in (getattr(F, _name), getattr(aten, _name).default):
            DYNAMIC_WINDOWS.captures_for(_pool)(
                _with_a_dynamic_window(_pool, _rank, "avg" in _name)
            )
