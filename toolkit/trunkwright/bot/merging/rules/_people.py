"""Who may end or rebase a merge, whose push is a writer's, and who has done so."""

from datetime import datetime, timedelta

from trunkwright._release_labels import is_breaking_label, kind_and_value
from trunkwright.bot.commands import ReceivedCommand, Unlabel
from trunkwright.bot.merging._commands import Cancel
from trunkwright.bot.merging.rules._facts import Facts, ThreadFacts
from trunkwright.bot.merging.rules.reasons import (
    HEAD_IS_UNDATED,
    HeadIsNewer,
    UnknownStackLayout,
    not_open,
)
from trunkwright.bot.text import AUTHOR_MAY_NOT_PUSH, MAY_NOT_REBASE, shared_branch
from trunkwright.forge import LabelEvent, Push, same_login


def may_cancel(facts: ThreadFacts, login: str | None, requester: str | None) -> bool:
    """Return whether this person may end the merge: its requester, the author or a writer."""
    is_owner = any(same_login(login, o) for o in (facts.thread.author, requester))
    return is_owner or bool(login and facts.can_write(login))


def only_writers_push(facts: ThreadFacts) -> bool:
    """Return whether only people with write access can move the head."""
    # A writer can open a pull request from anybody's fork.
    pull = facts.pull
    owner = (pull.head_repository or "").partition("/")[0]
    is_own = not pull.is_fork or same_login(owner, pull.author)
    return bool(is_own and pull.author and facts.can_write(pull.author))


def unseen_fault(facts: ThreadFacts, received: ReceivedCommand) -> str | None:
    """Say why a writer's command must not start CI on a head that they may not have seen."""
    pull, written = facts.pull, received.comment.created_at
    if same_login(received.requester, pull.author) or only_writers_push(facts):
        return None
    since = [push for push in facts.head_pushes() if push.at >= written]
    if since and all(facts.conversation.is_bot(push.actor) for push in since):
        return None
    if not (arrived := facts.head_arrival()):
        return f"{HEAD_IS_UNDATED} Give the command again once a check has started."
    return None if arrived < written else HeadIsNewer(pull.head).text(facts.config)


_REPLY_LAG = timedelta(minutes=1)


def canceller(cancel: ReceivedCommand) -> str | None:
    """Return who gave a `cancel`.

    An edited one still stops a merge, as the word of its editor.
    """
    return cancel.comment.editor if cancel.comment.edited_at else cancel.requester


def cancel_after(
    facts: ThreadFacts, merge: ReceivedCommand, only_open: bool = False
) -> ReceivedCommand | None:
    """Find a `cancel` after the merge's command, on this thread, which may be lower in
    its stack.
    """
    for received in facts.conversation.commands_after(merge, only_open):
        if isinstance(received.command, Cancel) and may_cancel(
            facts, canceller(received), merge.requester
        ):
            return received
    return None


def open_cancel(facts: ThreadFacts) -> ReceivedCommand | None:
    """Find a `cancel` that ends the waiting merge, and has yet to be answered."""
    waiting = facts.conversation.waiting
    merge = waiting and facts.conversation.command(waiting.intent.command)
    return cancel_after(facts, merge, only_open=True) if merge else None


def _is_entitled(
    facts: ThreadFacts, event: LabelEvent, since: datetime, requester: str
) -> bool:
    if not facts.conversation.is_bot(event.actor):
        return may_cancel(facts, event.actor, requester)
    # Only writers can have the bot add a flow's label, but anyone can have it unlabel.
    was_asked_for = any(
        reply.marker.answers
        and event.label in reply.comment.body
        and event.at <= reply.comment.created_at <= event.at + _REPLY_LAG
        for reply in facts.conversation.replies
    )
    # What nobody asked for was done by the owner of the bot's PAT.
    return (
        event.is_added
        or not was_asked_for
        or any(
            isinstance(received.command, Unlabel)
            and event.label.lower() in " ".join(received.command.names).lower()
            and may_cancel(facts, received.requester, requester)
            for received in facts.conversation.commands(since)
        )
    )


def labels_as_asked(
    facts: ThreadFacts, since: datetime, requester: str
) -> tuple[str, ...]:
    """Return the labels to judge a merge by.

    They leave out any change since `since` that would end or stall the merge, and that
    was made by somebody who may not cancel it.
    """
    pull, config = facts.pull, facts.config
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
            _is_entitled(facts, event, since, requester)
            for event in events
            if event.is_added == is_on
        ):
            labels.pop(label) if is_on else labels.setdefault(label)
    return tuple(labels)


def is_a_writers(facts: Facts, push: Push) -> bool:
    actor = push.actor
    if not facts.pull.is_fork:
        # An app or a deploy key that can push here was given that right.
        return not actor or actor.endswith("[bot]") or facts.can_write(actor)
    # A fork's own workflows push under the bot's name, and its owner can ask for a rebase.
    if facts.conversation.is_bot(actor):
        return bool(push.after) and facts.is_same_patch(push.before, push.after)
    return bool(actor and not actor.endswith("[bot]") and facts.can_write(actor))


def has_outsider_pushed(facts: Facts, since: datetime) -> bool:
    """Return whether somebody without write access may have moved the head since then."""
    pushes = facts.head_pushes()
    if not (pushes and pushes[0].after == facts.pull.head and pushes[-1].at < since):
        return not only_writers_push(facts)
    return not all(is_a_writers(facts, push) for push in pushes if push.at >= since)


def rebase_fault(
    facts: ThreadFacts, received: ReceivedCommand, trunk: str
) -> str | None:
    """Say why this command may not have the pull request's branch rewritten."""
    pull, config = facts.pull, facts.config
    is_author = same_login(received.requester, pull.author)
    # Anyone can open a pull request from somebody else's branch in this repository.
    if not (is_author and pull.is_fork) and not facts.can_write(received.requester):
        return AUTHOR_MAY_NOT_PUSH if is_author else MAY_NOT_REBASE
    if not pull.is_open:
        return not_open(pull).text(config)
    if pull.is_odd_stack:
        return UnknownStackLayout().text(config)
    if not pull.is_fork and pull.head_branch in (trunk, config.stable_branch):
        return shared_branch(pull.head_branch)
    return None
