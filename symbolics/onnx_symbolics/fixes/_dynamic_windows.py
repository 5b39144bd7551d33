"""Pooling whose window is a dynamic size, as in `avg_pool2d(x, x.shape[2:])`."""

from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from onnx_symbolics._compat import pytree, surely
from onnx_symbolics.fixes._fix import Case, Fix, aten, wave

DYNAMIC_WINDOWS = Fix(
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


def _each(sizes: Any, rank: int) -> list[Any]:
    given = list(sizes) if isinstance(sizes, list | tuple) else [sizes]
    return given * (rank // len(given)) if given else []


def _pooled(x: Tensor, kernel: list[Any], stride: list[Any], reduce: Any) -> Tensor:
    for dim, (span, step) in enumerate(zip(kernel, stride, strict=True), -len(kernel)):
        if surely(span == x.shape[dim]):
            x = reduce(x, dim, keepdim=True)
            continue
        starts = torch.arange((x.shape[dim] - span) // step + 1, device=x.device) * step
        places = starts[:, None] + torch.arange(span, device=x.device)
        x = reduce(x.movedim(dim, -1)[..., places], -1).movedim(-1, dim)
    return x


def _stand_in(pool: Any, rank: int, is_mean: bool) -> Callable[..., Any]:
    others = ("ceil_mode", "count_include_pad", "divisor_override")
    names = ("padding", *(others if is_mean else ("dilation", "ceil_mode")))

    def pooled(
        x: Tensor, kernel_size: Any, stride: Any = None, *rest: Any, **named: Any
    ) -> Any:
        kernel = _each(kernel_size, rank)
        steps = (stride is not None and _each(stride, rank)) or kernel
        if isinstance(kernel_size, Tensor) or isinstance(stride, Tensor):
            # The tracer follows sizes in a list, and fixes one that stands alone.
            return pool(x, kernel, steps, *rest, **named)
        options = dict(zip(names, rest, strict=False), **named)
        options.pop("count_include_pad", None)
        is_dense = all(gap == 1 for gap in _each(options.pop("dilation", 1), rank))
        is_plain = is_dense and not any(pytree.tree_leaves(options))
        if not is_plain or torch.SymInt not in map(type, (*kernel, *steps)):
            return NotImplemented
        return _pooled(x, kernel, steps, torch.mean if is_mean else torch.amax)

    return pooled


for _rank in (1, 2, 3):
    for _name in (f"avg_pool{_rank}d", f"max_pool{_rank}d"):
        for _pool in (getattr(F, _name), getattr(aten, _name).default):
            DYNAMIC_WINDOWS.captures_for(_pool)(_stand_in(_pool, _rank, "avg" in _name))
