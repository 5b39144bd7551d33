import pytest
import torch
import torch.nn.functional as F

import onnx_symbolics
from onnx_symbolics import ExportWarning
from tests.support.symbolics.helpers import dynamic, export, operators, wave

MODES = {"linear": 1, "bilinear": 2, "bicubic": 2, "trilinear": 3}


def resized(mode, **options):
    return lambda x: F.interpolate(x, mode=mode, **options)


@pytest.mark.parametrize("align_corners", [False, True])
@pytest.mark.parametrize("factor", [0.7, 1.15, 1.25])
@pytest.mark.parametrize("mode", MODES)
@pytest.mark.long(keep=2)
def test_a_factor_gives_torchs_result_at_any_size(
    path, dynamo, mode, factor, align_corners
):
    model = resized(mode, scale_factor=factor, align_corners=align_corners)
    rest = [8] * (MODES[mode] - 1)
    export(model, (wave(1, 2, 9, *rest),), path, dynamo=dynamo, **dynamic(2))
    run = onnx_symbolics.load(path)
    for size in (2, 3, 20, 90, 100, 170, 180):
        x = wave(1, 2, size, *rest)
        torch.testing.assert_close(run(x), model(x), atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("mode", MODES)
def test_a_size_can_be_given_instead(path, dynamo, mode):
    x = wave(1, 2, *[8] * MODES[mode])
    export(resized(mode, size=5), (x,), path, dynamo=dynamo, **dynamic(2))
    assert onnx_symbolics.load(path)(x).shape[2:] == (5,) * MODES[mode]


@pytest.mark.parametrize(("factor", "axis"), [(1.5, 2), (0.7, 0)])
def test_resize_stays_where_it_agrees(path, dynamo, factor, axis):
    model, x = resized("bilinear", scale_factor=factor), wave(2, 2, 9, 8)
    export(model, (x,), path, dynamo=dynamo, **dynamic(axis))
    assert "Resize" in operators(path)


def test_bytes_are_resized_as_floats_with_a_warning(path, dynamo):
    model, x = resized("bilinear", scale_factor=2), (wave(1, 3, 4, 5).abs() * 99).byte()
    with pytest.warns(ExportWarning, match="uint8 computes in float32"):
        export(model, (x,), path, dynamo=dynamo, verify=False, **dynamic(2))
    result = onnx_symbolics.load(path)(x)
    assert result.dtype == torch.uint8
    assert (result.int() - model(x).int()).abs().max() <= 1
