import collections

import onnx
import pytest
import torch
from torch.export import Dim

import onnx_symbolics
from onnx_symbolics import ExportWarning
from onnx_symbolics._compat import jit
from tests.support.symbolics.helpers import Model, export, wave

A, B, C = wave(2), wave(2) + 3, wave(2) * 5


class Nested(torch.nn.Module):
    def forward(self, batch, scale=None, *, shift):
        gap = batch["pair"][0] - batch["pair"][7]
        return {"gap": {1: gap + shift}, "rest": [batch["x"] * 2, (None, gap)]}


def batch():
    return {"x": A, "pair": {7: B, 0: C}, "unused": A}


@pytest.fixture
def run(path, dynamo):
    export(Nested().eval(), (batch(),), path, kwargs={"shift": B}, dynamo=dynamo)
    return onnx_symbolics.load(path)


def test_values_are_tracked_by_key_and_the_structure_comes_back(run):
    shuffled = {"unused": C, "pair": {0: A, 7: C}, "x": B.numpy()}
    expected = Nested()({**shuffled, "x": B}, shift=A)
    torch.testing.assert_close(run(shuffled, shift=A), expected)
    torch.testing.assert_close(run(shift=A, batch=shuffled), expected)


def test_a_wrong_structure_is_named(run):
    for given, words in [
        ({"x": A, "unused": A}, "batch lacks the key 'pair'"),
        ({**batch(), "y": A}, "batch has the extra key 'y'"),
        (
            {**batch(), "pair": {"0": A, 7: A}},
            r"\['pair'\] lacks the key 0 and has the extra key '0'",
        ),
        ({**batch(), "pair": [A, A]}, r"\['pair'\] must be a dict, not list"),
    ]:
        with pytest.raises(ValueError, match=words):
            run(given, shift=A)
    with pytest.raises(TypeError, match="shift is missing"):
        run(batch())
    with pytest.raises(TypeError, match="scale is unexpected"):
        run(batch(), shift=A, scale=A)


def test_nested_dicts_export_in_each_cell(onnx_cell):
    reordered = dict(reversed(batch().items()))
    onnx_cell.check(
        Nested().eval(),
        (batch(), {"shift": A}),
        more_inputs=[(reordered, {"shift": C})],
    )


class Inner(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.linear = torch.nn.Linear(2, 2)

    def forward(self, values: dict[str, torch.Tensor]):
        out = {"sum": self.linear(values["a"]) + values.get("none", values["b"])}
        for key, value in values.items():
            if key != "b" and "sum" in out:
                out[key + "2"] = value * len(values)
        nested: dict[int, dict[str, torch.Tensor]] = {0: out, 1: {}}
        nested[1]["all"] = torch.stack(list(values.values())).sum(0)
        return nested


class Outer(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.inner = jit.script(Inner())
        self.weight = torch.nn.Parameter(A.clone())

    def forward(self, values):
        return self.inner({key: value * self.weight for key, value in values.items()})


def test_dicts_pass_into_and_out_of_scripted_code(onnx_cell):
    for model in (Outer().eval(), jit.script(Inner().eval())):
        path = onnx_cell.check(model, ({"b": B, "a": A},))
        given = {"a": C, "b": A}
        torch.testing.assert_close(onnx_symbolics.load(path)(given), model(given))


def test_a_dict_that_depends_on_the_data_is_refused(path):
    @jit.script
    def model(values: dict[str, torch.Tensor]):
        if bool(values["a"].sum() > 0):
            values["a"] = -values["a"]
        return values["a"]

    with pytest.raises(RuntimeError, match="what this dict holds depends on the data"):
        onnx_symbolics.export(model, ({"a": A},), path, dynamo=False)


def test_tensor_keys_become_constants_with_a_warning(path, dynamo):
    def model(values):
        ((key, value),) = values.items()
        return {torch.tensor(5): value + key}

    with pytest.warns(ExportWarning, match="dict key .* is a tensor"):
        export(model, ({torch.tensor(1.0): A}, {}), path, dynamo=dynamo)
    run = onnx_symbolics.load(path)
    ((key, value),) = run({torch.tensor(1.0): B}).items()
    assert key == 5 and torch.equal(value, B + 1)
    with pytest.raises(ValueError, match=r"lacks the key tensor\(1.\)"):
        run({torch.tensor(2.0): B})


def test_dynamic_axes_go_by_key_and_name_not_by_order(path):
    class Two(torch.nn.Module):
        def forward(self, values):
            return values["a"].sum() + values["b"]

    def axes():
        inputs = onnx.load(path).graph.input
        return [i.type.tensor_type.shape.dim[0].dim_param for i in inputs]

    args = ({"a": wave(3), "b": wave(4)},)
    shapes = {"values": {"b": {0: Dim("second")}, "a": {0: Dim("first")}}}
    export(Two().eval(), args, path, dynamic_shapes=shapes)
    assert axes() == ["first", "second"]
    export(
        Two().eval(), args, path, input_names=["a", "b"], dynamic_axes={"b": {0: "n"}}
    )
    assert axes() == ["", "n"]


def test_other_containers_export_and_one_tensor_twice_is_two_inputs(path, dynamo):
    pair = collections.namedtuple("pair", "left right")

    class Mine(dict):
        pass

    def model(both, values):
        return collections.OrderedDict(gap=both.left - both.right + values["k"])

    export(model, (pair(A, A), Mine(k=A), {}), path, dynamo=dynamo)
    assert torch.equal(onnx_symbolics.load(path)((B, C), {"k": A})["gap"], B - C + A)


def test_a_constant_argument_must_stay_what_it_was(path, dynamo):
    export(lambda x, how: x * len(how), (A, "ab"), path, dynamo=dynamo)
    assert torch.equal(onnx_symbolics.load(path)(B), B * 2)
    with pytest.raises(ValueError, match="fixed to 'ab' at export, but is 'abc'"):
        onnx_symbolics.load(path)(B, "abc")


def test_arguments_nested_too_deep_are_refused(path):
    endless = []
    endless.append(endless)
    with pytest.raises(ValueError, match="nested more than 64 deep"):
        export(Model(len), (endless,), path)
