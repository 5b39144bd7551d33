"""`init --lint` keeps the tools that a project uses, and `--pre-commit` adds a hook."""

import re
import tomllib

import pytest
import yaml

from tests.support.programs import ROOT, write
from trunkwright._cli import main

PRE_COMMIT = ".pre-commit-config.yaml"
HOOKS = "# Ours\nrepos:\n-   repo: https://example.com/ruff\n    rev: v0.9.1\n    hooks: [{id: ruff-format}]\n"
CI = ".github/workflows/check.yml"


def set_up(checkout, files):
    write(checkout, {"pkg/__init__.py": "", **files})
    assert main(["init", "--lint"]) == 0
    text = (checkout / ".lintrunner.toml").read_text()
    first, *others = tomllib.loads(text)["linter"]
    flags = [word for word in first["command"] if word in ("--black", "--ruff-format")]
    return " ".join([*flags, *(each["code"] for each in others)]), re.findall(
        r"\w+==[\d.]+", text
    )


@pytest.mark.parametrize(
    "files, tools",
    [
        ({}, ""),
        (
            {
                PRE_COMMIT: "repos:\n- hooks:\n  - {id: x}\n  - id: y\n    entry: uv run ruff format"
            },
            "--ruff-format",
        ),
        ({"scripts/lint.sh": "set -e\nmypy pkg\n"}, "MYPY"),
        ({"pyproject.toml": "\ufeff[tool.black]\r\n# [tool.mypy]\r\n"}, "--black"),
        ({"pyproject.toml": "[tool.ruff]\nline-length = 99\n"}, "RUFF"),
        ({"pyproject.toml": "[tool.ruff.format]\n"}, "--ruff-format"),
        (
            {
                "pyproject.toml": "[tool.ruff.lint]\n[tool.ruff.format]\n[[tool.mypy.overrides]]"
            },
            "--ruff-format RUFF MYPY",
        ),
        (
            {
                "pyproject.toml": "[tool.black]\n[tool.ruff]\n[tool.isort]\nprofile = 'black'"
            },
            "--black RUFF ISORT",
        ),
        (
            {
                "pyproject.toml": "[tool.ruff.lint.isort]\n[tool.ruff.lint.flake8-quotes]\n[tool.ruff.lint.pylint]"
            },
            "RUFF",
        ),
        ({"pyproject.toml": "[tool.black]", PRE_COMMIT: HOOKS}, "--ruff-format"),
        ({"tox.ini": "[flake8]\n[testenv]\ndeps =\n  black\n  mypy\n"}, "FLAKE8"),
        (
            {
                "Makefile": "lint:\n\tpip install black mypy\n\tuv run ruff format --check\n\tpylint pkg"
            },
            "--ruff-format PYLINT",
        ),
        (
            {
                CI: "on: push\njobs:\n  a:\n    steps:\n      - run: mypy\n      - run: |\n          black --check ."
            },
            "--black MYPY",
        ),
    ],
)
def test_it_runs_the_projects_tools_and_no_other(checkout, capsys, files, tools):
    assert set_up(checkout, files)[0] == tools
    assert main(["init", "--upgrade"]) == 0 and "up to date" in capsys.readouterr().out


def test_it_installs_the_versions_that_the_project_pins(checkout):
    files = {
        PRE_COMMIT: HOOKS,
        "setup.cfg": "[mypy]\n[flake8]",
        "requirements-dev.txt": "types-mypy==9.9\nmypy == 1.8.0",
        "uv.lock": '[[package]]\nname = "flake8"\nversion = "6.1.0"',
    }
    assert set_up(checkout, files)[1] == ["ruff==0.9.1", "mypy==1.8.0", "flake8==6.1.0"]


def test_the_baseline_is_recorded_once(checkout):
    set_up(checkout, {"pkg/old.py": "def f(): ..."})
    assert main(["api"]) == 0
    write(checkout, {"pkg/new.py": "def f(): ..."})
    main(["init", "--lint", "--pre-commit"])
    assert main(["api"]) == 1


@pytest.mark.parametrize("before", ["", HOOKS, HOOKS.replace("\n", "\r\n")])
def test_the_hook_is_added_once_and_the_rest_stays(checkout, before):
    if before:
        (checkout / PRE_COMMIT).write_bytes(before.encode())
    assert main(["init", "--pre-commit"]) == main(["init", "--pre-commit"]) == 0
    after = (checkout / PRE_COMMIT).read_bytes().decode()
    ours, *theirs = yaml.safe_load(after)["repos"]
    assert len(theirs) == bool(before) and after.endswith(
        before.partition("repos:")[2].lstrip()
    )
    (published,) = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())
    assert ours["hooks"][0]["entry"] == published["entry"] == "trunkwright api --fix"


def test_a_list_that_cannot_be_extended_is_left(checkout, capsys):
    write(checkout, {PRE_COMMIT: "repos: []"})
    assert main(["init", "--pre-commit"]) == 1 and "Add this" in capsys.readouterr().out
    assert (checkout / PRE_COMMIT).read_text() == "repos: []"


def test_the_notes_workflow_follows_the_release_key(checkout, capsys):
    workflow = checkout / ".github/workflows/trunkwright-notes.yml"
    main(["init", "--notes"])
    draft = workflow.read_text()
    for config, task in (("release: true", "release"), ("version: 1", "notes")):
        write(checkout, {".github/trunkwright.yml": config})
        capsys.readouterr(), main(["check"])
        assert "releases" in capsys.readouterr().out
        assert (
            main(["init", "--upgrade"]) == 0 and f"task: {task}" in workflow.read_text()
        )
        assert ("pull-requests: write" in workflow.read_text()) == (task == "release")
    assert workflow.read_text() == draft


@pytest.mark.parametrize(
    "text",
    [
        'a: "\\UFFFFFFFF"',
        'a: "\\U00110000"',
        'freeze_label: "\\ud800"',
        "%YAML 1." + "9" * 5000,
        "[" * 5000,
        "\0",
    ],
    ids=range(6),
)
@pytest.mark.parametrize(
    "path",
    [
        ".github/trunkwright.yml",
        ".github/merge_rules.yaml",
        ".github/labeler.yml",
        ".github/workflows/trunkwright.yml",
        "pnpm-workspace.yaml",
        PRE_COMMIT,
    ],
)
@pytest.mark.long(keep=2)
def test_a_faulty_settings_file_gives_no_traceback(checkout, path, text):
    write(checkout, {path: text})
    for command in ("check", "init --lint --pre-commit", "init --upgrade"):
        assert main(command.split()) in (0, 1, 2)
