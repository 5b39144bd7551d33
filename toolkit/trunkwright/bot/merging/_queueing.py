"""A merge that could land joins the queue instead, where the config has one."""

from dataclasses import replace
from datetime import timedelta

from trunkwright.bot.context._contexts import ThreadContext
from trunkwright.bot.context._effects import ReviseQueue
from trunkwright.bot.merging._attempt import MergeAttempt
from trunkwright.bot.merging._auto import summary_digest
from trunkwright.bot.merging.queue._places import as_reason, places_in
from trunkwright.bot.merging.rules._decision import Decision, Verdict
from trunkwright.bot.merging.rules.reasons._pull_request import Frozen
from trunkwright.bot.merging.rules.reasons._queue import NoCandidate, QueueNeedsWriter
from trunkwright.bot.merging.rules.reasons._reason import Reason
from trunkwright.bot.merging.rules.reasons._stack import LowerInStack
from trunkwright.bot.state._labels import PENDING_LABEL
from trunkwright.bot.state._queue import MAX_MEMBERS, Member
from trunkwright.settings._packages import affected_packages
from trunkwright.settings._patterns import uncovered
from trunkwright.settings._sections import Queue


def membership(context: ThreadContext) -> Member | None:
    """Its place in line, if that is for the head and the base that it has now."""
    pull = context.pull
    member = context.repository.queue.member(pull.number)
    is_same = member and (member.head, member.base) == (pull.head, context.destination)
    return member if is_same and context.config.queue else None


def _is_frozen(reason: Reason) -> bool:
    return isinstance(
        reason.reason if isinstance(reason, LowerInStack) else reason, Frozen
    )


def keeps_its_place(context: ThreadContext, decision: Decision) -> bool:
    """A freeze pauses the line, and ends no merge that is in it."""
    reasons = (*decision.blockers, *decision.waits)
    return bool(membership(context)) and all(map(_is_frozen, reasons))


def with_place(context: ThreadContext, decision: Decision) -> Decision:
    """For a member of the line, the decision is to wait for its turn."""
    repository, settings = context.repository, context.config.queue
    if not (settings and keeps_its_place(context, decision)):
        return decision
    state, base = repository.queue, context.destination
    places = places_in(state, base, settings.slots, context.now, repository.commit_url)
    member, place = next(p for p in places if p[0].number == context.pull.number)
    pause = state.pause_for(member)
    waits = (place, as_reason(pause)) if pause else (place,)
    return replace(decision, blockers=(), waits=waits)


def queue_fault(
    context: ThreadContext, attempt: MergeAttempt, decision: Decision
) -> Reason | None:
    """Why a merge that could land may not go into a candidate."""
    pull, waiting = context.pull, context.conversation.waiting
    writers = {review.author for review in pull.reviews if review.by_writer}
    if writers.isdisjoint(decision.approvers) and not context.can_write(
        attempt.received.requester
    ):
        return QueueNeedsWriter()
    # The bot could not say so when it ended this one, and it must not go round again.
    is_resumed = waiting and waiting.intent.command == attempt.received.key
    if is_resumed and pull.is_locked and not pull.has_label(PENDING_LABEL):
        return NoCandidate("It has already left the line.")
    members = context.repository.queue.members
    if len(members) >= MAX_MEMBERS and not membership(context):
        return NoCandidate(f"It holds {MAX_MEMBERS:,} pull requests already.")
    return None


def _packages(context: ThreadContext, settings: Queue) -> tuple[str, ...] | None:
    config, pull = context.config, context.pull
    if not settings.lanes or pull.is_stacked:
        return None
    sources = context.repository.rename_sources(pull) if pull.renamed_paths else ()
    paths = strays = [*pull.paths, *sources]
    for package in config.packages:
        strays = uncovered(package.paths, strays)
    names = affected_packages(config.packages, config.affects_all_packages, paths)
    return None if strays or len(names) == len(config.packages) else tuple(names)


def _minutes(context: ThreadContext, settings: Queue) -> int | None:
    spans = (
        check.finished_at - check.began_at
        for check in context.pull.checks
        if check.began_at and check.finished_at
        if any(name in check.name for name in settings.checks)
    )
    return -(-max(spans, default=timedelta()) // timedelta(minutes=1)) or None


def join(context: ThreadContext, attempt: MergeAttempt, settings: Queue) -> None:
    pull, repository, old = context.pull, context.repository, membership(context)
    member = Member(
        pull.number,
        pull.head,
        context.destination,
        is_stack=pull.is_stacked,
        has_priority=attempt.merge.priority is not None,
        packages=old.packages if old else _packages(context, settings),
        minutes=_minutes(context, settings),
        seen=summary_digest(pull, repository.policy),
    )
    context.perform(ReviseQueue(repository.queue.joined_by(member)))


def leave(context: ThreadContext) -> None:
    state = context.repository.queue
    context.perform(ReviseQueue(state.without([context.pull.number])))


def through_queue(
    context: ThreadContext, attempt: MergeAttempt, decision: Decision, settings: Queue
) -> Decision:
    """Joins the line or stays in it, where the decision allows. It never says to merge."""
    if decision.verdict is not Verdict.MERGE and not keeps_its_place(context, decision):
        return decision
    if fault := queue_fault(context, attempt, decision):
        return replace(decision, blockers=(fault,), waits=())
    join(context, attempt, settings)
    return with_place(context, decision)
