"""The merge queue's state: who is in line, and the candidates that test them.

It is a file on a branch. It orders the work, and no merge is decided from it: each member
is judged again, and each tree is built again, before it lands. docs/formats.md defines it.
"""

import enum
import json
from collections.abc import Collection, Iterable
from dataclasses import asdict, dataclass, replace
from datetime import datetime
from typing import Any

import msgspec

from trunkwright import _paths
from trunkwright._errors import TrunkwrightError
from trunkwright.bot.state._failed_jobs import FailedJob, as_stored, from_stored
from trunkwright.bot.state._stored import DAMAGE, ObjectId, Time

FORMAT_VERSION = 1
# The file must fit in what GitHub's API returns of one.
MAX_MEMBERS = 1000


class Suspicion(enum.StrEnum):
    """How much speaks for a member being why its candidates fail."""

    NONE = "none"
    # A candidate failed that had only this member on top of trunk.
    FAILED_ONCE = "failed once"
    # Trunk has since passed without it, so another failure is its own.
    TRUNK_CLEARED = "trunk cleared"


@dataclass(frozen=True)
class Member:
    """A pull request in the line, pinned to its head."""

    number: int
    head: ObjectId
    base: str
    is_stack: bool = False
    has_priority: bool = False
    # Those that it affects, where the line has lanes. None: it may affect any.
    packages: tuple[str, ...] | None = None
    # How long the queue's checks took on the pull request itself.
    minutes: int | None = None
    # A digest of its summary. While that holds, the pull request is not read.
    seen: str = ""
    suspicion: Suspicion = Suspicion.NONE
    # The members that were ahead of it when it conflicted with them.
    waits_for: tuple[int, ...] = ()
    # It only undoes commits of its base, so no freeze holds it.
    is_revert: bool = False
    # How often a candidate that it led came to no result.
    lost_tries: int = 0
    # Its commit will be tagged, so its own tree must be one that is tested.
    is_release: bool = False

    @property
    def pin(self) -> tuple[int, str]:
        return self.number, self.head


@dataclass(frozen=True)
class Ci:
    """How a candidate is tested."""

    # The files of the workflows that must run on it, and those that the bot has to start.
    workflows: tuple[str, ...] = ()
    dispatched: tuple[str, ...] = ()
    # The queue's checks that filters rule out, for its base or for its lane.
    excused: tuple[str, ...] = ()
    # The end of some run will start no run of the bot.
    ends_silently: bool = False
    # A member changes a workflow, so a check that never comes may be its doing.
    is_edited: bool = False


@dataclass(frozen=True)
class Candidate:
    """Trunk with some members on top. With none, it tests trunk itself."""

    commit: ObjectId
    base: str
    started_at: Time
    # The number and the head of each member that has yet to land.
    members: tuple[tuple[int, ObjectId], ...]
    # Trunk's tree before the first of them, and after each.
    trees: tuple[ObjectId, ...]
    # Its last member or, if it has none, the member for whose sake trunk is tested.
    number: int
    ci: Ci = Ci()
    # Another lane has landed since, so `trees` are no longer those that were tested.
    is_carried: bool = False
    # A writer has restarted the queue. The line drops it and cancels its runs.
    is_dropped: bool = False
    # Those that the bot has read, with their earlier attempts.
    failed_jobs: tuple[FailedJob, ...] = ()

    @property
    def branch(self) -> str:
        return f"{_paths.CANDIDATE_PREFIX}{self.number}-{self.commit[:12]}"

    def on(self, tree: str) -> "Candidate | None":
        """Return what is left of it while trunk has this tree, or None if that voids it."""
        if tree not in self.trees:
            return None
        landed = self.trees.index(tree)
        if landed and landed == len(self.members):
            return None
        return replace(self, members=self.members[landed:], trees=self.trees[landed:])


class PauseCause(enum.StrEnum):
    """Why a line does not move."""

    FROZEN = "frozen"
    TRUNK_IS_RED = "trunk is red"
    CI_CANNOT_START = "CI cannot start"
    CI_DID_NOT_REPORT = "CI did not report"
    CI_WAS_CANCELLED = "CI was cancelled"
    CANDIDATE_WAS_MOVED = "candidate was moved"
    MUST_BE_UP_TO_DATE = "must be up to date"


@dataclass(frozen=True)
class Pause:
    """What holds one base branch's line up."""

    base: str
    cause: PauseCause
    # The issues, the checks or the workflows that it is about.
    names: tuple[str, ...] = ()
    # The link to a failed job, or what GitHub said.
    detail: str = ""
    # The members that it holds up, where other lanes go on.
    only: tuple[int, ...] = ()


@dataclass(frozen=True)
class QueueState:
    """Every line of the queue, with its candidates and its pauses."""

    # Those of all the base branches, in order.
    members: tuple[Member, ...] = ()
    candidates: tuple[Candidate, ...] = ()
    pauses: tuple[Pause, ...] = ()

    @property
    def bases(self) -> list[str]:
        return list(dict.fromkeys(member.base for member in self.members))

    def member(self, number: int) -> Member | None:
        return next((m for m in self.members if m.number == number), None)

    def line(self, base: str) -> list[Member]:
        return [member for member in self.members if member.base == base]

    def candidates_on(self, base: str) -> list[Candidate]:
        return [candidate for candidate in self.candidates if candidate.base == base]

    def pause_of(self, base: str) -> Pause | None:
        return next((pause for pause in self.pauses if pause.base == base), None)

    def pause_for(self, member: Member) -> Pause | None:
        pause = self.pause_of(member.base)
        return (
            None if pause and pause.only and member.number not in pause.only else pause
        )

    def with_pause(self, base: str, pause: Pause | None) -> "QueueState":
        if pause == self.pause_of(base):
            return self
        others = (other for other in self.pauses if other.base != base)
        return replace(self, pauses=tuple(filter(None, (*others, pause))))

    def joined_by(self, new: Member) -> "QueueState":
        """Return the state with this member.

        One that is there with that head keeps its place, unless it gains priority.
        """
        old = self.member(new.number)
        if old and (old.head, old.base) == (new.head, new.base):
            new = replace(
                new,
                suspicion=old.suspicion,
                waits_for=old.waits_for,
                lost_tries=old.lost_tries,
            )
            if old.has_priority or not new.has_priority:
                return self.updated([replace(new, has_priority=old.has_priority)])
        members = list(self.without([new.number]).members)
        ahead = (i + 1 for i, m in enumerate(members) if m.has_priority)
        members.insert(max(ahead, default=0) if new.has_priority else len(members), new)
        return replace(self, members=tuple(members))

    def updated(self, members: Iterable[Member]) -> "QueueState":
        new = {member.number: member for member in members}
        return replace(self, members=tuple(new.get(m.number, m) for m in self.members))

    def without_suspicion(self, members: Iterable[Member]) -> "QueueState":
        return self.updated(
            replace(m, suspicion=Suspicion.NONE, lost_tries=0) for m in members
        )

    def moving(self, base: str, is_frozen: bool) -> list[Member]:
        """Return the members of a line that may be tested and landed."""
        return [
            member for member in self.line(base) if member.is_revert or not is_frozen
        ]

    def moved_behind(self, member: Member, other: int) -> "QueueState":
        members = list(self.without([member.number]).members)
        members.insert([m.number for m in members].index(other) + 1, member)
        return replace(self, members=tuple(members))

    def without(self, numbers: Collection[int]) -> "QueueState":
        members = tuple(m for m in self.members if m.number not in numbers)
        return replace(self, members=members)

    def without_candidates(self, gone: Iterable[Candidate]) -> "QueueState":
        commits = {candidate.commit for candidate in gone}
        kept = tuple(c for c in self.candidates if c.commit not in commits)
        return replace(self, candidates=kept)

    def render(self) -> str:
        fields: dict[str, Any] = {"format": FORMAT_VERSION, **asdict(self)}
        for entry, candidate in zip(fields["candidates"], self.candidates, strict=True):
            del entry["failed_jobs"]
            if candidate.failed_jobs:
                entry["failed_jobs"] = as_stored(candidate.failed_jobs)
        return json.dumps(fields, separators=(",", ":"), default=datetime.isoformat)


def read_state(content: bytes | None) -> QueueState | None:
    """Parse the stored line. Return None if it is damaged."""
    try:
        fields = json.loads(content or b"{}")
        if fields["format"] > FORMAT_VERSION:
            raise TrunkwrightError(
                f"a later Trunkwright wrote the branch {_paths.QUEUE_STATE_BRANCH}; use"
                " that release, or delete the branch"
            )
        for entry in fields["candidates"]:
            entry["failed_jobs"] = from_stored(entry.get("failed_jobs"))
        # A file that lacks one of these is damaged, and is not an empty line.
        parts = {key: fields[key] for key in ("members", "candidates", "pauses")}
        state = msgspec.convert(parts, QueueState)
    except DAMAGE:
        return None
    if any(len(c.trees) != len(c.members) + 1 for c in state.candidates):
        return None
    return replace(state, members=tuple({m.number: m for m in state.members}.values()))
