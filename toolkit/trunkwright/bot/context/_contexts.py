"""What a feature is handed: for a thread, for a thread's summary, and after a run."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Protocol, TypeVar

from trunkwright.bot.context._effects import Effect
from trunkwright.bot.context._repository import RepositoryReader
from trunkwright.bot.state import Conversation
from trunkwright.forge import (
    Event,
    PullRequest,
    PullSummary,
    Push,
    Thread,
    ThreadSummary,
)
from trunkwright.settings import Config

# How long a pull request counts as recently active.
LATELY = timedelta(hours=1)
_Result = TypeVar("_Result")
_Cache = TypeVar("_Cache")


class ThreadContext(Protocol):
    """One issue or pull request, as it was last read, with the bot's own later comments."""

    @property
    def repository(self) -> RepositoryReader: ...
    @property
    def config(self) -> Config: ...
    @property
    def now(self) -> datetime: ...
    @property
    def thread(self) -> Thread: ...
    @property
    def pull(self) -> PullRequest: ...
    @property
    def conversation(self) -> Conversation: ...
    @property
    def destination(self) -> str:
        """The branch that it lands on."""

    @property
    def related(self) -> Mapping[int, "ThreadContext"]:
        """The other pull requests that `read_related` has read."""

    def read_related(self, numbers: Sequence[int]) -> Mapping[int, "ThreadContext"]:
        """Read those of the numbers that are pull requests. This one may be among them."""

    def can_write(self, login: str) -> bool: ...

    def head_pushes(self) -> list[Push]:
        """Return the latest moves of the head branch, newest first."""

    def head_arrival(self) -> datetime | None:
        """Return when the head last came to the branch, where GitHub has a record of it."""

    def cache(self, kind: type[_Cache]) -> _Cache:
        """Return a feature's own store for slow work. It lasts when a step starts over."""

    def perform(self, effect: Effect[_Result]) -> _Result:
        """Have the effect carried out. This may start the step over on a new snapshot."""


@dataclass(frozen=True)
class SummaryContext:
    """What is known of a pull request before the bot pays to read it in full."""

    repository: RepositoryReader
    summary: ThreadSummary
    pull: PullSummary
    conversation: Conversation
    # The event that started the run is about this one.
    is_subject: bool
    # The run looks at the whole repository, and not only at what woke it.
    is_sweep: bool
    # The run can afford a read that may find nothing to do.
    is_worth_a_guess: bool

    @property
    def age(self) -> timedelta:
        """How long ago something last happened there."""
        return self.repository.now - self.summary.active_at


class RunContext(Protocol):
    """What a feature gets for work on the whole repository, after the threads' turns."""

    @property
    def repository(self) -> RepositoryReader: ...
    @property
    def event(self) -> Event: ...
    @property
    def has_spare_quota(self) -> bool: ...

    def claim_quota(self) -> bool:
        """Return whether the quota allows work that nobody waits for.

        If not, the summary says so.
        """

    def can_afford(self, points: int, requests: int) -> bool:
        """Return whether so much quota is left. If not, the bot runs again when it is."""

    def read_pulls(self, numbers: Sequence[int]) -> Mapping[int, ThreadContext]:
        """Read afresh those of the numbers that are pull requests."""

    def act_on(self, number: int, step: Callable[[ThreadContext], bool]) -> bool:
        """Run a step on a fresh snapshot of a pull request that was read, and return its result."""

    def perform(self, effect: Effect[_Result]) -> _Result: ...
