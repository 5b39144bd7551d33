"""The distribution works when installed away from the checkout, with no extras."""

import os
import re
import shutil
import sys
import tomllib

import pytest
from packaging.requirements import Requirement

from tests.support.adopt.files import ARCHIVE
from tests.support.harness import Repository
from tests.support.programs import (
    ROOT,
    cached,
    call,
    clone,
    commit_and_push,
    copy_source,
    git,
)
from trunkwright.adopt._archive import archive


@pytest.fixture
def source(tmp_path):
    """A git repository of the working tree, as a user would clone it."""
    source = tmp_path / "source"
    for name in ("toolkit", "symbolics"):
        copy_source(name, source)
    for name in ("pyproject.toml", "README.md", ".gitignore"):
        shutil.copy(ROOT / name, source)
    for arguments in (["init"], ["add", "."], ["commit", "-m", "Release"]):
        git(source, *arguments)
    return source


@pytest.mark.parametrize("origin", ["wheel", "git URL"])
@pytest.mark.long(keep=1)
def test_an_installed_copy_sets_up_and_runs_the_bot(sandbox, source, tmp_path, origin):
    offline = ("--no-index", "--find-links", cached("wheels"))
    pip, venv = (sys.executable, "-m", "pip", "--isolated"), tmp_path / "venv"
    target = f"git+{source.as_uri()}"
    if origin == "wheel":
        call(*pip, "wheel", *offline, "--no-deps", "-w", tmp_path, source)
        (target,) = tmp_path.glob("*.whl")
    call(sys.executable, "-m", "venv", "--without-pip", venv)
    call(
        *pip,
        "--python",
        venv / "bin/python",
        "install",
        *offline,
        "--no-compile",
        target,
    )
    shutil.rmtree(source)
    assert not list(venv.glob("lib/*/site-packages/torch*"))
    assert "`onnx` extra" in call(venv / "bin/onnx-symbolics", "fixes", status=2)
    assert list(venv.glob("lib/*/site-packages/onnx_symbolics/matrix/page.html"))
    for package in ("trunkwright", "onnx_symbolics"):
        assert list(venv.glob(f"lib/*/site-packages/{package}/py.typed")), package

    work, repo = clone(sandbox, tmp_path / "work"), Repository(sandbox)
    call(venv / "bin/trunkwright", "init", cwd=work)
    assert (work / ARCHIVE).read_bytes() == archive(), "the same as from a checkout"
    assert list(venv.glob("lib/*/site-packages/trunkwright/adopt/templates/bot.yml"))
    commit_and_push(work, "Adopt the bot")
    pr = repo.open_pr()
    pr.write("@bot merge")
    variables = {"PATH": os.environ["PATH"], "GITHUB_EVENT_NAME": "schedule"}
    call(
        venv / "bin/trunkwright", "run", cwd=tmp_path, env=repo.environment | variables
    )
    assert pr.merged


def test_the_lock_satisfies_the_base_dependencies():
    lock = (ROOT / "toolkit/trunkwright/requirements.txt").read_text()
    pins = dict(re.findall(r"^([\w-]+)==(\S+)", lock, re.MULTILINE))
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    for requirement in map(Requirement, project["dependencies"]):
        assert pins[requirement.name.lower()] in requirement.specifier
