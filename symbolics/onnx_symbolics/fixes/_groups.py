"""Convolutions whose number of groups is a dynamic size, which ONNX's Conv cannot take.

Models give each sample a kernel of its own in this way. A convolution with an identity
kernel gathers each window, or spreads it, and the weights are applied as matrices.
"""

import functools
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from onnx_symbolics._compat import private_aten
from onnx_symbolics.fixes._fix import BuiltInFix, Case, aten, wave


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


def _identity(w: Tensor) -> Tensor:
    kernel = w.shape[2:]
    places = torch.arange(math.prod(kernel), device=w.device)
    return (places[:, None] == places).to(w.dtype).reshape(-1, 1, *kernel)


def _with_bias(y: Tensor, bias: Tensor | None, rank: int) -> Tensor:
    return y if bias is None else y + bias.reshape(-1, *[1] * rank)


def _convolution(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Any = 1,
    padding: Any = 0,
    dilation: Any = 1,
    groups: Any = 1,
) -> Any:
    rank, identity = weight.dim() - 2, _identity(weight)
    convolve = getattr(torch, f"conv{rank}d")
    channels = input.reshape(-1, 1, *input.shape[-rank:])
    windows = convolve(channels, identity, None, stride, padding, dilation)
    sizes, width = windows.shape[2:], weight.shape[1] * identity.shape[0]
    columns = windows.reshape(-1, groups, width, math.prod(sizes))
    y = weight.reshape(groups, -1, width) @ columns
    return _with_bias(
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
    rank, identity = weight.dim() - 2, _identity(weight)
    sizes, batch = input.shape[-rank:], input.shape[: -rank - 1]
    columns = input.reshape(math.prod(batch), groups, -1, math.prod(sizes))
    matrices = weight.reshape(groups, -1, weight.shape[1] * identity.shape[0])
    windows = (matrices.mT @ columns).reshape(-1, identity.shape[0], *sizes)
    spread = getattr(torch, f"conv_transpose{rank}d")
    y = spread(windows, identity, None, stride, padding, output_padding, 1, dilation)
    return _with_bias(y.reshape(*batch, -1, *y.shape[2:]), bias, rank)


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
