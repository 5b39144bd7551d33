"""Where each member stands in its line, and when it should land."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from trunkwright.bot.merging.queue._lanes import lanes_of
from trunkwright.bot.merging.queue._planner import BATCH
from trunkwright.bot.merging.rules.reasons import InQueue, QueuePaused
from trunkwright.bot.state import Member, Pause, QueueState


def as_reason(pause: Pause) -> QueuePaused:
    """Return a pause as the reason why a merge waits."""
    return QueuePaused(pause.base, pause.cause, pause.names, pause.detail)


def places_in(
    state: QueueState,
    base: str,
    slots: int,
    now: datetime,
    commits_url: str,
) -> Iterator[tuple[Member, InQueue]]:
    """Yield each member with its place, and when it should land.

    The estimate assumes that nothing fails, and that CI takes as long as it usually did
    on the pull requests.
    """
    line = state.line(base)
    times = sorted(member.minutes for member in line if member.minutes)
    usual = timedelta(minutes=times[len(times) // 2]) if times else None
    candidates = sorted(
        (c for c in state.candidates_on(base) if not c.is_dropped),
        key=lambda c: -len(c.members),
    )
    tested_by = {number: c for c in candidates for number, _ in c.members}
    starts: dict[int, tuple[datetime, int]] = {}
    for lane in lanes_of(line):
        tested = [tested_by[m.number] for m in lane if m.number in tested_by]
        for index, member in enumerate(lane):
            if index < len(tested):
                starts[member.number] = (tested[index].started_at, 1)
                continue
            rounds = 1 + (index - len(tested)) // (BATCH * slots)
            is_full = len({candidate.commit for candidate in tested}) >= slots
            starts[member.number] = (
                (tested[0].started_at, rounds + 1) if is_full else (now, rounds)
            )
    for place, member in enumerate(line, 1):
        candidate, estimate = tested_by.get(member.number), None
        if usual and member.number in starts and not state.pause_for(member):
            start, rounds = starts[member.number]
            estimate = max(start + usual * rounds, now).isoformat()
        url = f"{commits_url}/{candidate.commit}/checks" if candidate else None
        yield member, InQueue(base, place, url, estimate, member.waits_for)


def standing_of(state: QueueState, number: int) -> tuple[object, ...] | None:
    """Return the facts of a member's place whose change calls for a new status comment."""
    if not (member := state.member(number)):
        return None
    holders = (c for c in state.candidates if member.pin in c.members)
    first = min(holders, key=lambda candidate: len(candidate.members), default=None)
    place = state.line(member.base).index(member)
    return place, first and first.commit, member.waits_for, state.pause_for(member)
