"""Where the graph goes, and the options that say what is in it."""

import contextlib
import inspect
import io
import sys
from unittest import mock

import onnx
import pytest
import torch
from onnxscript import opset18
from torch import nn

from tests.support.symbolics.harness import (
    DYNAMO,
    TORCHSCRIPT,
    X,
    compare,
    each,
    layers,
    net,
    nodes,
    row,
    weights,
)
from tests.symbolics.exporters.like_stock import (
    test_arguments,
    test_axes,
    test_models,
    test_names,
)

KINDS = torch.onnx.OperatorExportTypes
CUSTOM = "custom operator"


@torch.library.custom_op("like_stock::negate", mutates_args=())
def negate(x: torch.Tensor) -> torch.Tensor:
    return -x


@torch.library.custom_op("like_stock::unknown", mutates_args=())
def unknown(x: torch.Tensor) -> torch.Tensor:
    return -x


negate.register_fake(torch.empty_like)
negated = net(lambda _, x: negate(x) + 1)


class Negate(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        return -x


@contextlib.contextmanager
def symbolic(operator):
    torch.onnx.register_custom_op_symbolic(
        "like_stock::negate", lambda g, x: g.op(operator, x).setType(x.type()), 9
    )
    try:
        yield
    finally:
        torch.onnx.unregister_custom_op_symbolic("like_stock::negate", 9)


@contextlib.contextmanager
def profiler():
    """Stands in for the optional package that `profile` needs."""
    package = mock.Mock()
    package.Profiler().output_text.return_value = "profile"
    sys.modules["pyinstrument"], before = package, sys.modules.get("pyinstrument")
    try:
        yield
    finally:
        del sys.modules["pyinstrument"]
        if before:
            sys.modules["pyinstrument"] = before
    package.Profiler().start.assert_called_once()


def run_as(operator):
    """Puts a standard operator in the place of the one that ONNX Runtime lacks."""

    def prepare(model):
        (node,) = (n for n in model.graph.node if n.domain or n.op_type == "ATen")
        node.CopyFrom(onnx.helper.make_node(operator, node.input[:1], node.output))

    return prepare


def functions(model):
    return [function.name for function in model.functions], nodes(model)


small = nn.Linear(3, 3).eval()
WEIGHTS = {"x": X, "weight": small.weight, "bias": small.bias}
# Stock has no symbolic for it.
unlisted = net(lambda _, x: torch.asinh(x) + 1)

ROWS = {
    "the defaults": row(layers, (X,), same=nodes),
    "a stream": row(layers, (X,), to=lambda _: io.BytesIO()),
    "an open file": row(
        layers,
        (X,),
        to=lambda path: path.open("wb"),
        stock_wrong={DYNAMO: "It wants a path."},
    ),
    "a relative path": row(layers, (X,), to=lambda _: "model"),
    "no destination": row(layers, (X,), to=lambda _: None, only=DYNAMO),
    "a text format": row(
        small,
        (X,),
        to=lambda path: path.with_suffix(".textproto"),
        external_data=False,
        only=DYNAMO,
    ),
    "no data file": row(layers, (X,), external_data=False, only=DYNAMO),
    "weights that are inputs too": row(
        layers, (X,), keep_initializers_as_inputs=True, same=weights
    ),
    "no weights": row(
        small,
        (X,),
        export_params=False,
        keep_initializers_as_inputs=True,
        input_names=["x"],
        feeds=WEIGHTS,
        same=weights,
    ),
    "names for the weights": row(
        layers, (X,), input_names=["x", "w", "b"], same=weights
    ),
    "no optimization": row(
        layers, (X,), optimize=False, do_constant_folding=False, same=nodes
    ),
    "a new opset": row(small, (X,), opset_version=20, verbose=True),
    "an old opset": row(small, (X,), opset_version=7, only=TORCHSCRIPT),
    "reports": row(
        small,
        (X,),
        report=True,
        verify=True,
        profile=True,
        within=profiler,
        dump_exported_program=True,
        artifacts_dir="reports",
        only=DYNAMO,
    ),
    "modules as functions": row(
        net(lambda m, x: m.inner(x) + 1, inner=small),
        (X,),
        export_modules_as_functions=True,
        same=functions,
        only=TORCHSCRIPT,
    ),
    "the model as a function": row(
        layers,
        (X,),
        export_modules_as_functions={nn.Sequential},
        same=functions,
        only=TORCHSCRIPT,
    ),
    "an autograd function": row(
        net(lambda _, x: Negate.apply(x)), (X,), autograd_inlining=True
    ),
    "a custom translation": row(
        negated,
        (X,),
        custom_translation_table={
            torch.ops.like_stock.negate.default: lambda x: opset18.Neg(x)
        },
        same=nodes,
        only=DYNAMO,
    ),
    "a custom symbolic": row(
        negated, (X,), within=lambda: symbolic("Neg"), same=nodes, only=TORCHSCRIPT
    ),
    "a custom domain": row(
        negated,
        (X,),
        within=lambda: symbolic("mine::Negate"),
        custom_opsets={"mine": 2},
        prepare=run_as("Neg"),
        warns=CUSTOM,
        same=nodes,
        only=TORCHSCRIPT,
    ),
    "an operator that falls through": row(
        net(lambda _, x: unknown(x) + 1),
        (X,),
        operator_export_type=KINDS.ONNX_FALLTHROUGH,
        prepare=run_as("Neg"),
        warns=CUSTOM,
        same=nodes,
        only=TORCHSCRIPT,
    ),
    "an ATen fallback": row(
        unlisted,
        (X,),
        operator_export_type=KINDS.ONNX_ATEN_FALLBACK,
        prepare=run_as("Asinh"),
        warns=CUSTOM,
        same=nodes,
        only=TORCHSCRIPT,
    ),
}


@pytest.mark.long(keep=3)
@each(ROWS)
def test_each_option_has_the_effect_that_it_has_in_stock(call, exporter, tmp_path):
    compare(call, exporter, tmp_path)


def test_each_parameter_of_stock_is_in_a_row():
    tables = [
        ROWS,
        *(m.ROWS for m in (test_arguments, test_axes, test_models, test_names)),
    ]
    used = {name for rows in tables for call in rows.values() for name in call.options}
    in_every_row = {"model", "args", "f", "dynamo"}
    assert set(inspect.signature(torch.onnx.export).parameters) <= used | in_every_row
