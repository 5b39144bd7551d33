"""What the cases beside the fixes leave out: refusals, opt-ins, and results at size."""

import pytest
import torch
import torch.nn.functional as F
from onnxscript import opset18

import onnx_symbolics
from onnx_symbolics import ExportWarning
from tests.support.symbolics.helpers import dynamic, export, line_of, operators, wave

T = torch.tensor
pytestmark = pytest.mark.onnx_min_opset(18)


def test_an_operator_that_cannot_be_expressed_is_refused_by_name_and_line(path, dynamo):
    class Factor(torch.nn.Module):
        def forward(self, x):
            return torch.linalg.eig(x)[1]

    with pytest.raises(torch.onnx.OnnxExporterError) as raised:
        export(Factor().eval(), (wave(2, 2),), path, dynamo=dynamo)
    assert f"aten::linalg_eig at {line_of(Factor, 'linalg.eig')}" in str(raised.value)
    assert "Pass a Fix for torch.ops.aten.linalg_eig" in str(raised.value)


def test_opt_in_takes_the_name_of_any_fix(path, dynamo):
    model, x = torch.nn.MaxPool1d(2).eval(), T([[[1, torch.nan]]])
    export(
        model, (x,), path, dynamo=dynamo, opt_in=["nan-pooling", "sigmoid-tail", "pow"]
    )
    with pytest.raises(ValueError, match="the name of a fix, and 'power' is none"):
        export(model, (x,), path, opt_in=["power"])


def test_the_users_translation_wins_over_a_rewrite(path):
    table = {torch.ops.aten.log1p.default: lambda x: opset18.Neg(x)}
    export(torch.log1p, (wave(2),), path, custom_translation_table=table, verify=False)
    assert operators(path) == ["Neg"]


def test_a_cast_that_rounds_is_a_warning(onnx_cell):
    with pytest.warns(ExportWarning, match="Conv has no kernel for int64.*rounds"):
        onnx_cell.check(lambda x, w: F.conv1d(x, w), (T([[[1, 2, 3]]]), T([[[2, -1]]])))


@pytest.mark.long(keep=1)
def test_every_kind_of_division_is_exact_for_every_sign(onnx_cell):
    def model(a, b):
        return a // b, a % b, a.fmod(b), a.div(b, rounding_mode="trunc"), a // -3, 7 % b

    a, b = torch.arange(-9, 10)[:, None], T([-4, -3, -1, 1, 2, 5])
    for dtype in (torch.int8, torch.int64, torch.float16, torch.float64):
        onnx_cell.check(model, (a.to(dtype), b.to(dtype)), rtol=0, atol=0)


@pytest.mark.long(keep=1)
def test_loops_hold_at_other_sizes(onnx_cell):
    def model(x):
        square = x @ x.t() + torch.eye(x.shape[0])
        ordered = x[:, 0].sort()[0]
        return x.cumprod(0), torch.linalg.inv(square), torch.searchsorted(ordered, x)

    more = [(wave(37, 2) / 2,)]
    onnx_cell.check(model, (wave(3, 2) / 2,), more_inputs=more, **dynamic(0))


def test_writes_reach_a_view_that_was_taken_earlier(onnx_cell):
    def model(x):
        y = x * 1
        first, rest = y[0], y.t()[1:]
        y[:, 1:] += 1
        first.copy_(x[1])
        F.relu(y.view(-1)[2:], inplace=True)
        y.mul_(2)
        return first + 0, rest, y

    onnx_cell.check(model, (wave(2, 3),), **dynamic(1))


def test_a_model_that_needs_real_numbers_gets_them(path):
    def model(x, key):
        return x * {2: 10.0}[key.item()]

    with pytest.warns(ExportWarning, match="goes as in the example"):
        export(model, (wave(2), T(2)), path, dynamo=False)
    assert torch.equal(onnx_symbolics.load(path)(wave(2), T(2)), wave(2) * 10)


def test_a_model_may_have_complex_weights(onnx_cell):
    class Rotary(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.register_buffer("turns", torch.view_as_complex(wave(3, 2)))

        def forward(self, x):
            return torch.view_as_real(torch.view_as_complex(x) * self.turns)

    onnx_cell.check(Rotary().eval(), (wave(4, 3, 2),), **dynamic(0))


def test_a_bridged_operator_goes_down_to_a_lower_opset(path):
    export(
        lambda x: F.logsigmoid(x),
        (T([-200.0, 2]),),
        path,
        dynamo=False,
        opset_version=13,
    )
    assert onnx_symbolics.load(path)(T([-200.0, -30])).tolist() == [-200, -30]


@pytest.mark.long(keep=1)
def test_indices_of_max_pooling_with_a_window_in_the_padding(path, dynamo):
    def model(x):
        return F.max_pool2d(x, 3, 3, 1, 1, True, return_indices=True)

    export(model, (wave(1, 2, 7, 6),), path, dynamo=dynamo, **dynamic(2, 3))
    for x in (wave(1, 2, 8, 9), torch.full([1, 2, 8, 9], -1.0)):
        torch.testing.assert_close(tuple(onnx_symbolics.load(path)(x)), model(x))


def test_the_count_of_elements_follows_a_dynamic_size(onnx_cell):
    onnx_cell.check(
        lambda x: x[x > 0].numel() / x.numel() + x, (wave(2, 3),), **dynamic(0)
    )


def test_the_unreduced_loss_of_one_sample_with_dynamic_classes(onnx_cell):
    onnx_cell.check(
        lambda x, t: F.cross_entropy(x, t, x.abs(), reduction="none"),
        (wave(4), T(1)),
        input_names=["x", "t"],
        dynamic_axes={"x": {0: "classes"}},
    )
