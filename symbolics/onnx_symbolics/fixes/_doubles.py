"""Functions and layers for which ONNX Runtime has no kernel in float64.

A cast to float32 would lose half the digits, so each is written with those that it has.
"""

import itertools
import math
from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from onnx_symbolics._compat import decomposed, private_aten
from onnx_symbolics.fixes._fix import BuiltInFix, Case, aten, wave

_X = torch.tensor([-30, -0.9, -1e-9, 0, 0.3, 1, 1.5], dtype=torch.float64)
_IMAGE = wave(1, 2, 4, 5).double()

DOUBLES = BuiltInFix(
    "doubles",
    "Trigonometry, activations, norms and convolutions of float64 do not load.",
    [
        Case("functions", lambda x: [f(x) for f in _FORMULAS], (_X,)),
        Case(
            "scaled",
            lambda x: (
                torch.addcdiv(1e-3 - x / 10, x, x * 0 + 1, value=0.1),
                torch.addcmul(1e-3 - x * x / 10, x, x, value=0.1),
            ),
            (_X,),
        ),
        Case(
            "layers",
            lambda x, w: F.avg_pool2d(F.group_norm(F.conv2d(x, w, padding=1), 2), 2),
            (_IMAGE, wave(4, 2, 3, 2).double()),
        ),
    ],
)


def _for_doubles(op: Any, formula: Callable[..., Any]) -> None:
    def rewrite(x: Tensor, *args: Any, **kwargs: Any) -> Any:
        return (
            formula(x, *args, **kwargs) if x.dtype == torch.float64 else NotImplemented
        )

    DOUBLES.rewrites_as(op)(rewrite)
    DOUBLES.distrusts(
        op.overloadpacket.__name__,
        lambda **arguments: next(iter(arguments.values())).dtype == torch.float64,
    )


def _atan(x: Tensor) -> Tensor:
    """A step of Newton's method doubles the digits of float32's."""
    rough = x.float().atan().double()
    sine, cosine = rough.sin(), rough.cos()
    exact = rough + (x * cosine - sine) / (cosine + x * sine)
    return torch.where(x.isinf(), x.sign() * (math.pi / 2), exact)


def _sinh(x: Tensor) -> Tensor:
    half = (x / 2).tanh()
    return torch.where(x.abs() < 1, 2 * half / (1 - half * half), _cosh(x) * x.tanh())


def _cosh(x: Tensor) -> Tensor:
    return (x - math.log(2)).exp() + (-x - math.log(2)).exp()


def _asinh(x: Tensor) -> Tensor:
    size = x.abs()
    near = (size + size * size / (1 + (1 + size * size).sqrt())).log1p()
    return torch.where(size < 1e8, near, size.log() + math.log(2)) * x.sign()


_FORMULAS: dict[Any, Callable[[Tensor], Tensor]] = {
    aten.tan: lambda x: x.sin() / x.cos(),
    aten.atan: _atan,
    aten.asin: lambda x: _atan(x / ((1 - x) * (1 + x)).sqrt()),
    aten.acos: lambda x: 2 * _atan(((1 - x) / (1 + x)).sqrt()),
    aten.sinh: _sinh,
    aten.cosh: _cosh,
    aten.asinh: _asinh,
    aten.acosh: lambda x: 2 * _asinh(((x - 1) / 2).sqrt()),
    aten.atanh: lambda x: (x.log1p() - (-x).log1p()) / 2,
}
for _op, _formula in _FORMULAS.items():
    _for_doubles(_op.default, _formula)
for _op in (
    *(aten.elu, aten.celu, aten.selu, aten.leaky_relu, aten.softplus, aten.mish),
    *(aten.hardsigmoid, aten.hardswish, aten.native_layer_norm, aten.native_group_norm),
    *(aten.group_norm, aten.instance_norm, aten.grid_sampler_2d),
):
    _for_doubles(_op.default, lambda *a, op=_op.default, **k: decomposed(op, *a, **k))
# Stock rounds `value` to float32.
_for_doubles(aten.addcdiv.default, lambda x, a, b, value=1: x + a / b * value)
_for_doubles(aten.addcmul.default, lambda x, a, b, value=1: x + a * b * value)
_for_doubles(
    aten.linalg_det.default, lambda a: (parts := a.slogdet())[0] * parts[1].exp()
)


def _windows(x: Tensor, sizes: Any, stride: Any, padding: Any, dilation: Any) -> Tensor:
    """Return the sliding windows of `x`, as [batch, channel, *places, *window]."""
    rank = len(sizes)
    steps, pads, gaps = ((list(v) * rank)[:rank] for v in (stride, padding, dilation))
    x = F.pad(x, [pad for pad in reversed(pads) for _ in range(2)])
    for dim, size, step, gap in zip(
        itertools.count(x.dim() - rank), sizes, steps, gaps
    ):
        end = x.shape[dim] - gap * (size - 1)
        starts = torch.arange(0, end, step, device=x.device)[:, None]
        x = x.movedim(dim, -1)[..., starts + gap * torch.arange(size, device=x.device)]
        x = x.movedim(-2, dim)
    return x


def _spread(x: Tensor, sizes: Any, *settings: Any) -> Tensor:
    """Put in the zeros that make a transposed convolution a plain one."""
    each = ((list(values) * len(sizes))[: len(sizes)] for values in settings)
    for dim, (size, step, pad, gap, more) in enumerate(
        zip(sizes, *each, strict=True), 2
    ):
        x = F.pad(x.movedim(dim, -1)[..., None], (0, step - 1)).flatten(-2)
        margin = gap * (size - 1) - pad
        x = F.pad(x, (margin, margin + more - (step - 1))).movedim(-1, dim)
    return x


def _convolution(
    x: Tensor,
    weight: Tensor,
    bias: Any,
    stride: Any,
    padding: Any,
    dilation: Any,
    *rest: Any,
) -> Any:
    is_transposed, more, groups, *_ = rest
    rank = weight.dim() - 2
    if is_transposed:
        x = _spread(x, weight.shape[2:], stride, padding, dilation, more)
        weight = weight.unflatten(0, (groups, -1)).transpose(1, 2).flatten(0, 1)
        weight, stride, padding = weight.flip([*range(2, 2 + rank)]), [1], [0]
    windows = _windows(x, weight.shape[2:], stride, padding, dilation)
    columns = (
        windows.movedim(1, 1 + rank).flatten(1 + rank).unflatten(-1, (groups, 1, -1))
    )
    kernels = weight.flatten(1).unflatten(0, (groups, -1))
    result = (columns @ kernels.mT).flatten(-3)
    return (result if bias is None else result + bias).movedim(-1, 1)


def _average(rank: int) -> Callable[..., Any]:
    def mean(
        x: Tensor,
        kernel: Any,
        stride: Any = (),
        padding: Any = (0,),
        ceil_mode: bool = False,
        count_padding: bool = True,
        divisor: int | None = None,
    ) -> Any:
        if ceil_mode or divisor:
            # The pooling fix brings those to this form.
            return NotImplemented
        window, dims = ((list(kernel) * rank)[:rank], stride or kernel, padding, [1]), [
            *range(-rank, 0)
        ]
        counts = _windows(torch.ones_like(x), *window).sum(dims)
        return _windows(x, *window).sum(dims) / (
            math.prod(window[0]) if count_padding else counts
        )

    return mean


_for_doubles(aten.convolution.default, _convolution)
_for_doubles(private_aten.convolution.default, _convolution)
for _rank in (1, 2, 3):
    _conv = getattr(aten, f"conv{_rank}d").default
    _for_doubles(_conv, lambda *a, op=_conv: decomposed(op, *a))
    _for_doubles(getattr(aten, f"avg_pool{_rank}d").default, _average(_rank))


# Stock makes a float32 of their numbers.
_for_doubles(aten.fill.Scalar, torch.full_like)
_for_doubles(aten.hardtanh.default, lambda x, low=-1, high=1: x.clamp(low, high))
