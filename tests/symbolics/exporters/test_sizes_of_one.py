"""A dynamic size may be 1 in the example, as a batch so often is."""

import warnings

import pytest
import torch
import torch.nn.functional as F
from torch.export import Dim

import onnx_symbolics
from onnx_symbolics import ExportWarning
from tests.support.symbolics.helpers import dynamic, export, wave


@pytest.mark.long(keep=1)
@pytest.mark.parametrize(
    "dim", [Dim.AUTO, Dim.DYNAMIC, Dim("batch"), "batch"], ids=repr
)
def test_a_batch_of_one_stays_dynamic(path, dim):
    model = torch.nn.TransformerEncoderLayer(8, 2, 8, batch_first=True).eval()
    x = wave(1, 4, 8)
    program = export(model, (x,), path, dynamic_shapes=({0: dim},), verify=False)
    assert program.exported_program.example_inputs[0][0].shape == x.shape
    for x in (wave(1, 4, 8), wave(3, 4, 8)):
        torch.testing.assert_close(onnx_symbolics.load(path)(x), model(x))


def _attends(x):
    return (x @ x.transpose(1, 2)).softmax(-1) @ x


def test_a_size_of_one_inside_the_model_stays_dynamic(path):
    def model(x):
        return _attends(F.avg_pool1d(x, 4).transpose(1, 2))

    export(model, (wave(2, 8, 4),), path, **dynamic(2))
    x = wave(2, 8, 13)
    torch.testing.assert_close(onnx_symbolics.load(path)(x), model(x))


def test_the_batch_alone_grows_if_another_axis_is_at_its_largest(path):
    table = wave(4, 8)

    def model(x):
        return _attends(x + table[: x.shape[1]])

    shapes = (({0: Dim.DYNAMIC, 1: Dim.DYNAMIC(max=4)},),)
    export(model, (wave(1, 4, 8),), path, dynamic_shapes=shapes)
    x = wave(3, 2, 8)
    torch.testing.assert_close(onnx_symbolics.load(path)(x), model(x))


@pytest.mark.long(keep=1)
@pytest.mark.parametrize(
    "model",
    [
        lambda x: _attends(x) + (1 if x.shape[0] == 1 else 2),
        lambda x: _attends(x) + (2 if x.shape[0] - 1 else 1),
        lambda x: _attends(x) / int(x.shape[0]),
    ],
    ids=["branch", "truth", "int"],
)
def test_a_decision_at_a_batch_of_one_is_right_at_any_other(path, model):
    x = wave(1, 4, 8)
    export(model, (x,), path, verify=False, **dynamic(0))
    torch.testing.assert_close(onnx_symbolics.load(path)(x), model(x))
    with warnings.catch_warnings(action="ignore", category=ExportWarning):
        export(model, (x,), path, **dynamic(0))
    for x in (wave(1, 4, 8), wave(2, 4, 8), wave(5, 4, 8)):
        torch.testing.assert_close(onnx_symbolics.load(path)(x), model(x))


@pytest.mark.long(keep=1)
@pytest.mark.parametrize(
    "model",
    [
        lambda x, w: (x * w).mean(),
        lambda x, w: (w + x).sum(0) / x.shape[0],
        lambda x, w: F.binary_cross_entropy_with_logits(x, x.sigmoid(), w),
    ],
    ids=["mean", "size", "loss"],
)
def test_an_axis_that_is_broadcast_is_not_taken_for_the_longer_one(path, model):
    both, w = {0: Dim.AUTO, 1: Dim.AUTO}, wave(1, 3)
    export(model, (wave(5, 3), w), path, dynamic_shapes=((both, both),), verify=False)
    for x in (wave(5, 3), wave(7, 3)):
        torch.testing.assert_close(onnx_symbolics.load(path)(x, w), model(x, w))


def test_a_size_of_one_that_is_taken_only_by_broadcasting_is_guarded(path):
    def pyramid(x):
        coarse = F.avg_pool1d(x, 1, 2).repeat_interleave(2, -1)
        return (x.sin() + coarse).flatten() / x.shape[-1] + (x + coarse).numel()

    with pytest.warns(ExportWarning, match="fails at run time unless"):
        export(pyramid, (wave(3, 8),), path, **dynamic(1))
    graph = onnx_symbolics.load(path)
    torch.testing.assert_close(graph(wave(3, 2)), pyramid(wave(3, 2)))
    with pytest.raises(Exception, match="guard"):
        graph(wave(3, 1))


@pytest.mark.long(keep=1)
@pytest.mark.parametrize("model", [torch.exp, torch.linalg.pinv], ids=["exp", "pinv"])
def test_a_dynamic_axis_may_be_empty_in_the_example(path, model):
    export(lambda x: model(x), (wave(2, 0, 3),), path, verify=False, **dynamic(0, 1))
    for x in (wave(2, 0, 3), wave(3, 2, 3)):
        torch.testing.assert_close(onnx_symbolics.load(path)(x), model(x))


def test_an_axis_that_the_example_squeezes_stays_squeezed(path):
    def model(x):
        return _attends(x).squeeze().softmax(-2)

    x = wave(2, 1, 8)
    with warnings.catch_warnings(action="ignore"):
        export(model, (x,), path, verify=False, **dynamic(1))
    torch.testing.assert_close(onnx_symbolics.load(path)(x), model(x))
