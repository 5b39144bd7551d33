"""Convolutions whose number of groups is a dynamic size, which ONNX's Conv cannot take.

Models give each sample a kernel of its own in this way. Each window is gathered by its
indices, or spread by them, and the weights are applied as matrices.
"""

import functools
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from onnx_symbolics._compat import private_aten
from onnx_symbolics.fixes._fix import BuiltInFix, Case, aten, per_axis, wave
from onnx_symbolics.fixes._windows import with_bias


def _correlated(x: Tensor) -> Tensor:
    images = x.flatten(0, 1)
    return F.conv1d(images[None], images[:, None, :3], groups=images.shape[0])


def _spread(x: Tensor) -> Tensor:
    images = x.flatten(0, 1)
    return F.conv_transpose1d(images, x[..., :2].reshape(-1, 1, 2), groups=len(x))


GROUPS = BuiltInFix(
    "dynamic-groups",
    "A convolution whose groups come from a dynamic size is refused.",
    [
        Case("a_kernel_a_channel", _correlated, (wave(2, 2, 5),), (0,)),
        Case("transposed", _spread, (wave(2, 2, 5),), (0,)),
    ],
)


@GROUPS.rewrites_as(private_aten.convolution.default)
def _as_traced(*arguments: Any) -> Any:
    """The tracer's own form, which dynamo gets where a kernel's size is not known."""
    return aten.convolution(*arguments[:9])


def _of_each_axis(rank: int, *options: Any) -> list[tuple[Any, ...]]:
    """Regroup options such as the stride, each of which is one number or one an axis."""
    return list(zip(*(per_axis(x, rank) for x in options), strict=True))


def _windows(x: Tensor, kernel: Sequence[Any], *options: Any) -> Tensor:
    """Turn [channels, *sizes] into [channels, *kernel, *sizes of the result]."""
    rank = len(kernel)
    for width, (stride, padding, dilation) in zip(
        kernel, _of_each_axis(rank, *options), strict=True
    ):
        span = dilation * (width - 1)
        if isinstance(padding, str):
            ends = (span // 2, span - span // 2) if padding == "same" else (0, 0)
        else:
            ends = padding, padding
        x = F.pad(x.movedim(1, -1), ends)
        starts = torch.arange((x.shape[-1] - span - 1) // stride + 1, device=x.device)
        x = x[
            ...,
            torch.arange(width, device=x.device)[:, None] * dilation + starts * stride,
        ]
    return x.permute(0, *range(1, 2 * rank, 2), *range(2, 2 * rank + 1, 2))


def _overlaid(x: Tensor, rank: int, *options: Any) -> Tensor:
    """Sum [channels, *kernel, *sizes] into [channels, *sizes of the result]."""
    for done, (stride, padding, extra, dilation) in enumerate(
        _of_each_axis(rank, *options)
    ):
        x = x.movedim(1, -1).movedim(rank - done, -1)
        width, size = x.shape[-2:]
        length = (size - 1) * stride + dilation * (width - 1) + extra + 1 - 2 * padding
        offsets = torch.arange(width, device=x.device)[:, None]
        places = torch.arange(length, device=x.device) + padding - offsets * dilation
        source = places // stride
        is_reached = (source * stride == places) & (source >= 0) & (source < size)
        # The others read a zero, which is put after the last element.
        indices = torch.where(is_reached, offsets * size + source, -1)
        x = F.pad(x.flatten(-2), (0, 1))[..., indices].sum(-2)
    return x


def _convolution(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Any = 1,
    padding: Any = 0,
    dilation: Any = 1,
    groups: Any = 1,
) -> Any:
    rank, kernel = weight.dim() - 2, weight.shape[2:]
    channels = input.reshape(-1, *input.shape[-rank:])
    windows = _windows(channels, kernel, stride, padding, dilation)
    sizes, width = windows.shape[-rank:], weight.shape[1] * math.prod(kernel)
    columns = windows.reshape(-1, groups, width, math.prod(sizes))
    y = weight.reshape(groups, -1, width) @ columns
    return with_bias(
        y.reshape(*input.shape[: -rank - 1], weight.shape[0], *sizes), bias, rank
    )


def _transposed(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Any = 1,
    padding: Any = 0,
    output_padding: Any = 0,
    groups: Any = 1,
    dilation: Any = 1,
) -> Any:
    rank, kernel = weight.dim() - 2, weight.shape[2:]
    sizes, batch = input.shape[-rank:], input.shape[: -rank - 1]
    columns = input.reshape(math.prod(batch), groups, -1, math.prod(sizes))
    matrices = weight.reshape(groups, -1, weight.shape[1] * math.prod(kernel))
    windows = (matrices.mT @ columns).reshape(-1, *kernel, *sizes)
    y = _overlaid(windows, rank, stride, padding, output_padding, dilation)
    return with_bias(y.reshape(*batch, -1, *y.shape[1:]), bias, rank)


# For each of torch's convolutions, a form that takes a traced number of groups.
WITH_ANY_GROUPS: dict[Any, Callable[..., Any]] = {
    getattr(torch, f"{name}{rank}d"): form
    for name, form in (("conv", _convolution), ("conv_transpose", _transposed))
    for rank in (1, 2, 3)
}


def groups_in(args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
    """Return the `groups` of a call of any of those."""
    return args[6] if len(args) > 6 else kwargs.get("groups")


def _if_dynamic(form: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    """TorchScript cannot tell a dynamic size, so there `size-branches` calls the form."""
    is_dynamic = type(groups_in(args, kwargs)) is torch.SymInt
    return form(*args, **kwargs) if is_dynamic else NotImplemented


for _function, _form in WITH_ANY_GROUPS.items():
    GROUPS.captures_for(_function)(functools.partial(_if_dynamic, _form))
