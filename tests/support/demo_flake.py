"""The demo's flaky test: it fails by chance, is retried, and the pull request lands."""

import subprocess
import sys

from tests.support.demo_stage import Demo, run, say, scene, show
from tests.support.job_logs import step
from tests.support.programs import clone, commit_and_push, git, write

WORKFLOW = """\
name: CI
on: pull_request
jobs:
  test:
    runs-on: ubuntu-latest
    steps:
      - run: pytest
"""
# It stands for a server that is not always up in time.
TEST = """\
from pathlib import Path


def test_the_server_answers():
    was_up = Path("up").exists()
    Path("up").touch()
    assert was_up, "connection refused"
"""


def run_ci(pr, work):
    command = [sys.executable, "-m", "pytest", "-q"]
    result = subprocess.run(command, cwd=work, capture_output=True, text=True)
    log = step("pytest", *result.stdout.splitlines())
    pr.set_check("test", "failure" if result.returncode else "success", log)
    show("CI", result.stdout.splitlines()[-1])
    show("bot", pr.settle())


def play_flake(sandbox, directory):
    repo = Demo(sandbox)
    scene("A project has a test that fails by chance")
    work = clone(sandbox, directory / "maintainer")
    write(work, {".github/workflows/ci.yml": WORKFLOW, "test_server.py": TEST})
    run(work, "trunkwright init")
    commit_and_push(work, "Adopt Trunkwright")
    pr = repo.open_pr(
        {"README.md": "A server.\n"},
        title="Say what this is",
        checks={"test": "pending"},
    )
    say(pr, "author", "@bot merge")

    scene("The test fails, and the bot runs its job again")
    run_ci(pr, work)
    show("the status comment", pr.notice("status"))
    run_ci(pr, work)
    assert pr.merged
    git(work, "pull", "--quiet")
    show("$ git log -1", git(work, "log", "-1"))
