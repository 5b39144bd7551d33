"""A pull request is refused, rebased, waited for and landed. Run by scripts/demo."""

import os
import sys
import tempfile
import textwrap
from pathlib import Path

from tests.demo_ending import label_and_write_notes
from tests.harness import PullRequest, Repository
from tests.programs import call, clone, commit_and_push, git, write
from tests.sandbox import Sandbox

TRUNKWRIGHT = (sys.executable, "-m", "trunkwright")
CI = """\
name: CI
on: [push, pull_request, workflow_dispatch]
jobs:
  test:
    runs-on: ubuntu-latest
    steps:
      - run: python -m unittest
"""


class Demo(Repository):
    def run_with(self, variables):
        call(*TRUNKWRIGHT, "run", env=variables | {"PATH": os.environ["PATH"]})
        return 0


def scene(text):
    print(f"\n== {text}", flush=True)


def show(speaker, text):
    print(f"\n{speaker}:\n{textwrap.indent(text, '    ')}", flush=True)


def say(pr, user, text):
    show(user, text)
    show("bot", pr.comment(text, by=user))


def play(sandbox, directory):
    repo = Demo(sandbox)
    trunk = clone(sandbox, directory / "maintainer")
    scene("The maintainer adopts the bot, in a stand-in for GitHub on this machine")
    write(trunk, {".github/workflows/ci.yml": CI})
    show("$ trunkwright init", call(*TRUNKWRIGHT, "init", cwd=trunk))
    commit_and_push(trunk, "Adopt Trunkwright")

    scene("The author opens a pull request; its test fails, and trunk moves on")
    work = clone(sandbox, directory / "author", "author")
    write(work, {"greet.py": 'print("Hello")\n'})
    commit_and_push(work, "Add a greeting", "greeting", "author")
    where = (repo.token("author"), repo.state, repo.state, "greeting", "main")
    pr = PullRequest(
        repo, repo.hub.open_pull(*where, "Add a greeting", "It says hello.")
    )
    pr.finish_check("test", "failure")
    write(trunk, {"test_all.py": "# No longer flaky.\n"})
    commit_and_push(trunk, "Mend the flaky test")
    say(pr, "author", "@bot merge")
    say(pr, "author", "@bot rebase")

    scene("The maintainer approves, and releases CI")
    pr.approve()
    pr.set_check("test", "pending")
    say(pr, "author", '@bot label "topic: not user facing"')
    say(pr, "maintainer", "@bot merge")
    assert not pr.merged

    scene("No runner is waiting. CI passes, and its event wakes the bot")
    show("bot", pr.finish_check("test"))
    assert pr.merged
    git(trunk, "pull", "--quiet")
    show("$ git log", git(trunk, "log"))

    scene("An urgent fix is forced in")
    say(
        repo.open_pr(title="Mend the greeting"),
        "maintainer",
        '@bot merge -f "it is urgent"',
    )
    label_and_write_notes(repo)


if __name__ == "__main__":
    with Sandbox() as sandbox, tempfile.TemporaryDirectory() as directory:
        play(sandbox, Path(directory))
