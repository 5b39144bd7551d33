"""The kinds of model, and the modes that one may be exported in."""

import pytest
import torch
from torch import nn
from torch.ao import quantization

import onnx_symbolics
from onnx_symbolics._compat import jit
from tests.support.symbolics.harness import (
    DYNAMO,
    TORCHSCRIPT,
    X,
    Y,
    Z,
    compare,
    each,
    layers,
    net,
    row,
    weights,
)
from tests.support.symbolics.helpers import wave

MODES = torch.onnx.TrainingMode
BATCH = wave(8, 3)
QUANTIZED = torch.quantize_per_tensor(X, 0.1, 128, torch.quint8)
NO_SCRIPTS = {DYNAMO: "It takes no scripted code."}


def normalized():
    return nn.Sequential(nn.Linear(3, 3), nn.BatchNorm1d(3)).eval()


def hooked():
    model = layers()
    model.register_forward_pre_hook(lambda _, args: (args[0] * 2,))
    model.register_forward_hook(lambda _, args, result: result + 1)
    return model


def tied():
    model = nn.Sequential(nn.Embedding(5, 3), nn.Linear(3, 5)).eval()
    model[1].weight = model[0].weight
    return model


def quantized():
    stubs = quantization.QuantStub(), quantization.DeQuantStub()
    model = nn.Sequential(stubs[0], nn.Linear(3, 3), nn.ReLU(), stubs[1]).eval()
    model.qconfig = quantization.default_qconfig
    model = quantization.prepare(model)
    model(X)
    return quantization.convert(model)


def parts(tensor):
    return [tensor.int_repr(), tensor.q_scale(), tensor.q_zero_point()]


class Scripted(nn.Module):
    def forward(self, x, pair: tuple[torch.Tensor, torch.Tensor], k: float = 2.0):
        return x * k + pair[0], None, pair[1] * 2


class Exportable(torch.onnx.ExportableModule):
    def forward(self, x):
        return x * 2

    def example_arguments(self):
        return (X,), {}

    def input_names(self):
        return ("in",)

    def output_names(self):
        return ("out",)

    def dynamic_shapes(self):
        return ({0: "b"},)


requantize = net(
    lambda _, x: torch.quantize_per_tensor(x.dequantize() * 2, 0.2, 100, torch.quint8)
)
TRAINING = {"do_constant_folding": False, "warns": "running_|num_batches"}

ROWS = {
    "training asked for": row(
        normalized,
        (BATCH,),
        training=MODES.TRAINING,
        wanted=lambda m: m.train()(BATCH),
        only=TORCHSCRIPT,
        **TRAINING,
    ),
    "training preserved": row(
        lambda: normalized().train(),
        (BATCH,),
        training=MODES.PRESERVE,
        stock_wrong={DYNAMO: "It normalizes by the running statistics."},
        **TRAINING,
    ),
    "a model left in training": row(
        lambda: normalized().train(),
        (BATCH,),
        wanted=lambda m: m.eval()(BATCH),
        only=TORCHSCRIPT,
    ),
    "inference_mode": row(normalized, (X,), within=torch.inference_mode),
    "a model made in inference_mode": row(
        torch.inference_mode()(normalized),
        (X,),
        within=torch.inference_mode,
        wanted=torch.inference_mode()(lambda m: m(X)),
    ),
    "hooks": row(hooked, (X,)),
    "DataParallel": row(lambda: nn.DataParallel(layers()), (X,), only=DYNAMO),
    "torch.compile": row(
        lambda: torch.compile(layers(), backend="eager"), (X,), only=DYNAMO
    ),
    "torch.fx": row(lambda: torch.fx.symbolic_trace(layers()), (X,), same=weights),
    "an exported program": row(
        lambda: torch.export.export(layers(), (X,)),
        (),
        feeds=[X],
        wanted=lambda p: p.module()(X),
        only=DYNAMO,
    ),
    "an ExportableModule": row(
        Exportable().eval(), (), feeds=[X], wanted=lambda _: X * 2, only=DYNAMO
    ),
    "a script": row(
        lambda: jit.script(layers()), (X,), same=weights, stock_wrong=NO_SCRIPTS
    ),
    "a script with a tuple, a number and None": row(
        lambda: jit.script(Scripted()), (X, (Y, Z), 3.0), only=TORCHSCRIPT
    ),
    "a trace": row(
        lambda: jit.trace(layers(), X), (X,), same=weights, only=TORCHSCRIPT
    ),
    "a frozen script": row(
        lambda: torch.jit._freeze.freeze(jit.script(layers())), (X,), only=TORCHSCRIPT
    ),
    "tied weights": row(tied, (torch.tensor([1, 2]),), same=weights),
    "a quantized model": row(
        quantized, (X,), tolerance=0.05, warns="quantized", only=TORCHSCRIPT
    ),
    "quantized inputs and outputs": row(
        requantize,
        (QUANTIZED,),
        feeds=parts(QUANTIZED),
        wanted=lambda m: parts(m(QUANTIZED)),
        input_names=["x"],
        warns="quantized",
        only=TORCHSCRIPT,
    ),
}


@pytest.mark.long(keep=4)
@each(ROWS)
def test_each_kind_of_model_exports_as_with_stock(call, exporter, tmp_path):
    compare(call, exporter, tmp_path)


def test_a_model_in_training_keeps_its_statistics(path):
    model = normalized().train()
    onnx_symbolics.export(
        model, (BATCH,), path, dynamo=False, training=MODES.PRESERVE, verify=False
    )
    assert not model[1].running_mean.any() and not model[1].num_batches_tracked


def test_load_takes_and_returns_quantized_tensors(path):
    onnx_symbolics.export(requantize, (QUANTIZED,), path, dynamo=False, verify=False)
    other = torch.quantize_per_tensor(Y, 0.2, 50, torch.quint8)
    result = onnx_symbolics.load(path)(other)
    torch.testing.assert_close(result.dequantize(), requantize(other).dequantize())
