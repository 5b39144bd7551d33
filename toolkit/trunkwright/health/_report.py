"""What the page says, as data. Its JSON has these fields, and docs/formats.md defines it."""

import enum
import json
from dataclasses import dataclass, field
from datetime import date, datetime

FORMAT_VERSION = 1


@dataclass
class Entry:
    """A commit of the default branch."""

    commit: str
    title: str
    at: datetime


@dataclass
class Day:
    """How many commits landed on one day, in UTC. Forced merges are among the merges."""

    date: date
    merges: int = 0
    forced: int = 0
    reverts: int = 0
    # The commits that name no pull request, and are no reverts.
    other_commits: int = 0


@dataclass
class ForcedMerge(Entry):
    """A merge with `-f`, and the checks, the freezes and the queue that it skipped."""

    by: str
    reason: str
    skipped: list[str]
    was_reverted: bool = False


@dataclass
class PassedOver(Entry):
    """A failed check that did not keep a merge from landing."""

    check: str
    # `retried`, `merge -i`, or the cause for which `triage` excused it.
    why: str
    # Who used `merge -i`, and the reason that they gave.
    by: str | None = None
    reason: str | None = None
    # For a retry, some of the tests that had failed.
    tests: list[str] = field(default_factory=list)


@dataclass
class Revert(Entry):
    """A commit that undid another, and how long that one had been on trunk."""

    by: str
    reason: str | None
    classification: str | None
    reverted_commit: str | None = None
    seconds: int | None = None


@dataclass
class Bypass(Entry):
    """A commit that went around the bot or, where there is none, around pull requests."""

    author: str
    pull_request: int | None


@dataclass
class FlakyTest:
    """A test that failed and then passed, with how often it did on each day."""

    test: str
    days: dict[str, int]
    issue: int | None = None

    @property
    def count(self) -> int:
        return sum(self.days.values())


@dataclass
class History:
    """What git alone shows of the period. Each list has the newest first, but for the days."""

    days: list[Day] = field(default_factory=list)
    forced: list[ForcedMerge] = field(default_factory=list)
    passed_over: list[PassedOver] = field(default_factory=list)
    reverts: list[Revert] = field(default_factory=list)
    # `trunkwright` or `pytorchbot`, if one of them merges here.
    bot: str | None = None
    around_the_bot: list[Bypass] = field(default_factory=list)


class Result(enum.StrEnum):
    """What a job came to on one commit."""

    PASSED = "passed"
    FAILED = "failed"
    RUNNING = "running"
    CANCELLED = "cancelled"
    SKIPPED = "skipped"


@dataclass
class Cell:
    """One job on one commit."""

    result: Result
    url: str | None
    # It does not make trunk red: it is optional or unstable, or ran in a search.
    is_advisory: bool = False
    # A line for each of its first failures. None: its log was not read.
    failures: list[str] | None = None


@dataclass
class Row(Entry):
    """A commit with its jobs by name, and whether trunk was green there, if that is known."""

    jobs: dict[str, Cell]
    is_green: bool | None = None


@dataclass
class Timing:
    """How long something took each time, in seconds and oldest first."""

    name: str
    seconds: list[int]

    @property
    def median(self) -> int:
        return sorted(self.seconds)[len(self.seconds) // 2]


@dataclass
class Line:
    """One base branch's line in the merge queue."""

    base: str
    pull_requests: list[int]
    pause: str | None


@dataclass
class StableBranch:
    """How many commits the stable branch lacks, and the age of the oldest of them."""

    branch: str
    commits_behind: int
    seconds_behind: int


@dataclass
class Ci:
    """What a token adds."""

    commits: list[Row] = field(default_factory=list)
    # Of the time since the first of those commits that had a result.
    green_share: float | None = None
    green_share_since: datetime | None = None
    # The issue on a red trunk.
    issue: int | None = None
    slowest_jobs: list[Timing] = field(default_factory=list)
    # By the runner's labels.
    waits_for_runners: list[Timing] = field(default_factory=list)
    # None: the repository has no queue.
    queue: list[Line] | None = None
    merge_to_landed: Timing | None = None
    stable_branch: StableBranch | None = None


@dataclass
class Report:
    """The health of one repository over a period."""

    repository: str
    url: str | None
    branch: str
    since: datetime
    until: datetime
    history: History = field(default_factory=History)
    flaky_tests: list[FlakyTest] = field(default_factory=list)
    ci: Ci | None = None
    # A sentence on each thing that the page lacks, with why.
    left_out: list[str] = field(default_factory=list)

    def as_json(self) -> str:
        def plain(value: object) -> object:
            return value.isoformat() if isinstance(value, date) else vars(value)

        return json.dumps({"format": FORMAT_VERSION, **vars(self)}, default=plain)
