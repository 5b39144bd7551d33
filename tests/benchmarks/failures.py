"""Failures by test, measured through the real bot: logs, a flaky matrix, and speed."""

import argparse
import collections
import contextlib
import io
import json
import re
import time
from pathlib import Path
from unittest import mock

from tests.benchmarks.failure_logs import all_pairs
from tests.benchmarks.flaky_ci import FlakyCi
from tests.benchmarks.timing import print_machine
from tests.support.harness import Repository
from tests.support.job_logs import EXIT, failing
from tests.support.sandbox import Sandbox
from trunkwright.failures import MAX_LOG_BYTES, read_log


@contextlib.contextmanager
def repository():
    with (
        Sandbox() as sandbox,
        mock.patch("trunkwright.forge._client.pause", sandbox.pause),
        contextlib.redirect_stdout(io.StringIO()),
    ):
        yield Repository(sandbox)


def failing_pr(repo, log, on_trunk=None):
    repo.configure("triage: true\nstatus_comment: true\n")
    if on_trunk:
        repo.set_check(repo.tip(), "test", "failure", on_trunk)
    pr = repo.open_pr(checks={"test": "pending"})
    pr.set_check("test", "failure", log)
    pr.settle()
    return pr


def logs(pairs):
    counts = collections.Counter()
    for pair in pairs:
        with repository() as repo:
            pr = failing_pr(repo, pair["pull"], pair["trunk"])
            is_named = pair["shows"] in pr.notice("status")
            pr.comment("@bot merge")
        counts[pair["verdict"], pr.merged] += 1
        counts["named", is_named] += bool(pair["shows"])
        if pr.merged != (pair["verdict"] == "same") or not is_named:
            print(f"Missed: {pair['id']}")
    for key, text in {
        "new": "New failures that are excused",
        "same": "Trunk's failures that are recognised",
        "named": "New tests and findings that are named",
    }.items():
        print(
            f"{text}: {counts[key, True]} of {counts[key, True] + counts[key, False]}"
        )


def fragments(folder):
    """Print the line that PyTorch's classifier picks in each of its fixtures, and ours."""
    for file in sorted(folder.glob("*.txt")):
        text = re.sub("#=SOURCE=#.*\n|[‹›]", "", file.read_text(errors="replace"))
        with repository() as repo:
            status = failing_pr(repo, text.replace("#=MATCH=# ", "")).notice("status")
        theirs = "".join(re.findall(r"#=MATCH=# (?:\S+Z )?(.*)", text))
        ours = re.findall(r"(?m)^- \[`CI / test`\]\(\S+\): (.*)", status)
        print(
            f"{file.stem}\n  theirs: {theirs[:150]}",
            *(f"  ours: {t[:150]}" for t in ours[:2]),
            sep="\n",
        )


def flaky_matrix(count, seeds):
    print(f"\n{count} pull requests, 28 jobs, the queue on")
    for seed in seeds:
        outcomes = []
        for chance in (0.1, 0):
            with repository() as repo:
                outcomes.append(FlakyCi(repo, chance, seed=seed).play(count))
        flaky, steady = outcomes
        print(
            f"Seed {seed}: {flaky.good_landed} of {flaky.good} good ones land, and"
            f" {flaky.regressions_landed} of {flaky.regressions} regressions;"
            f" {flaky.jobs_a_landing:.1f} jobs a landing, and {steady.jobs_a_landing:.1f} with"
            f" no flakes ({flaky.jobs_a_landing / steady.jobs_a_landing:.2f} times);"
            f" {flaky.points} points and {flaky.requests} requests",
            flush=True,
        )


def speed():
    print("\nSeconds to read a log of 1 MiB, and of 31")
    passed = "2026-01-02T03:04:05.6789012Z tests/test_a.py::test_b[1-2-3] PASSED     [ 12%]\n"
    for name, line in {
        "pytest -v": passed,
        "findings": "a.py:1:8: F401 [*] `os` imported but unused, as it often is in such a file\n",
        "errors": "error: " + "not found " * 98 + "\n",
        "digits": "FAILED " + "1" * 990 + "\n",
    }.items():
        times = []
        for size in (2**20, MAX_LOG_BYTES - 2**20):
            log = (
                line * (size // len(line)) + failing("one").partition("endgroup]")[2]
            ).encode()
            start = time.process_time()
            assert read_log(log + EXIT.encode()).failures
            times.append(f"{time.process_time() - start:.2f}")
        print(f"{name}: {' and '.join(times)}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "part", nargs="?", choices=("logs", "fragments", "matrix", "speed")
    )
    parser.add_argument(
        "path", nargs="?", type=Path, help="of pairs of logs, or of the fragments"
    )
    parser.add_argument("--count", type=int, default=120)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    options = parser.parse_args()
    print_machine()
    if options.part == "fragments":
        fragments(options.path)
    if options.part in ("logs", None):
        stored = options.path and options.path.read_text(encoding="utf-8").splitlines()
        logs(map(json.loads, stored) if stored else all_pairs())
    if options.part in ("matrix", None):
        flaky_matrix(options.count, options.seeds)
    if options.part in ("speed", None):
        speed()


if __name__ == "__main__":
    main()
