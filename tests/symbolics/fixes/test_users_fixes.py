"""A user's own `Fix` serves both exporters, at every opset."""

import pytest
import torch
from torch import Tensor

import onnx_symbolics
from onnx_symbolics import Case, ExportMismatch, Fix
from tests.support.symbolics.helpers import dynamic, export, line_of, operators, wave


@torch.library.custom_op("users_fixes::shrink", mutates_args=())
def shrink(x: Tensor, by: float = 0.5) -> Tensor:
    return torch.from_numpy(x.numpy() - x.numpy().clip(-by, by))


@shrink.register_fake
def _(x, by=0.5):
    return torch.empty_like(x)


def model(x):
    return shrink(x) + shrink(x, 1.5)


# The plugin collects the cases of these two, in each cell.
REWRITTEN = Fix("rewritten", "", [Case("rows", model, (wave(2, 3),), dynamic=(0,))])
LOWERED = Fix("lowered", "", [Case("plain", model, (wave(4),))])


@REWRITTEN.rewrites_as(shrink)
def _rewrite(x, by=0.5):
    return x - x.clamp(-by, by)


@LOWERED.lowers(torch.ops.users_fixes.shrink)
def _lower(g, x, by):
    return g.op("Shrink", x, lambd=by, bias=by)


def test_the_refusal_names_the_operator_that_a_fix_then_translates(dynamo, path):
    with pytest.raises(torch.onnx.OnnxExporterError) as refusal:
        export(model, (wave(3),), path, dynamo=dynamo)
    assert "Pass a Fix for torch.ops.users_fixes.shrink" in str(refusal.value)
    assert line_of(model, "1.5") in str(refusal.value)
    export(model, (wave(3),), path, dynamo=dynamo, fixes=[LOWERED], opset_version=11)
    assert operators(path) == ["Shrink", "Shrink", "Add"]
    with pytest.raises(torch.onnx.OnnxExporterError):
        export(model, (wave(3),), path, dynamo=dynamo)


def test_it_comes_before_a_built_in_fix_and_before_stock(dynamo, path):
    mine = Fix("mine")
    mine.lowers(torch.ops.aten.pow.Tensor_Scalar)(lambda g, x, n: g.op("Mul", x, x))
    mine.rewrites_as(torch.ops.aten.relu)(lambda x: (x + x.abs()) / 2)
    export(lambda x: x.relu() ** 2, (wave(3),), path, dynamo=dynamo, fixes=[mine])
    assert {"Abs", "Mul"} <= {*operators(path)} <= {"Abs", "Add", "Div", "Mul"}


def test_a_call_that_it_declines_is_left_to_stock(dynamo, path):
    mine = Fix("mine")
    mine.lowers(torch.ops.aten.relu)(lambda g, x: None)
    mine.rewrites_as(torch.ops.aten.tanh)(lambda x: NotImplemented)
    export(lambda x: x.relu().tanh(), (wave(3),), path, dynamo=dynamo, fixes=[mine])
    assert operators(path) == ["Relu", "Tanh"]


def test_it_may_use_an_operator_of_another_domain(dynamo, path):
    mine = Fix("mine")
    mine.lowers(torch.ops.aten.gelu)(lambda g, x: g.op("com.microsoft::Gelu", x))
    gelu = torch.nn.GELU().eval()
    export(gelu, (wave(2, 3),), path, dynamo=dynamo, fixes=[mine], **dynamic(0))
    assert operators(path) == ["Gelu"]
    torch.testing.assert_close(onnx_symbolics.load(path)(wave(5, 3)), gelu(wave(5, 3)))


def test_a_wrong_fix_is_caught_and_not_hidden_by_stocks_graph(dynamo, path):
    mine = Fix("mine")
    mine.lowers(torch.ops.aten.relu)(lambda g, x: g.op("Abs", x))
    options = {"dynamo": dynamo, "fixes": [mine], "stock_fallback": True}
    with pytest.raises(ExportMismatch):
        export(torch.relu, (wave(3),), path, **options)
    assert not path.exists()


@pytest.mark.parametrize("kind", ["lowers", "rewrites_as"])
def test_an_error_in_a_fix_gives_its_line(kind, dynamo, path):
    def hook(*_):
        return {}["missing"]

    mine = Fix("mine")
    getattr(mine, kind)(shrink)(hook)
    with pytest.raises(torch.onnx.OnnxExporterError, match="fix mine fails") as error:
        export(model, (wave(3),), path, dynamo=dynamo, fixes=[mine])
    assert line_of(hook, "missing") in str(error.value)


@pytest.mark.parametrize(
    "kind, hook",
    [("lowers", lambda g, x, by: 1.0), ("rewrites_as", lambda x, by=0.5: None)],
)
def test_a_result_of_the_wrong_kind_is_named(kind, hook, dynamo, path):
    mine = Fix("mine")
    getattr(mine, kind)(shrink)(hook)
    with pytest.raises(torch.onnx.OnnxExporterError, match="fix mine returns"):
        export(model, (wave(3),), path, dynamo=dynamo, fixes=[mine])


@torch.library.custom_op("users_fixes::unshaped", mutates_args=())
def unshaped(x: Tensor) -> Tensor:
    return x + 1


def test_an_operator_without_a_fake_says_so(dynamo, path):
    mine = Fix("mine")
    mine.rewrites_as(unshaped)(lambda x: x + 1)
    with pytest.raises(torch.onnx.OnnxExporterError, match="register_fake"):
        export(lambda x: unshaped(x), (wave(3),), path, dynamo=dynamo, fixes=[mine])


def test_what_is_no_fix_or_no_operator_is_refused(path):
    with pytest.raises(TypeError, match="takes an operator"):
        Fix("mine").lowers(torch.relu)
    with pytest.raises(TypeError, match="list of onnx_symbolics.Fix"):
        export(torch.relu, (wave(3),), path, fixes=["squeeze"])
    with pytest.raises(ValueError, match="neither a rewrite nor a lowering"):
        export(torch.relu, (wave(3),), path, fixes=[Fix("mine")])
