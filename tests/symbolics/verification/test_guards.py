"""A graph that holds one side of a decision fails on the other, and says why."""

import math
import operator
import re

import onnx
import pytest
import torch
import torch.nn.functional as F

import onnx_symbolics
from onnx_symbolics import ExportMismatch, ExportWarning
from onnx_symbolics.matrix._cells import Cell
from onnx_symbolics.matrix._runner import CellRunner
from tests.support.symbolics.helpers import Model, dynamic, export, operators, wave


def doubled_if(is_far):
    """No graph can hold both sides, since one of them appends to a list."""

    def model(x):
        parts = [x]
        if is_far(x):
            parts.append(x)
        return sum(parts)

    return model


def guarded(model, example, path, **options):
    """The condition that the export states, and the graph."""
    with pytest.warns(ExportWarning, match="fails at run time unless") as seen:
        export(model, example, path, **options)
    (said,) = (str(w.message) for w in seen if w.category is ExportWarning)
    return said, onnx_symbolics.load(path)


def is_kept_out(run, *args):
    with pytest.raises(Exception, match=r"Name:'guard: .*\(test_guards.py:\d+\)'"):
        run(*args)


@pytest.mark.long(keep=1)
@pytest.mark.parametrize(
    "is_far, last, condition",
    [
        (lambda x: x.shape[1] > 100, 100, "x.shape[1] <= 100"),
        (lambda x: len(x.T) + 28 > 128, 100, "(x.shape[1] + 28) <= 128"),
        (lambda x: x.repeat(1, 3).shape[1] >= 300, 99, "(x.shape[1] * 3) < 300"),
        (lambda x: math.ceil(x.shape[1] / 100) > 1, 100, "x.shape[1] / 100"),
        (lambda x: F.avg_pool1d(x, 3).shape[1] > 50, 152, ""),
    ],
)
def test_a_far_size_is_kept_out_exactly(path, dynamo, is_far, last, condition):
    model = doubled_if(is_far)
    said, run = guarded(model, (wave(2, 8),), path, dynamo=dynamo, **dynamic(0, 1))
    assert condition in said
    for x in (wave(1, 3), wave(3, last)):
        torch.testing.assert_close(run(x), model(x))
    is_kept_out(run, wave(2, last + 1))
    is_kept_out(run, wave(1, 9000))
    assert "If" not in operators(path)


def test_a_product_of_two_axes_is_guarded_as_one(path, dynamo):
    model = doubled_if(lambda x: x.numel() > 1000)
    _, run = guarded(model, (wave(4, 5),), path, dynamo=dynamo, **dynamic(0, 1))
    for x in (wave(1, 1000), wave(1000, 1), wave(25, 40)):
        torch.testing.assert_close(run(x), x)
    is_kept_out(run, wave(32, 32))


class Positions(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.table = wave(5000, 4)
        self.eval()

    def forward(self, x):
        if x.shape[0] > self.table.shape[0]:
            self.table = wave(x.shape[0], 4)
        x = x + self.table[: x.shape[0]]
        return (x @ x.T).softmax(-1) @ x


def test_a_table_that_regrows_too_far_off_to_try_is_guarded(path, dynamo):
    said, run = guarded(Positions(), (wave(6, 4),), path, dynamo=dynamo, **dynamic(0))
    assert "x.shape[0] <= 5000" in said
    torch.testing.assert_close(run(wave(70, 4)), Positions()(wave(70, 4)))
    is_kept_out(run, wave(5001, 4))
    with pytest.warns(ExportWarning, match="fails at run time"):
        report = onnx_symbolics.verify(Positions(), (wave(6, 4),), path)
    assert report.guards and not report.unchecked


def test_a_decision_behind_a_harmless_one_is_guarded_only_there(path, dynamo):
    inner = doubled_if(lambda x: x.shape[0] > 101)

    def model(x):
        return inner(x) + 0 if x.shape[0] % 2 else x + 0

    _, run = guarded(model, (wave(4),), path, dynamo=dynamo, **dynamic(0))
    for x in (wave(101), wave(500)):
        torch.testing.assert_close(run(x), x)
    is_kept_out(run, wave(103))


def test_a_frozen_number_is_guarded_from_where_it_matters(path):
    def model(x):
        return x[: max(300, operator.index(x.shape[0]))]

    with pytest.warns(ExportWarning, match=r"unless x.shape\[0\] <= 300"):
        export(model, (wave(8),), path, dynamo=False, **dynamic(0))
    is_kept_out(onnx_symbolics.load(path), wave(301))


@pytest.mark.long(keep=4)
@pytest.mark.parametrize("opset", [9, 13, 20])
@pytest.mark.parametrize("dtype", [torch.bool, torch.int8, torch.float16])
def test_any_output_can_carry_a_guard_at_any_opset(path, opset, dtype):
    inner = doubled_if(lambda x: x.shape[0] % 200 == 0)

    def model(x):
        return (inner(x) > 1).to(dtype)

    options = {"dynamo": False, "opset_version": opset, "output_names": ["y"]}
    _, run = guarded(model, (wave(4),), path, **options, **dynamic(0))
    torch.testing.assert_close(run(wave(201)), model(wave(201)))
    is_kept_out(run, wave(400))
    assert [output.name for output in onnx.load(path).graph.output] == ["y"]


def test_a_guard_reads_only_the_inputs_and_the_smallest_output(path):
    inner = doubled_if(lambda x: x.shape[0] > 100)

    def model(x):
        return inner(x).relu(), x.sum()

    guarded(model, (wave(4),), path, dynamo=False, **dynamic(0))
    nodes = onnx.load(path).graph.node
    own = {name: n.op_type for n in nodes if "guard" not in n.name for name in n.output}
    read = {name for n in nodes if "guard" in n.name for name in n.input}
    assert [own[name] for name in read & set(own)] == ["ReduceSum"]


@pytest.mark.long(keep=1)
@pytest.mark.parametrize(
    "is_far", [lambda x: x.shape[0] == 1, lambda x: x.shape[0] < x.shape[1]]
)
def test_a_size_of_one_is_never_guarded_away(path, dynamo, is_far):
    with pytest.raises(ExportMismatch, match="(?s)at 1,.*decides by a size"):
        export(doubled_if(is_far), (wave(4, 3),), path, dynamo=dynamo, **dynamic(0, 1))


def test_a_size_in_more_inputs_is_never_guarded_away(path, dynamo):
    options = {"dynamo": dynamo, "more_inputs": [wave(200)], **dynamic(0)}
    with pytest.raises(ExportMismatch, match="(?s)more_inputs.*decides by a size"):
        export(doubled_if(lambda x: x.shape[0] > 100), (wave(4),), path, **options)


def test_both_sides_are_better_than_a_guard(path, dynamo):
    def model(x):
        return x * 2 if x.shape[0] > 100 else x + 1

    with pytest.warns(ExportWarning, match="does not reach") as seen:
        export(model, (wave(4),), path, dynamo=dynamo, **dynamic(0))
    assert not any("fails at run time" in str(w.message) for w in seen)
    torch.testing.assert_close(onnx_symbolics.load(path)(wave(128)), model(wave(128)))


@pytest.mark.parametrize("size", [5000, 2**24])
def test_sides_that_agree_get_nothing(path, dynamo, size):
    def model(x):
        if x.shape[0] > size:
            x = x.contiguous()
        return x + 1

    export(model, (wave(4),), path, dynamo=dynamo, **dynamic(0))
    assert operators(path) == ["Add"]


def test_a_cell_fails_for_stocks_graph_and_notes_the_guard_in_ours(tmp_path):
    model, notes = Model(doubled_if(lambda x: x.shape[0] > 100)), []
    runner = CellRunner(Cell("cpu", "cpu", "torchscript", 18), tmp_path, notes.append)
    with pytest.warns(ExportWarning):
        runner.check(model, wave(4), **dynamic(0))
    assert re.match(r"The graph fails at run time unless x.shape\[0\] <= 100", *notes)
    runner.stock = True
    with pytest.raises(ExportMismatch, match="at 101"):
        runner.check(model, wave(4), **dynamic(0))
