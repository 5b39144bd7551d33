"""The hook that `init --pre-commit` writes, under the real pre-commit."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.programs import git
from trunkwright._cli import main

CLEAN, UNLISTED = '__all__ = ["f"]\ndef f(): ...\n', "def g(): ...\n"
CONFIG = ".pre-commit-config.yaml"


@pytest.fixture
def hook(tree, tmp_path_factory):
    """Stage the files, run the hook, and return its exit status."""

    def run(files, *arguments):
        git(tree.write(files).root, "add", "--", CONFIG, *files)
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        home = str(tmp_path_factory.mktemp("pre-commit"))
        result = subprocess.run(
            [sys.executable, "-m", "pre_commit", "run", *arguments],
            env=os.environ | {"PATH": path, "PRE_COMMIT_HOME": home},
            capture_output=True,
            text=True,
        )
        tree.out = result.stdout
        return result.returncode

    tree.write(
        {
            "pkg/__init__.py": "from .mod import *\n__all__ = ['f']\n",
            "pkg/mod.py": CLEAN,
        }
    )
    assert main(["init", "--pre-commit"]) == 0
    tree.commit()
    return run


def test_untracked_files_are_neither_fixed_nor_in_the_way(tree, hook):
    tree.write({"pkg/scratch.py": UNLISTED, "pkg/half.py": "def f(:"})
    assert hook({"pkg/mod.py": CLEAN + "# A remark.\n"}) == 0 and "Passed" in tree.out
    assert hook({}, "--all-files") == 0
    assert tree.read("pkg/scratch.py").decode() == UNLISTED


def test_a_fix_stops_the_commit_once(tree, hook):
    assert hook({"pkg/mod.py": CLEAN + UNLISTED}) == 1 and b'"g"' in tree.read()
    assert hook({"pkg/mod.py": tree.read()}) == 0


def test_a_finding_in_a_module_that_imports_the_changed_one_is_reported(tree, hook):
    assert hook({"pkg/mod.py": "__all__ = []\n"}) == 1
    assert "pkg/__init__.py:2: undefined" in tree.out


def test_excluded_files_and_tests_are_left(tree, hook):
    tree.write({CONFIG: b"exclude: ^pkg/made\n" + tree.read(CONFIG)})
    files = {"pkg/made.py": UNLISTED, "tests/test_a.py": UNLISTED}
    assert hook(files | {"pkg/mod.py": CLEAN + "\n"}) == hook({}, "--all-files") == 0
    assert {tree.read(path).decode() for path in files} == {UNLISTED}
