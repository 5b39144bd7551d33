"""A Python loop over a dynamic size becomes a Loop, or is refused."""

import pytest
import torch
from torch import nn

import onnx_symbolics
from onnx_symbolics import ExportWarning
from tests.support.symbolics.helpers import (
    REFUSALS,
    agrees,
    dynamic,
    export,
    export_unreached,
    line_of,
    operators,
    wave,
)

EXAMPLE = wave(3, 6, 4)
OTHERS = wave(1, 1, 4), wave(5, 2, 4), wave(2, 19, 4)


def each_sample(x):
    return torch.stack([sample.softmax(0) for sample in x])


def recurrence(x):
    state, states = x.new_zeros(x.size(0), 4), []
    for step in range(x.size(1)):
        state = torch.tanh(state + x[:, step])
        states.append(state)
    return torch.stack(states, 1), states[-1]


def from_the_last_item(x):
    states = [x[:, 0]]
    for step in range(1, x.shape[1]):
        states.append(states[-1] / 2 + x[:, step])
    return torch.stack(states, dim=1)


def from_none(x):
    state, states = None, []
    for row in x.unbind(1):
        state = row if state is None else (state + row).tanh()
        states += [state[:, None]]
    return torch.cat(states, 1), state


def backwards_in_place(x):
    result, state = torch.zeros_like(x), 0
    for step in reversed(range(x.size(1))):
        state = state / 2 + x[:, step]
        result[:, step] = state
    return result


def nested_with_a_branch(x):
    result = x.new_zeros(x.shape[:2])
    for sample in range(x.shape[0]):
        for step in range(x.shape[1]):
            if x[sample, step, 0] > 0:
                result[sample, step] = x[sample, step].sum()
    return result


def first_turn_apart(x):
    states = []
    for step in range(x.shape[1]):
        if step == 0:  # noqa: SIM108
            state = x[:, 0]
        else:
            state = state + x[:, step] * x[:, step - 1]
        states.append(state)
    return torch.stack(states, -1)


def with_a_list_of_states(x):
    states, results = [x.new_zeros(len(x), 4) for _ in range(2)], []
    for step in range(x.shape[1]):
        row = x[:, step]
        for layer in range(2):
            row = states[layer] = (states[layer] + row).tanh()
        results.append(row)
    return torch.stack(results, 1)


def in_two_functions(x):
    y = each_sample(x)
    return torch.stack([y[:, step] * 2 for step in range(0, x.shape[1], 2)][::-1])


def zipped(x):
    return torch.stack(
        [a @ b.T * n for n, (a, b) in enumerate(zip(x, x.cos(), strict=True))]
    )


def summed(x):
    return sum(x[:, : step + 1].mean(1) * step for step in range(x.shape[1]))


def lengths(x):
    return x.sum((1, 2)) / torch.tensor([x.shape[1] + n for n in range(len(x))])


def in_slices(x):
    parts = []
    for start in range(0, x.shape[1], 2):
        parts.append(x[:, start : start + 2].softmax(1))
    return torch.cat(parts, 1)


def in_pieces(x):
    return torch.cat([piece.softmax(1) for piece in x.split(4, dim=1)], 1)


def in_pairs_of_pieces(x):
    return torch.cat(
        [
            (a * b).softmax(1) * n
            for n, (a, b) in enumerate(
                zip(x.split(4, 1), torch.split(x.cos(), 4, 1), strict=True)
            )
        ],
        -2,
    )


def a_chunk_a_step(x):
    state, states = 0, []
    for step in x.chunk(x.shape[1], 1):
        state = torch.tanh(step + state)
        states.append(state)
    return torch.cat(states, 1)


def unbound_before(x):
    steps, state = x.unbind(1), x[:, 0] * 0
    for step in range(x.shape[1]):
        state = torch.tanh(state + steps[step])
    return state


def with_a_list_that_stays_empty(x, keeps_all=False):
    state, states = x[:, 0], []
    for step in x.unbind(1):
        mixed = state + step
        mixed.tanh_()
        state = mixed
        if keeps_all:
            states.append(state)
    return torch.stack(states) if states else state


class Cell(nn.Module):
    def __init__(self):
        super().__init__()
        self.cell = nn.LSTMCell(4, 4)
        self.eval()

    def forward(self, x):
        state = (x.new_zeros(len(x), 4),) * 2
        for step in range(x.size(1)):
            state = self.cell(x[:, step], state)
        return state


@pytest.mark.long(keep=6)
@pytest.mark.parametrize(
    "model",
    [
        each_sample,
        recurrence,
        from_the_last_item,
        from_none,
        backwards_in_place,
        nested_with_a_branch,
        first_turn_apart,
        with_a_list_of_states,
        in_two_functions,
        zipped,
        summed,
        lengths,
        in_slices,
        in_pieces,
        in_pairs_of_pieces,
        a_chunk_a_step,
        unbound_before,
        with_a_list_that_stays_empty,
        Cell(),
    ],
)
def test_it_is_right_at_any_count(model, dynamo, path):
    export_unreached(model, (EXAMPLE,), path, dynamo=dynamo, **dynamic(0, 1))
    assert "Loop" in operators(path)
    agrees(path, model, *OTHERS)


@pytest.mark.long(keep=1)
@pytest.mark.parametrize("opset", [11, 14, 23])
def test_at_other_opsets(opset, dynamo, path):
    options = {"opset_version": opset, "dynamo": dynamo, **dynamic(0, 1)}
    export_unreached(recurrence, (EXAMPLE,), path, **options)
    agrees(path, recurrence, *OTHERS)


def test_a_loop_over_a_static_axis_stays_unrolled(path):
    export(
        recurrence,
        (EXAMPLE,),
        path,
        dynamo=False,
        opt_in=["size-branches"],
        **dynamic(0),
    )
    assert "Loop" not in operators(path)


def test_an_input_that_only_gives_the_count_is_kept(dynamo, path):
    def model(x):
        return torch.stack([torch.ones(2) * step for step in range(x.shape[0])])

    export(model, (EXAMPLE,), path, dynamo=dynamo, **dynamic(0))
    agrees(path, model, wave(7, 6, 4))


def test_each_turn_draws_again(dynamo, path):
    def model(x):
        return torch.stack([torch.rand(4) for _ in range(x.shape[0])])

    with pytest.warns(ExportWarning, match="random"):
        export(model, (EXAMPLE,), path, dynamo=dynamo, **dynamic(0))
    assert len(onnx_symbolics.load(path)(wave(9, 6, 4)).unique(dim=0)) == 9


class Remembering(nn.Module):
    def add(self, row):
        self.total = self.total + row
        return self.total

    def forward(self, x):
        self.total = 0
        return torch.stack([self.add(row) for row in x])


def test_a_state_that_a_call_hides_is_refused(path):
    with pytest.raises(REFUSALS) as refusal:
        export(Remembering().eval(), (EXAMPLE,), path, dynamo=False, **dynamic(0))
    assert line_of(Remembering.forward, "for row") in str(refusal.value)


def _from_zero(count):
    def model(x):
        total = 0
        for step in range(count(x.shape[0])):
            total = total + x[0] * (step + 1)
        return x + total

    return model


@pytest.mark.long(keep=2)
def test_no_turn_at_an_ordinary_size_is_refused(dynamo, path):
    model = _from_zero(lambda n: abs(n - 20))
    with pytest.raises(REFUSALS) as refusal:
        export(model, (wave(9, 2),), path, dynamo=dynamo, **dynamic(0))
    assert line_of(model, "for step") in str(refusal.value)


@pytest.mark.long(keep=1)
def test_no_turn_at_a_far_size_is_kept_out(dynamo, path):
    model = _from_zero(lambda n: 300 - n)
    with pytest.warns(ExportWarning) as warned:
        export(model, (wave(9, 2),), path, dynamo=dynamo, **dynamic(0))
    assert any("fails at run time" in str(w.message) for w in warned)
    agrees(path, model, wave(1, 2), wave(299, 2))
    with pytest.raises(Exception, match="guard: "):
        onnx_symbolics.load(path)(wave(300, 2))
