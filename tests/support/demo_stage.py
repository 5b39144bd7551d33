"""What the demo's scenes share: the bot as a process, and how each step is shown."""

import os
import shlex
import sys
import textwrap
from pathlib import Path

from tests.support.harness import Repository
from tests.support.programs import call

ENVIRONMENT = os.environ | {
    "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
    # The checkout's own copy of the package, and a runner whose GPU is gone.
    "PYTHONPATH": ".",
    "CUDA_VISIBLE_DEVICES": "",
    "GITHUB_STEP_SUMMARY": "",
}


class Demo(Repository):
    def run_with(self, variables):
        command = (sys.executable, "-m", "trunkwright", "run")
        call(*command, env=variables | {"PATH": os.environ["PATH"]})
        return 0


def show(speaker, text):
    print(f"\n{speaker}:\n{textwrap.indent(text, '    ')}", flush=True)


def scene(text):
    print(f"\n== {text}", flush=True)


def say(pr, user, text):
    show(user, text)
    show("bot", pr.comment(text, by=user))


def run(directory, command, status=0):
    """Shows a command and its output, and gives the result that CI would report."""
    output = call(*shlex.split(command), cwd=directory, env=ENVIRONMENT, status=status)
    show(f"$ {command}", output)
    return "failure" if status else "success"
