"""The trunk watch's state: what is broken, and how far the search for its cause has come.

It is a file on a branch, which exists only while trunk has a failed job. docs/formats.md
defines it.
"""

import enum
import json
from dataclasses import asdict, dataclass, replace
from datetime import datetime
from typing import Annotated

import msgspec

from trunkwright import _paths
from trunkwright.bot.state._failed_jobs import FailedJob, as_stored, from_stored
from trunkwright.bot.state._stored import DAMAGE, ObjectId, Time
from trunkwright.failures import Failure

FORMAT_VERSION = 1


class ProbeResult(enum.StrEnum):
    """What one run says of a commit."""

    RUNNING = "running"
    # It has one of the breakage's failures.
    FAILED = "failed"
    PASSED = "passed"
    # It ran to its end, and has only other failures.
    FAILED_OTHERWISE = "failed otherwise"
    # It was cancelled, or did not get as far.
    UNKNOWN = "unknown"


@dataclass(frozen=True)
class Probe:
    """One run of the failing workflow on an earlier commit, from a branch of its own."""

    commit: ObjectId
    # It tells the branches on one commit apart.
    id: Annotated[str, msgspec.Meta(pattern=r"\A[0-9a-f]{1,20}\Z")]
    started_at: Time
    # What the branch points to: the commit, or a copy that starts no other workflow.
    tip: ObjectId
    result: ProbeResult = ProbeResult.RUNNING
    run: int | None = None
    # The ids of those of the breakage's failures that it has.
    failures: tuple[str, ...] = ()

    @property
    def branch(self) -> str:
        return f"{_paths.PROBE_PREFIX}{self.commit[:12]}-{self.id}"


class Conclusion(enum.StrEnum):
    """What a search has come to."""

    CULPRIT = "culprit"
    # The last green commit now fails too, so no commit is to blame.
    OUTSIDE = "outside"
    # The red commit has since passed.
    CHANCE = "chance"
    # There was no search, or it could not go on.
    UNDECIDED = "undecided"


@dataclass(frozen=True)
class Breakage:
    """A workflow that has stayed red on trunk, or such a check of other CI."""

    name: str
    # The workflow's file. It is empty for other CI.
    file: str
    # The commit on which it stayed red, that run, and how often it failed there.
    commit: ObjectId
    run: int | None
    failed_attempts: int
    # The name and the address of each failed check.
    jobs: tuple[tuple[str, str], ...]
    failures: tuple[Failure, ...] = ()
    last_green: ObjectId | None = None
    # The id and the title of each commit after that one, up to the red one.
    suspects: tuple[tuple[ObjectId, str], ...] = ()
    probes: tuple[Probe, ...] = ()
    # The commits on which the workflow may not or cannot be run.
    untestable: tuple[ObjectId, ...] = ()
    # Why some commits, or all, are not tested.
    obstacle: str = ""
    conclusion: Conclusion | None = None
    culprit: ObjectId | None = None
    # What the bot has done about the culprit, or what is left to do. Empty until then.
    outcome: str = ""

    @property
    def source(self) -> str:
        return self.file or self.name

    @property
    def running(self) -> list[Probe]:
        return [p for p in self.probes if p.result is ProbeResult.RUNNING]


@dataclass(frozen=True)
class WatchState:
    """All that is broken on trunk, and the one issue on it."""

    breakages: tuple[Breakage, ...] = ()
    # None: it has yet to be opened. 0: GitHub refused to open one.
    issue: int | None = None
    # Trunk's failed jobs that have been read, so that each is read once.
    failed_jobs: tuple[FailedJob, ...] = ()

    @property
    def running(self) -> list[Probe]:
        return [probe for breakage in self.breakages for probe in breakage.running]

    def issue_on(self, failure: Failure) -> int | None:
        """Return the issue's number if trunk has this very failure."""
        known = (f.signature for breakage in self.breakages for f in breakage.failures)
        return self.issue or None if failure.signature in known else None

    def with_breakage(self, new: Breakage) -> "WatchState":
        by_source = {b.source: b for b in self.breakages} | {new.source: new}
        return replace(self, breakages=tuple(by_source.values()))

    def render(self) -> str:
        fields = {"format": FORMAT_VERSION, **asdict(self)}
        fields["failed_jobs"] = as_stored(self.failed_jobs)
        return json.dumps(fields, separators=(",", ":"), default=datetime.isoformat)


def read_watch(content: bytes | None) -> WatchState | None:
    """Parse the stored state. Return None if it is damaged, or a later release's."""
    try:
        fields = json.loads(content or b"{}")
        if fields["format"] != FORMAT_VERSION:
            return None
        state = msgspec.convert(
            {k: fields[k] for k in ("breakages", "issue")}, WatchState
        )
        return replace(state, failed_jobs=from_stored(fields.get("failed_jobs")))
    except DAMAGE:
        return None
