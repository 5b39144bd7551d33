"""`cancel`, and a command that was edited, which may cancel too."""

from dataclasses import replace

from trunkwright.bot.commands._comment_reader import ReceivedCommand
from trunkwright.bot.context._contexts import ThreadContext
from trunkwright.bot.context._effects import Answer, Reply
from trunkwright.bot.merging import _messages as messages
from trunkwright.bot.merging._carrying_out import resume_merge
from trunkwright.bot.merging._commands import Cancel, Merge
from trunkwright.bot.merging._github_queue import take_back
from trunkwright.bot.merging._interference import cancel_after, canceller
from trunkwright.bot.merging._landing import finish_earlier_landing
from trunkwright.bot.merging._queueing import leave
from trunkwright.bot.merging.rules._decision import Decision
from trunkwright.bot.merging.rules._people import may_cancel
from trunkwright.bot.merging.rules.reasons._command import Cancelled
from trunkwright.bot.state._marker import Marker
from trunkwright.bot.text._escape import paragraphs
from trunkwright.forge._model import PullRequest, same_login


def _may_end_the_wait(context: ThreadContext, cancel: ReceivedCommand) -> bool:
    waiting = context.conversation.waiting
    return waiting is not None and may_cancel(
        context, canceller(cancel), waiting.asked_by(context.conversation)
    )


def _announce(
    context: ThreadContext, cancel: ReceivedCommand, merges: list[ReceivedCommand]
) -> None:
    """One reply answers the cancel and those merges, and ends the one that waits."""
    conversation, by = context.conversation, canceller(cancel) or cancel.requester
    waiting = conversation.waiting if _may_end_the_wait(context, cancel) else None
    if waiting or not conversation.waiting:
        take_back(context)
        leave(context)
    marker = Marker.joined(map(conversation.answer_to, (*merges, cancel)))
    askers = [waiting.asked_by(conversation)] if waiting else []
    askers += (merge.requester for merge in merges)
    text = messages.cancelled(
        context.pull,
        waiting.intent.head if waiting else context.pull.head,
        Decision(blockers=(Cancelled(by),)),
        [login for login in askers if not same_login(login, by)],
        context.config,
    )
    context.perform(
        Reply(
            paragraphs(
                text,
                messages.OTHER_STILL_WAITS if conversation.waiting != waiting else None,
            ),
            replace(marker, ends=waiting.intent.command if waiting else None),
        )
    )


def is_overtaken_by_cancel(context: ThreadContext, merge: ReceivedCommand) -> bool:
    """Answer it, and each other merge that a `cancel` ended before the bot got to it."""
    if not (cancel := cancel_after(context, merge)):
        return False
    merges = [
        received
        for received in context.conversation.unanswered(merge.comment.created_at)
        if isinstance(received.command, Merge)
        and received.is_before(cancel)
        and may_cancel(context, canceller(cancel), received.requester)
    ]
    _announce(context, cancel, merges)
    return True


def handle_cancel(
    context: ThreadContext, received: ReceivedCommand, command: Cancel
) -> None:
    waiting = context.conversation.waiting
    # A run may have died between a stack's push and its reply.
    is_too_late = waiting and finish_earlier_landing(context, waiting.intent.command)
    if waiting is None or is_too_late or context.pull.landing:
        is_under = context.pull.is_stacked and context.pull.is_open
        context.perform(
            Answer(
                received,
                messages.CANCELS_ABOVE if is_under else messages.NOTHING_TO_CANCEL,
            )
        )
    elif _may_end_the_wait(context, received):
        _announce(context, received, [])
    else:
        context.perform(Answer(received, messages.MAY_NOT_CANCEL))


def handle_edited(context: ThreadContext, received: ReceivedCommand) -> None:
    """It is answered once for each edit, and is never run. But it can end a merge."""
    conversation = context.conversation
    if isinstance(context.thread, PullRequest) and (waiting := conversation.waiting):
        if waiting.intent.command.partition("/")[0] == received.comment.key:
            return resume_merge(context, waiting)
        merge = conversation.command(waiting.intent.command)
        later = conversation.commands_after(merge) if merge else ()
        if any(c.comment == received.comment and c.command == Cancel() for c in later):
            return handle_cancel(context, replace(received, text="cancel"), Cancel())
    context.perform(Answer(received, messages.EDITED))
