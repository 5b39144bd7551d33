"""One go through the repository. No thread's failure holds up another."""

from collections import deque
from collections.abc import Iterable

from trunkwright._errors import UsageError
from trunkwright.bot.executor import RepositoryExecutor
from trunkwright.bot.features import FEATURES
from trunkwright.bot.reader import BATCH, LiveRepository, Priority
from trunkwright.bot.runtime._agenda import UNSURE_AT_ONCE, Task, make_agenda
from trunkwright.bot.runtime._contexts import LiveRun, LiveThread
from trunkwright.bot.runtime._failures import cause_of
from trunkwright.bot.runtime._reconcile import reconcile, report_unreadable
from trunkwright.bot.state import AutoState
from trunkwright.bot.text import log
from trunkwright.forge import (
    Event,
    ForgeError,
    Overview,
    PullRequest,
    RateLimited,
    Thread,
)

# A thread that takes this many further requests to read is a long one.
_LONG = 5
# So much of a description, which may have to be parsed, counts as a request.
_CHARACTERS_A_REQUEST = 10_000
_MOST_ROUNDS = 3


class Pass:
    def __init__(self, repository: LiveRepository, overview: Overview) -> None:
        self.repository, self.overview = repository, overview
        self.executor = RepositoryExecutor(repository)
        self.failures: list[str] = []
        self.handled: set[int] = set()
        self.merges_ended = 0
        # Those that this pass has read in full.
        self._threads: dict[int, LiveThread] = {}

    def _is_long(self, task: Task) -> bool:
        summary = self.overview.summaries.get(task.number)
        return bool(summary and summary.further_pages >= _LONG)

    def _admit(self, task: Task) -> tuple[bool, str | None]:
        """Return whether to read it now, and for whom."""
        budget, askers, needs = self.repository.budget, task.askers, Priority.OUTSIDER
        if task.number in self.handled:
            return False, None
        is_free = not askers
        # Anyone can make a thread long, and each read of it dear.
        if self._is_long(task) and not budget.allows(Priority.SPARE):
            askers = () if task.priority is Priority.COSMETIC else askers
            askers = tuple(who for who in askers if budget.turns_out_to_write(*who))
            is_free = is_free and task.priority is Priority.LANDING
            needs = Priority.SPARE
        admitted = (who for who in askers if budget.admits(*who, task.priority))
        payer = next((login for login, _ in admitted), None)
        if payer or (is_free and budget.allows(task.priority)):
            return True, payer
        if not task.is_guess:
            budget.leave(task.priority, needs)
        return False, None

    def _fail(self, number: int, error: Exception) -> None:
        if isinstance(error, RateLimited):
            raise error
        self.failures.append(f"#{number}: {cause_of(error)}")

    def _handle_thread(
        self, thread: Thread, read_at: int, unread: Exception | None = None
    ) -> None:
        try:
            context = LiveThread(self.executor, thread, read_at)
            if earlier := self._threads.get(thread.number):
                context.take_over_from(earlier)
            self._threads[thread.number] = context
            was_waiting = context.conversation.waiting
            if unread:
                report_unreadable(context, unread)
            else:
                reconcile(context)
            self.merges_ended += bool(was_waiting and not context.conversation.waiting)
            self.failures += (f"#{thread.number}: {text}" for text in context.failures)
        except Exception as error:
            self._fail(thread.number, error)

    def _handle_unreadable(self, number: int, error: Exception) -> None:
        summary = self.overview.summaries.get(number)
        if not (summary and self.repository.is_last_try) or isinstance(
            error, RateLimited
        ):
            return self._fail(number, error)
        self._handle_thread(summary.as_thread(), self.repository.changes, error)

    def _handle_batch(self, batch: dict[int, tuple[Task, str | None]]) -> None:
        repository = self.repository
        budget = self.repository.budget
        read_at = self.repository.changes
        first, earlier_requests = next(iter(batch)), repository.github.requests
        try:
            threads = repository.threads(list(batch))
        except Exception as error:
            with budget.charged_to(batch[first][1]):
                return self._handle_unreadable(first, error)
        cost = repository.github.requests - earlier_requests
        for thread in threads:
            task, payer = batch[thread.number]
            # Those before it in the batch may have used up what was left.
            if thread.number != first and not self._admit(task)[0]:
                continue
            with budget.charged_to(payer):
                if "comments" in thread.cut_short:
                    too_long = ForgeError("it has more than 5,000 comments or events")
                    self._handle_unreadable(thread.number, too_long)
                else:
                    self._handle_thread(thread, read_at)
                # Afterwards, or a dear read would leave nothing for what it was made for.
                description = thread.body if isinstance(thread, PullRequest) else ""
                budget.add_work(cost + len(description) // _CHARACTERS_A_REQUEST)
                cost = 0

    def _handle(self, tasks: Iterable[Task]) -> None:
        queue, size = deque(tasks), 1 if self.repository.is_last_try else BATCH
        while queue:
            batch: dict[int, tuple[Task, str | None]] = {}
            while (
                queue and len(batch) < size and not (batch and self._is_long(queue[0]))
            ):
                is_admitted, payer = self._admit(task := queue.popleft())
                if is_admitted:
                    batch.setdefault(task.number, (task, payer))
            if batch:
                self._handle_batch(batch)
                self.handled.update(batch)

    def go(self, event: Event) -> None:
        repository = self.repository
        agenda = make_agenda(repository, self.overview, event)
        self._handle(agenda.tasks)
        # While the guesses come true, the next may as well.
        ended = 0
        for start in range(0, len(agenda.doubtful), UNSURE_AT_ONCE):
            if ended == self.merges_ended:
                break
            ended = self.merges_ended
            self._handle(agenda.doubtful[start : start + UNSURE_AT_ONCE])
        log(f"looked at {len(self.handled)} issues and pull requests")
        self._follow_up()
        if self.executor.may_have_freed_merges:
            self.handled.clear()
            self._handle(Task(n, Priority.ANSWER) for n in self._waiting_on_others())
        # What is done for the whole repository can give threads more to do, and so on.
        for _ in range(_MOST_ROUNDS):
            failures = len(self.failures)
            self._after_threads(event)
            self._follow_up()
            if repository.stored.is_queue_saved or len(self.failures) > failures:
                return
        repository.budget.wants_retry = True

    def _follow_up(self) -> None:
        numbers, self.executor.follow_ups = self.executor.follow_ups, []
        self.handled.clear()
        self._handle(Task(number, Priority.ANSWER) for number in numbers)

    def _waiting_on_others(self) -> list[int]:
        """Return each `merge --auto` that lacks only what happens on another thread."""
        overview = self.overview
        overview.include(overview.labelled)
        waiting = {
            number: self.repository.conversation(summary.comments).waiting
            for number, summary in overview.summaries.items()
            if number in overview.labelled
        }
        waiting |= {n: read.conversation.waiting for n, read in self._threads.items()}
        return [
            number
            for number, merge in waiting.items()
            if merge and merge.marker.state == AutoState.ELSEWHERE
        ]

    def _after_threads(self, event: Event) -> None:
        context = LiveRun(self.executor, event, self._threads)
        for feature in FEATURES.features:
            try:
                feature.after_run(context)
            except (RateLimited, UsageError):
                raise
            except Exception as error:
                # The queue must go on, whatever a feature ahead of it meets.
                self.failures.append(cause_of(error))
