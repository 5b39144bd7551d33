"""Whether somebody who may end a merge has done so, by a `cancel` or by a label."""

from datetime import datetime, timedelta

from trunkwright._release_labels import is_breaking_label, kind_and_value
from trunkwright.bot.commands._comment_reader import ReceivedCommand
from trunkwright.bot.commands._labels import Unlabel
from trunkwright.bot.context._contexts import ThreadContext
from trunkwright.bot.merging._commands import Cancel
from trunkwright.bot.merging.rules._people import may_cancel
from trunkwright.forge._model import LabelEvent

_REPLY_LAG = timedelta(minutes=1)


def canceller(cancel: ReceivedCommand) -> str | None:
    """An edited `cancel` still stops a merge, as the word of whoever edited it."""
    return cancel.comment.editor if cancel.comment.edited_at else cancel.requester


def cancel_after(
    context: ThreadContext, merge: ReceivedCommand, only_open: bool = False
) -> ReceivedCommand | None:
    """On this thread, which may be one under the merge's own in a stack."""
    for received in context.conversation.commands_after(merge, only_open):
        if isinstance(received.command, Cancel) and may_cancel(
            context, canceller(received), merge.requester
        ):
            return received
    return None


def open_cancel(context: ThreadContext) -> ReceivedCommand | None:
    """One that ends the waiting merge, and has yet to be answered."""
    waiting = context.conversation.waiting
    merge = waiting and context.conversation.command(waiting.intent.command)
    return cancel_after(context, merge, only_open=True) if merge else None


def _is_entitled(
    context: ThreadContext, event: LabelEvent, since: datetime, requester: str
) -> bool:
    if not context.conversation.is_bot(event.actor):
        return may_cancel(context, event.actor, requester)
    # Only writers can have the bot add a flow's label, but anyone can have it unlabel.
    was_asked_for = any(
        reply.marker.answers
        and event.label in reply.comment.body
        and event.at <= reply.comment.created_at <= event.at + _REPLY_LAG
        for reply in context.conversation.replies
    )
    # What nobody asked for was done by the owner of the bot's PAT.
    return (
        event.is_added
        or not was_asked_for
        or any(
            isinstance(received.command, Unlabel)
            and event.label.lower() in " ".join(received.command.names).lower()
            and may_cancel(context, received.requester, requester)
            for received in context.conversation.commands(since)
        )
    )


def labels_as_asked(
    context: ThreadContext, since: datetime, requester: str
) -> tuple[str, ...]:
    """The labels, but for what would end or stall a merge that was asked for at `since`
    and was done by somebody who may not cancel it."""
    pull, config = context.pull, context.config
    labels = dict.fromkeys(pull.labels)
    changes: dict[str, list[LabelEvent]] = {}
    for event in pull.label_events:
        if event.at >= since:
            changes.setdefault(event.label, []).append(event)
    for label, events in changes.items():
        was_on, is_on = not events[0].is_added, label in labels
        is_needed = (config.require_release_labels and kind_and_value(label)) or (
            config.require_breaking_label and is_breaking_label(label)
        )
        is_hindrance = (was_on and not is_on and is_needed) or (
            is_on and not was_on and (config.flow(label) or config.is_hold(label))
        )
        if is_hindrance and not any(
            _is_entitled(context, event, since, requester)
            for event in events
            if event.is_added == is_on
        ):
            labels.pop(label) if is_on else labels.setdefault(label)
    return tuple(labels)
