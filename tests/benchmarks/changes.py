"""What the API check costs after a small change, on the source of transformers.

Name a commit of this repository as the argument to time that one too.
"""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.benchmarks.signatures.__main__ import installed
from tests.benchmarks.timing import print_machine
from tests.support.programs import ROOT, git

RELEASE = ("transformers", "5.27.1")
EDITED = ("utils/generic.py", "models/bert/modeling_bert.py", "modeling_utils.py")
RUNS = 3


def cost(toolkit, repository, arguments):
    """Return the CPU seconds and the megabytes of one run."""
    environment = os.environ | {
        "PYTHONPATH": str(toolkit),
        "PYTHONDONTWRITEBYTECODE": "",
        "XDG_CACHE_HOME": f"{repository}-cache",
    }
    command = [sys.executable, "-P", "-m", "trunkwright", *arguments.split()]
    quiet = dict.fromkeys(("stdout", "stderr"), subprocess.DEVNULL)
    process = subprocess.Popen(command, cwd=repository, env=environment, **quiet)
    _, status, usage = os.wait4(process.pid, 0)
    assert os.waitstatus_to_exitcode(status) in (0, 1)
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss // 1024


def measure(toolkit, repository):
    package = repository / "src/transformers"
    shutil.copytree(installed(*RELEASE) / "transformers", package)
    git(repository, "init", "--quiet")

    def commit():
        git(repository, "add", "--all")
        git(repository, "commit", "--quiet", "--message", "fix: mend it")

    def append(name, number):
        with open(package / name, "a") as file:
            file.write(f"\n\ndef added_{number}():\n    pass\n")

    def row(label, arguments, before=lambda number: None, runs=RUNS):
        costs = [before(n) or cost(toolkit, repository, arguments) for n in range(runs)]
        seconds, megabytes = map(statistics.median, zip(*costs, strict=True))
        print(f"{label:<44}{seconds:>7.2f} s{megabytes:>6.0f} MB", flush=True)

    commit()
    git(repository, "tag", "v1.0.0")
    row("api, cold", "api --no-cache")
    cost(toolkit, repository, "api")
    row("api, from its cache", "api")
    row("api --since HEAD", "api --since HEAD")
    row("api --since HEAD --signatures", "api --since HEAD --signatures")
    row("api, after a module is edited", "api", lambda n: append(EDITED[n], n))
    row("api, after a module is added", "api", lambda n: append(f"new_{n}.py", n))
    git(repository, "clean", "--quiet", "--force")
    for name in EDITED:
        git(
            repository, "commit", "--quiet", "--message", "fix: mend it", package / name
        )
    row("--signatures, after three commits", "api --since v1.0.0 --signatures")
    row("notes --next-version, after three commits", "notes --next-version")
    row("api --fix", "api --fix", runs=1)


if __name__ == "__main__":
    print_machine()
    with tempfile.TemporaryDirectory() as directory:
        scratch = Path(directory)
        measure(ROOT / "toolkit", scratch / "now")
        for ref in sys.argv[1:]:
            print(f"\nAt {ref}")
            git(None, "clone", "--quiet", ROOT, clone := scratch / f"clone-{ref}")
            git(clone, "checkout", "--quiet", ref)
            measure(clone / "toolkit", scratch / ref)
