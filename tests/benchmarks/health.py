"""Measures `trunkwright health`: its time beside `git log`, and its cost with a token."""

import contextlib
import statistics
import sys
import tempfile
from pathlib import Path

from tests.benchmarks.timing import print_machine, timed
from tests.support.busy_month import BusyMonth
from tests.support.harness import Repository
from tests.support.programs import clone
from tests.support.sandbox import Sandbox
from tests.support.sandbox.store import GIT_ENV
from tests.support.workloads import long_history
from trunkwright.health import health

COMMITS, RUNS = 20_000, 9
FORMATS = ("markdown", "json", "html")


def from_git():
    with tempfile.TemporaryDirectory() as folder:
        long_history(folder, COMMITS, seconds_apart=1500)
        ours = (sys.executable, "-m", "trunkwright", "health", "--since=1y", "--format")
        commands = [("git", "log"), *((*ours, name) for name in FORMATS)]
        rounds = [
            [timed(*c, cwd=folder, env=GIT_ENV) for c in commands] for _ in range(RUNS)
        ]
    log, *times = map(statistics.median, zip(*rounds, strict=True))
    print(f"A year of {COMMITS:,} commits, median of {RUNS}: `git log` {log:.2f} s")
    for name, seconds in zip(FORMATS, times, strict=True):
        print(f"  {name}: {seconds:.2f} s, {seconds / log:.1f} times `git log`")


def cost(repo, folder, *size):
    """The points, and the requests with the downloads of logs."""
    BusyMonth(repo, *size)
    with contextlib.chdir(clone(repo.sandbox, folder / "clone")):
        sent = repo.requests_of(
            lambda: health(repo.environment, output=folder / "page.md")
        )
    return sum(request.points for request in sent), len(sent)


if __name__ == "__main__":
    print_machine()
    from_git()
    for size in ((100, 50, 1), (100, 50, 10), (100, 50, 50), (200, 100, 10)):
        with Sandbox() as sandbox, tempfile.TemporaryDirectory() as name:
            figures = (*size, *cost(Repository(sandbox), Path(name), *size))
        print(
            "{} commits by {} jobs in {} workflows: {} points, {} requests".format(
                *figures
            )
        )
