"""The contexts that features are handed, backed by the reader and the executor."""

from collections.abc import Callable, Sequence
from datetime import datetime
from typing import Any, TypeVar, cast

from trunkwright.bot.context import Effect, ThreadContext
from trunkwright.bot.executor import RepositoryExecutor, StartOver, ThreadExecutor
from trunkwright.bot.reader import BATCH, Priority, Snapshot
from trunkwright.bot.state import Conversation
from trunkwright.forge import Event, ForgeError, PullRequest, Push, Thread

_Result = TypeVar("_Result")
_Cache = TypeVar("_Cache")
_MOST_READS = 8


class LiveThread:
    """The `ThreadContext` that features are handed. The rest of it is the runtime's."""

    def __init__(
        self, shared: RepositoryExecutor, thread: Thread, read_at: int
    ) -> None:
        self._shared, self.repository = shared, shared.repository
        self.config, self.budget = self.repository.config, self.repository.budget
        self._snapshot = Snapshot(self.repository, thread, read_at)
        self.executor = ThreadExecutor(shared, self._snapshot)
        self.related: dict[int, LiveThread] = {}
        self._caches: dict[type, Any] = {}
        # The commands taken up so far, in order. None is taken up twice.
        self.handled: list[str] = []
        # The commands that failed in this turn, and are left to a later run.
        self.stuck: set[str] = set()
        self.failures: list[str] = []

    @property
    def now(self) -> datetime:
        return self.repository.now

    @property
    def thread(self) -> Thread:
        return self._snapshot.thread

    @property
    def pull(self) -> PullRequest:
        return self._snapshot.pull

    @property
    def conversation(self) -> Conversation:
        return self._snapshot.conversation

    @property
    def destination(self) -> str:
        pull = self.pull
        # A closed pull request keeps the name that its base had before a rename.
        is_trunk = pull.is_stacked or not (pull.is_open or pull.base_tip)
        return self.repository.default_branch if is_trunk else pull.base

    def take_over_from(self, earlier: "LiveThread") -> None:
        """Keep what the bot wrote in an earlier turn, which a new read may not show yet."""
        self._snapshot.keep_writes_of(earlier._snapshot)

    def read_related(self, numbers: Sequence[int]) -> dict[int, "LiveThread"]:
        others = [n for n in numbers if n != self.thread.number]
        seen = read_pulls(self._shared, others, self.related)
        return seen | {self.thread.number: self}

    def can_write(self, login: str) -> bool:
        return self.repository.people.can_write(login)

    def head_pushes(self) -> list[Push]:
        return self._snapshot.head_pushes()

    def head_arrival(self) -> datetime | None:
        return self._snapshot.head_arrival()

    def cache(self, kind: type[_Cache]) -> _Cache:
        if kind not in self._caches:
            self._caches[kind] = kind()
        return cast(_Cache, self._caches[kind])

    def perform(self, effect: Effect[_Result]) -> _Result:
        return self.executor.perform(effect)


def read_pulls(
    shared: RepositoryExecutor, numbers: Sequence[int], known: dict[int, LiveThread]
) -> dict[int, LiveThread]:
    """Read those of the numbers that are pull requests.

    Each is renewed in `known`, or added.
    """
    repository, pulls = shared.repository, {}
    for start in range(0, len(numbers), BATCH):
        for pull in repository.threads(numbers[start : start + BATCH]):
            if not isinstance(pull, PullRequest):
                continue
            if context := known.get(pull.number):
                context.executor.renew(pull)
            else:
                context = LiveThread(shared, pull, repository.changes)
            pulls[pull.number] = known[pull.number] = context
    return pulls


def until_fresh(context: LiveThread, step: Callable[[LiveThread], bool | None]) -> bool:
    # A step that wrote something before it started over is not going round.
    reads, github = 0, context.repository.github
    while reads < _MOST_READS:
        writes = github.writes
        try:
            is_there_more = bool(step(context))
            context.executor.end_step()
            return is_there_more
        except StartOver:
            reads += writes == github.writes
            context.executor.read_again()
    raise ForgeError("it kept changing while the bot was reading it")


class LiveRun:
    """The `RunContext` that features are handed."""

    def __init__(
        self, executor: RepositoryExecutor, event: Event, threads: dict[int, LiveThread]
    ) -> None:
        self._executor, self.repository, self.event = (
            executor,
            executor.repository,
            event,
        )
        # Those that this pass has read. Each remembers what the bot has written there.
        self._threads = threads

    @property
    def has_spare_quota(self) -> bool:
        return self.repository.budget.allows(Priority.SPARE)

    def claim_quota(self) -> bool:
        return self.repository.budget.claim(Priority.COSMETIC)

    def can_afford(self, points: int, requests: int) -> bool:
        return self.repository.budget.claim_amounts(points, requests)

    def read_pulls(self, numbers: Sequence[int]) -> dict[int, LiveThread]:
        return read_pulls(self._executor, numbers, self._threads)

    def act_on(self, number: int, step: Callable[[ThreadContext], bool]) -> bool:
        def on_a_fresh_snapshot(context: LiveThread) -> bool:
            context.executor.require_fresh()
            return step(context)

        return until_fresh(self._threads[number], on_a_fresh_snapshot)

    def perform(self, effect: Effect[_Result]) -> _Result:
        return self._executor.perform(effect)
