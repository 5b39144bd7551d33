"""Branches and loops that depend on the data stay in the graph."""

import pytest
import torch
from torch import nn

from tests.support.symbolics.helpers import export, line_of, operators, wave
from tests.support.symbolics.running import Using, holds

T = torch.tensor
ROWS = [{0: "rows"}]


@pytest.mark.long(keep=1)
def test_nested_branches_with_weights_and_closures(path, dynamo):
    def run(linear, x):
        shift = x.mean(0)

        def positive(v):
            inner = torch.cond(v.max() > 5, torch.sin, lambda w: w + shift, (v,))
            return linear(inner), inner * 2

        return torch.cond(x.sum() > 0, positive, lambda v: (v - 1, v * shift), (x,))

    others = [(wave(4, 3) + 9,), (wave(5, 3) - 9,)]
    model = Using(run, nn.Linear(3, 3))
    holds(model, (wave(2, 3) + 2,), others, path, ROWS, dynamo=dynamo)
    assert operators(path).count("If") == 2


def test_the_branch_that_is_not_taken_does_not_run(path, dynamo):
    def run(x, i):
        return torch.cond(i[0] < 3, lambda: x.index_select(0, i), lambda: x[:1] * 0)

    holds(Using(run), (wave(3), T([1])), [(wave(3), T([7]))], path, dynamo=dynamo)


def test_a_branch_on_a_size(path, dynamo):
    def run(x):
        return torch.cond(x.shape[0] > 4, lambda v: v.sum(0), lambda v: v[0] * 2, (x,))

    holds(Using(run), (wave(3, 2),), [(wave(90, 2),)], path, ROWS, dynamo=dynamo)


@pytest.mark.long(keep=1)
def test_a_loop_runs_as_often_as_its_condition_says(path, dynamo):
    def run(linear, x, most):
        def body(count, v):
            halved = torch.cond(v.sum() > 0, lambda: v / 2, lambda: v + 1)
            return count + 1, linear(halved)

        start = torch.zeros_like(most), x
        return torch.while_loop(lambda count, _: count < most, body, start)

    others = [(wave(4, 3), T(0)), (wave(1, 3), T(6))]
    model = Using(run, nn.Linear(3, 3))
    holds(model, (wave(2, 3), T(2)), others, path, [*ROWS, {}], dynamo=dynamo)


def test_a_loop_that_counts_in_a_python_number(path, dynamo):
    def run(x):
        count, y = torch.while_loop(
            lambda _, v: v.sum() < 50, lambda n, v: (n + 1, v * 2), (0, x)
        )
        return y + count

    holds(Using(run), (T([1.0, 2]),), [(T([30.0, 1]),)], path, dynamo=dynamo)


class Halving(nn.Module):
    def __init__(self):
        super().__init__()
        self.linear = nn.Linear(3, 3)

    def forward(self, x):
        while x.abs().max() > 1:
            x = x / 2
        total = torch.zeros_like(x[0])
        for row in range(x.size(0)):
            total = total + self.linear(x[row]) if x[row, 0] > 0 else total - 1
        return total


@pytest.mark.parametrize("is_inside", [False, True], ids=["whole", "inside"])
def test_loops_and_branches_in_scripted_code(is_inside, path, dynamo):
    script = torch.jit.script(Halving().eval())
    model = Using(lambda part, x: part(x * 3).relu(), script) if is_inside else script
    others = [(wave(6, 3) * -40,)]
    program = holds(model, (wave(2, 3),), others, path, ROWS, dynamo=dynamo)
    if dynamo:
        torch.testing.assert_close(program(*others[0])[0], model(*others[0]).detach())


@torch.jit.script
def repeated(x, times):
    for _ in range(int(times)):
        x = x * 2
    return x


def test_a_scripted_function_that_a_model_calls(path, dynamo):
    model = Using(lambda x, n: repeated(x + 1, n))
    holds(model, (wave(3), T(2)), [(wave(3), T(5))], path, dynamo=dynamo)


def test_checks_of_the_inputs_are_passed(path, dynamo):
    def run(x):
        assert (x > -9).all()
        if x.isnan().any():
            raise ValueError("NaN")
        if not x.abs().sum() > 0:
            raise ValueError("Nothing")
        return x * 2

    holds(Using(run), (wave(3),), [(wave(3) + 1,)], path, dynamo=dynamo)


def test_a_branch_that_no_if_can_hold_is_refused_with_its_line(path):
    def run(x):
        return x * 2 if x.sum() > 0 else None

    with pytest.raises(torch.onnx.OnnxExporterError, match="torch.where") as raised:
        export(run, (wave(3),), path)
    assert line_of(run, "x * 2") in str(raised.value)


def test_a_branch_that_the_tracer_cannot_run_is_refused(path):
    def run(x, i):
        return torch.cond(i[0] < 3, lambda: x.index_select(0, i), lambda: x[:1] * 0)

    with pytest.raises(torch.onnx.OnnxExporterError, match="fails on the example"):
        export(run, (wave(3), T([7])), path, dynamo=False)
