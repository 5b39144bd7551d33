"""The demo's red trunk: a forced merge breaks it, the bot names it, and the page shows that."""

import re
import subprocess
import sys

from tests.support.demo_stage import ENVIRONMENT, Demo, run, say, scene, show
from tests.support.job_logs import step
from tests.support.programs import call, clone, commit_and_push, git, write

WORKFLOW = """\
name: CI
on: [push, pull_request, workflow_dispatch]
jobs:
  test:
    runs-on: ubuntu-latest
    steps:
      - run: python -m unittest
"""
TEST = """\
import unittest

import prices


class Prices(unittest.TestCase):
    def test_tax(self):
        self.assertEqual(prices.gross(10), 12)
"""
PRICES = "def gross(net):\n    return net * %s\n"


def run_ci(repo, work):
    """Ends each run that goes on, and runs the bot as the last job would, until all is quiet."""
    while running := [
        s for s in repo.state.suites if s.status != "completed" and not s.pull
    ]:
        for suite in running:
            git(work, "fetch", "--quiet", "origin", suite.sha)
            git(work, "checkout", "--quiet", suite.sha)
            command = [sys.executable, "-B", "-m", "unittest"]
            result = subprocess.run(command, cwd=work, capture_output=True, text=True)
            job = repo.hub.report_job(
                suite, "test", "failure" if result.returncode else "success"
            )
            job.log = step("python -m unittest", *result.stderr.splitlines()).encode()
            print(f"    CI on {suite.branch}, at {suite.sha[:7]}: {job.conclusion}")
        repo.run("workflow_dispatch")


def play_watch(sandbox, directory):
    repo = Demo(sandbox)
    scene("A shop adopts the bot, which watches trunk")
    work = clone(sandbox, directory / "maintainer")
    write(
        work,
        {
            ".github/workflows/ci.yml": WORKFLOW,
            "test_prices.py": TEST,
            "prices.py": PRICES % 1.2,
        },
    )
    run(work, "trunkwright init")
    commit_and_push(work, "Adopt Trunkwright")
    repo.hub.start_suite(repo.state, repo.tip(), "CI", event="push")
    run_ci(repo, work)

    scene("A merge is forced before its CI has ended")
    culprit = repo.open_pr(
        {"prices.py": PRICES % 1.02}, title="Lower the tax", checks={"test": "pending"}
    )
    say(culprit, "maintainer", '@bot merge -f "the sale starts in an hour"')
    repo.landed_pr({"README.md": "A shop.\n"}, title="Say what this is")

    scene("Trunk is red. The bot retries it, and then tests the commits before")
    run_ci(repo, work)
    (issue,) = (
        each for each in repo.state.issues.values() if each.title == "Trunk is red"
    )
    show(f"bot, in issue #{issue.number}", issue.body)
    show(f"bot, on #{culprit.number}", told := culprit.replies[-1])

    scene("The maintainer pastes the command")
    say(culprit, "maintainer", re.search("@bot revert.*", told)[0])
    run_ci(repo, work)
    assert issue.closed_at
    show(f"bot, as it closes #{issue.number}", issue.body.partition("\n")[0])

    scene("The health page shows all of that")
    git(work, "fetch", "--quiet")
    page = call("trunkwright", "health", cwd=work, env=ENVIRONMENT | repo.environment)
    show("$ trunkwright health", page)
