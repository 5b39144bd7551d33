"""Models that are prepared for quantization, and those that are quantized."""

import importlib

import pytest
import torch
from torch import nn
from torch.ao import quantization

import onnx_symbolics
from tests.support.symbolics.helpers import export, operators, wave
from tests.support.symbolics.running import Using, holds

BATCH = [{0: "batch"}]


class Residual(nn.Module):
    def __init__(self):
        super().__init__()
        self.quant, self.dequant = quantization.QuantStub(), quantization.DeQuantStub()
        self.conv, self.relu = nn.Conv2d(2, 2, 3, padding=1), nn.ReLU()
        self.sum, self.head = nn.quantized.FloatFunctional(), nn.Linear(8, 3)

    def forward(self, x):
        x = self.quant(x)
        x = self.sum.add(self.relu(self.conv(x)), x)
        return self.dequant(self.head(nn.functional.max_pool2d(x, 2).flatten(1)))


def calibrated(prepare, settings):
    torch.manual_seed(0)
    model = Residual()
    model.qconfig = settings
    model = prepare(model)
    model(wave(9, 2, 4, 4))
    return model.eval()


def for_training():
    return calibrated(quantization.prepare_qat, quantization.get_default_qat_qconfig())


def frozen():
    return for_training().apply(quantization.disable_observer)


def observed():
    return calibrated(quantization.prepare, quantization.get_default_qconfig())


def at_other_batches(model, path, **options):
    holds(model, (wave(2, 2, 4, 4),), [(wave(5, 2, 4, 4),)], path, BATCH, **options)


def test_fake_quantization_becomes_pairs_of_quantize_nodes(path, dynamo):
    # ONNX Runtime turns the pairs into integer kernels, which round their biases.
    step = float((model := frozen()).head.activation_post_process.scale)
    at_other_batches(model, path, dynamo=dynamo, tolerance=1.1 * step)
    assert {"QuantizeLinear", "DequantizeLinear"} <= set(operators(path))


def test_observers_alone_leave_no_trace(path, dynamo):
    at_other_batches(observed(), path, dynamo=dynamo)


def test_observers_stand_still_and_the_user_is_told(path, dynamo):
    model, x = for_training(), wave(2, 2, 4, 4) * 3
    before = {name: value.clone() for name, value in model.state_dict().items()}
    with pytest.warns(onnx_symbolics.ExportWarning, match="observers"):
        export(model, (x,), path, dynamo=dynamo)
    torch.testing.assert_close(dict(model.state_dict()), before)
    expected = model.apply(quantization.disable_observer)(x).detach()
    torch.testing.assert_close(onnx_symbolics.load(path)(x), expected)


def test_a_converted_model(path, dynamo):
    model = quantization.convert(observed())
    step = float(model.head.scale)
    at_other_batches(model, path, dynamo=dynamo, tolerance=1.1 * step)
    assert "DequantizeLinear" in operators(path)


@pytest.mark.parametrize("dtype", [torch.qint8, torch.float16], ids=str)
def test_dynamically_quantized_layers(dtype, path, dynamo):
    torch.manual_seed(0)
    layers = nn.Sequential(nn.Linear(6, 5), nn.ReLU(), nn.Linear(5, 3)).eval()
    model = quantization.quantize_dynamic(layers, dtype=dtype)
    holds(model, (wave(2, 4, 6),), [(wave(3, 4, 6) * 5,)], path, BATCH, dynamo=dynamo)


@pytest.mark.parametrize("layer", [nn.LSTM, nn.GRU])
def test_a_dynamically_quantized_recurrent_layer(layer, path):
    torch.manual_seed(0)
    model = nn.Sequential(layer(6, 4, 2, batch_first=True, bidirectional=True)).eval()
    model = quantization.quantize_dynamic(model)
    holds(
        model, (wave(2, 4, 6),), [(wave(3, 7, 6),)], path, [{0: "batch", 1: "length"}]
    )


def test_the_operators_of_export_based_quantization(path, dynamo):
    importlib.import_module("torch.ao.quantization.fx._decomposed")
    ops, grid = torch.ops.quantized_decomposed, (0.03, 3, -128, 127, torch.int8)
    model = Using(
        lambda x: ops.dequantize_per_tensor(ops.quantize_per_tensor(x, *grid), *grid)
    )
    holds(model, (wave(2, 3),), [(wave(5, 3) * 9,)], path, BATCH, dynamo=dynamo)
    assert operators(path) == ["QuantizeLinear", "DequantizeLinear"]
