"""This repository's matrix workflows, run by act against the sandbox. See test_act.py."""

import json
import sys
import sysconfig

import pytest

from tests.support.act import Actions, loopback_only
from tests.support.programs import ROOT, call, commit_and_push, copy_source, write

__all__ = ["loopback_only"]

UPLOAD = "actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a"
DOWNLOAD = "actions/download-artifact@d3f86a106a0bac45b974a628896c90dbdf5c8093"
TEST = "import torch\ndef test_it(onnx_cell):\n    onnx_cell.check(torch.relu, torch.ones(2))\n"


def stand_in(inputs, script):
    """The real actions talk to GitHub's own services."""
    step = {"shell": "bash", "run": script}
    runs = {"using": "composite", "steps": [step]}
    return json.dumps({"inputs": {name: {} for name in inputs.split()}, "runs": runs})


@pytest.fixture
def actions(sandbox, tmp_path, monkeypatch):
    actions = Actions(sandbox, tmp_path, monkeypatch, own=True)
    # A Python that has our packages, and takes the project's install without harm.
    python, store = tmp_path / "python", tmp_path / "artifacts"
    call(sys.executable, "-m", "venv", "--without-pip", python)
    (packages,) = python.glob("lib/*/site-packages")
    write(packages, {"ours.pth": sysconfig.get_path("purelib")})
    store.mkdir()
    name, path = "${{ inputs.name }}", "${{ inputs.path }}"
    write(
        tmp_path,
        {
            "setup-python/action.yml": stand_in(
                "python-version", f"echo {python}/bin >>$GITHUB_PATH"
            ),
            "upload/action.yml": stand_in(
                "name path overwrite",
                f"mkdir -p {store}/{name}; cp -r {path} {store}/{name} || true",
            ),
            "download/action.yml": stand_in(
                "pattern path",
                f"mkdir -p {path}; cp -r {store}/${{{{ inputs.pattern }}}} {path} || true",
            ),
        },
    )
    actions.stand_ins = {UPLOAD: tmp_path / "upload", DOWNLOAD: tmp_path / "download"}
    actions.store = store
    copy_source("symbolics", actions.work)
    project = (ROOT / "pyproject.toml").read_text().partition("tests = [")[0]
    files = {"pyproject.toml": project, "README.md": "", "test_it.py": TEST}
    for file in ("matrix.yml", "matrix-cuda.yml"):
        workflow = (ROOT / ".github/workflows" / file).read_text()
        # act 0.2.87 is older than this key.
        files[f".github/workflows/{file}"] = workflow.replace(
            "    cache-mode: none\n", ""
        )
    write(actions.work, files)
    return actions


def configure(actions, config):
    with open(actions.work / "pyproject.toml", "a") as file:
        file.write(f'tests = ["test_it.py"]\nexporters = ["torchscript"]\n{config}\n')
    commit_and_push(actions.work, "Add the matrix")


def test_the_matrix_is_planned_run_and_gated(actions):
    configure(actions, 'opsets = ["9-10"]')
    assert actions.fire("push", {"ref": "refs/heads/main"}, "matrix.yml")
    assert "Passed: 2 passed" in actions.output
    assert "opset 9-10, cpu" in actions.output
    assert list(actions.store.glob("matrix-report/**/matrix.html"))


def test_a_shard_that_leaves_no_report_turns_the_gate_red(actions):
    configure(actions, "")
    (actions.work / "README.md").unlink()
    commit_and_push(actions.work, "Break the install")
    actions.fire("pull_request", {}, "matrix.yml", status=1)
    for end in ("lowest", "highest"):
        assert f"torchscript, opset {end}, cpu are missing" in actions.output


def test_cuda_without_a_runner_is_not_run_and_says_so_on_the_commit(actions):
    configure(actions, "")
    assert actions.fire("schedule", {}, "matrix-cuda.yml")
    assert "Not run: cuda" in actions.output
    pr = actions.open_pr()
    inputs = {"sha": pr.head, "pull_request": str(pr.number)}
    payload = {"inputs": inputs, "ref": "refs/heads/main"}
    actions.fire("workflow_dispatch", payload, "matrix-cuda.yml", status=1)
    assert actions.repo.dispatched("trunkwright.yml")
    assert "`ciflow/cuda` failed" in pr.comment("@bot merge")
