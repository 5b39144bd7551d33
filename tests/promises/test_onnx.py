"""The promises of the symbolics and their matrix."""

import inspect
import json
import pkgutil
import tomllib

import onnx
import pytest
import torch

import onnx_symbolics
from tests.support.programs import ROOT, write
from tests.support.promises.offers import (
    action,
    assert_holds,
    assert_takes_inputs,
    usage,
    words,
)

COMMANDS = {
    "export": "--rtol --atol --exporter dynamo torchscript --opset --no-verify",
    "verify": "--rtol --atol",
    "fixes": "--check",
    "matrix": "--opsets --exporters --devices --provider --stock --shard -k --jobs"
    " --output",
    "report": "--scope pull-request full cuda --required --output",
    "plan": "pull-request full cuda",
}
PYTEST_OPTIONS = "opsets exporters devices provider stock shard report"
PYTEST_MARKERS = "onnx_min_opset onnx_only onnx_xfail"


class OldSignatures:
    def export(
        model,
        args=(),
        f=None,
        *,
        verify=True,
        more_inputs=(),
        rtol=None,
        atol=None,
        opt_in=(),
        **options,
    ): ...
    def load(path, *, providers=("CPUExecutionProvider",)): ...
    def patched(*, verify=False): ...
    def verify(
        model, args, path, *, kwargs=None, more_inputs=(), rtol=None, atol=None
    ): ...
    def check(
        model, args=(), *, kwargs=None, more_inputs=(), rtol=None, atol=None, **options
    ): ...


GRAPH = """
<ir_version: 10, opset_import: ["" : 18], producer_name: "pytorch">
main_graph (float[s77] x, float[1] extra_bias)
    => (float[s77] add, float[s77] mul_1, float[s77] sub_2)
<float val_0 = {2}>
{
   add = Add (x, extra_bias)
   mul_1 = Mul (x, val_0)
   sub_2 = Sub (x, extra_bias)
}
"""
METADATA = {
    "onnx_symbolics.interface": '{"version": 1, "arguments": [["x", {"tensor": "x"}],'
    ' ["extra", {"dict": [["bias", {"tensor": "extra_bias"}]]}],'
    ' ["scale", {"constant": 2.0}]], "positional": 2,'
    ' "result": {"dict": [["sum", {"tensor": "add"}], ["parts", {"tuple":'
    ' [{"tensor": "mul_1"}, {"list": [{"tensor": "sub_2"}]}]}]]},'
    ' "ranges": [["x", 0, 2, 64]], "forced_eval": false, "defaults": {}}'
}

MATRIX_CONFIG = """\
[tool.onnx-symbolics.matrix]
version = 1
tests = ["test_model.py"]
exporters = ["torchscript"]
opsets = ["17"]
shards = 1
stock = false
runner = ["ubuntu-latest"]
cuda-runner = ["self-hosted", "gpu"]
cuda-provider = "cuda"
"""
PLANS = {
    "full": r"""[{"number": 0, "name": "torchscript, opset 17, cpu",
      "runner": ["ubuntu-latest"], "extra": "onnx", "arguments":
      "--opsets=17\n--exporters=torchscript\n--devices=cpu\n--shard=1/1\n--\ntest_model.py"}]""",
    "cuda": r"""[{"number": 0, "name": "torchscript, opset 17, cuda",
      "runner": ["self-hosted", "gpu"], "extra": "onnx-cuda", "arguments":
      "--opsets=17\n--exporters=torchscript\n--devices=cuda\n--provider=cuda\n--shard=1/1\n--\ntest_model.py"}]""",
}
MATRIX_RESULTS = """{
 "version": 1,
 "passed": true,
 "selections": [{"opsets": "17", "exporters": "torchscript", "devices": "cpu",
                 "provider": "", "stock": false, "shard": "1/1"}],
 "environments": [
  "Python 3.11.7, torch 2.13.0+cpu, onnx 1.24.0, onnxscript 0.7.2, onnxruntime 1.32.0"
 ],
 "results": [{
   "test": "test_model.py::test_relu",
   "cell": {"device": "cpu", "provider": "cpu", "exporter": "torchscript", "opset": 17,
            "stock": false},
   "outcome": "passed",
   "message": "",
   "repeat": "onnx-symbolics matrix --opsets=17 --exporters=torchscript --devices=cpu 'test_model.py::test_relu[torchscript-opset17-cpu]'",
   "notes": [],
   "seconds": 40.829
 }],
 "problems": [],
 "not_run": []
}"""


class Model(torch.nn.Module):
    """What GRAPH was exported from."""

    def forward(self, x, extra, *, scale):
        return {"sum": x + extra["bias"], "parts": (x * scale, [x - extra["bias"]])}


@pytest.fixture
def command(tmp_path, monkeypatch):
    """The function behind `onnx-symbolics`, to be run in an empty folder."""
    monkeypatch.chdir(tmp_path)
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    return pkgutil.resolve_name(project["scripts"]["onnx-symbolics"])


def assert_takes_old_calls(function, old):
    """Each old parameter is as it was, and each new one is optional."""
    now, then = (inspect.signature(f).parameters for f in (function, old))
    for place, (name, parameter) in enumerate(then.items()):
        assert (now[name].kind, now[name].default) == (
            parameter.kind,
            parameter.default,
        )
        if parameter.kind is parameter.POSITIONAL_OR_KEYWORD:
            assert list(now).index(name) == place
    assert all(p.default is not p.empty for p in now.values() if p.name not in then)


@pytest.mark.parametrize("name", ["export", "load", "patched", "verify"])
def test_each_public_function_keeps_its_arguments(name):
    assert name in onnx_symbolics.__all__
    assert_takes_old_calls(getattr(onnx_symbolics, name), getattr(OldSignatures, name))


def test_the_error_and_the_warning_keep_their_bases():
    assert {"ExportMismatch", "ExportWarning"} <= set(onnx_symbolics.__all__)
    assert issubclass(onnx_symbolics.ExportMismatch, RuntimeError)
    assert issubclass(onnx_symbolics.ExportWarning, UserWarning)


@pytest.mark.parametrize("name", COMMANDS)
def test_each_command_keeps_its_flags(command, capsys, name):
    assert words(COMMANDS[name]) <= usage(command, capsys, name)


def test_the_matrix_actions_keep_their_inputs_and_outputs():
    assert_takes_inputs("matrix-plan", {"scope": None})
    assert_takes_inputs(
        "matrix-gate", {"scope": None, "shards": None, "required": "false"}
    )
    assert "jobs" in action("matrix-plan")["outputs"]


def test_pytest_keeps_its_options_and_markers(pytestconfig):
    for name in PYTEST_OPTIONS.split():
        assert pytestconfig.getoption(f"--onnx-{name}", "gone") != "gone", name
    assert words(PYTEST_MARKERS) <= words(" ".join(pytestconfig.getini("markers")))


def test_the_cell_fixture_keeps_its_fields_and_its_check(onnx_cell):
    assert {"exporter", "opset", "device", "stock"} <= set(dir(onnx_cell))
    assert_takes_old_calls(onnx_cell.check, OldSignatures.check)


@pytest.fixture
def old_graph(tmp_path):
    model = onnx.parser.parse_model(GRAPH)
    onnx.helper.set_model_props(model, METADATA)
    onnx.save(model, tmp_path / "model.onnx")
    return tmp_path / "model.onnx"


def test_a_stored_graph_is_called_like_its_model(old_graph):
    args = torch.arange(5.0), {"bias": torch.ones(1)}
    result = onnx_symbolics.load(old_graph)(*args, scale=2.0)
    torch.testing.assert_close(result, Model()(*args, scale=2.0))
    assert (type(result["parts"]), type(result["parts"][1])) == (tuple, list)


def test_a_stored_graph_is_verified_against_its_model(old_graph):
    args = torch.arange(5.0), {"bias": torch.ones(1)}
    report = onnx_symbolics.verify(
        Model().eval(), args, old_graph, kwargs={"scale": 2.0}
    )
    assert report.checked and not report.unchecked


@pytest.mark.parametrize("scope", PLANS)
def test_a_stored_matrix_config_plans_the_same_jobs(command, tmp_path, capsys, scope):
    write(tmp_path, {"pyproject.toml": MATRIX_CONFIG})
    assert command(["plan", scope]) == 0
    assert_holds(json.loads(capsys.readouterr().out), json.loads(PLANS[scope]))


def test_stored_matrix_results_are_merged_into_a_report(command, tmp_path):
    write(tmp_path, {"shards/matrix.json": MATRIX_RESULTS})
    assert command(["report", "--output", "merged", "shards"]) == 0
    merged = json.loads((tmp_path / "merged/matrix.json").read_text())
    assert_holds(merged, json.loads(MATRIX_RESULTS))
