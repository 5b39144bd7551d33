"""For a merge that does not land now: records that it waits, or says why it cannot."""

from dataclasses import replace

from trunkwright.bot.context._contexts import ThreadContext
from trunkwright.bot.context._effects import (
    Answer,
    EditReply,
    Reply,
    SetPendingLabel,
    WakeUp,
)
from trunkwright.bot.merging import _messages as messages
from trunkwright.bot.merging._attempt import MergeAttempt
from trunkwright.bot.merging._auto import with_state
from trunkwright.bot.merging._github_queue import take_back
from trunkwright.bot.merging._queueing import leave
from trunkwright.bot.merging.rules._decision import Decision, Verdict
from trunkwright.bot.merging.rules._people import may_cancel
from trunkwright.bot.merging.rules.reasons._github import InGithubQueue
from trunkwright.bot.merging.rules.reasons._queue import InQueue
from trunkwright.bot.state._conversation import WaitingMerge
from trunkwright.bot.state._marker import Marker
from trunkwright.bot.text._escape import paragraphs


def is_waiting(context: ThreadContext, key: str) -> bool:
    waiting = context.conversation.waiting
    return waiting is not None and waiting.intent.command == key


def closing_marker(context: ThreadContext, key: str) -> Marker:
    if is_waiting(context, key):
        return replace(context.conversation.answer_to_edit_of(key), ends=key)
    return Marker(answers=(key,))


def turn_down(
    context: ThreadContext, key: str, why: Decision, preface: str | None = None
) -> None:
    """Refuse a new command, or cancel its intent aloud."""
    pull, waiting = context.pull, context.conversation.waiting
    if waiting and is_waiting(context, key):
        take_back(context)
        leave(context)
        asker = [] if pull.landing else [waiting.asked_by(context.conversation)]
        text = messages.cancelled(pull, waiting.intent.head, why, asker, context.config)
    else:
        text = messages.refused(pull, why, context.config)
    context.perform(Reply(paragraphs(preface, text), closing_marker(context, key)))


def _waiting_text(context: ThreadContext, attempt: MergeAttempt, why: Decision) -> str:
    merge, config = attempt.merge, context.config
    if not merge.is_auto:
        return messages.waiting(attempt.intent.head, why, config)
    head = attempt.intent.head if attempt.preface else context.pull.head
    return messages.waiting_automatically(head, merge.follows_pushes, why, config)


def _may_not_replace(
    context: ThreadContext, attempt: MergeAttempt, earlier: WaitingMerge
) -> bool:
    """Otherwise a passer-by could take a merge over, and then cancel it."""
    requester, asker = attempt.received.requester, earlier.asked_by(
        context.conversation
    )
    if earlier.intent.auto or attempt.merge.is_auto:
        return not may_cancel(context, requester, asker)
    return earlier.intent.head == attempt.intent.head and not context.can_write(
        requester
    )


def wait(context: ThreadContext, attempt: MergeAttempt, decision: Decision) -> None:
    received, earlier = attempt.received, context.conversation.waiting
    if decision.changes_in:
        context.perform(WakeUp(decision.changes_in))
    is_queued = any(isinstance(r, InQueue | InGithubQueue) for r in decision.waits)
    text = paragraphs(attempt.preface, _waiting_text(context, attempt, decision))
    if is_queued and not attempt.merge.is_auto:
        queued = messages.queued(attempt.intent.head, decision, context.config)
        text = paragraphs(attempt.preface, queued)
    told = f"queued {received.key}"
    intent = replace(attempt.intent, below=tuple(n for n, _ in decision.below))
    if earlier and is_waiting(context, received.key):
        if not is_queued:
            take_back(context)
            leave(context)
        if is_queued and not intent.auto:
            if told not in context.conversation.completed_actions:
                context.perform(Reply(text, Marker(completed_actions=(told,))))
        elif intent.auto:
            marker = with_state(
                context, replace(earlier.marker, intent=intent), decision
            )
            context.perform(EditReply(earlier.reply, text, marker))
        return
    if earlier and _may_not_replace(context, attempt, earlier):
        return context.perform(Answer(received, messages.already_waiting(intent.head)))
    ends = earlier.intent.command if earlier else None
    marker = Marker((received.key,), ends, intent, asked_by=received.requester)
    if intent.auto:
        marker = with_state(context, marker, decision)
    elif is_queued:
        marker = replace(marker, completed_actions=(told,))
    # The label comes first, so that no intent is ever out of the index.
    context.perform(SetPendingLabel(True, marker.is_idle and not earlier))
    context.perform(Reply(text, marker))


def refuse_or_wait(
    context: ThreadContext, attempt: MergeAttempt, decision: Decision
) -> None:
    if decision.verdict is Verdict.REFUSE:
        turn_down(context, attempt.received.key, decision, attempt.preface)
    else:
        wait(context, attempt, decision)
