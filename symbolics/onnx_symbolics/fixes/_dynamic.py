"""Sizes and values that get burned into a graph. The work is in exporters/."""

import torch

from onnx_symbolics.fixes._fix import Case, Fix, wave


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
DYNAMIC.distrusts(
    "unflatten", lambda self, **_: any(axis.size is None for axis in self.axes or ())
)
