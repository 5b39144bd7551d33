"""`init --lint` in a project that already runs lintrunner."""

import tomllib

import pytest
import yaml

from tests.support.programs import git, write
from trunkwright._cli import main

OWN_CONFIG = """\
merge_base_with = 'main'
[[linter]]
code = 'BLACK'
is_formatter = true
include_patterns = ['**/*.py']
command = [
    'python3', '-m', 'lintrunner_adapters', 'run', 'black_linter', '--', '@{{PATHSFILE}}',
]"""
OWN_WORKFLOW = """\
on: pull_request
jobs:
  style:
    runs-on: ubuntu-latest
    steps:
    - uses: actions/checkout@v7
    # About the next step.
    - name: Lint
      run: COMMAND
"""
CONFIG, THEIRS = ".lintrunner.toml", ".github/workflows/style.yml"
OURS = ".github/workflows/trunkwright-lint.yml"


def adopt(checkout, workflow, config=OWN_CONFIG, **files):
    write(checkout, {THEIRS: workflow, **files})
    (checkout / CONFIG).write_bytes(config.encode())
    git(checkout, "add", "--all")
    assert main(["init", "--lint"]) == 0


@pytest.mark.parametrize(
    "command", ["lintrunner --all-files", "make lint", "bash ci/go.sh", "./do format"]
)
def test_the_projects_workflow_gets_the_command_and_no_second_one(checkout, command):
    files = {"Makefile": "lint:\n\tlintrunner", "ci/go.sh": "lintrunner"}
    adopt(checkout, OWN_WORKFLOW.replace("COMMAND", command), **files)
    first = [(checkout / path).read_text() for path in (CONFIG, THEIRS)]
    assert main(["init", "--lint"]) == main(["init", "--upgrade", "--lint"]) == 0
    assert [(checkout / path).read_text() for path in (CONFIG, THEIRS)] == first
    assert not (checkout / OURS).exists()
    theirs, ours = tomllib.loads(first[0])["linter"]
    assert first[0].startswith(OWN_CONFIG) and ours["command"][0] == "trunkwright"
    assert "--black" in ours["command"]
    _, install, lint = yaml.safe_load(first[1])["jobs"]["style"]["steps"]
    assert install["with"] == {"task": "install"} and lint["run"] == command
    assert "# About the next step.\n    - name: Lint" in first[1]


@pytest.mark.parametrize("command", ["pytest  # not lintrunner", "make lint"])
def test_without_a_workflow_that_runs_lintrunner_ours_is_written(checkout, command):
    adopt(checkout, workflow := OWN_WORKFLOW.replace("COMMAND", command))
    assert (checkout / THEIRS).read_text() == workflow and (checkout / OURS).exists()


def test_a_job_that_cannot_take_the_step_is_named(checkout, capsys):
    workflow = (
        "on: push\njobs: {style: {uses: a/b/c.yml@v1, with: {script: lintrunner}}}"
    )
    adopt(checkout, workflow)
    assert "the job `style` runs lintrunner" in capsys.readouterr().out
    assert (checkout / THEIRS).read_text() == workflow


def test_the_config_keeps_its_line_ends(checkout):
    adopt(checkout, "", OWN_CONFIG.replace("\n", "\r\n"))
    saved = (checkout / CONFIG).read_bytes()
    assert b"PUBLIC_API" in saved and saved.count(b"\n") == saved.count(b"\r\n")


def test_a_config_that_cannot_be_extended_is_left(checkout, capsys):
    adopt(checkout, "", "linter = []")
    assert (checkout / CONFIG).read_text() == "linter = []"
    assert "Add this linter" in capsys.readouterr().out
