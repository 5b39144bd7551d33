"""A command loads only what it needs."""

import os
import sys

import pytest

from tests.support.programs import call, git, write

SCRIPT = """
import sys
from trunkwright._cli import main
assert main(sys.argv[1:]) == 0
print(*sys.modules)
"""


@pytest.fixture
def modules_loaded_by(tmp_path):
    write(tmp_path, {"one.py": "__all__ = []\n"})
    git(tmp_path, "init", "--quiet")
    git(tmp_path, "commit", "--quiet", "--allow-empty", "--message", "Start")

    def run(command):
        arguments = (sys.executable, "-c", SCRIPT, *command.split())
        output = call(*arguments, cwd=tmp_path, env={"PATH": os.environ["PATH"]})
        return set(output.splitlines()[-1].split())

    return run


@pytest.mark.long(keep=1)
@pytest.mark.parametrize(
    "command",
    ["init", "check", "owners one.py", "notes HEAD..", "api --since HEAD", "health"],
)
def test_an_offline_command_does_not_load_pygithub(modules_loaded_by, command):
    loaded = modules_loaded_by(command)
    assert "trunkwright._git" in loaded and "github" not in loaded


def test_affected_loads_neither_the_bot_nor_pygithub(modules_loaded_by, tmp_path):
    write(tmp_path, {".github/trunkwright.yml": "packages: {one: {paths: [one.py]}}"})
    assert not modules_loaded_by("affected --since HEAD") & {
        "github",
        "trunkwright.bot",
    }


def test_a_check_of_one_file_loads_no_fixer_and_no_yaml(modules_loaded_by):
    loaded = modules_loaded_by("api one.py")
    assert "trunkwright.api.checks" in loaded
    assert not loaded & {"trunkwright.api.fix", "yaml", "github", "subprocess"}


def test_a_command_that_matches_no_wildcard_loads_no_library_for_that(
    modules_loaded_by, tmp_path
):
    files = {
        ".github/workflows/ci.yml": "on: {push: {branches: [main, release/*]}}",
        ".github/labeler.yml": "docs: docs/**\nfix: [head-branch: ^fix]",
        ".github/CODEOWNERS": "*.py @ada",
    }
    write(tmp_path, files)
    for command in ("init", "check", "owners one.py"):
        assert not modules_loaded_by(command) & {"regex", "wcmatch", "bracex"}
