"""Packed sequences. They keep torch's layout, so a model may compute with their data."""

import functools
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils import rnn
from torch.utils.weak import WeakTensorKeyDictionary

from onnx_symbolics._compat import core, flat_weight_names_of, patches
from onnx_symbolics.fixes._fix import BuiltInFix, Case, wave
from onnx_symbolics.fixes._recurrent import run_layers

# By `batch_sizes`. With them the batch keeps its size, which else would depend on data.
_LENGTHS = WeakTensorKeyDictionary()


class _Packing(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.gru = nn.GRU(3, 2)

    def forward(self, x: Tensor, lengths: Tensor) -> Any:
        packed = self.gru(rnn.pack_padded_sequence(x, lengths, enforce_sorted=False))[0]
        return rnn.pad_packed_sequence(packed), packed.data


PACKED = BuiltInFix(
    "packed",
    "dynamo cannot export packed sequences, and TorchScript only between pack and pad.",
    [
        Case(
            "other_lengths",
            _Packing,
            (wave(4, 2, 3), torch.tensor([2, 4])),
            more_inputs=((wave(4, 2, 3), torch.tensor([3, 1])),),
        )
    ],
)


def _counting(count: Any, like: Tensor) -> Tensor:
    return torch.arange(count, device=like.device)


def _lengths_of(batch_sizes: Tensor) -> Tensor:
    if batch_sizes not in _LENGTHS:
        count = batch_sizes[0] if torch.jit.is_tracing() else batch_sizes[0].item()  # type: ignore[attr-defined, no-untyped-call]
        return (_counting(count, batch_sizes)[:, None] < batch_sizes).sum(1)
    return _LENGTHS[batch_sizes]  # type: ignore[no-any-return]


def _packed_data(x: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
    """Return the packed data, and which places of `x`, [time, batch, ...], are inside
    their sequence.
    """
    inside = _counting(x.size(0), x)[:, None] < lengths.to(x.device)
    places = inside.nonzero()
    return x[places[:, 0], places[:, 1]], inside


@PACKED.captures_for(core.pack_padded)
def _pack(x: Tensor, lengths: Tensor, batch_first: bool) -> tuple[Tensor, Tensor]:
    data, inside = _packed_data(x.transpose(0, 1) if batch_first else x, lengths)
    counts = inside.sum(1, dtype=torch.int32).long().cpu()
    batch_sizes = counts.index_select(0, counts.nonzero()[:, 0])
    _LENGTHS[batch_sizes] = lengths
    return data, batch_sizes


@PACKED.captures_for(core.pad_packed)
def _pad(
    data: Tensor, batch_sizes: Tensor, batch_first: bool, padding: float, total: Any
) -> tuple[Tensor, Tensor]:
    lengths = _lengths_of(batch_sizes)
    inside = _counting(total, lengths)[:, None] < lengths
    counts = inside.sum(1, keepdim=True, dtype=torch.int32).long()
    places = counts.cumsum(0) - counts + _counting(lengths.size(0), lengths)
    inside, places = (x.to(data.device) for x in (inside, places * inside))
    spread = inside[(..., *[None] * (data.dim() - 1))]
    padded = torch.where(spread, data[places], data.new_full([], padding))
    return padded.transpose(0, 1) if batch_first else padded, lengths


@PACKED.captures_method(patches.LSTM_FORWARD, patches.GRU_FORWARD, patches.RNN_FORWARD)
def _forward(layer: nn.RNNBase, input: Any, hx: Any = None) -> Any:
    if not isinstance(input, rnn.PackedSequence):
        return NotImplemented
    data, batch_sizes, order, back = input
    x, lengths = _pad(data, batch_sizes, False, 0, batch_sizes.size(0))
    rows = layer.num_layers * (1 + layer.bidirectional)
    if hx is None:
        widths = layer.proj_size or layer.hidden_size, layer.hidden_size
        hx = [x.new_zeros(rows, lengths.size(0), width) for width in widths]
        hx = hx if layer.mode == "LSTM" else hx[0]
    else:
        hx = layer.permute_hidden(hx, order)
    y, *last = run_layers(
        layer.mode,
        x,
        lengths.to(x.device),
        hx,
        [getattr(layer, name) for name in flat_weight_names_of(layer)],
        *(layer.bias, layer.num_layers, layer.dropout, layer.training),
        layer.bidirectional,
    )
    state: Any = tuple(last) if layer.mode == "LSTM" else last[0]
    result = rnn.PackedSequence(_packed_data(y, lengths)[0], batch_sizes, order, back)
    return result, layer.permute_hidden(state, back)


@PACKED.captures_for(torch.ops.aten.pad_sequence, core.pad_sequence)
def _pad_sequence(
    sequences: Any,
    batch_first: bool = False,
    padding_value: float = 0.0,
    padding_side: str = "right",
) -> Tensor:
    """Which of them is the longest may change."""
    first = sequences[0]
    sizes = [torch.zeros([], dtype=torch.int64) + x.size(0) for x in sequences]
    lengths = torch.stack(sizes).to(first.device)
    if torch.jit.is_tracing():  # type: ignore[attr-defined, no-untyped-call]
        longest = lengths.max()
    else:
        longest = functools.reduce(torch.sym_max, (x.size(0) for x in sequences))
    times = _counting(longest, first)[:, None]
    times = times - (longest - lengths) if padding_side == "left" else times
    inside = (times >= 0) & (times < lengths)
    rows = torch.cat([first.new_full((1, *first.shape[1:]), padding_value), *sequences])
    padded = rows[(lengths.cumsum(0) - lengths + times + 1) * inside]
    return padded.transpose(0, 1) if batch_first else padded
