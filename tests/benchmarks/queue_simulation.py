"""Drives the queue's planner, or a simpler strategy, through a model of a busy trunk.

CI takes 30 minutes. Some pull requests break on any trunk, and some runs fail by chance.
"""

import itertools
import random
import statistics
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from trunkwright.bot.merging.queue._planner import (
    Eject,
    LandBatch,
    Rest,
    Result,
    Revise,
    Start,
    next_move,
    with_trunk_cleared,
)
from trunkwright.bot.state import Candidate, Member, QueueState

CI_MINUTES, SLOTS = 30, 5
BASE = "main"
_SOME_TIME = datetime(2000, 1, 1, tzinfo=UTC)


def _sizes(state, results, result):
    return [len(c.members) for c in state.candidates if results[c.commit] is result]


def _simple_move(state, results, sizes_to_start):
    """What the usual queues share: a green prefix lands, and one that is red alone leaves."""
    line = tuple(state.members)
    pins = tuple(member.pin for member in line)
    if strays := [c for c in state.candidates if c.members != pins[: len(c.members)]]:
        return Revise(state.without_candidates(strays))
    for candidate in sorted(state.candidates, key=lambda c: -len(c.members)):
        if results[candidate.commit] is Result.GREEN:
            return LandBatch(candidate)
        if results[candidate.commit] is Result.RED and len(candidate.members) == 1:
            return Eject(line[0], candidate)
    running, red = (_sizes(state, results, r) for r in (Result.RUNNING, Result.RED))
    sizes = tuple(sizes_to_start(len(line), running, red))
    return Start(line, sizes) if sizes else Rest()


def a_run_for_each(state, base, results, slots):
    def sizes(length, running, red):
        return (n for n in range(1, min(length, slots) + 1) if n not in running + red)

    return _simple_move(state, results, sizes)


def batch_and_halve(state, base, results, slots):
    def sizes(length, running, red):
        if length and not running:
            yield min(red) // 2 if red else min(length, 16)

    return _simple_move(state, results, sizes)


@dataclass
class Outcome:
    mean_minutes: float
    runs_a_pull_request: float
    share_of_good_ejected: float


class Simulation:
    def __init__(
        self, culprits=(), flake_rate=0.0, seed=0, plan=next_move, slots=SLOTS
    ):
        self.culprits, self.flake_rate = set(culprits), flake_rate
        self.random, self.plan, self.slots = random.Random(seed), plan, slots
        self.state, self.now, self.trunk = QueueState(), 0.0, "0"
        self.is_trunk_red, self.rest = False, Rest()
        self.joined, self.landed, self.ejected = {}, {}, []
        # By each candidate's commit: when its run ends, and how.
        self.runs, self._ids = {}, itertools.count()

    def join(self, number, **fields):
        self.joined[number] = self.now
        self.state = self.state.joined_by(Member(number, "head", BASE, **fields))

    def _start(self, members, number):
        trees = [self.trunk]
        for member in members:
            trees.append(str(hash((trees[-1], member.number))))
        pins, commit = tuple(m.pin for m in members), str(next(self._ids))
        candidate = Candidate(commit, BASE, _SOME_TIME, pins, tuple(trees), number)
        self.state = replace(self.state, candidates=(*self.state.candidates, candidate))
        is_broken = self.is_trunk_red or self.culprits & {m.number for m in members}
        fails = is_broken or self.random.random() < self.flake_rate
        self.runs[commit] = (
            self.now + CI_MINUTES,
            Result.RED if fails else Result.GREEN,
        )

    def _land(self, candidate):
        numbers = [number for number, _ in candidate.members]
        self.landed |= dict.fromkeys(numbers, self.now)
        self.trunk = candidate.trees[-1]
        state = with_trunk_cleared(self.state, self.state.members).without(numbers)
        left = filter(None, (c.on(self.trunk) for c in state.candidates))
        self.state = replace(state, candidates=tuple(left))

    def results(self):
        runs = ((c.commit, *self.runs[c.commit]) for c in self.state.candidates)
        return {
            commit: result if end <= self.now else Result.RUNNING
            for commit, end, result in runs
        }

    def settle(self):
        while True:
            match self.plan(self.state, BASE, self.results(), self.slots):
                case LandBatch(candidate):
                    self._land(candidate)
                case Eject(member):
                    self.ejected.append(member.number)
                    self.state = self.state.without([member.number])
                case Start(lane, sizes):
                    for size in sizes:
                        self._start(lane[:size], lane[max(size - 1, 0)].number)
                case Revise(state):
                    self.state = state
                case Rest() as rest:
                    self.rest = rest
                    assert (
                        list(self.results().values()).count(Result.RUNNING)
                        <= self.slots
                    )
                    return

    def next_end(self):
        ends = (self.runs[candidate.commit][0] for candidate in self.state.candidates)
        return min((end for end in ends if end > self.now), default=None)

    def run_until(self, time=float("inf")):
        self.settle()
        while (end := self.next_end()) is not None and end <= time:
            self.now = end
            self.settle()


def under_load(plan, per_hour, seed, count=2000, breaking=0.03, flake_rate=0.02):
    draw = random.Random(seed)
    culprits = [number for number in range(count) if draw.random() < breaking]
    simulation, time = Simulation(culprits, flake_rate, seed + 1000, plan), 0.0
    for number in range(count):
        time += draw.expovariate(per_hour / 60)
        simulation.run_until(time)
        simulation.now = time
        simulation.join(number)
    simulation.run_until()
    landed = simulation.landed
    assert not landed.keys() & simulation.culprits
    waits = (landed[number] - simulation.joined[number] for number in landed)
    wronged = set(simulation.ejected) - simulation.culprits
    assert len(landed) + len(simulation.ejected) == count, "the line is stuck"
    return Outcome(
        statistics.mean(waits),
        len(simulation.runs) / len(landed),
        len(wronged) / (count - len(culprits)),
    )
