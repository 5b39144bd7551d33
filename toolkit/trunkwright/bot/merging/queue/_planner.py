"""Chooses the next move for one base branch's line.

A green candidate lands all its members. After a red one, the free slots split its members
until one fails alone on trunk. That one goes to the back of the next round, and leaves if
it fails alone again though trunk has passed without it.
"""

import enum
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from trunkwright.bot.merging.queue._lanes import lanes_of
from trunkwright.bot.state import Candidate, Member, QueueState, Suspicion

# The most members that one slot adds to a round. With more, most batches hold a culprit.
BATCH = 6
_REDS_OF_A_RED_TRUNK = 2


class Result(enum.Enum):
    RUNNING = enum.auto()
    GREEN = enum.auto()
    RED = enum.auto()


@dataclass(frozen=True)
class LandBatch:
    candidate: Candidate


@dataclass(frozen=True)
class Eject:
    member: Member
    candidate: Candidate


@dataclass(frozen=True)
class Start:
    """Start candidates with the first so many members of a lane.

    A size of 0 tests trunk.
    """

    lane: tuple[Member, ...]
    sizes: tuple[int, ...]


@dataclass(frozen=True)
class Revise:
    """Change the state alone, as by dropping candidates."""

    state: QueueState


@dataclass(frozen=True)
class Rest:
    """Nothing is to be done until something changes."""

    # The candidates that show trunk itself to be red, if they do.
    red_trunk: tuple[Candidate, ...] = ()


Move = LandBatch | Eject | Start | Revise | Rest


def with_trunk_cleared(state: QueueState, lane: Sequence[Member]) -> QueueState:
    """Note on a lane's suspects that a candidate without them has passed."""
    return state.updated(
        replace(member, suspicion=Suspicion.TRUNK_CLEARED)
        for member in lane
        if member.suspicion is Suspicion.FAILED_ONCE
    )


def _spread(start: int, end: int, count: int) -> list[int]:
    """Return up to `count` sizes above `start`, evenly apart. The last is `end`."""
    steps = (start + -(-(end - start) * k // count) for k in range(1, count + 1))
    return sorted(set(steps) - {start})


class _LanePlanner:
    def __init__(
        self,
        state: QueueState,
        lane: Sequence[Member],
        results: Mapping[Candidate, Result],
        slots: int,
        free: int,
    ) -> None:
        self.state, self.lane, self.results = state, tuple(lane), results
        self.slots, self.free = slots, free

    def having(self, result: Result, members: bool = True) -> list[Candidate]:
        """Return the candidates with that result, shortest first."""
        found = (c for c in self.results if self.results[c] is result)
        found = (c for c in found if bool(c.members) == members)
        return sorted(found, key=lambda candidate: len(candidate.members))

    def start(self, sizes: Sequence[int]) -> Move:
        sizes = sizes[: max(self.free, 0)]
        return Start(self.lane, tuple(sizes)) if sizes else Rest()

    def drop(self, candidates: Sequence[Candidate]) -> Move:
        return Revise(self.state.without_candidates(candidates))

    def test_trunk(self) -> Move:
        if self.having(Result.RUNNING, members=False):
            return Rest()
        running = self.having(Result.RUNNING)
        return self.drop(running[-1:]) if running and self.free < 1 else self.start([0])

    def while_trunk_is_red(self, evidence: Sequence[Candidate]) -> Move:
        """Choose a move while trunk is red.

        A member may be the fix, so each new line is tried once.
        """
        if wronged := [m for m in self.lane if m.suspicion is not Suspicion.NONE]:
            return Revise(self.state.without_suspicion(wronged))
        last = self.lane[-1]
        line = self.state.line(last.base)
        behind = [m for m in line[line.index(last) :] if not m.is_release]
        if last.is_release and behind:
            return Revise(self.state.moved_behind(last, behind[-1].number))
        sizes = {min(len(self.lane), BATCH * self.slots)}
        sizes |= {1} if self.lane[0].has_priority else set()
        tried = [candidate for candidate in self.results if candidate.members]
        if old := [c for c in self.having(Result.RED) if len(c.members) not in sizes]:
            return self.drop(old)
        move = self.start(sorted(sizes - {len(c.members) for c in tried}))
        return move if isinstance(move, Start) else Rest(tuple(evidence))

    def after_failing_alone(self, candidate: Candidate) -> Move:
        first = self.lane[0]
        if first.suspicion is Suspicion.TRUNK_CLEARED:
            return Eject(first, candidate)
        if first.suspicion is Suspicion.FAILED_ONCE:
            return self.test_trunk()
        first = replace(first, suspicion=Suspicion.FAILED_ONCE)
        with_it = (other for other in self.results if other.members)
        return Revise(self.state.without_candidates(with_it).updated([first]))

    def passers(self, suspect: Member, room: int) -> list[Member]:
        """Return the members behind a suspect that fit into this round ahead of it."""
        behind = self.lane[self.lane.index(suspect) + 1 :]
        return [
            member
            for member in behind
            if member.suspicion is Suspicion.NONE
            and member.has_priority >= suspect.has_priority
        ][: max(room, 0)]

    def split(self, size: int) -> Move:
        running = self.having(Result.RUNNING)
        if any(len(candidate.members) < size for candidate in running):
            return Rest()
        if running:
            return self.drop(running)
        return self.start(_spread(0, size, self.free + 1)[:-1])

    def extend(self) -> Move:
        lane, running = self.lane, self.having(Result.RUNNING)
        unsure = [m for m in lane if m.suspicion is Suspicion.FAILED_ONCE]
        is_alone = lane[0] in unsure and (
            self.slots == 1 or not self.passers(lane[0], 1)
        )
        doubts_trunk = is_alone or len(unsure) > 1
        if doubts_trunk and self.free > 0 and not self.having(Result.RUNNING, False):
            return self.start([0])
        done = len(running[-1].members) if running else 0
        end = min(len(lane), done + BATCH * self.free)
        suspects = (i for i in range(end) if lane[i].suspicion is not Suspicion.NONE)
        if (suspect := next(suspects, None)) is None:
            return self.start(_spread(done, end, self.free))
        # A suspect is tested as the only difference between two candidates, and nobody
        # is built on top of it.
        if suspect < done:
            return Rest()
        passers = self.passers(
            lane[suspect], BATCH * (self.free - 1) - (suspect - done)
        )
        if passers:
            return Revise(self.state.moved_behind(lane[suspect], passers[-1].number))
        return self.start([*_spread(done, suspect, max(self.free - 1, 1)), suspect + 1])

    def move(self) -> Move:
        if green := self.having(Result.GREEN):
            return LandBatch(green[-1])
        if self.having(Result.GREEN, members=False):
            controls = (
                candidate for candidate in self.results if not candidate.members
            )
            state = with_trunk_cleared(self.state, self.lane)
            return Revise(state.without_candidates(controls))
        if red_trunk := self.having(Result.RED, members=False):
            if len(red_trunk) < _REDS_OF_A_RED_TRUNK:
                return self.test_trunk()
            return self.while_trunk_is_red(red_trunk)
        if not (red := self.having(Result.RED)):
            return self.extend()
        if len(red[0].members) == 1:
            return self.after_failing_alone(red[0])
        return self.split(len(red[0].members))


def is_of_lane(candidate: Candidate, lane: Sequence[Member]) -> bool:
    if not candidate.members:
        return any(member.number == candidate.number for member in lane)
    front = lane[: len(candidate.members)]
    return candidate.members == tuple(member.pin for member in front)


def _with_conflicts_retried(
    state: QueueState, base: str, is_frozen: bool
) -> QueueState:
    """Bring back the members whose conflict has gone, behind those under test so that
    they void nothing.
    """
    line = state.moving(base, is_frozen)
    able = {member.number for member in line if not member.waits_for}
    tested = {
        n for candidate in state.candidates_on(base) for n, _ in candidate.members
    }
    for place, member in reversed(list(enumerate(line))):
        if member.waits_for and not able.issuperset(member.waits_for):
            member = replace(member, waits_for=())
            state = state.updated([member])
            if later := [m for m in line[place:] if m.number in tested]:
                state = state.moved_behind(member, later[-1].number)
    return state


def next_move(
    state: QueueState,
    base: str,
    results: Mapping[str, Result],
    slots: int,
    is_frozen: bool = False,
    lent: int = 0,
) -> Move:
    """Choose a line's next move.

    Its candidates must stand on trunk as it is, and `results` has each by its commit.
    `lent` slots are running a search for what broke trunk, but the line always has one.
    """
    if (revised := _with_conflicts_retried(state, base, is_frozen)) != state:
        return Revise(revised)
    lanes = lanes_of(state.moving(base, is_frozen))
    candidates = state.candidates_on(base)
    of_lanes = [
        {c: results[c.commit] for c in candidates if is_of_lane(c, lane)}
        for lane in lanes
    ]
    if strays := [c for c in candidates if not any(c in own for own in of_lanes)]:
        return Revise(state.without_candidates(strays))
    busy = [list(own.values()).count(Result.RUNNING) for own in of_lanes]
    share = max(slots // max(len(lanes), 1), 1)
    free = slots - min(lent, slots - 1) - sum(busy)
    moves = [
        _LanePlanner(state, lane, own, share, min(share - used, free)).move()
        for lane, own, used in zip(lanes, of_lanes, busy, strict=True)
    ]
    for kind in (LandBatch, Eject, Revise, Start):
        if move := next((move for move in moves if isinstance(move, kind)), None):
            return move
    return Rest(
        tuple(c for move in moves if isinstance(move, Rest) for c in move.red_trunk)
    )
