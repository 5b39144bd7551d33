"""Eager is run as the exporter saw it."""

import pytest
import torch
import torch.nn.functional as F
from torch import nn

import onnx_symbolics
from onnx_symbolics import ExportMismatch, ExportWarning
from tests.support.symbolics.helpers import Model, dynamic, export, wave


def is_traced():
    return torch._C._is_tracing() or torch.compiler.is_exporting()


@pytest.mark.parametrize("is_export", [torch.onnx.is_in_onnx_export, is_traced])
def test_a_result_may_differ_on_purpose(path, dynamo, is_export):
    model = Model(lambda x: x.softmax(-1) if is_export() else x)
    with pytest.warns(ExportWarning, match="A plain call of the model gives something"):
        export(model, (wave(2, 3),), path, dynamo=dynamo, **dynamic(0))
    with pytest.warns(ExportWarning, match="a path of its own"):
        assert onnx_symbolics.verify(model, (wave(2, 3),), path).checked
    assert not is_export()


def test_code_for_a_trace_may_take_sizes_for_tensors(path):
    def model(x):
        return x / (x.size(0).float() if torch.onnx.is_in_onnx_export() else len(x))

    export(model, (wave(3),), path, dynamo=False, **dynamic(0))


def test_fast_paths_are_off(path, dynamo):
    layer = nn.TransformerEncoderLayer(8, 2, 16, batch_first=True)
    padding = torch.arange(5) >= torch.tensor([[5], [3]])
    args = wave(2, 5, 8), None, padding
    export(nn.TransformerEncoder(layer, 1).eval(), args, path, dynamo=dynamo)
    assert torch.backends.mha.get_fastpath_enabled()


@pytest.mark.parametrize("mode", ["TRAINING", "EVAL", "PRESERVE"])
@pytest.mark.parametrize("training", [True, False])
def test_the_training_mode_is_the_one_that_was_exported(path, mode, training):
    model = Model(lambda x: x * 2 if model.training else x + 1).train(training)
    chosen = getattr(torch.onnx.TrainingMode, mode)
    export(model, (wave(3),), path, dynamo=False, training=chosen)
    doubles = mode == "TRAINING" or (mode == "PRESERVE" and training)
    assert torch.equal(
        onnx_symbolics.load(path)(wave(3)), wave(3) * 2 if doubles else wave(3) + 1
    )
    assert onnx_symbolics.verify(model, (wave(3),), path).checked
    assert model.training == training


def function(forward):
    class Sign(torch.autograd.Function):
        @staticmethod
        def forward(ctx, x):
            return forward(x)

        @staticmethod
        def symbolic(g, x):
            return g.op("Softsign", x)

    return Sign.apply


@pytest.mark.parametrize(
    "forward",
    [
        torch.zeros_like,
        torch.rand_like,
        torch.clone,
        lambda x: x,
        lambda x: x * 0,
        lambda x: torch.ones(x.shape),
        lambda x: torch.rand(x.shape) * 2 + 1,
    ],
)
def test_a_forward_that_stands_in_for_its_symbolic_is_not_checked(path, forward):
    sign = function(forward)
    with pytest.warns(ExportWarning, match="depends on Sign.symbolic"):
        export(lambda x: sign(x + 1) * 2, (wave(3),), path, dynamo=False, **dynamic(0))


def test_a_forward_that_computes_is_held_to_its_symbolic(path):
    export(Model(function(F.softsign)), (wave(3),), path, dynamo=False)
    with pytest.raises(ExportMismatch):
        export(Model(function(torch.tanh)), (wave(3),), path, dynamo=False)


def test_a_placeholder_excuses_no_other_output(path):
    sign = function(torch.zeros_like)
    export(lambda x: (sign(x), x.sin()), (wave(3),), path, dynamo=False, verify=False)
    with pytest.raises(ExportMismatch, match=r"result\[1\]"):
        onnx_symbolics.verify(Model(lambda x: (sign(x), x.cos())), (wave(3),), path)


def test_a_placeholder_for_exports_alone_is_checked_against_the_real_thing(path):
    def placeholder(x):
        return torch.onnx.ops.symbolic("Softsign", [x], dtype=x.dtype, shape=x.shape)

    with pytest.warns(ExportWarning, match="depends on torch.onnx.ops.symbolic"):
        export(placeholder, (wave(3),), path)
    export(
        lambda x: placeholder(x) if torch.onnx.is_in_onnx_export() else F.softsign(x),
        (wave(3),),
        path,
    )
