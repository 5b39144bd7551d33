"""Where a fix is at fault, stock's graph is written, and only if it verifies."""

import io

import pytest
import torch
from torch.export import Dim

import onnx_symbolics
from onnx_symbolics import ExportMismatch, ExportWarning, _writing
from onnx_symbolics._core import Unsupported, as_module
from onnx_symbolics.fixes import CAPTURES
from tests.support.symbolics.helpers import Model, dynamic, wave


def crash(*_):
    raise TypeError("planted")


@pytest.fixture(params=["crashes", "is wrong"])
def faulty_sine(request, monkeypatch):
    if request.param == "crashes":
        monkeypatch.setattr(_writing, "mend_for_the_runtime", crash)
    else:
        monkeypatch.setitem(CAPTURES, torch.sin, [lambda x: x.cos()])


def export(function, args, path, **options):
    model = as_module(function)
    return onnx_symbolics.export(model, args, path, verbose=False, **options)


def model(x):
    return {"a": torch.sin(x), "b": [x + 1]}


def test_stocks_graph_is_written_with_a_warning(faulty_sine, path, dynamo):
    with pytest.warns(ExportWarning, match="A fix of onnx_symbolics is at fault"):
        program = export(model, (wave(3),), path, dynamo=dynamo, **dynamic(0))
    torch.testing.assert_close(onnx_symbolics.load(path)(wave(7)), model(wave(7)))
    assert isinstance(program, torch.onnx.ONNXProgram) == dynamo


@pytest.mark.long(keep=1)
def test_weights_go_to_their_file_or_into_a_stream(faulty_sine, path):
    net = torch.nn.Sequential(torch.nn.Linear(40, 40), Model(torch.sin)).eval()
    stream = io.BytesIO()
    for destination in (path, stream, None):
        with pytest.warns(ExportWarning, match="at fault"):
            onnx_symbolics.export(net, (wave(2, 40),), destination, verbose=False)
    assert onnx_symbolics.verify(net, (wave(2, 40),), path).checked
    path.write_bytes(stream.getvalue())
    path.with_suffix(".onnx.data").unlink()
    assert onnx_symbolics.verify(net, (wave(2, 40),), path).checked


def test_the_fallback_can_be_turned_off(faulty_sine, path):
    with pytest.raises((ExportMismatch, TypeError)):
        export(model, (wave(3),), path, dynamo=False, stock_fallback=False)
    assert not path.exists()


def test_a_graph_of_stocks_that_is_wrong_is_not_written(faulty_sine, path):
    with pytest.raises((ExportMismatch, TypeError)):
        export(
            lambda x: torch.sin(x) / len(x),
            (wave(3),),
            path,
            dynamo=False,
            **dynamic(0),
        )
    assert not path.exists()


@pytest.mark.long(keep=1)
@pytest.mark.parametrize("options", [dynamic(0), {"dynamic_shapes": ({0: Dim("n")},)}])
def test_stocks_graph_is_held_to_the_axes_that_were_declared(path, options):
    with pytest.raises((ExportMismatch, torch.onnx.OnnxExporterError)):
        export(
            lambda x: x.mul_(2) if x.shape[0] == 3 else x, (wave(3),), path, **options
        )
    assert not path.exists()


@pytest.mark.parametrize(
    "is_usual", [lambda x: x.sum() > 0, lambda x: x.shape[0] < 100]
)
def test_stocks_graph_is_not_written_if_it_would_need_a_guard(
    faulty_sine, path, is_usual
):
    def model(x):
        return torch.sin(x) if is_usual(x) else x

    with pytest.raises((ExportMismatch, TypeError)):
        export(model, (torch.ones(3),), path, dynamo=False, **dynamic(0))
    assert not path.exists()


@pytest.mark.long(keep=1)
def test_a_graph_at_another_opset_is_no_way_out(faulty_sine, path):
    def padded(x):
        return torch.nn.functional.pad(torch.sin(x), (1, 1)).mean(-1)

    stock = torch.onnx.export(as_module(padded), (wave(2, 3),), opset_version=13)
    assert stock.model.opset_imports[""] != 13
    with pytest.raises((ExportMismatch, TypeError)):
        export(padded, (wave(2, 3),), path, opset_version=13)
    assert not path.exists()


def test_a_graph_whose_names_stock_swaps_is_no_way_out(faulty_sine, path):
    def shifted(x, a, b):
        return torch.sin(x) * a + b

    with pytest.raises((ExportMismatch, TypeError)):
        export(shifted, tuple(wave(3, 3)), path, input_names=["input", "b", "a"])


def test_a_refusal_on_purpose_stands(monkeypatch, path):
    def refuse(x):
        raise Unsupported("on purpose")

    monkeypatch.setitem(CAPTURES, torch.sin, [refuse])
    with pytest.raises(Unsupported, match="on purpose"):
        export(model, (wave(3),), path, dynamo=False)
