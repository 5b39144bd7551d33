"""The plugin and `onnx-symbolics matrix`, as a user's project runs them."""

import functools
import json
import os
import shlex
import subprocess
import sys

import pytest
import torch

from onnx_symbolics import ExportMismatch
from onnx_symbolics._compat import jit
from onnx_symbolics._core import CPU, CUDA, Session, read_graph
from onnx_symbolics._errors import UsageError
from onnx_symbolics.matrix import _runner
from onnx_symbolics.matrix._cells import Cell
from tests.support.symbolics.helpers import dynamic, export, wave

TESTS = """
import os, signal, pytest, torch

X = torch.tensor([3, 7])

def test_power(onnx_cell):
    onnx_cell.check(lambda x: x**21, X)

@pytest.mark.parametrize("name", ["it's <b>"])
def test_wrong(onnx_cell, name):
    onnx_cell.check(lambda x: x * int(x[0] < 9), X, more_inputs=[X + 9 * (onnx_cell.opset == 9)])

def test_crash(onnx_cell):
    if onnx_cell.opset == 9 and not onnx_cell.stock:
        os.kill(os.getpid(), signal.SIGKILL)

@pytest.mark.onnx_min_opset(11)
def test_new(onnx_cell):
    assert onnx_cell.opset >= 11

@pytest.mark.onnx_xfail("known", exporter="torchscript", opsets="9-11")
def test_known(onnx_cell):
    assert onnx_cell.opset != 9

def test_plain():
    pass
"""


def run(folder, *command):
    hidden = {
        "CUDA_VISIBLE_DEVICES": "",
        "GITHUB_STEP_SUMMARY": str(folder / "summary.md"),
    }
    return subprocess.run(
        [sys.executable, "-m", *command],
        cwd=folder,
        env=os.environ | hidden,
        capture_output=True,
        text=True,
    )


def results_in(folder):
    results = json.loads((folder / "matrix.json").read_text())["results"]
    return {
        (
            r["test"].partition("::")[2] or r["test"],
            r["cell"] and Cell(**r["cell"]).id,
        ): r
        for r in results
    }


@pytest.mark.long
def test_a_projects_tests_run_in_each_cell(tmp_path):
    (tmp_path / "test_models.py").write_text(TESTS)
    options = "--exporters torchscript --opsets 9,11 --stock --jobs 1 --output out"
    done = run(tmp_path, "onnx_symbolics", "matrix", *options.split(), "test_models.py")
    assert done.returncode == 1, done.stdout + done.stderr
    found = results_in(tmp_path / "out")

    def outcomes(test, side=""):
        return [
            found[test, f"{side}torchscript-opset{n}-cpu"]["outcome"] for n in (9, 11)
        ]

    assert outcomes("test_power") == ["passed", "passed"]
    assert outcomes("test_power", "stock-") == ["failed", "failed"]
    assert outcomes("test_crash") == ["failed", "passed"]
    assert outcomes("test_new") == ["skipped", "passed"]
    # The second passes, which a strict expectation does not allow.
    assert outcomes("test_known") == ["xfailed", "failed"]
    assert found["test_plain", None]["outcome"] == "passed"
    assert done.stdout.endswith("Failed: 6 passed, 3 failed, 1 xfailed, 1 skipped\n")
    assert "!1/4" in done.stdout and "❌ 1/4" in (tmp_path / "summary.md").read_text()

    wrong = found["test_wrong[it's <b>]", "torchscript-opset9-cpu"]
    assert "On more_inputs[0]" in wrong["message"]
    _, *again = shlex.split(wrong["repeat"])
    repeated = run(tmp_path, "onnx_symbolics", *again, "--jobs=1")
    assert repeated.stdout.endswith("Failed: 1 failed\n"), repeated.stdout


@pytest.mark.long
def test_cuda_without_a_gpu_fails_even_where_failure_is_expected(tmp_path):
    (tmp_path / "test_models.py").write_text(TESTS)
    options = (
        "--onnx-devices=cuda --onnx-exporters=torchscript --onnx-opsets=9 --onnx-stock"
    )
    done = run(tmp_path, "pytest", "-k", "known", *options.split())
    assert done.returncode == 1 and " 2 errors " in done.stdout, done.stdout
    assert "The cell cannot run here. torch " in done.stdout


def test_a_run_without_the_fixture_imports_no_torch(tmp_path):
    (tmp_path / "test_light.py").write_text(
        "import sys\n"
        "def test_light():\n"
        "    assert 'onnx_symbolics.matrix._plugin' in sys.modules\n"
        "    assert not {'torch', 'onnx', 'onnxruntime', 'numpy'} & set(sys.modules)\n"
    )
    done = run(tmp_path, "pytest")
    assert done.returncode == 0, done.stdout


def test_shards_cover_every_cell_once(tmp_path):
    (tmp_path / "test_two.py").write_text(
        "def test_a(onnx_cell): ...\ndef test_b(): ..."
    )

    def collected(shard):
        options = ("-q", "--collect-only", "--onnx-exporters=torchscript")
        done = run(tmp_path, "pytest", *options, f"--onnx-shard={shard}")
        return [line for line in done.stdout.splitlines() if "::" in line]

    parts = [collected(f"{index}/3") for index in (1, 2, 3)]
    assert sorted(sum(parts, [])) == sorted(collected("1/1"))
    assert sorted(map(len, parts)) == [4, 4, 5]


@pytest.fixture
def runner(tmp_path):
    return _runner.CellRunner(Cell("cpu", "cpu", "dynamo", 9), tmp_path, print)


@pytest.mark.filterwarnings("ignore")
def test_a_cell_checks_the_opset_of_the_file(runner):
    with pytest.raises(torch.onnx.OnnxExporterError, match="Opset 9 cannot express"):
        runner.check(lambda x: x & 3, torch.tensor([5]))
    runner.stock = True
    with pytest.raises(ExportMismatch, match="opset 18, not 9"):
        runner.check(lambda x: x & 3, torch.tensor([5]))
    with pytest.raises(TypeError, match="The cell sets `opset_version`"):
        runner.check(torch.relu, wave(2), opset_version=18)


def tf32_flags():
    return torch.backends.cudnn.allow_tf32, torch.backends.cuda.matmul.allow_tf32


@pytest.mark.parametrize("stock", [False, True], ids=["ours", "stock"])
def test_tf32_is_off_for_each_eager_run_and_back_on_after(
    onnx_cell, stock, request, monkeypatch
):
    monkeypatch.setattr(torch.cuda, "is_initialized", lambda: True)
    request.addfinalizer(
        functools.partial(torch.set_float32_matmul_precision, "highest")
    )
    torch.set_float32_matmul_precision("high")
    onnx_cell.stock, seen = stock, []

    def model(x):
        is_traced = type(x) is not torch.Tensor or jit.get_tracing_state()
        if not is_traced:
            seen.append(tf32_flags())
        return x + 1

    onnx_cell.check(model, wave(2), more_inputs=[wave(2) + 1], **dynamic(0))
    assert set(seen) == {(False, False)} and tf32_flags() == (True, True)


def test_tf32_is_off_in_the_runtime_of_a_cuda_cell(tmp_path, monkeypatch):
    asked = []

    def session(source, options, providers):
        asked.append(providers[0])
        raise UsageError("This machine may have no GPU.")

    monkeypatch.setattr("onnxruntime.InferenceSession", session)
    runner = _runner.CellRunner(Cell("cpu", "cuda", "torchscript", 18), tmp_path, print)
    with pytest.raises(UsageError, match="no GPU"):
        runner.check(torch.relu, wave(2))
    assert asked == [("CUDAExecutionProvider", {"use_tf32": "0"})]


@pytest.mark.skipif(torch.cuda.is_available(), reason="CUDA can run here")
def test_the_runtimes_silent_fall_back_to_the_cpu_is_caught(path):
    export(torch.relu, wave(2), path, dynamo=False)
    graph = read_graph(path).graph
    with pytest.raises(ValueError, match="cannot use CUDAExecutionProvider"):
        Session(str(path), graph, [CUDA, CPU])
    assert Session(str(path), graph, [CPU]).nodes_on(CPU) == ["Relu"]
