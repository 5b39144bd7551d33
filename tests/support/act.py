"""Runs workflows with act, against the sandbox and with no network."""

import fcntl
import json
import os
import socket
import struct
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.harness import Repository
from tests.support.programs import (
    ROOT,
    cached,
    call,
    clone,
    commit_and_push,
    copy_source,
    program,
    unavailable,
    write,
)
from trunkwright._cli import main

SETUP_PYTHON = "actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97"
# The one stand-in: the real action downloads Python.
SETUP_PYTHON_STAND_IN = """
inputs: {{python-version: {{}}, update-environment: {{}}}}
outputs: {{python-path: {{value: "{python}"}}}}
runs: {{using: composite, steps: [{{run: "true", shell: bash}}]}}
"""
# Installing and compiling PyGithub takes most of a job's time. So only the first job
# with a given lock file installs it, and the later ones are linked to that result.
PYTHON_THAT_INSTALLS_ONCE = """\
#!/usr/bin/env bash
set -euo pipefail
[[ " $* " == *" -m pip "* ]] || exec "{python}" "$@"
kept="{cache}/packages-$(cksum <"${{!#}}" | tr ' ' -)"
packages=$(echo "$RUNNER_TEMP"/trunkwright/lib/*/site-packages)
if [ -d "$kept" ]; then
    rmdir "$packages"
else
    "{python}" "$@"
    mv "$packages" "$kept"
fi
ln -s "$kept" "$packages"
"""
CI = """\
name: CI
on: [pull_request]
jobs:
  test: {runs-on: ubuntu-latest, steps: [{run: "true"}]}
"""


def run_without_network(file, *options):
    """Runs a file of tests that use act, which calls a public address at each start."""
    program("act"), cached("wheels")
    isolated = (program("unshare"), "--map-root-user", "--net")
    if subprocess.run([*isolated, "true"], capture_output=True).returncode:
        unavailable("a network namespace")
    run = (sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider")
    output = call(*isolated, *run, file, *options, cwd=ROOT)
    assert " passed" in output and "skipped" not in output.splitlines()[-1]


@pytest.fixture(scope="session", autouse=True)
def loopback_only():
    routes = Path("/proc/net/route").read_text().splitlines()[1:]
    assert not routes, "run this through test_act.py, which takes the network away"
    set_interface_flags, up = 0x8914, 0x1
    with socket.socket() as handle:
        fcntl.ioctl(handle, set_interface_flags, struct.pack("16sH22x", b"lo", up))


class Actions:
    def __init__(self, sandbox, directory, monkeypatch, *init_arguments, own=False):
        self.repo, self.directory = Repository(sandbox), directory
        self.stand_ins = {}
        self.work = clone(sandbox, directory / "work")
        write(self.work, {".github/workflows/ci.yml": CI})
        # The folder of the whole session, where one test leaves things for the next.
        self.cache = directory.parent
        self._stand_in_for_python()
        for name in ("toolkit", ".github/actions"):
            copy_source(name, self.work if own else directory / "published")
        monkeypatch.chdir(self.work)
        assert main(["init", *init_arguments]) == 0
        commit_and_push(self.work, "Adopt the bot")

    def _stand_in_for_python(self):
        python = self.directory / "setup-python/python"
        script = PYTHON_THAT_INSTALLS_ONCE.format(
            python=sys.executable, cache=self.cache
        )
        action = SETUP_PYTHON_STAND_IN.format(python=python)
        write(python.parent, {"python": script, "action.yml": action})
        python.chmod(0o755)

    def open_pr(self, **options):
        return self.repo.open_pr(**options)

    def fire(self, event, payload, workflow="trunkwright.yml", status=0):
        """Whether a runner started."""
        home, environment = self.directory, self.repo.environment
        write(home, {"event.json": json.dumps(payload)})
        token = environment.pop("GITHUB_TOKEN")
        has_own_token = self.repo.bot_token.kind != "actions"
        environment |= {
            "GITHUB_GRAPHQL_URL": f"{self.repo.sandbox.url}/graphql",
            "PIP_NO_INDEX": "1",
            "PIP_FIND_LINKS": cached("wheels"),
            # The rest only saves time.
            "PIP_COMPILE": "0",
            "PIP_DISABLE_PIP_VERSION_CHECK": "1",
            "MYPY_CACHE_DIR": self.cache / "mypy",
            "PYTEST_XDIST_AUTO_NUM_WORKERS": "1",
        }
        self.output = output = call(
            *(program("act"), event, "-e", home / "event.json"),
            *(
                "-W",
                f".github/workflows/{workflow}",
                "-P",
                "ubuntu-latest=-self-hosted",
            ),
            *(
                "--action-offline-mode",
                "--no-cache-server",
                "--container-daemon-socket",
                "-",
            ),
            *(
                "--cache-server-addr",
                "127.0.0.1",
                "--artifact-server-addr",
                "127.0.0.1",
            ),
            *("--local-repository", f"{SETUP_PYTHON}={home / 'setup-python'}"),
            *("--local-repository", f"example/trunkwright@v1={home / 'published'}"),
            *(f"--local-repository={a}={at}" for a, at in self.stand_ins.items()),
            *("-s", f"GITHUB_TOKEN={self.repo.sandbox.tokens['bot'].secret}"),
            *(("-s", f"TRUNKWRIGHT_TOKEN={token}") if has_own_token else ()),
            *(f"--env={name}={value}" for name, value in environment.items()),
            cwd=self.work,
            status=status,
            env={
                "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
                "HOME": str(home),
                "ACT_DISABLE_VERSION_CHECK": "1",
                "DOCKER_HOST": f"unix://{home}/none.sock",
            },
        )
        assert token not in output
        return "Job succeeded" in output

    def comment(self, pr, body):
        pr.write(body)
        return self.fire(*self.repo.hub.events.pop())
