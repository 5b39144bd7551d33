"""A graph may be as far from eager as eager's own rounding takes it, and no farther."""

import warnings

import pytest
import torch
import torch.nn.functional as F
from torch import nn

import onnx_symbolics
from onnx_symbolics import ExportMismatch, ExportWarning
from tests.support.symbolics.helpers import Model, export, wave


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.fixture
def may_be_all_noise():
    warnings.filterwarnings("ignore", "Not checked: the values of result, which change")


def verify(model, graph, x, path, **options):
    """Checks the graph of one function against another."""
    export(graph, (x,), path, dynamo=False, verify=False, opset_version=18)
    return onnx_symbolics.verify(Model(model), (x,), path, **options)


@pytest.mark.parametrize(
    "model",
    [
        lambda x: x.relu().topk(30).indices,
        lambda x: x.gather(1, x.round().topk(9, largest=False).indices),
        lambda x: x.relu().sort(descending=True).indices,
        lambda x: x.relu().long().topk(2).indices.sum(),
    ],
)
@pytest.mark.usefixtures("may_be_all_noise")
def test_ties_may_fall_either_way(path, dynamo, model):
    export(model, (torch.randn(2, 40),), path, dynamo=dynamo)


def test_ties_excuse_only_themselves(path):
    def model(x):
        return x.relu().topk(30).indices

    order = torch.tensor([1, 0, *range(2, 30)])
    with pytest.raises(ExportMismatch, match="differs in 4 of 60"):
        verify(model, lambda x: model(x)[:, order], torch.randn(2, 40), path)


def test_the_order_of_ties_counts_where_torch_promises_one(path):
    x = torch.tensor([1.0, 3, 3, 2])
    with pytest.raises(ExportMismatch):
        verify(torch.argmax, lambda x: 3 - x.flip(0).argmax(), x, path)


def quantized(x):
    return torch.fake_quantize_per_tensor_affine(x, 0.01, 128, 0, 255)


@pytest.mark.parametrize("depth", [1, 4])
@pytest.mark.parametrize("step", [quantized, lambda x: (x * 100).round() / 100])
def test_a_rounding_step_may_fall_either_way(path, depth, step):
    layers = [m for _ in range(depth) for m in (nn.Conv2d(16, 16, 3), Model(step))]
    model, x = nn.Sequential(*layers).eval(), torch.randn(4, 16, 64, 64)
    export(model, (x,), path, dynamo=False)


def test_a_step_after_a_rounded_product_may_fall_either_way(path):
    x = torch.cat([(torch.arange(300) + 0.5) / 100, wave(300)])
    pair = lambda x: (x * 100).round(), lambda x: (x / 0.01).round()  # noqa: E731
    assert verify(*pair, x, path).checked
    with pytest.raises(ExportMismatch):
        verify(*pair, x, path, rtol=1e-4, atol=1e-4)


def test_a_step_that_is_exact_must_fall_as_in_eager(path):
    x = torch.tensor([0.5, 1.5, 2.5, 0.2])
    with pytest.raises(ExportMismatch, match="differs in 2 of 4"):
        verify(torch.round, lambda x: (x + 0.5).floor(), x, path)


@pytest.mark.parametrize(
    "model",
    [
        lambda x: x * (x > -9).bfloat16().float(),
        lambda x: x.bfloat16().float(),
        lambda x: x.half() * 3,
        lambda x: x.bfloat16(),
        lambda x: x + 0 * x.bfloat16().exp().float(),
        lambda x: x * 1e-9,
        lambda x: x.softmax(0) * 1e-2,
    ],
)
def test_nothing_excuses_an_error_of_four_percent(path, model):
    x = torch.randn(64)
    assert verify(model, model, x, path).checked
    with pytest.raises(ExportMismatch):
        verify(model, lambda x: model(x) * 1.04, x, path)


@pytest.mark.long(keep=1)
@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_a_deep_model_in_16_bits_has_the_error_that_it_has(path, dynamo, dtype):
    layer = nn.TransformerEncoderLayer(32, 4, 64, batch_first=True)
    encoder = nn.TransformerEncoder(layer, 3).to(dtype).eval()
    model = Model(lambda x: encoder(x).float())
    model.encoder, x = encoder, torch.randn(2, 9, 32).to(dtype)
    export(model, (x,), path, dynamo=dynamo, opset_version=18)
    wrong = 1.02 if dtype == torch.float16 else 1.15
    with pytest.raises(ExportMismatch):
        onnx_symbolics.verify(Model(lambda x: model(x) * wrong), (x,), path)


@pytest.mark.parametrize(
    "model, x",
    [
        (lambda x: F.layer_norm(x + 1000, (64,)), wave(3, 64)),
        (lambda x: F.instance_norm(x * 0 + 0.3), wave(1, 2, 37)),
        (lambda x: (x - x.mean(1, keepdim=True)).sum(1), wave(3, 999)),
        (lambda x: (x @ x.T * 300).sin(), wave(9, 99)),
        (lambda x: (x - 14).sigmoid(), wave(99)),
    ],
)
@pytest.mark.usefixtures("may_be_all_noise")
def test_a_result_that_is_ill_conditioned_passes(path, dynamo, model, x):
    export(model, (x,), path, dynamo=dynamo)


def test_a_result_that_is_all_noise_is_said_to_be_unchecked(path):
    with pytest.warns(ExportWarning, match="which change in eager itself"):
        verify(
            lambda x: (x @ x.T * 1e7).sin(),
            lambda x: (x @ (x.T * 1e7)).sin(),
            wave(9, 99),
            path,
        )


def test_an_overflow_in_16_bits_may_be_avoided(path):
    x = torch.tensor([300.0, 2, 3]).half()
    verify(lambda x: x * x / 100, lambda x: (x.float() ** 2 / 100).half(), x, path)


def test_a_trial_far_from_the_example_takes_no_costly_round(monkeypatch, path):
    model = Model(lambda x: x.sin() + (1 if x.shape[0] > 2000 else 0)).eval()
    axes = {"input_names": ["x"], "dynamic_axes": {"x": {0: "length"}}}
    torch.onnx.export(model, (wave(8),), path, dynamo=False, **axes)
    monkeypatch.setattr("onnx_symbolics.verification._noise.Jitter", None)
    with pytest.raises(ExportMismatch, match="at 2001"):
        onnx_symbolics.verify(model, (wave(8),), path)
