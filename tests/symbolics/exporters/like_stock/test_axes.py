"""The ways to declare an axis dynamic."""

import onnx
import pytest
import torch
from torch.export import Dim

import onnx_symbolics
from tests.support.symbolics.harness import (
    DYNAMO,
    X,
    Y,
    Z,
    compare,
    each,
    net,
    row,
)
from tests.support.symbolics.helpers import wave

LONG = wave(5, 3)
BATCH = {"input_names": ["x"], "dynamic_axes": {"x": {0: "b"}}}
STEP = Dim("step")
twice = net(lambda _, x: x * 2)
gap = net(lambda _, x, y: x - y)


def collected():
    collection = torch.export.ShapesCollection()
    collection[X] = {0: Dim.DYNAMIC}
    return collection


def additional():
    inputs = torch.export.AdditionalInputs()
    inputs.add((X,))
    inputs.add((LONG,))
    return inputs


def decode(_, x, cache):
    return x * 2, [(torch.cat([k, x]), torch.cat([v, x])) for k, v in cache]


ROWS = {
    "an example of size 0": row(twice, (wave(0, 3),), other=(X,), **BATCH),
    "an example of size 1": row(twice, (wave(1, 3),), other=(X,), **BATCH),
    "axes without names": row(
        twice,
        (X,),
        input_names=["x"],
        output_names=["y"],
        dynamic_axes={"x": [0], "y": [0]},
        other=(LONG,),
    ),
    "names that are expressions": row(
        net(lambda _, x, past, mask: torch.cat([past, x]) * mask),
        (X, wave(3, 3), LONG),
        input_names=["x", "past", "mask"],
        output_names=["y"],
        dynamic_axes={
            "x": {0: "n"},
            "past": {0: "p"},
            "mask": {0: "p + n"},
            "y": {0: "p + n"},
        },
        other=(X, LONG, wave(7, 3)),
    ),
    "a nested cache that starts empty": row(
        net(decode),
        (X, [(wave(0, 3), wave(0, 3)), (wave(0, 3), wave(0, 3))]),
        input_names=["x", "k0", "v0", "k1", "v1"],
        dynamic_axes={"x": {0: "n"}}
        | {name: {0: "p"} for name in ("k0", "v0", "k1", "v1")},
        other=(X[:1], [(Y, Z), (Z + 1, Y + 1)]),
    ),
    "axes in another order than the inputs": row(
        gap,
        (X[:1], Y),
        input_names=["x", "y"],
        dynamic_axes={"y": {0: "n"}},
        other=(X[:1], LONG),
        stock_wrong={DYNAMO: "It pairs them in order."},
    ),
    "axes of an input that is not named": row(
        gap,
        (X, Y),
        input_names=["x"],
        dynamic_axes={"x": {0: "n"}, "y": {0: "n"}},
        other=(LONG, LONG + 1),
        only=DYNAMO,
    ),
    "axes beside None": row(
        net(lambda _, x, mask, y: x - y),
        (X, None, Y),
        input_names=["x", "y"],
        dynamic_axes={"x": {0: "n"}, "y": {0: "n"}},
        axes={"y": ["n", 3]},
        stock_wrong={DYNAMO: "It counts None as an input."},
    ),
    "axes beside static tuples": row(
        net(
            lambda _, x, pair, size, empty: x * pair[0].sum()
            - pair[1].reshape(size).sum()
        ),
        (X, (Y, Z), (3, 2), ()),
        input_names=["x"],
        dynamic_axes={"x": {0: "n"}},
        axes={"x": ["n", 3]},
        only=DYNAMO,
        stock_wrong={DYNAMO: "It wants axes or a name for each."},
    ),
    "a tuple of shapes for a list": row(
        net(lambda _, x, pair: x * pair[0].sum() - pair[1].sum()),
        (X, [Y, Z]),
        dynamic_shapes=({0: "n"}, (None, None)),
        only=DYNAMO,
        stock_wrong={DYNAMO: "It names no axis."},
        axes={"x": ["n", 3]},
    ),
    "an axis from the end": row(
        twice,
        (X,),
        dynamic_shapes=({-1: "n"},),
        other=(wave(2, 5),),
        only=DYNAMO,
        stock_wrong={DYNAMO: "It ignores the axis."},
    ),
    "shapes beside a constant": row(
        net(lambda _, k, x: x * k),
        (2.0, X),
        dynamic_shapes=(None, {0: "n"}),
        axes={"x": ["n", 3]},
        only=DYNAMO,
        stock_wrong={DYNAMO: "It names no axis."},
    ),
    "shapes of gathered keywords": row(
        net(lambda _, x, **more: x - more["y"]),
        (X,),
        kwargs={"y": Y},
        dynamic_shapes={"x": {0: "n"}, "more": {"y": {0: "n"}}},
        axes={"y": ["n", 3]},
        only=DYNAMO,
        stock_wrong={DYNAMO: "It cannot pair them."},
    ),
    "derived sizes": row(
        net(lambda _, x, y: x + y[1:]),
        (X, wave(3, 3)),
        dynamic_shapes=({0: STEP}, {0: STEP + 1}),
        other=(wave(4, 3), LONG),
        only=DYNAMO,
    ),
    "a dynamic number": row(
        net(lambda _, x, k: x * k),
        (X, 3),
        dynamic_shapes=(None, Dim.DYNAMIC),
        input_names=["a", "b"],
        other=(X, 5),
        only=DYNAMO,
    ),
    "a ShapesCollection": row(
        twice, (X,), dynamic_shapes=collected(), other=(LONG,), only=DYNAMO
    ),
    "AdditionalInputs": row(
        twice, (X,), dynamic_shapes=additional(), other=(LONG,), only=DYNAMO
    ),
}


@pytest.mark.long(keep=3)
@each(ROWS)
def test_dynamic_axes_come_out_as_in_stocks_file(call, exporter, tmp_path):
    compare(call, exporter, tmp_path)


def test_torchscript_takes_an_axis_counted_from_the_end(path):
    """No row, since stock corrupts its process's memory."""
    options = {"input_names": ["x"], "dynamo": False}
    onnx_symbolics.export(twice, (X,), path, dynamic_axes={"x": {-1: "n"}}, **options)
    assert onnx.load(path).graph.input[0].type.tensor_type.shape.dim[1].dim_param == "n"
    with pytest.raises(ValueError, match="rank 2 has no axis -3"):
        onnx_symbolics.export(twice, (X,), path, dynamic_axes={"x": [-3]}, **options)


def test_axes_for_an_unknown_name_are_refused(path):
    with pytest.raises(ValueError, match="names 'z', which is not in input_names"):
        onnx_symbolics.export(
            twice, (X,), path, input_names=["x"], dynamic_axes={"z": [0]}
        )
