"""A name that the model has for a value goes to that value."""

import collections
import itertools

import onnx
import pytest
import torch
from torch.export import Dim

import onnx_symbolics
from onnx_symbolics import ExportWarning
from onnx_symbolics._compat import jit
from tests.support.symbolics.harness import (
    DYNAMO,
    TORCHSCRIPT,
    X,
    Y,
    Z,
    both,
    compare,
    each,
    net,
    row,
)

SWAPS = "It deals the names out in order."
Pair = collections.namedtuple("Pair", "left right")


class Gap(torch.nn.Module):
    def forward(module, x, y):
        return x - y


affine = net(lambda _, x, scale=None, shift=None: x * scale + shift)
AFFINE = {"feeds": {"x": X, "scale": Y, "shift": Z}, "wanted": lambda _: X * Y + Z}
gap = net(lambda _, x, y: x - y)
optional = net(lambda _, x, mask=None, y=None: x - y)
GAP = {"feeds": {"x": X, "y": Y}, "wanted": lambda _: X - Y}
heads = net(lambda _, x: {"loss": None, "logits": x + 1, "hidden": x * 2})
# Each of its inputs may have any size.
sums = net(lambda _, x, mask=None, y=None, z=None: x.sum(0) * y.sum(0) - z.sum(0))
SUMS = {"feeds": {"x": X, "y": Y, "z": Z}}

ROWS = {
    "keywords in another order": row(
        affine,
        (X,),
        kwargs={"shift": Z, "scale": Y},
        input_names=["x", "scale", "shift"],
        stock_wrong={DYNAMO: SWAPS},
        **AFFINE,
    ),
    "names in the keywords' order": row(
        affine,
        (X, {"shift": Z, "scale": Y}),
        input_names=["x", "shift", "scale"],
        stock_wrong={TORCHSCRIPT: SWAPS},
        **AFFINE,
    ),
    "other names go in stock's order": row(
        net(lambda _, a=None, b=None: a.sum() - b),
        (),
        kwargs={"b": X, "a": X[:1]},
        input_names=["first", "second"],
        only=DYNAMO,
    ),
    "some names are the parameters'": row(
        affine,
        (X,),
        kwargs={"shift": Z, "scale": Y},
        input_names=["in", "scale", "bias"],
        feeds={"in": X, "scale": Y, "bias": Z},
        stock_wrong={DYNAMO: SWAPS},
    ),
    "positional arguments": row(
        gap, (X, Y), input_names=["y", "x"], stock_wrong=both(SWAPS), **GAP
    ),
    "only the second is named": row(
        gap, (X, Y), input_names=["y"], stock_wrong=both(SWAPS), **GAP
    ),
    "a skipped argument is named": row(
        optional,
        (X,),
        kwargs={"y": Y},
        input_names=["x", "mask", "y"],
        stock_wrong=both("The mask's name goes to y, or is one too many."),
        **GAP,
    ),
    "a number is not named": row(
        net(lambda _, x, twice=False, y=None: x * 2 if twice else x - y),
        (X, False, Y),
        input_names=["x", "y"],
        stock_wrong={TORCHSCRIPT: SWAPS},
        **GAP,
    ),
    "a cache is named last": row(
        net(lambda _, x, past, y: x * past[0] - past[1] * y),
        (X, (Z, Z + 1), Y),
        input_names=["x", "y", "key", "value"],
        feeds={"x": X, "y": Y, "key": Z, "value": Z + 1},
        stock_wrong=both(SWAPS),
    ),
    "the keys of an argument": row(
        net(lambda _, batch: batch["x"] - batch["y"]),
        ({"y": Y, "x": X}, {}),
        input_names=["x", "y"],
        stock_wrong=both(SWAPS),
        **GAP,
    ),
    "gathered keywords": row(
        net(lambda _, **given: given["x"] - given["y"]),
        ({"y": Y, "x": X},),
        input_names=["x", "y"],
        dynamic_axes={"x": {0: "n"}, "y": {0: "n"}},
        axes={"x": ["n", 3]},
        stock_wrong=both("It loses them."),
        **GAP,
    ),
    "an exported program": row(
        lambda: torch.export.export(affine, (X,), {"shift": Z, "scale": Y}),
        (X, {"shift": Z, "scale": Y}),
        input_names=["x", "scale", "shift"],
        only=DYNAMO,
        stock_wrong={DYNAMO: SWAPS},
        **AFFINE,
    ),
    "a compiled model": row(
        lambda: torch.compile(gap, backend="eager"),
        (X, Y),
        input_names=["y", "x"],
        only=DYNAMO,
        stock_wrong={DYNAMO: SWAPS},
        **GAP,
    ),
    "a script": row(
        lambda: jit.script(Gap()),
        (X,),
        kwargs={"y": Y},
        input_names=["y", "x"],
        only=TORCHSCRIPT,
        stock_wrong={TORCHSCRIPT: SWAPS},
        **GAP,
    ),
    "dynamic_axes follows": row(
        sums,
        (X,),
        kwargs={"z": Z, "y": Y},
        input_names=["z", "mask", "x", "y"],
        dynamic_axes={"y": {0: "b"}, "mask": {0: "m"}, "x": {0: "a"}},
        axes={"x": ["a", 3], "y": ["b", 3], "z": [2, 3]},
        stock_wrong=both(SWAPS),
        **SUMS,
    ),
    "dynamic_shapes follows": row(
        sums,
        (X,),
        kwargs={"z": Z, "y": Y},
        input_names=["x", "y", "z"],
        dynamic_shapes=(None, {0: Dim("b")}, {0: "c"}),
        axes={"x": [2, 3], "y": ["b", 3], "z": ["c", 3]},
        only=DYNAMO,
        stock_wrong={DYNAMO: SWAPS},
        **SUMS,
    ),
    "the keys of the result": row(
        heads,
        (X,),
        output_names=["hidden", "loss", "logits"],
        wanted=lambda _: {"logits": X + 1, "hidden": X * 2},
        stock_wrong=both(SWAPS),
    ),
    "one key of the result": row(
        heads,
        (X,),
        output_names=["hidden"],
        wanted=lambda _: {"hidden": X * 2},
        stock_wrong=both(SWAPS),
    ),
    "the fields of the result": row(
        net(lambda _, x: Pair(x + 1, x * 2)),
        (X,),
        output_names=["right", "left"],
        wanted=lambda _: {"left": X + 1, "right": X * 2},
        stock_wrong=both(SWAPS),
    ),
    "names that the graph has inside": row(
        net(lambda _, x: x.relu().exp().sin()),
        (X,),
        input_names=["relu"],
        output_names=["exp"],
        stock_wrong={DYNAMO: "Two values have one name."},
    ),
    "an input that is an output, unoptimized": row(
        net(lambda _, x: (x, x)),
        (X,),
        input_names=["in"],
        output_names=["a", "b"],
        optimize=False,
        feeds={"in": X},
        wanted=lambda _: {"a": X, "b": X},
        only=DYNAMO,
        stock_wrong={DYNAMO: "The last name replaces the others."},
    ),
}


@pytest.mark.long(keep=5)
@each(ROWS)
def test_inputs_and_outputs_are_named_as_in_stocks_file(call, exporter, tmp_path):
    compare(call, exporter, tmp_path)


def inputs(path):
    return [value.name for value in onnx.load(path).graph.input]


def test_keywords_are_in_the_order_of_the_names(path):
    for names in itertools.permutations(["x", "scale", "shift"]):
        kwargs = {"shift": Z, "x": X, "scale": Y}
        onnx_symbolics.export(
            affine, (), path, kwargs=kwargs, input_names=names, dynamo=False
        )
        assert inputs(path) == list(names)
        torch.testing.assert_close(onnx_symbolics.load(path)(**kwargs), X * Y + Z)


def test_the_program_still_takes_the_example():
    kwargs, names = {"shift": Z, "scale": Y}, ["x", "scale", "shift"]
    program = onnx_symbolics.export(
        affine, (X,), kwargs=kwargs, input_names=names, verbose=False
    )
    torch.testing.assert_close(program(X, **kwargs), (X * Y + Z,))


def test_a_name_that_may_match_by_chance_is_a_warning(path):
    with pytest.warns(ExportWarning, match="'y' in place 0.*input 1, and goes there"):
        onnx_symbolics.export(gap, (X, Y), path, input_names=["y", "z"], dynamo=False)
    assert inputs(path) == ["z", "y"]


def test_a_skipped_arguments_name_on_another_is_a_warning(path):
    with pytest.warns(ExportWarning, match="gives the name 'mask' to y"):
        onnx_symbolics.export(
            optional, (X, None, Y), path, input_names=["x", "mask"], dynamo=False
        )


def test_one_name_for_two_values_is_refused(path):
    with pytest.raises(ValueError, match="give 'x' to two values"):
        onnx_symbolics.export(
            gap, (X, Y), path, input_names=["x"], output_names=["x"], verbose=False
        )
