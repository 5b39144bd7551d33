"""Sizes and values that get burned into a graph. The work is in exporters/."""

from typing import Any

import onnx_ir as ir
import torch

from onnx_symbolics._compat import patches
from onnx_symbolics.fixes._builder import Builder, Operand, shaped
from onnx_symbolics.fixes._fix import Case, Fix, aten, wave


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


DYNAMIC = Fix(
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
