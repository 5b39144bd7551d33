import contextlib
import operator
import os
import runpy

import onnx
import pytest
import torch
from onnxscript import opset18
from torch.export import Dim

import onnx_symbolics
from onnx_symbolics import ExportMismatch, ExportWarning
from tests.support.symbolics.helpers import Model, dynamic, export, line_of, wave

T = torch.tensor


@contextlib.contextmanager
def planted(dynamo, operator, *nodes):
    """The options under which `operator` becomes these ONNX nodes, each on the last."""

    def chain(make, x):
        for node in nodes:
            op_type, *operand = node.split()
            x = make(op_type, x, *map(float, operand))
        return x

    if dynamo:
        make = lambda op_type, *inputs: getattr(opset18, op_type)(*inputs)  # noqa: E731
        table = {getattr(torch.ops.aten, operator).default: lambda x: chain(make, x)}
        yield {"custom_translation_table": table}
        return

    def symbolic(g, x):
        return chain(lambda op_type, x, *rest: g.op(op_type, x, *map(T, rest)), x)

    for opset in range(9, 21):
        torch.onnx.register_custom_op_symbolic(f"::{operator}", symbolic, opset)
    try:
        yield {"dynamo": False}
    finally:
        torch.onnx.unregister_custom_op_symbolic(f"::{operator}", 9)
        for opset in range(10, 21):
            torch.onnx.unregister_custom_op_symbolic(f"::{operator}", opset)


def sine(x):
    y = x + 1
    z = y.sin()
    return {"a": y, "b": z * 2}


def test_a_mismatch_says_where_and_writes_nothing(tmp_path, path, dynamo):
    path.write_bytes(b"old")
    (tmp_path / "model.onnx.data").write_bytes(b"old data")
    with (
        planted(dynamo, "sin", "Cos") as options,
        pytest.raises(ExportMismatch) as raised,
    ):
        export(sine, (wave(3),), path, **options)
    assert "On the example, the graph's result['b'] differs in 3 of 3" in str(
        raised.value
    )
    assert f"diverges is aten::sin at {line_of(sine, 'y.sin()')}" in str(raised.value)
    assert {f.name: f.read_bytes() for f in tmp_path.iterdir()} == {
        "model.onnx": b"old",
        "model.onnx.data": b"old data",
    }


# Each stands once in the model below, so that a fault can be planted at its line alone.
RARE = {"atan": "Atan", "cos": "Cos", "abs": "Abs", "sqrt": "Sqrt", "erf": "Erf"}
COMMON = [
    "x = self.linear(x)",
    "x = x + skip",
    "x = self.norm(x)",
    "x = x.t().t() * 0.9",
    "skip = x.tanh()",
]


@pytest.fixture(scope="module")
def fifty(tmp_path_factory):
    lines = [COMMON[index % 5] for index in range(50)]
    for index, name in zip((0, 13, 28, 29, 49), RARE, strict=True):
        lines[index] = f"x = torch.{name}(x)"
    source = tmp_path_factory.mktemp("model") / "fifty.py"
    source.write_text(
        "import torch\n"
        "class Fifty(torch.nn.Module):\n"
        "    def forward(self, x):\n"
        "        skip = x\n"
        + "".join(f"        {line}\n" for line in lines)
        + "        return x\n"
    )
    torch.manual_seed(0)
    model = runpy.run_path(str(source))["Fifty"]()
    model.linear, model.norm = torch.nn.Linear(6, 6), torch.nn.BatchNorm1d(6)
    return model.eval(), source, lines


@pytest.mark.parametrize("operator", RARE)
@pytest.mark.long(keep=3)
def test_a_fault_planted_among_50_operators_is_traced_to_its_line(
    fifty, path, dynamo, operator
):
    model, source, lines = fifty
    number = 5 + lines.index(f"x = torch.{operator}(x)")
    with (
        planted(dynamo, operator, RARE[operator], "Mul 1.5") as options,
        pytest.raises(
            ExportMismatch, match=f"diverges is aten::{operator} at {source}:{number} "
        ),
    ):
        export(model, (wave(4, 6),), path, **options)


def test_a_fault_is_traced_in_a_program_and_in_a_file_of_stocks(path):
    program = torch.export.export(Model(sine), (wave(3),))
    with (
        planted(True, "sin", "Cos") as options,
        pytest.raises(ExportMismatch, match="aten::sin at .*helpers.py"),
    ):
        export(program, (), path, **options)
    with planted(False, "sin", "Cos") as options:
        torch.onnx.export(Model(sine), (wave(3),), path, **options)
    with pytest.raises(
        ExportMismatch, match=f"aten::sin at {line_of(sine, 'y.sin()')}"
    ):
        onnx_symbolics.verify(Model(sine), (wave(3),), path)


def test_a_graph_that_crashes_names_its_node(path):
    def model(x):
        return x.reshape(operator.index(x.shape[0]), 2) + 1

    with pytest.raises(ExportMismatch) as raised:
        export(model, (wave(3, 2),), path, dynamo=False, **dynamic(0))
    assert "ONNX Runtime fails on axis 0 of args[0] at 4" in str(raised.value)
    assert f"fails is Reshape at {line_of(model, 'reshape')}" in str(raised.value)


@pytest.mark.parametrize(
    "nodes, words",
    [
        (["Sin", "ReduceSum"], r"has shape \[1\], but eager has \[3\]"),
        (["IsNaN"], "is bool, but eager has float32"),
    ],
)
def test_a_wrong_shape_or_dtype_is_a_mismatch(path, nodes, words):
    with planted(False, "sin", *nodes) as options:
        export(torch.sin, (wave(3),), path, verify=False, **options)
    model = onnx.load(path)
    model.graph.output[0].type.tensor_type.elem_type = 9 if nodes == ["IsNaN"] else 1
    model.graph.output[0].type.tensor_type.shape.dim[0].Clear()
    onnx.save(model, path)
    with pytest.raises(ExportMismatch, match=words):
        onnx_symbolics.verify(Model(torch.sin), wave(3), path)


def test_tolerances_follow_the_dtype_and_can_be_set(path):
    with planted(False, "neg", "Neg", "Mul 1.002") as options:
        with pytest.raises(ExportMismatch, match="rtol=0.0001"):
            export(torch.neg, (wave(9),), path, **options)
        export(torch.neg, (wave(9),), path, rtol=0.01, **options)
        export(torch.neg, (wave(9),), path, atol=0.01, **options)
        export(torch.neg, (wave(9).half(),), path, **options)
        # One rounding to half is off by a quarter of this at most.
        with pytest.raises(ExportMismatch):
            export(lambda x: x.half().neg().float(), (wave(9),), path, **options)
    with (
        planted(False, "neg", "Neg", "Mul 1.00001") as options,
        pytest.raises(ExportMismatch),
    ):
        export(torch.neg, (wave(9).double(),), path, **options)


def test_a_large_mask_hides_no_error(path):
    def model(x):
        return (-x).masked_fill(torch.arange(9) > 2, -1e9)

    with (
        planted(False, "neg", "Neg", "Mul 1.01") as options,
        pytest.raises(ExportMismatch),
    ):
        export(model, (wave(9),), path, **options)


def test_more_inputs_find_a_branch_that_was_traced_away(path):
    def model(x):
        return x if x.sum() > 0 else -x

    with pytest.raises(ExportMismatch, match=r"On more_inputs\[1\].*\n.*aten::neg"):
        export(
            model, (T([1.0]),), path, dynamo=False, more_inputs=[T([2.0]), (T([-1.0]),)]
        )
    with pytest.raises(ValueError, match=r"The model fails on more_inputs\[0\]"):
        export(model, (T([1.0]),), path, dynamo=False, more_inputs=[()])


def checked(model, args, path, **options):
    export(model, args, path, verify=False, **options)
    return onnx_symbolics.verify(Model(model), args, path).checked


def test_each_dynamic_axis_is_tried_within_its_range(path):
    half = Dim("half", min=2, max=4)
    shapes = (({0: Dim("n", min=3), 1: 2 * half}, {0: half}),)
    assert checked(
        lambda x, y: x + torch.cat([y, y]),
        (wave(5, 6), wave(3)),
        path,
        dynamic_shapes=shapes,
    ) == [
        "the example",
        *(f"axis 0 of args[0] at {n}" for n in (6, 10, 3)),
        *(f"axis 1 of args[0] at {2 * n}, axis 0 of args[1] at {n}" for n in (4, 2)),
    ]


def test_sizes_that_eager_rejects_are_passed_over(path):
    options = {"input_names": ["x", "y"], "dynamic_axes": {"x": [0], "y": [0]}}
    found = checked(
        lambda x, y: torch.stack([x, y]).view(2, -1, 2),
        (wave(4), wave(4)),
        path,
        dynamo=False,
        **options,
    )
    assert found[1:] == [
        f"axis 0 of args[0] at {n}, axis 0 of args[1] at {n}" for n in (8, 2)
    ]
    with pytest.warns(ExportWarning, match="other sizes of axis 0 of args.0."):
        export(lambda x: x.view(2, 2), (wave(4),), path, dynamo=False, **dynamic(0))


def test_an_axis_that_torch_made_static_in_silence_is_a_mismatch(path):
    def model(x):
        return x.mul_(2) if x.shape[0] == 3 else x

    with pytest.raises(ExportMismatch, match="axis 0 of args.0. at 4"):
        export(model, (wave(3),), path, dynamic_shapes=(({0: Dim("n")},),))


def test_a_sort_raises_no_false_alarm_at_a_larger_size(onnx_cell):
    onnx_cell.check(lambda x: x.topk(2), (wave(4),), **dynamic(0))


def test_random_outputs_are_held_to_dtype_and_shape_and_the_rest_to_values(
    path, dynamo
):
    def model(x):
        return x + torch.rand_like(x), x[torch.rand_like(x) > 0.5], x.sin()

    state = torch.get_rng_state()
    with pytest.warns(
        ExportWarning, match=r"values of result\[[01]\], which are random"
    ):
        export(model, (wave(40),), path, dynamo=dynamo)
        state = torch.get_rng_state()
        onnx_symbolics.verify(Model(model), wave(40), path)
        assert torch.equal(state, torch.get_rng_state())
        with (
            planted(dynamo, "sin", "Cos") as options,
            pytest.raises(ExportMismatch, match=r"result\[2\]"),
        ):
            export(model, (wave(40),), path, **options)


def test_a_custom_domain_is_a_warning(path):
    def model(x):
        return torch.onnx.ops.symbolic(
            "com.example::Mystery", [x], dtype=x.dtype, shape=x.shape, version=1
        )

    with pytest.warns(ExportWarning, match="custom operator com.example::Mystery"):
        export(model, (wave(2),), path)
    assert path.exists()


class Counter(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("calls", torch.zeros(1))
        self.dropout = torch.nn.Dropout()

    def forward(self, x):
        self.calls += 1
        x.mul_(2)
        return self.dropout(x) + self.calls


def test_a_model_that_works_in_place_is_verified_and_left_alone(path, dynamo):
    model, x = Counter().train(not dynamo), wave(3)
    with pytest.warns(ExportWarning, match="writes to calls"):
        export(model, (x,), path, dynamo=dynamo, **dynamic(0))
    assert torch.equal(x, wave(3)) and model.calls == 0 and model.training != dynamo
    assert torch.equal(onnx_symbolics.load(path)(x), x * 2 + 1)


def test_external_data_is_verified_and_traced(tmp_path, path):
    model = torch.nn.Sequential(torch.nn.Linear(40, 40), Model(torch.sin)).eval()
    export(model, (wave(2, 40),), path)
    assert (tmp_path / "model.onnx.data").stat().st_size >= 40 * 40 * 4
    with torch.no_grad():
        model[0].weight[3, 3] += 1
    with pytest.raises(ExportMismatch, match="diverges is aten::linear"):
        onnx_symbolics.verify(model, (wave(2, 40),), path)
    assert sorted(os.listdir(tmp_path)) == ["model.onnx", "model.onnx.data"]


def test_a_model_without_data_is_a_warning():
    with pytest.warns(ExportWarning, match="hold no data"):
        export(torch.relu, (torch.ones(2, device="meta"),), None)


def test_a_file_that_is_missing_or_no_model_is_refused(path):
    with pytest.raises(FileNotFoundError):
        onnx_symbolics.verify(Model(torch.relu), wave(2), path)
    path.write_text("<html>Not found</html>")
    with pytest.raises(ValueError, match="is not an ONNX model"):
        onnx_symbolics.verify(Model(torch.relu), wave(2), path)


def test_a_report_gives_each_outputs_largest_error(path):
    export(lambda x: {"a": x + 1, "b": x > 0}, (wave(3),), path, dynamo=False)
    near = Model(lambda x: {"a": x + 1.25, "b": x > 0})
    report = onnx_symbolics.verify(near, (wave(3),), path, rtol=0, atol=0.5)
    assert report.errors == {"result['a']": pytest.approx(0.25), "result['b']": 0}
    assert "The largest error in result['a'] is 0.25." in str(report)


@pytest.mark.parametrize("is_terminal", [True, False])
def test_progress_is_shown_on_a_terminal_alone(path, capsys, monkeypatch, is_terminal):
    monkeypatch.setattr("sys.stderr.isatty", lambda: is_terminal)
    export(lambda x: x + 1, (wave(3),), path, dynamo=False, **dynamic(0))
    shown = capsys.readouterr().err
    assert ("Verifying" in shown and "axis 0 of args[0] at 6" in shown) == is_terminal
