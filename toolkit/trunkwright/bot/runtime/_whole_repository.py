"""The repository as a whole, once its threads have had their turn."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from trunkwright.bot.context import Effect, ThreadContext
from trunkwright.bot.executor import RepositoryExecutor
from trunkwright.bot.reader import Priority
from trunkwright.bot.runtime._reconcile import until_fresh
from trunkwright.bot.runtime._thread import LiveThread, read_pulls
from trunkwright.forge import Event

_Result = TypeVar("_Result")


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
