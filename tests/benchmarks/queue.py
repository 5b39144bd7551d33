"""The merge queue: its planner beside two others, and what the bot spends on it."""

import contextlib
import io
import statistics
import time
from unittest import mock

from tests.benchmarks.busy_hour import CONFIG, HOUR, BusyHour
from tests.benchmarks.queue_simulation import (
    BASE,
    CI_MINUTES,
    SLOTS,
    Simulation,
    a_run_for_each,
    batch_and_halve,
    under_load,
)
from tests.benchmarks.timing import print_machine
from tests.support.harness import Repository
from tests.support.queue_ci import QueueCi
from tests.support.sandbox import Sandbox
from trunkwright.bot.merging.queue._planner import next_move

PLANS = {
    "A run for each": a_run_for_each,
    "Batch and halve": batch_and_halve,
    "Ours": next_move,
}
SEEDS = range(5)


def strategies():
    print("\nMean minutes to land / runs a landing / good pull requests ejected")
    for per_hour in (1, 4, 8, 16):
        cells = []
        for name, plan in PLANS.items():
            outcomes = (
                vars(under_load(plan, per_hour, seed)).values() for seed in SEEDS
            )
            wait, runs, wronged = map(statistics.mean, zip(*outcomes, strict=True))
            cells.append(f"{name} {wait:5.0f} / {runs:.2f} / {wronged:.2%}")
        print(f"{per_hour:2} an hour: {' | '.join(cells)}", flush=True)


def one_culprit():
    rounds = []
    for culprit in range(20):
        simulation = Simulation([culprit])
        for number in range(20):
            simulation.join(number)
        simulation.run_until()
        assert simulation.ejected == [culprit] and len(simulation.landed) == 19
        rounds.append(round(simulation.now / CI_MINUTES))
    print(f"\nOne culprit among 20: {min(rounds)} to {max(rounds)} rounds of CI")


def planner_time():
    simulation = Simulation()
    for number in range(200):
        simulation.join(number)
    simulation.settle()
    arguments, times = (simulation.state, BASE, simulation.results(), SLOTS), []
    for _ in range(101):
        start = time.perf_counter()
        next_move(*arguments)
        times.append(time.perf_counter() - start)
    print(f"A move with 200 in line: {statistics.median(times) * 1000:.2f} ms")


@contextlib.contextmanager
def quiet_repository():
    with (
        Sandbox() as sandbox,
        mock.patch("trunkwright.forge._client.pause", sandbox.pause),
        contextlib.redirect_stdout(io.StringIO()),
    ):
        yield Repository(sandbox)


class QueueHour(BusyHour):
    """The busy hour with 16 pull requests an hour, for three hours. One breaks trunk."""

    def __init__(self, repo):
        super().__init__(repo, count=48, opening=3 * HOUR)
        self.ci, self._seen = QueueCi(repo, config=CONFIG), set()

    def _files(self):
        return {"broken": ""} if len(self.pulls) == 20 else None

    def _run(self):
        # So that it runs every 20 seconds after the first hour too.
        self.repo.hub.events[:0] = [("workflow_run", {})]
        has_run = super()._run()
        for run in set(self.ci.running) - self._seen:
            self._seen.add(run)
            self._at(self.now + CI_MINUTES * 60, self._finish, run)
        return has_run

    def _finish(self, run):
        if run in self.ci.running:
            self.ci.finish(run)


def busy_hours():
    with quiet_repository() as repo:
        hour = QueueHour(repo)
        hours = [hour.play() for _ in range(3)]
    print("\n16 pull requests an hour, and a run every 20 seconds")
    for number, spent in enumerate(hours):
        landed = spent.landed - (hours[number - 1].landed if number else 0)
        print(
            f"Hour {number + 1}: {spent.points} points, {spent.rest} REST, {landed} landed"
        )


def long_line():
    rows = []
    with quiet_repository() as repo:
        limits, login = repo.hub.limits, repo.bot_token.account.login
        ci = QueueCi(repo, config=CONFIG)
        for start in range(0, 200, 20):
            ci.line(*map(str, range(start, start + 20)), moves_trunk=not start)
            repo.hub.clock.advance(hours=1.1)
        repo.run("workflow_run")
        repo.hub.clock.advance(hours=1.1)

        def measure(name, action):
            limits.leave(repo.bot_token, "graphql", 650)
            before, requests = limits.spent.copy(), len(repo.sandbox.traffic)
            start, landed = time.perf_counter(), len(ci.landed)
            action()
            seconds, spent = time.perf_counter() - start, limits.spent - before
            git = sum(request.is_git for request in repo.sandbox.traffic[requests:])
            rows.append(
                f"{name}: {spent[login, 'graphql']} points, {spent[login, 'core']} REST,"
                f" {git} git requests, {len(ci.landed) - landed} landed, {seconds:.1f} s"
            )

        ci.repo.open_issue().write("@bot queue --restart", by="maintainer")
        measure("Five candidates start", repo.deliver)
        repo.hub.clock.advance(minutes=20)
        measure("Nothing is new", lambda: repo.run("workflow_run"))
        for run in ci.running:
            ci.finish(run)
        measure("They pass, and five more start", lambda: repo.run("workflow_dispatch"))
    print("\nOne run with 200 in line", *rows, sep="\n")


if __name__ == "__main__":
    print_machine()
    for benchmark in (strategies, one_culprit, planner_time, busy_hours, long_line):
        benchmark()
