"""Whose command a run takes up now, so that no outsider can keep it from the others."""

from collections import Counter
from collections.abc import Sequence
from datetime import datetime, timedelta

from trunkwright.bot.commands import MAX_COMMANDS_PER_COMMENT, Command, ReceivedCommand
from trunkwright.bot.context import Reply
from trunkwright.bot.features import FEATURES
from trunkwright.bot.merging import open_cancel
from trunkwright.bot.reader import Priority
from trunkwright.bot.runtime._contexts import LiveThread
from trunkwright.bot.state import Conversation, Marker
from trunkwright.bot.text import series
from trunkwright.forge import PullSummary, same_login

_MOST_VOUCHED_REPLIES_AN_HOUR = 5
# Outsiders' commands that are run, though there is no room, to get to a writer's.
_MOST_TAKEN_ALONG = 3
# As many as fit in a marker.
_MOST_DISMISSED = 1500


def priority_of(received: ReceivedCommand) -> Priority:
    command = received.command
    is_urgent = isinstance(command, Command) and FEATURES.handler(command).is_urgent
    return Priority.LANDING if is_urgent else Priority.ANSWER


def is_vouched_for(
    received: ReceivedCommand,
    author: str | None,
    pull: PullSummary | None,
    conversation: Conversation,
    now: datetime,
) -> bool:
    """Return whether it is one of an author's first few merges or cancels on work that
    a member approved.
    """
    if not (pull and pull.is_open and same_login(received.requester, author)):
        return False
    lately = (
        r
        for r in conversation.replies
        if now - r.comment.created_at < timedelta(hours=1)
    )
    return (
        priority_of(received) is Priority.LANDING
        and pull.is_approved_by_member
        and sum(bool(r.marker.answers) for r in lately) < _MOST_VOUCHED_REPLIES_AN_HOUR
    )


def _is_vouched_for(context: LiveThread, received: ReceivedCommand) -> bool:
    thread = context.thread
    pull = thread if isinstance(thread, PullSummary) else None
    return is_vouched_for(
        received, thread.author, pull, context.conversation, context.now
    )


def payer(context: LiveThread, received: ReceivedCommand) -> str | None:
    return None if _is_vouched_for(context, received) else received.requester


def _is_admitted(context: LiveThread, received: ReceivedCommand) -> bool:
    who = (received.requester, received.comment.is_by_member)
    return _is_vouched_for(context, received) or context.budget.admits(
        *who, priority_of(received)
    )


def _dismiss(context: LiveThread, commands: list[ReceivedCommand]) -> None:
    commands = commands[:_MOST_DISMISSED]
    marker = Marker.joined(map(context.conversation.answer_to, commands))
    context.perform(
        Reply(
            _too_many_to_run([received.requester for received in commands]),
            marker,
        )
    )


def next_command(
    context: LiveThread, commands: list[ReceivedCommand]
) -> ReceivedCommand | None:
    """Return the one to carry out now. None leaves them all to a later run.

    Commands take effect in order, so those before a writer's have to be run or
    dismissed first. A flood is dismissed whether anything follows it or not.
    """
    budget = context.budget
    counts = Counter(received.requester for received in commands)
    if _is_admitted(context, commands[0]):
        return commands[0]
    # Few are looked up, and a writer is likelier among those who ask little.
    likeliest = sorted(commands, key=lambda received: counts[received.requester])
    urgent = next(
        (received for received in likeliest if _is_admitted(context, received)), None
    )
    before = [
        received
        for received in (commands[: commands.index(urgent)] if urgent else commands)
        if not budget.turns_out_to_write(
            received.requester, received.comment.is_by_member
        )
    ]
    dismissed = [c for c in before if counts[c.requester] > MAX_COMMANDS_PER_COMMENT]
    if urgent and not dismissed:
        if len(before) <= _MOST_TAKEN_ALONG or before[0] != commands[0]:
            return commands[0]
        by_load = sorted(before, key=lambda received: counts[received.requester])
        spared = {received.key for received in by_load[:_MOST_TAKEN_ALONG]}
        dismissed = [received for received in before if received.key not in spared]
    if not (urgent or (dismissed and budget.allows(Priority.OUTSIDER))):
        budget.leave(priority_of(commands[0]))
        return None
    # A reply would close a cancel that still has to end the waiting merge.
    if cancel := open_cancel(context):
        return None if cancel.key in context.handled else cancel
    _dismiss(context, dismissed)
    gone = {received.key for received in dismissed[:_MOST_DISMISSED]}
    left = [received for received in commands if received.key not in gone]
    return next_command(context, left) if left else None


def _too_many_to_run(requesters: Sequence[str]) -> str:
    return (
        f"I did not run {len(requesters)} of the commands above, by"
        f" {series(list(dict.fromkeys(requesters)))}: people without write access have"
        " given more than I take at once. Write again what you still want."
    )
