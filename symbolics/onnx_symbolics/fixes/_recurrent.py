"""Recurrent layers with lengths, projections, doubles or quantized weights.

A layer is one LSTM, GRU or RNN node where those can say it, and a Loop otherwise.
"""

from collections.abc import Callable, Sequence
from typing import Any

import onnx_ir as ir
import torch
import torch.nn.functional as F
from torch import Tensor

from onnx_symbolics.fixes._builder import Builder, Operand, shaped
from onnx_symbolics.fixes._fix import BuiltInFix, Case, operator, wave
from onnx_symbolics.fixes._terms import Term, where

# Where ONNX has each of torch's gates.
_GATES = {"LSTM": (0, 3, 1, 2), "GRU": (1, 0, 2), "RNN_TANH": (0,), "RNN_RELU": (0,)}


class _Layers(torch.nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.lstm, self.rnn = torch.nn.LSTM(3, 4, proj_size=2), torch.nn.RNN(2, 2)

    def forward(self, x: Tensor) -> Any:
        return self.rnn(self.lstm(x)[0])


RECURRENT = BuiltInFix(
    "recurrent",
    "An LSTM with projections cannot be exported, and an RNN is unrolled at one length.",
    [Case("projections", _Layers, (wave(4, 2, 3),), (0,))],
)


def _empty_results(
    cell: str, x: Tensor, lengths: Any, h: Tensor, c: Tensor, *_: Any
) -> Any:
    result = x.new_empty(*x.shape[:2], h.shape[0] * h.shape[2])
    return result, h.new_empty(h.shape), c.new_empty(c.shape)


def _in_eager(
    cell: str, x: Tensor, lengths: Any, h: Tensor, c: Tensor, weights: Any, levels: int
) -> Any:
    """Run the layer by torch's own kernels, and without the rounding of `levels`."""
    options = weights, True, 1, 0.0, False, h.shape[0] == 2
    kernel, state = getattr(torch, cell.lower()), (h, c) if cell == "LSTM" else h
    if lengths is None:
        y, h, *rest = kernel(x, state, *options, False)
    else:
        data, sizes, *_ = torch.nn.utils.rnn.pack_padded_sequence(x, lengths.cpu())
        data, h, *rest = kernel(data, sizes, state, *options)
        packed = torch.nn.utils.rnn.PackedSequence(data, sizes)
        y, _ = torch.nn.utils.rnn.pad_packed_sequence(packed, total_length=len(x))
    return y, h, rest[0] if rest else c.clone()


# `x` is [time, batch, features], and the weights are torch's, biases included. With
# `levels`, each factor of a weight is first rounded to that many steps.
_LAYER = operator(
    "recurrent(str cell, Tensor x, Tensor? lengths, Tensor h, Tensor c, "
    "Tensor[] weights, int levels) -> (Tensor, Tensor, Tensor)",
    _in_eager,
    _empty_results,
)


def _as_one_node(
    cell: str, x: Term, lengths: Term | None, state: list[Term], sides: Any, width: int
) -> list[Term]:
    g = x.g
    rows = [gate * width + row for gate in _GATES[cell] for row in range(width)]

    def stacked(index: int) -> Term:
        parts: list[Term] = [side[index].take(rows, 0).unsqueeze(0) for side in sides]
        return parts[0].op("Concat", *parts[1:], axis=0)

    inputs = [x, stacked(0), stacked(1), stacked(2).op("Concat", stacked(3), axis=1)]
    given = [*inputs, lengths and lengths.to(torch.int32), *state]
    kind, _, activation = cell.partition("_")
    options: dict[str, Any] = {"linear_before_reset": 1} if kind == "GRU" else {}
    if activation:
        options["activations"] = [activation.title()] * len(sides)
    y, *last = g.several(
        kind,
        [term.value if term else None for term in given],
        1 + len(state),
        hidden_size=width,
        direction="bidirectional" if len(sides) == 2 else "forward",
        **options,
    )
    result = Term(g, y).op("Transpose", perm=[0, 2, 1, 3]).reshape([0, 0, -1])
    return [result, *(Term(g, value) for value in last)]


def _cell(cell: str, x: Term, h: Term, state: Sequence[Term], more: Any) -> list[Term]:
    """Return the next state, from the products of the input and of the last state."""

    def gates(both: Term, count: int) -> list[Term]:
        parts = x.g.several("Split", [both.value], count, num_outputs=count, axis=1)
        return [Term(x.g, part) for part in parts]

    if cell == "LSTM":
        enter, keep, new, show = gates(x + h, 4)
        c = keep.op("Sigmoid") * state[1] + enter.op("Sigmoid") * new.op("Tanh")
        shown = show.op("Sigmoid") * c.op("Tanh")
        return [shown @ more[0].transposed(2) if more else shown, c]
    if cell == "GRU":
        (reset, keep, new), old = gates(x, 3), gates(h, 3)
        new = (new + (reset + old[0]).op("Sigmoid") * old[2]).op("Tanh")
        return [new + (keep + old[1]).op("Sigmoid") * (state[0] - new)]
    return [(x + h).op(cell.partition("_")[2].title())]


def own_grid(x: Term, levels: int) -> tuple[Term, Term, Term]:
    """Return the whole steps, as floats; the size of a step; and the step that stands for 0."""
    low = x.op("ReduceMin", keepdims=0).min(0)
    span = (x.op("ReduceMax", keepdims=0).max(0) - low).to(torch.float64)
    scale = where(span > 0, span / levels, 1).to(x.dtype)
    zero = (-low / scale).op("Round")
    return ((x * (1 / scale)).op("Round") + zero).max(0).min(255), scale, zero


def _on_own_grid(x: Term, levels: int) -> Term:
    steps, scale, zero = own_grid(x, levels)
    return (steps - zero) * scale


def _as_a_loop(
    cell: str,
    x: Term,
    lengths: Term | None,
    state: list[Term],
    weights: Sequence[Term],
    is_reversed: bool,
    levels: int,
) -> list[Term]:
    """Lower one direction of the layer as a Loop."""
    g, count = x.g, x.size(0)
    by_input, by_state, input_bias, state_bias, *more = weights

    def times(factor: Term, weight: Term) -> Term:
        return (_on_own_grid(factor, levels) if levels else factor) @ weight

    inputs, by_state = times(
        x, by_input.transposed(2)
    ) + input_bias, by_state.transposed(2)

    def step(turn: ir.Value, *values: ir.Value) -> list[ir.Value]:
        time = count - 1 - Term(g, turn) if is_reversed else Term(g, turn)
        old = [Term(g, value) for value in values]
        recurring = times(old[0], by_state) + state_bias
        new = _cell(cell, inputs.take(time, 0), recurring, old, more)
        if lengths:
            inside = (time < lengths).unsqueeze(1)
            new = [where(inside, *pair) for pair in zip(new, old, strict=True)]
        return [g.constant(True, torch.bool), *(term.value for term in (*new, new[0]))]

    *last, y = (Term(g, v) for v in g.loop(count.value, [s.value for s in state], step))
    return [y.take(count - 1 - count.counting(), 0) if is_reversed else y, *last]


@RECURRENT.lowers(_LAYER, stands_alone=True)
def _layer(
    g: Builder,
    cell: str,
    x: Operand,
    lengths: Operand | None,
    h: Operand,
    c: Operand,
    weights: list[Operand],
    levels: int,
) -> list[ir.Value]:
    assert x.axes and h.axes and weights[1].axes and weights[1].axes[1].size
    terms, width = [Term(g, w.value) for w in weights], weights[1].axes[1].size
    each = 5 if len(terms) % 5 == 0 else 4
    sides = [terms[start : start + each] for start in range(0, len(terms), each)]
    state = [Term(g, s.value) for s in ((h, c) if cell == "LSTM" else (h,))]
    given = Term(g, x.value), Term(g, lengths.value) if lengths else None
    if each == 4 and not levels and x.dtype != torch.float64:
        y, *last = _as_one_node(cell, *given, state, sides, width)
    else:
        runs = [
            _as_a_loop(
                cell, *given, [s.take(n, 0) for s in state], side, n == 1, levels
            )
            for n, side in enumerate(sides)
        ]
        ys, *states = zip(*runs, strict=True)
        y = ys[0].op("Concat", *ys[1:], axis=2)
        rows = [[side.unsqueeze(0) for side in kind] for kind in states]
        last = [first.op("Concat", *rest, axis=0) for first, *rest in rows]
    sizes = [x.axes[0].size, x.axes[1].size, len(sides) * width]
    last = last if cell == "LSTM" else [*last, Term(g, c.value).op("Identity")]
    return [
        shaped(y.value, sizes),
        *(
            shaped(t.value, [a.size for a in like.axes or ()])
            for t, like in zip(last, (h, c), strict=True)
        ),
    ]


def run_layers(
    cell: str,
    x: Tensor,
    lengths: Tensor | None,
    state: Any,
    weights: Sequence[Tensor],
    has_biases: bool,
    count: int,
    dropout: float,
    training: bool,
    bidirectional: bool,
    levels: int = 0,
) -> tuple[Tensor, ...]:
    """Run the layers as torch.lstm and its kin do, with time first and `lengths` in
    falling order.
    """
    h, c = state if cell == "LSTM" else (state, state)
    sides, finals = 1 + bidirectional, []
    each = len(weights) // (count * sides)
    for layer in range(count):
        own: list[Tensor] = []
        for side in range(layer * sides, (layer + 1) * sides):
            mine = list(weights[side * each : (side + 1) * each])
            zeros = [] if has_biases else [torch.zeros_like(mine[0][:, 0])] * 2
            own += [*mine[:2], *zeros, *mine[2:]]
        if layer and training and dropout:
            x = F.dropout(x, dropout)
        start = (s[layer * sides : (layer + 1) * sides] for s in (h, c))
        x, *last = _LAYER(cell, x, lengths, *start, own, levels)
        finals.append(last[: 1 + (cell == "LSTM")])
    return x, *map(torch.cat, zip(*finals, strict=True))


def _without_lengths(cell: str) -> Callable[..., Any]:
    def stand_in(x: Tensor, state: Any, weights: Any, *options: Any) -> Any:
        if isinstance(options[0], (list, tuple)):
            # The form for packed sequences.
            return NotImplemented
        *shared, batch_first = options
        has_projections = len(weights) // (shared[1] * (1 + shared[4])) % 2
        # Stock reads the hidden size from the state, where Dim.AUTO makes it a symbol.
        width = (state[0] if cell == "LSTM" else state).shape[-1]
        is_usual = x.dtype != torch.float64 and type(width) is not torch.SymInt
        if cell in ("LSTM", "GRU") and is_usual and not has_projections:
            return NotImplemented
        x = x.transpose(0, 1) if batch_first else x
        y, *last = run_layers(cell, x, None, state, weights, *shared)
        return y.transpose(0, 1) if batch_first else y, *last

    return stand_in


for _name in _GATES:
    RECURRENT.captures_for(getattr(torch, _name.lower()))(_without_lengths(_name))
