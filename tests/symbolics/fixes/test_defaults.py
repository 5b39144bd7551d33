"""What is right without being asked for, and costs only where it can matter."""

import math

import onnx
import pytest
import torch
import torch.nn.functional as F
from torch.export import Dim

import onnx_symbolics
from tests.support.symbolics.direct import agrees
from tests.support.symbolics.helpers import Model, dynamic, export, operators, wave

pytestmark = pytest.mark.filterwarnings("ignore")
NAN, INF, LOWEST = math.nan, math.inf, torch.finfo().min


@pytest.fixture(autouse=True)
def our_warnings_are_errors():
    """Not here: some of these say that they ran both sides of a decision."""


def gives(model, example, other, path, rtol=1e-5, **options):
    export(model, (example,), path, **options)
    result = onnx_symbolics.load(path)(other)
    torch.testing.assert_close(result, model(other), rtol=rtol, atol=0, equal_nan=True)


@pytest.mark.long(keep=1)
def test_sizes_follow_pythons_arithmetic(path, dynamo):
    def model(x):
        n = x.shape[0]
        whole = (5 - n) // 2, (5 - n) % 3, n // -2, (n - 2) // 2, n * 0.7 // 1
        rounded = math.floor(n * 0.7), math.ceil(n * 16000 / 44100), int(-n / 4)
        rounded += (round(n / 4),) if dynamo else ()
        return torch.stack([x[0] * 0 + number for number in (*whole, *rounded)])

    export(model, (wave(8),), path, dynamo=dynamo, **dynamic(0))
    for x in (torch.ones(n) for n in (1, 6, 10, 90, 170, 30 * 44100)):
        assert torch.equal(onnx_symbolics.load(path)(x), model(x))


def test_a_size_that_cannot_be_negative_is_simply_divided(path, dynamo):
    export(
        lambda x: x[: x.shape[0] // 2], (wave(8),), path, dynamo=dynamo, **dynamic(0)
    )
    assert "Div" in operators(path) and "Less" not in operators(path)


@pytest.mark.parametrize(
    "model",
    [
        torch.sigmoid,
        lambda x: (x.sigmoid() * x.flip(0).sigmoid()).log(),
        lambda x: (x.abs() * x.sigmoid()).log(),
        lambda x: x.sigmoid() / x.sigmoid().sum(),
        lambda x: (x.sigmoid() + 1e-12).log(),
    ],
)
def test_a_small_sigmoid_keeps_its_digits(path, dynamo, model):
    gives(model, wave(3), torch.tensor([-15.0, -20, -30]), path, dynamo=dynamo)


@pytest.mark.parametrize(
    "model",
    [
        F.silu,
        lambda x: x.flip(0) * x.sigmoid() + 1,
        lambda x: x.sigmoid() > 0.5,
        lambda x: x.sigmoid() @ x,
    ],
)
def test_a_gate_keeps_its_sigmoid(path, dynamo, model):
    export(model, (wave(3),), path, dynamo=dynamo)
    assert "Sigmoid" in operators(path)


@pytest.mark.long(keep=4)
@pytest.mark.parametrize(
    "pool",
    [
        lambda x: F.max_pool1d(x, 2),
        lambda x: F.max_pool2d(x[None].relu(), (1, 3), (1, 2), (0, 1), ceil_mode=True),
        lambda x: F.max_pool2d(x[None].double(), (1, 2)).relu(),
        lambda x: F.max_pool1d(x, 2, 1, dilation=2),
        lambda x: F.max_pool1d(x, 2, return_indices=True),
        lambda x: F.adaptive_max_pool1d(x, 7),
    ],
)
def test_a_pooling_window_keeps_what_is_not_finite(path, dynamo, pool):
    x = [NAN, 1, 2, NAN, -INF, -INF, -INF, LOWEST, INF, -INF, -3, -4, -INF, 0]
    gives(pool, wave(1, 1, 14), torch.tensor([[x]]), path, dynamo=dynamo)


@pytest.mark.parametrize(
    "model",
    [
        lambda x: x.mean(0),
        lambda x: x.permute(1, 2, 0).mean(-1, keepdim=True),
        lambda x: (x.var(0), x.std((0, 1))),
        lambda x: F.group_norm(x, 2),
    ],
)
def test_a_dynamic_axis_may_be_empty(path, dynamo, model):
    agrees(model, ("n", 4, 3), path, dynamo=dynamo, sizes=(0, 5))


def test_group_norm_takes_an_empty_batch_of_any_length(path, dynamo):
    model = torch.nn.GroupNorm(2, 4).eval()
    gives(model, wave(2, 4, 3), wave(0, 4, 5), path, dynamo=dynamo, **dynamic(0, 2))


def test_a_mean_that_is_never_empty_stays_as_it_is(path, dynamo):
    def model(x):
        normed = x * (x.pow(2).mean(-1, keepdim=True) + 1).rsqrt()
        return (
            normed,
            F.adaptive_avg_pool2d(x, 1),
            F.conv2d(x, wave(1, 2, 1, 1)).mean(3),
        )

    export(model, (wave(2, 2, 3, 4),), path, dynamo=dynamo, **dynamic(0, 2, 3))
    assert "Size" not in operators(path)


def test_a_declared_range_may_rule_out_an_empty_mean(path):
    shapes = (({0: Dim("n", min=1)},),)
    export(lambda x: x.mean(0), (wave(3, 2),), path, dynamic_shapes=shapes)
    assert operators(path) == ["ReduceMean"]


@pytest.mark.long(keep=1)
@pytest.mark.parametrize("factor, size", [(0.7, 90), (0.7, 170), (1.1, 9)])
def test_an_antialiased_image_is_torchs(path, dynamo, factor, size):
    def model(x):
        return F.interpolate(x, scale_factor=factor, mode="bilinear", antialias=True)

    export(model, (wave(1, 1, 16, 20),), path, dynamo=dynamo, **dynamic(2))
    x = wave(1, 1, size, 20)
    torch.testing.assert_close(
        onnx_symbolics.load(path)(x), model(x), rtol=1e-4, atol=1e-4
    )


def test_a_large_noisy_image_is_resized_without_a_false_alarm(path):
    def resized(corners):
        return lambda x: F.interpolate(x, (300, 300), None, "bilinear", corners)

    image = torch.randn(1, 1, 224, 224, generator=torch.Generator().manual_seed(0))
    export(resized(False), (image,), path, dynamo=False)
    with pytest.raises(onnx_symbolics.ExportMismatch):
        onnx_symbolics.verify(Model(resized(True)), (image,), path)


def inner_types(path):
    graph = onnx.shape_inference.infer_shapes(onnx.load(path)).graph
    return {value.type.tensor_type.elem_type for value in graph.value_info}


@pytest.mark.long(keep=1)
def test_a_float32_graph_holds_no_uint8_and_no_double(path, dynamo):
    def model(x):
        extremes = x.argmax(1), x.amax(), torch.where(x > 0, x > 1, x < -1)
        special = x.erfc(), (x / 2).erfinv(), x.lgamma(), x.logcumsumexp(0)
        steps = torch.arange(0.0, x.shape[0]), torch.linspace(0, 1, x.shape[0])
        return *extremes, *special, *steps, x[:3].inverse(), torch.fft.rfft(x).abs()

    export(
        model, (wave(5, 3) + torch.eye(5, 3) / 2,), path, dynamo=dynamo, **dynamic(0)
    )
    assert not inner_types(path) & {onnx.TensorProto.UINT8, onnx.TensorProto.DOUBLE}


@pytest.mark.long(keep=1)
@pytest.mark.parametrize(
    "model, most",
    [
        (lambda x: F.adaptive_max_pool2d(x, 1), 6),
        (lambda x: F.interpolate(x, scale_factor=0.7, mode="bilinear"), 12),
    ],
)
def test_a_common_layer_stays_small(path, dynamo, model, most):
    export(model, (wave(2, 3, 8, 8),), path, dynamo=dynamo, **dynamic(0, 2, 3))
    assert len(operators(path)) <= most
