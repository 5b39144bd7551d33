"""Chooses the threads that a run reads in full, and their order, from their summaries.

A snapshot costs several times what a summary does, so a thread is read only where
something is owed on it, or where it has changed in a way that matters.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta

from trunkwright.bot.commands import Command, ReceivedCommand
from trunkwright.bot.context import LATELY, NeedsReading, SummaryContext
from trunkwright.bot.features import FEATURES
from trunkwright.bot.merging import (
    Merge,
    awaited_runs,
    shows_news,
    summary_digest,
    surely_waits_for_ci,
    unseen_checks,
)
from trunkwright.bot.reader import LiveRepository, Priority
from trunkwright.bot.runtime._fairness import is_vouched_for, priority_of
from trunkwright.bot.runtime._survey import BUSY_REACH
from trunkwright.bot.state import (
    COMMAND_LIFETIME,
    IDLE_LABEL,
    PENDING_LABEL,
    AutoState,
    Conversation,
    Member,
    WaitingMerge,
)
from trunkwright.forge import Event, Overview, PullSummary, ThreadSummary

_JUST_NOW = timedelta(minutes=2)
# So many snapshots cost about one point.
UNSURE_AT_ONCE = 3
# An event's run reads one request's worth of threads unasked. The sweep takes the rest.
_MOST_UNASKED = 10
Askers = tuple[tuple[str, bool], ...]


@dataclass(frozen=True)
class Task:
    number: int
    priority: Priority
    # Those it is for, each with whether GitHub calls them a member. With nobody, the
    # limit on work for outsiders does not hold.
    askers: Askers = ()
    # Probably nothing is owed there, so the bot is not woken if it has to be left.
    is_guess: bool = False


@dataclass(frozen=True)
class Agenda:
    tasks: list[Task]
    # Waiting merges where nothing runs, but which are probably stuck. Likeliest first.
    doubtful: list[Task]


class _Sorter:
    def __init__(
        self, repository: LiveRepository, overview: Overview, event: Event
    ) -> None:
        self.repository, self.overview, self.event = repository, overview, event
        self.now, self.labelled = repository.now, set(overview.labelled)
        self.has_spare = repository.budget.allows(Priority.SPARE)
        # A dispatch may only be a wake-up, and a busy hour has many of those.
        self.is_sweep = event.is_schedule or (event.is_sweep and self.has_spare)
        heads = {n: s.pull.head for n, s in overview.summaries.items() if s.pull}
        self.pulls_at = Counter(heads.values())
        self.subjects = {event.number, *(n for n in heads if heads[n] == event.commit)}
        self.landings: list[Task] = []
        self.unsure: list[tuple[tuple[bool, bool, int, timedelta], Task]] = []
        self.commands: list[tuple[list[ReceivedCommand], bool, int]] = []
        self.promised: list[Task] = []
        self.unasked: list[tuple[tuple[bool, timedelta], Task]] = []

    def is_worth_a_guess(self, summary: ThreadSummary) -> bool:
        """Return whether to read a thread that may have no news.

        Every run would repeat that read.
        """
        age = self.now - summary.active_at
        if summary.number in self.subjects or age <= _JUST_NOW:
            return True
        reach = COMMAND_LIFETIME if self.is_sweep else LATELY
        return (self.has_spare or self.is_sweep) and age <= reach

    def add(self, summary: ThreadSummary) -> None:
        repository, number, pull = self.repository, summary.number, summary.pull
        conversation = repository.conversation(summary.comments)
        hidden = summary.missing_until
        commands = [
            received
            for received in conversation.unanswered(repository.oldest_command)
            if not hidden or received.comment.created_at >= hidden
        ]
        if commands and (self.is_worth_a_guess(summary) or not summary.is_locked):
            is_vouched = any(
                is_vouched_for(received, summary.author, pull, conversation, self.now)
                for received in commands
            )
            self.commands.append((commands, is_vouched, number))
        author = ((summary.author, summary.is_by_member),) if summary.author else ()
        # An old comment may have been edited.
        may_hide_a_command = hidden and (
            hidden >= repository.oldest_command
            or summary.updated_at > conversation.last_reply_at
        )
        if may_hide_a_command and self.is_worth_a_guess(summary):
            last = summary.comments[-1] if summary.comments else None
            asker = ((last.author, last.is_by_member),) if last and last.author else ()
            self.promised.append(
                Task(number, Priority.ANSWER, asker or author, is_guess=True)
            )
        has_duplicate = any(
            c.author == repository.login for c in conversation.duplicates
        )
        if has_duplicate:
            self.promised.append(Task(number, Priority.ANSWER, author))
        if pull:
            self.add_pull(summary, pull, conversation, author)

    def add_pull(
        self,
        summary: ThreadSummary,
        pull: PullSummary,
        conversation: Conversation,
        author: Askers,
    ) -> None:
        number = summary.number
        context = SummaryContext(
            self.repository,
            summary,
            pull,
            conversation,
            is_subject=number in self.subjects,
            is_sweep=self.is_sweep,
            is_worth_a_guess=self.is_worth_a_guess(summary),
        )
        if not self.repository.config_problems:
            self.add_for_features(context, author)
        if member := self.repository.stored.queue.member(number):
            self.add_member(context, member)
        elif number in self.labelled or conversation.waiting:
            waiting = conversation.waiting
            if not (waiting and self.add_auto(context, waiting, author)):
                self.add_waiting(summary, pull, conversation)
        if self.is_out_of_date(context):
            rank = (not context.is_subject, context.age)
            askers = () if conversation.waiting else author
            self.unasked.append((rank, Task(number, Priority.COSMETIC, askers)))

    def add_member(self, context: SummaryContext, member: Member) -> None:
        """Schedule a member of the line that may have to leave it.

        The queue reads the others before they land.
        """
        pull, conversation = context.pull, context.conversation
        waiting, policy = conversation.waiting, self.repository.policy
        below = waiting.intent.below if waiting else ()
        is_same = (pull.head, pull.base) == (member.head, member.base)
        has_news = summary_digest(pull, policy) != member.seen and not (
            is_same and surely_waits_for_ci(pull, policy)
        )
        if (
            has_news
            or not (pull.is_open and pull.has_label(PENDING_LABEL))
            or not (waiting or context.summary.missing_until)
            or self.subjects.intersection(below)
        ):
            self.landings.append(Task(member.number, Priority.LANDING))

    def add_auto(
        self, context: SummaryContext, waiting: WaitingMerge, author: Askers
    ) -> bool:
        """Schedule a `merge --auto`.

        Return False for one to be treated like any other waiting merge.
        """
        pull, number = context.pull, context.summary.number
        if not waiting.intent.auto or self.is_upset(
            context.summary, pull, context.conversation
        ):
            return False
        below = filter(None, map(self.overview.summaries.get, waiting.intent.below))
        if (
            shows_news(pull, waiting, self.repository.policy)
            or pull.has_label(IDLE_LABEL) != waiting.marker.is_idle
            or any(map(self.is_worth_a_guess, below))
        ):
            # Anyone can make news on a pull request of their own.
            if pull.is_approved_by_member:
                self.landings.append(Task(number, Priority.LANDING))
            else:
                self.promised.append(Task(number, Priority.ANSWER, author))
        elif waiting.marker.state == AutoState.CHECKS:
            return False
        elif waiting.marker.state == AutoState.ELSEWHERE or (
            context.is_subject and not surely_waits_for_ci(pull, self.repository.policy)
        ):
            rank = (not context.is_subject, True, 0, context.age)
            self.unsure.append((rank, Task(number, Priority.ANSWER)))
        return True

    def add_waiting(
        self, summary: ThreadSummary, pull: PullSummary, conversation: Conversation
    ) -> None:
        number, waiting, progress = summary.number, conversation.waiting, pull.progress
        if not pull.has_label(PENDING_LABEL) and summary.is_locked:
            return  # It has ended, and the bot could not say so.
        below = waiting.intent.below if waiting else ()
        if self.is_upset(summary, pull, conversation) or self.subjects.intersection(
            below
        ):
            return self.landings.append(Task(number, Priority.LANDING))
        # What is running may be another pull request's.
        policy = self.repository.policy
        if surely_waits_for_ci(pull, policy) and self.pulls_at[pull.head] == 1:
            return
        is_running = bool(awaited_runs(pull, policy))
        unseen = unseen_checks(pull, policy) + bool(below) + is_running
        # Not its last update, which any comment renews.
        times = (progress.changed_at, waiting.reply.created_at if waiting else None)
        age = self.now - max(filter(None, times), default=summary.updated_at)
        # Earlier runs have read one whose checks ended a while ago.
        is_stale, is_subject = age > BUSY_REACH, number in self.subjects
        task = Task(number, Priority.ANSWER if is_stale else Priority.LANDING)
        if not is_stale and (is_subject or not unseen):
            self.landings.append(task)
        else:
            self.unsure.append(((not is_subject, is_stale, unseen, age), task))

    def is_upset(
        self, summary: ThreadSummary, pull: PullSummary, conversation: Conversation
    ) -> bool:
        """Return whether the merge may end now, though checks are running."""
        if not (pull.is_open and pull.has_label(PENDING_LABEL)):
            return True
        # What lies before the newest comments is read when the checks have ended.
        is_whole = not summary.missing_until
        if not (waiting := conversation.waiting):
            return is_whole
        intent, received = waiting.intent, conversation.command(waiting.intent.command)
        merge = received.command if received else None
        return bool(
            (pull.head != intent.head and not intent.auto)
            or (pull.base != intent.base and self.is_worth_a_guess(summary))
            or self.now >= waiting.deadline(self.repository.config)
            or (merge.force is not None if isinstance(merge, Merge) else is_whole)
            or conversation.tampered_since(waiting.reply.created_at)
        )

    def add_for_features(self, context: SummaryContext, author: Askers) -> None:
        number = context.summary.number
        needs = {feature.needs_reading(context) for feature in FEATURES.features}
        if NeedsReading.YES in needs:
            self.promised.append(Task(number, Priority.ANSWER, author))
        elif NeedsReading.PERHAPS in needs and context.is_worth_a_guess:
            self.promised.append(Task(number, Priority.ANSWER, author, is_guess=True))

    def is_out_of_date(self, context: SummaryContext) -> bool:
        """Return whether the bot's notices there may be, though nobody is waiting for them."""
        summary, pull = context.summary, context.pull
        is_waiting = summary.number in self.labelled
        is_informed = is_waiting or FEATURES.informs(self.repository.config)
        if summary.is_locked or not is_informed:
            return False
        # A summary shows no job, no freeze and no conflict.
        if self.is_sweep and (is_waiting or context.age <= LATELY):
            return True
        if context.is_subject and (self.has_spare or not pull.progress.is_running):
            return True
        answers = {feature.is_out_of_date(context) for feature in FEATURES.features}
        if answers != {None} or not pull.is_open:
            return True in answers
        setbacks = (at for at, _ in pull.progress.setbacks)
        changed_at = max((summary.updated_at, *setbacks))
        return (
            context.is_worth_a_guess and changed_at > context.conversation.last_reply_at
        )

    def command_tasks(self) -> Iterator[tuple[bool, Task]]:
        """Yield the threads with commands: members' in the order of writing, then
        whoever asks least.
        """
        counts = Counter(
            received.requester
            for commands, *_ in self.commands
            for received in commands
        )
        ranked = []
        for commands, is_vouched, number in self.commands:
            askers = {
                (received.requester, received.comment.is_by_member)
                for received in commands
            }
            best = sorted(askers, key=lambda a: (not a[1], counts[a[0]], a[0]))
            is_first = is_vouched or best[0][1]
            priority = min(map(priority_of, commands), key=lambda p: p.value)
            task = Task(number, priority, () if is_vouched else tuple(best))
            load = 0 if is_first else counts[best[0][0]]
            # By the last, so that no command runs ahead of an earlier one elsewhere.
            ranked.append(((load, commands[-1].comment.created_at), is_first, task))
        for _, is_first, task in sorted(ranked, key=lambda entry: entry[0]):
            yield is_first, task

    def count_up_to_a_freeze(self, tasks: list[Task]) -> int:
        """Count the tasks up to the last that may freeze merges.

        These go ahead even of waiting merges.
        """
        config = self.repository.config
        freezing = {
            number
            for commands, _, number in self.commands
            for command in (received.command for received in commands)
            if isinstance(command, Command)
            and FEATURES.handler(command).may_freeze(command, config)
        }
        return max(
            (i + 1 for i, t in enumerate(tasks) if t.number in freezing), default=0
        )

    def count_of_unsure(self) -> int:
        """Return how many to read: a few, or all that have just ended and look alike."""
        if self.is_sweep or self.has_spare or self.event.may_end_a_freeze:
            return len(self.unsure)
        fresh = [unseen for (*_, unseen, age), _ in self.unsure if age <= _JUST_NOW]
        alike = fresh.count(min(fresh, default=0))
        return max(UNSURE_AT_ONCE, min(alike, _MOST_UNASKED))

    def agenda(self) -> Agenda:
        overview = self.overview
        unseen = [
            n
            for n in overview.labelled
            if not (n in overview.summaries or n in overview.idle)
            and not self.repository.stored.queue.member(n)
        ]
        commands = list(self.command_tasks())
        first = [task for is_first, task in commands if is_first]
        self.landings.sort(key=lambda task: overview.summaries[task.number].updated_at)
        unasked = [task for _, task in sorted(self.unasked, key=lambda pair: pair[0])]
        unsure = [task for _, task in sorted(self.unsure, key=lambda pair: pair[0])]
        ahead, count = self.count_up_to_a_freeze(first), self.count_of_unsure()
        tasks = [
            *first[:ahead],
            *self.landings,
            *(Task(number, Priority.LANDING) for number in unseen),
            *first[ahead:],
            *unsure[:count],
            *(task for is_first, task in commands if not is_first),
            *sorted(self.promised, key=lambda task: task.is_guess),
            *(Task(number, Priority.OUTSIDER) for number in overview.unreadable),
            *(unasked if self.is_sweep else unasked[:_MOST_UNASKED]),
        ]
        return Agenda(tasks, unsure[count:])


def make_agenda(repository: LiveRepository, overview: Overview, event: Event) -> Agenda:
    sorter = _Sorter(repository, overview, event)
    for summary in overview.summaries.values():
        try:
            sorter.add(summary)
        except Exception:
            # The read in full meets the same trouble, and deals with it for this thread.
            sorter.promised.append(Task(summary.number, Priority.OUTSIDER))
    return sorter.agenda()
