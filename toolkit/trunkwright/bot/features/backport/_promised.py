"""The backports that were asked for before the pull request landed."""

from trunkwright.bot.context import LabelPull, Refused, Reply, ThreadContext
from trunkwright.bot.features.backport import _messages as messages
from trunkwright.bot.features.backport._backport import open_backport
from trunkwright.bot.features.backport._commands import CherryPick
from trunkwright.bot.merging import CommandChanged
from trunkwright.bot.state import BACKPORT_LABEL, Conversation, Marker, settled
from trunkwright.bot.text import gave_up


def promised(conversation: Conversation) -> list[str]:
    """The commands that have yet to be carried out."""
    keys = (reply.marker.defers for reply in conversation.replies)
    return [
        key
        for key in keys
        if key and settled(key) not in conversation.completed_actions
    ]


def due_backports(context: ThreadContext) -> list[str]:
    pull = context.pull
    # In a locked thread a reply may be lost, and the label alone says what is owed.
    is_owed = not pull.is_locked or pull.has_label(BACKPORT_LABEL)
    return promised(context.conversation) if is_owed and not pull.is_open else []


def _settle(context: ThreadContext, key: str, text: str) -> None:
    context.perform(Reply(text, Marker(completed_actions=(settled(key),))))


def _fail(context: ThreadContext, key: str, text: str) -> None:
    """It was asked for a while ago, so whoever asked may no longer be looking."""
    received = context.conversation.command(key)
    recorded = (
        r.marker.asked_by
        for r in context.conversation.replies
        if r.marker.defers == key
    )
    asker = received.requester if received else next(recorded, None)
    _settle(context, key, messages.for_asker(asker, text))


def open_promised(context: ThreadContext, key: str) -> None:
    received = context.conversation.command(key)
    command = received.command if received and not received.comment.edited_at else None
    if not (received and isinstance(command, CherryPick)):
        return _fail(
            context,
            key,
            messages.backport_called_off(CommandChanged().text(context.config)),
        )
    try:
        _settle(context, key, open_backport(context, received, command))
    except Refused as refusal:
        _fail(context, key, messages.not_picked(command.onto, str(refusal)))


def give_up_promised(context: ThreadContext, key: str, cause: str) -> None:
    _fail(context, key, messages.backport_called_off(gave_up(None, cause)))


def clear_label(context: ThreadContext) -> None:
    pull = context.pull
    is_done = not (pull.is_open or promised(context.conversation))
    if is_done and pull.has_label(BACKPORT_LABEL):
        context.perform(LabelPull(pull.number, removed=[BACKPORT_LABEL]))
