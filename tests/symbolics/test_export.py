"""`export` as a drop-in, and `patched`."""

import io
import os
import subprocess
import sys
import warnings

import onnx
import pytest
import torch
from onnxscript import opset18
from torch.onnx import export as imported_earlier

import onnx_symbolics
from onnx_symbolics import ExportMismatch
from onnx_symbolics._compat import jit
from tests.support.symbolics.helpers import Model, dynamic, export, operators, wave

T = torch.tensor
EXACT = (T([3]), T([39]))


def network():
    torch.manual_seed(0)
    layers = torch.nn.Linear(2, 300), torch.nn.ReLU(), torch.nn.Linear(300, 2)
    return torch.nn.Sequential(*layers).eval()


def outline(path):
    graph = onnx.load(path).graph
    names = [
        [v.name for v in part]
        for part in (graph.input, graph.output, graph.initializer)
    ]
    return [*names, [node.op_type for node in graph.node]]


@pytest.mark.long(keep=1)
@pytest.mark.parametrize(
    "options",
    [{}, dynamic(0), {"export_params": False, "keep_initializers_as_inputs": True}],
    ids=["plain", "dynamic", "no weights"],
)
def test_an_ordinary_model_gets_stocks_graph_and_files(tmp_path, dynamo, options):
    results = []
    for name, function in (
        ("stock", torch.onnx.export),
        ("ours", onnx_symbolics.export),
    ):
        (folder := tmp_path / name).mkdir()
        path = folder / "m.onnx"
        returned = function(network(), (wave(3, 2),), path, dynamo=dynamo, **options)
        results.append((type(returned), sorted(os.listdir(folder)), outline(path)))
    assert results[0] == results[1]


def test_the_tracers_default_input_names_are_stocks(path):
    for model in (torch.nn.Conv1d(1, 1, 1).eval(), Model(lambda x: x**2)):
        torch.onnx.export(model, (wave(1, 1, 2),), path, dynamo=False)
        stock = outline(path)[0]
        export(model, (wave(1, 1, 2),), path, dynamo=False)
        assert outline(path)[0] == stock


def test_tracing_a_model_with_buffers_adds_no_warning_of_our_own(path):
    with warnings.catch_warnings(action="error", category=torch.jit.TracerWarning):
        export(torch.nn.BatchNorm1d(2).eval(), (wave(3, 2),), path, dynamo=False)


def test_a_stream_is_a_destination_and_under_dynamo_so_is_none(dynamo):
    stream = io.BytesIO()
    export(network(), wave(3, 2), stream, dynamo=dynamo)
    onnx.checker.check_model(stream.getvalue(), full_check=True)
    if dynamo:
        (result,) = export(network(), (wave(3, 2),), None)(wave(3, 2))
        torch.testing.assert_close(result, network()(wave(3, 2)))
    else:
        with pytest.raises(ValueError, match="`f` must say where"):
            export(network(), (wave(3, 2),), None, dynamo=False)


def test_wrong_arguments_are_named(tmp_path, path):
    with pytest.raises(TypeError, match="opset_verison"):
        export(network(), (wave(3, 2),), path, opset_verison=18)
    with pytest.raises(FileNotFoundError, match="absent does not exist"):
        export(network(), (wave(3, 2),), tmp_path / "absent" / "m.onnx")
    with pytest.raises(ValueError, match="rtol must be"):
        export(network(), (wave(3, 2),), path, rtol=float("nan"))
    with pytest.raises(TypeError, match="more_inputs takes a list"):
        export(network(), (wave(3, 2),), path, more_inputs=wave(3, 2))
    assert not os.listdir(tmp_path)


def test_a_link_and_the_mode_of_the_old_file_survive(tmp_path, path):
    target = tmp_path / "target.onnx"
    target.touch(0o640)
    path.symlink_to(target)
    export(torch.relu, (wave(2),), path, dynamo=False)
    assert path.is_symlink() and target.stat().st_mode & 0o777 == 0o640
    assert operators(target) == ["Relu"]


def test_the_users_translation_wins(path):
    table = {torch.ops.aten.pow.Tensor_Tensor: lambda a, b: opset18.Add(a, b)}
    export(torch.pow, EXACT, path, custom_translation_table=table, verify=False)
    assert operators(path) == ["Add"]
    export(torch.pow, EXACT, path)
    assert "Loop" in operators(path)


def test_the_users_symbolic_wins(path):
    torch.onnx.register_custom_op_symbolic(
        "::squeeze", lambda g, x, _: g.op("Neg", x), 9
    )
    try:
        export(lambda x: x.squeeze(0), (wave(2),), path, dynamo=False, verify=False)
    finally:
        torch.onnx.unregister_custom_op_symbolic("::squeeze", 9)
    assert operators(path) == ["Neg"]


def test_modules_with_a_fix_can_be_exported_as_functions(path):
    class Cube(torch.nn.Module):
        def forward(self, x):
            return x**3

    model = torch.nn.Sequential(Cube(), Cube()).eval()
    export(model, (T([2, 3]),), path, dynamo=False, export_modules_as_functions={Cube})
    assert operators(path) == ["Cube", "Cube"]


def test_a_script_keeps_its_branches_numbers_and_lists(path):
    @jit.script
    def model(xs: list[torch.Tensor], n: int = 2):
        total = xs[0] * n if bool(xs[0].sum() > 0) else xs[1]
        return [total, total + 1]

    more = [([-wave(1), wave(1)], 5)]
    onnx_symbolics.export(
        model, ([wave(1), wave(1)],), path, dynamo=False, more_inputs=more
    )
    assert "If" in operators(path)
    assert onnx_symbolics.load(path)([T([1.0]), T([0.0])], 7) == [7, 8]


def test_a_script_without_source_goes_from_dynamo_to_torchscript(path):
    traced = jit.trace(network(), wave(3, 2))
    program = export(traced, (wave(3, 2),), None, dynamic_shapes=({0: "rows"},))
    torch.testing.assert_close(program(wave(5, 2))[0], traced(wave(5, 2)).detach())
    table = {torch.ops.aten.relu.default: lambda x: x}
    with pytest.raises(RuntimeError, match="custom_translation_table.*dynamo=False"):
        export(traced, (wave(3, 2),), path, custom_translation_table=table)


def test_an_object_that_the_tracer_cannot_see_into_is_refused(path):
    class Box:
        x = wave(2)

    with pytest.raises(RuntimeError, match="takes a Box"):
        export(lambda box: box.x + 1, (Box(),), path, dynamo=False)


@pytest.mark.long(keep=1)
def test_patched_reaches_every_copy_of_the_function(path, dynamo):
    def power():
        imported_earlier(Model(torch.pow), EXACT, path, dynamo=dynamo, verbose=False)
        return onnx_symbolics.load(path)(*EXACT).item()

    with onnx_symbolics.patched():
        with onnx_symbolics.patched():
            assert power() == 3**39
        export(torch.pow, EXACT, path, dynamo=dynamo)
        assert power() == 3**39
    assert power() != 3**39


def test_patched_can_verify(path):
    model = Model(lambda x: x * x.numpy().sum())
    with onnx_symbolics.patched(verify=True), pytest.raises(ExportMismatch):
        torch.onnx.export(model, (wave(2) + 5,), path, dynamo=False, **dynamic(0))


SNAPSHOT = """
import gc
gc.disable()
import os, sys, types, warnings, torch, onnxscript.rewriter
warnings.simplefilter("ignore")
from torch.onnx._internal.torchscript_exporter.registration import registry

class Model(torch.nn.Module):
    def forward(self, x, fail):
        if fail == "yes":
            raise KeyError
        return x.squeeze(0) ** 2

def exports(export):
    for dynamo in (True, False):
        for fail in ("no", "yes"):
            try:
                export(Model().eval(), (torch.ones(2), fail), sys.argv[1], dynamo=dynamo, verbose=False)
            except Exception:
                assert fail == "yes"

def snapshot(modules):
    holders = [*modules, registry]
    holders += [v for m in modules for v in vars(m).values() if isinstance(v, type)]
    code = (types.FunctionType, types.BuiltinFunctionType, types.MethodType, classmethod, staticmethod, tuple)
    state = {(id(h), k): v for h in holders for k, v in list(vars(h).items()) if isinstance(v, code)}
    state["symbolics"] = {n: dict(g._functions._merged) for n, g in registry._registry.items()}
    state["random"] = torch.get_rng_state().tolist()
    state["flags"] = torch.is_autocast_cache_enabled(), torch._C._len_torch_function_stack()
    return state

exports(torch.onnx.export)
torch.set_autocast_cache_enabled(True)
modules = [m for n, m in list(sys.modules.items()) if n.startswith(("torch", "onnxscript"))]
before = snapshot(modules)
import onnx_symbolics
exports(onnx_symbolics.export)
with onnx_symbolics.patched():
    exports(torch.onnx.export)
after = snapshot(modules)
ours = [k for k, v in after.items() if "onnx_symbolics" in str(getattr(v, "__module__", ""))]
print(ours + [k for k in before if before[k] is not after.get(k) and before[k] != after.get(k)], flush=True)
os._exit(0)
"""


def test_torch_is_left_as_it_was_found_after_an_error_too(path):
    command = [sys.executable, "-c", SNAPSHOT, path]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.stdout.splitlines()[-1:] == ["[]"], result.stderr[-2000:]


def test_an_operator_defined_after_the_first_export_is_seen(path):
    export(torch.relu, (wave(2),), path)
    library = torch.library.Library("late", "DEF")
    library.define("twice(Tensor x) -> Tensor")
    library.impl("twice", lambda x: x + x, "CompositeImplicitAutograd")
    export(lambda x: torch.ops.late.twice(x), (wave(2),), path)
    assert operators(path) == ["Add"]
