"""Measures the trunk watch, with the real bot: how it finds a culprit, and how it bears faults.

`python -m tests.benchmarks.watch [TRIALS]`
"""

import contextlib
import io
import itertools
import multiprocessing
import random
import statistics
import sys
import traceback
from unittest import mock

from tests.benchmarks import queue_life
from tests.support.harness import Repository
from tests.support.sandbox import Sandbox
from tests.support.sandbox.server import Fault
from tests.support.trunk_ci import TrunkCi

COMMITS, FLAKE_RATE, ROUNDS = 30, 0.1, 4
# By the test that a run which flakes fails.
FLAKES = {"in the broken test, with the same log": "sum", "in another test": "other"}


@contextlib.contextmanager
def quiet_repository():
    with (
        Sandbox() as sandbox,
        mock.patch("trunkwright.forge._client.pause", sandbox.pause),
        contextlib.redirect_stdout(log := io.StringIO()),
        contextlib.redirect_stderr(log),
    ):
        yield Repository(sandbox), log


def search(repo, seed, flaky_test):
    """Whether the culprit was named, whether another commit was, the rounds, and the runs."""
    dice, ci = random.Random(seed), TrunkCi(repo)
    place = dice.randrange(COMMITS)
    culprit = ci.break_trunk(place, COMMITS - 1 - place).issue.merge_commit
    ci.chance = lambda run: [flaky_test] * (dice.random() < FLAKE_RATE)
    ci.settle()
    assert ci.most_at_once <= 5 and len(ci.issues) == 1
    return culprit in ci.named, bool({*ci.named} - {culprit}), ci.rounds, len(ci.probes)


def _trial(arguments):
    with quiet_repository() as (repo, _):
        return *search(repo, *arguments), *spending(repo)


def spending(repo):
    login = repo.bot_token.account.login
    return (repo.hub.limits.spent[login, kind] for kind in ("graphql", "core"))


class Life(queue_life.Life):
    """A breakage's life in which one request fails, from the red run to the closed issue."""

    def __init__(self, repo, position, after_effect, is_lasting):
        self.repo, self.ci = repo, TrunkCi(repo, "{revert: true}")
        self.position, self.is_lasting = position, is_lasting
        self.fault = Fault(None if is_lasting else 502, after_effect=after_effect)
        self.count, self.is_down = 0, False

    def play(self):
        """Whether the request at that position was reached."""
        repo, ci = self.repo, self.ci
        culprit = ci.break_trunk(1, 1)
        ci.run_the_bot = self.run_the_bot
        repo.sandbox.interceptor = self.intercept
        ci.settle()
        repo.sandbox.interceptor = None
        assert ci.named == [culprit.issue.merge_commit] and ci.issue.closed_at
        assert len(ci.reverts) == len(culprit.replies) == 1
        assert "Reverted" in culprit.replies[0] and ci.branches == []
        return self.count > self.position


def _lives(kind):
    reports = []
    for position in itertools.count():
        with quiet_repository() as (repo, log):
            try:
                if not Life(repo, position, *kind).play():
                    return position, reports
            except (AssertionError, ValueError):
                error = traceback.format_exc(limit=-1)
                reports.append(f"Request {position}, {kind}:\n{log.getvalue()}{error}")


def main(trials=500):
    is_wrong = False
    with multiprocessing.Pool() as pool:
        kinds = pool.map(_lives, itertools.product([False, True], repeat=2), 1)
        reports = [report for _, own in kinds for report in own]
        print(*reports, sep="\n")
        print(
            f"{sum(n for n, _ in kinds)} lives, of which {len(reports)} ended wrongly.",
            flush=True,
        )
        for words, test in FLAKES.items():
            results = pool.map(_trial, [(seed, test) for seed in range(trials)], 1)
            found, wrong, rounds, *costs = zip(*results, strict=True)
            in_time = sum(f and n <= ROUNDS for f, n in zip(found, rounds, strict=True))
            runs, points, requests = map(statistics.mean, costs)
            is_wrong |= any(wrong)
            print(
                f"A tenth of the runs flake {words}: of {trials} trials, {sum(found)} name the"
                f" culprit, {in_time} within {ROUNDS} rounds, and {sum(wrong)} an innocent commit."
                f" A search takes {statistics.mean(rounds):.1f} rounds, {runs:.1f} runs,"
                f" {points:.0f} points and {requests:.0f} requests.",
                flush=True,
            )
    return int(is_wrong or bool(reports))


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
