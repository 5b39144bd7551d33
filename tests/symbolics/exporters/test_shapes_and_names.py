"""`dynamic_shapes` and `name_outputs` mean the same under both exporters."""

import collections

import onnx
import pytest
import torch
from torch.export import Dim

import onnx_symbolics
from onnx_symbolics._errors import UsageError
from tests.support.symbolics.helpers import export, wave

Pair = collections.namedtuple("Pair", "first second")


class Batch(torch.nn.Module):
    def forward(self, x, count, extra, **rest):
        return x * count + extra["bias"][0] + rest["shift"]


def call(rows):
    args = wave(rows, 3), 2, {"bias": [wave(rows, 1)]}
    return args, {"shift": wave(rows, 3)}


def axes(path):
    shapes = (value.type.tensor_type.shape for value in onnx.load(path).graph.input)
    return [[d.dim_param or d.dim_value for d in s.dim] for s in shapes if s.dim]


@pytest.mark.long(keep=2)
@pytest.mark.parametrize("rows", [{0: "rows"}, {-2: Dim("rows")}, ["rows", None]])
def test_shapes_reach_nested_and_gathered_inputs(rows, dynamo, path):
    args, kwargs = call(4)
    shapes = {"x": rows, "count": None, "extra": {"bias": [rows]}, "shift": rows}
    export(
        Batch().eval(), args, path, kwargs=kwargs, dynamic_shapes=shapes, dynamo=dynamo
    )
    assert axes(path) == [["rows", 3], ["rows", 1], ["rows", 3]]
    args, kwargs = call(7)
    torch.testing.assert_close(
        onnx_symbolics.load(path)(*args, **kwargs), Batch()(*args, **kwargs)
    )


def test_a_range_limits_what_is_verified(dynamo, path):
    def model(x):
        return x.sum() if x.shape[0] > 8 or x.shape[0] < 3 else x

    shapes = (({0: Dim("rows", min=3, max=8)},),)
    export(model, (wave(4),), path, dynamic_shapes=shapes, dynamo=dynamo)
    checked = onnx_symbolics.verify(model, (wave(4),), path).checked
    assert [label[-1] for label in checked[1:]] == ["5", "8", "3"]


@pytest.mark.parametrize(
    "shapes", [({0: "a"}, None), {"y": {0: "a"}}, ({2: "a"},), ([{0: "a"}],), ("a",)]
)
def test_shapes_that_do_not_fit_are_refused_under_torchscript(shapes, path):
    model = torch.nn.ReLU().eval()
    with pytest.raises(UsageError, match="dynamic_shapes"):
        export(model, (wave(2, 3),), path, dynamic_shapes=shapes, dynamo=False)


@pytest.mark.parametrize(
    "model, given, names",
    [
        (lambda x: x + 1, [], ["output"]),
        (lambda x: (x + 1, None, [x * 2, x]), ["y"], ["y", "output_2_0", "output_2_1"]),
        (
            lambda x: {"x": x + 1, "past": [Pair(x * 2, x * 3)]},
            [],
            ["x_1", "past_0_first", "past_0_second"],
        ),
    ],
)
def test_outputs_are_named_after_their_places(model, given, names, dynamo, path):
    options = {"input_names": ["x"], "output_names": given, "name_outputs": True}
    export(model, (wave(2),), path, dynamo=dynamo, **options)
    assert [value.name for value in onnx.load(path).graph.output] == names
