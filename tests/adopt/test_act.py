"""Runs the `under_act` tests with no network: at each start act calls out to a public address."""

import subprocess
import sys

import pytest

from tests.programs import ROOT, cached, call, program, unavailable


@pytest.mark.parametrize("file", ["under_act.py", "matrix_under_act.py"])
def test_the_workflows_run_under_act(file):
    program("act"), cached("wheels")
    isolated = (program("unshare"), "--map-root-user", "--net")
    if subprocess.run([*isolated, "true"], capture_output=True).returncode:
        unavailable("a network namespace")
    run = (sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider")
    output = call(*isolated, *run, f"tests/adopt/{file}", cwd=ROOT)
    assert " passed" in output and "skipped" not in output.splitlines()[-1]
