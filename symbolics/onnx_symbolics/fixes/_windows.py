"""Padding, and the convolutions and sliding windows that stock gets wrong."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from onnx_symbolics._compat import jit, private_aten
from onnx_symbolics.fixes._fix import BuiltInFix, Case, aten, is_traced, per_axis, wave

_SIGNAL = (wave(1, 1, 5), wave(1, 1, 2))
WINDOWS = BuiltInFix(
    "windows",
    "Some paddings, dilations and unbatched inputs give a graph that is wrong or crashes.",
    [
        Case(
            "negative_reflection", lambda x: F.pad(x, (-2, 3), "reflect"), _SIGNAL[:1]
        ),
        Case("circular", lambda x: F.pad(x, (2, -1), "circular"), _SIGNAL[:1], (2,)),
        Case(
            "same_dilated",
            lambda x, w: F.conv1d(x, w, padding="same", dilation=2),
            _SIGNAL,
        ),
        Case(
            "output_padding",
            lambda x, w: F.conv_transpose1d(x, w, output_padding=1, dilation=2),
            _SIGNAL,
        ),
        Case(
            "padding_of_a_size",
            lambda x: F.conv1d(x, x[..., :3], padding=x.shape[2] // 4),
            (wave(1, 1, 9),),
            (2,),
            min_opset=11,
        ),
        Case(
            "windows_of_a_size",
            lambda x: x.unfold(0, x.shape[0] // 2 + 1, 2),
            (wave(9),),
            (0,),
            min_opset=11,
        ),
        Case("unbatched_unfold", lambda x: F.unfold(x, 2), (wave(2, 3, 3),)),
        Case(
            "uneven_fold",
            lambda x: F.fold(x, (3, 4), 2, padding=(1, 0)),
            (wave(1, 4, 12),),
        ),
    ],
)


def _crops(amounts: Any) -> bool:
    return isinstance(amounts, list) and any(
        isinstance(n, int) and n < 0 for n in amounts
    )


def _overruns(stride: Sequence[int], output_padding: Sequence[int], **_: Any) -> bool:
    """torch allows this where the dilation is larger, and the runtime never does."""
    return any(
        more >= step for more, step in zip(output_padding, [*stride] * 3, strict=False)
    )


WINDOWS.distrusts("col2im im2col")
WINDOWS.distrusts("_convolution_mode", lambda dilation, **_: max(dilation) > 1)
WINDOWS.distrusts("_convolution convolution", _overruns)
WINDOWS.distrusts("pad", lambda pad, mode, **_: mode != "constant" and _crops(pad))
# Stock counts on a batch axis, and without one it may corrupt memory.
WINDOWS.distrusts(
    "pad",
    lambda self, pad, mode, **_: mode == "circular"
    and not (isinstance(pad, list) and len(self.axes or ()) == len(pad) // 2 + 2),
)


@WINDOWS.rewrites_as(aten.pad.default)
def _pad(
    x: Tensor, amounts: list[int], mode: str = "constant", value: Any = None
) -> Any:
    if mode == "constant" or not (mode == "circular" or _crops(amounts)):
        return NotImplemented
    for count, (before, after) in enumerate(
        zip(amounts[::2], amounts[1::2], strict=True)
    ):
        size = x.shape[dim := -1 - count]
        places = torch.arange(-before, size + after, device=x.device)
        if mode == "reflect":
            places = size - 1 - (size - 1 - places.abs()).abs()
        elif mode == "replicate":
            places = places.clamp(min=0).clamp(max=size - 1)
        else:
            # What is cropped does not come round.
            first, end = torch.sym_max(-before, 0), size + torch.sym_min(after, 0)
            places = first + (places - first) % (end - first)
        x = x.index_select(dim, places)
    return x


def with_bias(y: Tensor, bias: Tensor | None, rank: int) -> Tensor:
    """Add a convolution's bias to its result, which has `rank` axes after the channels."""
    return y if bias is None else y + bias.reshape(-1, *[1] * rank)


def _padded(x: Tensor, padding: Any, rank: int) -> Tensor:
    return F.pad(x, [n for n in per_axis(padding, rank)[::-1] for _ in range(2)])


def _trimmed(whole: Tensor, padding: Any, output_padding: Any, rank: int) -> Tensor:
    """Apply the paddings of a transposed convolution to a result that was made without."""
    ends = zip(
        *(per_axis(x, rank)[::-1] for x in (padding, output_padding)), strict=True
    )
    return F.pad(whole, [n for pad, more in ends for n in (-pad, more - pad)])


@WINDOWS.rewrites_as(aten.convolution.default, private_aten.convolution.default)
def _convolution(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    stride: list[int],
    padding: list[int],
    dilation: list[int],
    transposed: bool,
    output_padding: list[int],
    groups: int,
    *_: bool,
) -> Any:
    rank = weight.dim() - 2
    none = [0] * rank
    if not transposed and any(isinstance(pad, torch.SymInt) for pad in padding):
        # As "same" is for a kernel of dynamic size. Conv takes only constants.
        x = _padded(x, padding, rank)
        return torch.convolution(
            x, weight, bias, stride, none, dilation, False, none, groups
        )
    if not transposed or not _overruns(stride, output_padding):
        return NotImplemented
    whole = torch.convolution(
        x, weight, None, stride, none, dilation, True, none, groups
    )
    return with_bias(_trimmed(whole, padding, output_padding, rank), bias, rank)


@WINDOWS.rewrites_as(aten.im2col.default)
def _unfold(x: Tensor, *window: list[int]) -> Tensor:
    """Stock's needs a batch, and one that is not empty."""
    kernel, dilation, padding, stride = ((given * 2)[:2] for given in window)
    x = F.pad(x, [padding[1]] * 2 + [padding[0]] * 2) if any(padding) else x
    *batch, channels = x.shape[:-2]
    counts = []
    for axis in (0, 1):
        span = (kernel[axis] - 1) * dilation[axis] + 1
        counts.append((x.shape[axis - 2] - span) // stride[axis] + 1)
        starts = torch.arange(counts[-1], device=x.device) * stride[axis]
        steps = torch.arange(kernel[axis], device=x.device) * dilation[axis]
        x = x.index_select(axis - 2, (steps[:, None] + starts).flatten())
    x = x.reshape(*batch, channels, kernel[0], counts[0], kernel[1], counts[1])
    rows = channels * kernel[0] * kernel[1]
    return x.transpose(-3, -2).reshape(*batch, rows, counts[0] * counts[1])


@WINDOWS.rewrites_as(aten.col2im.default)
def _fold(x: Tensor, *window: Any) -> Any:
    return aten.col2im(x[None], *window)[0] if x.dim() == 2 else NotImplemented


@WINDOWS.captures_for(F.pad)
def _circular_crop(
    x: Tensor, pad: Any, mode: str = "constant", value: Any = None
) -> Any:
    """torch cannot even trace it for a dynamic size."""
    crops = any(type(amount) is int and amount < 0 for amount in pad)
    return _pad(x, list(pad), mode) if mode == "circular" and crops else NotImplemented


def _padded_first(
    convolve: Any,
    input: Tensor,
    weight: Tensor,
    bias: Any = None,
    stride: Any = 1,
    padding: Any = 0,
    dilation: Any = 1,
    groups: Any = 1,
) -> Any:
    if not is_traced(padding):
        return NotImplemented
    padded = _padded(input, padding, weight.dim() - 2)
    return convolve(padded, weight, bias, stride, 0, dilation, groups)


def _cut_afterwards(
    convolve: Any,
    input: Tensor,
    weight: Tensor,
    bias: Any = None,
    stride: Any = 1,
    padding: Any = 0,
    output_padding: Any = 0,
    groups: Any = 1,
    dilation: Any = 1,
) -> Any:
    if not is_traced(padding, output_padding):
        return NotImplemented
    rank = weight.dim() - 2
    whole = convolve(input, weight, None, stride, 0, 0, groups, dilation)
    return with_bias(_trimmed(whole, padding, output_padding, rank), bias, rank)


# For each of torch's convolutions, a form that takes a traced padding, as `output_size` gives.
WITH_ANY_PADDING: dict[Any, Callable[..., Any]] = {
    function: functools.partial(form, function)
    for name, form in (("conv", _padded_first), ("conv_transpose", _cut_afterwards))
    for function in (getattr(torch, f"{name}{rank}d") for rank in (1, 2, 3))
}


def _unless_traced(form: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    """TorchScript cannot tell a dynamic size, so it calls the form only for `size-branches`."""
    return NotImplemented if jit.is_tracing() else form(*args, **kwargs)


for _function, _form in WITH_ANY_PADDING.items():
    WINDOWS.captures_for(_function)(functools.partial(_unless_traced, _form))


@WINDOWS.captures_for(Tensor.unfold)
def _windows_of_a_size(x: Tensor, dimension: int, size: Any, step: Any) -> Any:
    if not is_traced(size, step) or not x.dim():
        return NotImplemented
    starts = (
        torch.arange((x.size(dimension) - size) // step + 1, device=x.device) * step
    )
    places = starts[:, None] + torch.arange(size, device=x.device)
    return x.movedim(dimension, -1)[..., places].movedim(-2, dimension % x.dim())
