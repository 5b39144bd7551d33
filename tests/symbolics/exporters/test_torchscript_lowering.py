"""How the TorchScript exporter puts a lowering's nodes into the graph."""

import pytest
import torch

import onnx_symbolics
from onnx_symbolics.fixes import Lowering
from tests.support.symbolics.helpers import dynamic, export, operators, wave


@pytest.fixture
def built(monkeypatch):
    """The operator of each lowering that is run."""
    seen, build = [], Lowering.__call__

    def noting(self, g, op, arguments):
        seen.append(str(op))
        return build(self, g, op, arguments)

    monkeypatch.setattr(Lowering, "__call__", noting)
    return seen


def test_a_lowering_is_built_once_for_a_call(built, path):
    export(lambda x: x**21, (torch.tensor([3, 7]),), path, dynamo=False)
    assert built == ["aten.pow.Tensor_Scalar"]


def test_like_calls_each_get_branches_that_read_their_own_input(path):
    def model(x):
        return x.squeeze(0), (x + 1).squeeze(0)

    export(model, (wave(1, 2),), path, dynamo=False, **dynamic(0))
    assert operators(path).count("If") == 2
    for x in (wave(1, 2), wave(3, 2)):
        torch.testing.assert_close(onnx_symbolics.load(path)(x), model(x))
