"""Whether a `merge --auto` outlives the pushes since its command. Only writers' keep it."""

from datetime import timedelta

from trunkwright.bot.context._contexts import ThreadContext
from trunkwright.bot.merging._attempt import MergeAttempt
from trunkwright.bot.merging.facts._patches import is_same_patch
from trunkwright.bot.merging.rules._decision import Decision
from trunkwright.bot.merging.rules.reasons._command import (
    PushedWithoutWriteAccess,
    PushNotLoggedYet,
)
from trunkwright.forge._model import Push

_LOG_LAG = timedelta(minutes=5)
_LOG_LAG_STEP = timedelta(minutes=1)


def _is_a_writers(context: ThreadContext, push: Push) -> bool:
    actor = push.actor
    if not context.pull.is_fork:
        # An app or a deploy key that can push here was given that right.
        return not actor or actor.endswith("[bot]") or context.can_write(actor)
    # A fork's own workflows push under the bot's name, and its owner can ask for a rebase.
    if context.conversation.is_bot(actor):
        return bool(push.after) and is_same_patch(context, push.before, push.after)
    return bool(actor and not actor.endswith("[bot]") and context.can_write(actor))


def objection_to_pushes(
    context: ThreadContext, attempt: MergeAttempt
) -> Decision | None:
    pull, intent = context.pull, attempt.intent
    written, pushes = attempt.received.comment.created_at, context.head_pushes()
    since = [push for push in pushes if push.at >= written]
    for push in since:
        if not _is_a_writers(context, push):
            by = None if context.conversation.is_bot(push.actor) else push.actor
            return Decision(blockers=(PushedWithoutWriteAccess(pull.head, by),))
    logged = {(push.before, push.after) for push in since}
    if attempt.merge.rebase is not None:
        logged.add((intent.rebased_from, intent.head))
    is_whole = (
        (since[0].after if since else intent.head) == pull.head
        and (not since or since[-1].before == (intent.rebased_from or intent.head))
        and all(
            (p.before, p.after) in logged for p in pull.force_pushes if p.at > written
        )
    )
    if is_whole or not pull.is_fork:
        return None
    if pushes and context.now - pull.updated_at < _LOG_LAG:
        return Decision(waits=(PushNotLoggedYet(),), changes_in=_LOG_LAG_STEP)
    return Decision(blockers=(PushedWithoutWriteAccess(pull.head, None),))
