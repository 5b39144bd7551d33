"""Runs `under_act.py` with no network: at each start act calls out to a public address."""

import subprocess
import sys

from tests.programs import ROOT, cached, call, program, unavailable


def test_the_generated_workflows_run_under_act():
    program("act"), cached("wheels")
    isolated = (program("unshare"), "--map-root-user", "--net")
    if subprocess.run([*isolated, "true"], capture_output=True).returncode:
        unavailable("a network namespace")
    pytest = (sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider")
    output = call(*isolated, *pytest, "tests/adopt/under_act.py", cwd=ROOT)
    assert " passed" in output and "skipped" not in output.splitlines()[-1]
