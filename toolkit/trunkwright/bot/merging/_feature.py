"""Registers `merge` and `cancel`, and what follows the end of a merge."""

from collections.abc import Iterator
from dataclasses import replace

from trunkwright.bot.commands import ReceivedCommand
from trunkwright.bot.context import (
    Answer,
    CommandHandler,
    EditReply,
    Feature,
    NeedsReading,
    ReplyOnce,
    Stage,
    Step,
    SummaryContext,
    ThreadContext,
)
from trunkwright.bot.merging import _messages as messages
from trunkwright.bot.merging._act import announce_if_landed, handle_merge, resume_merge
from trunkwright.bot.merging._commands import (
    CANCEL_SYNTAX,
    MERGE_METHOD,
    MERGE_SYNTAX,
    Cancel,
)
from trunkwright.bot.merging._replies import call_off, may_end_the_wait
from trunkwright.bot.merging.rules import Evidence, objectors
from trunkwright.bot.state import AutoState, BotComment, Conversation
from trunkwright.forge import PullRequest


def handle_cancel(
    context: ThreadContext, received: ReceivedCommand, command: Cancel
) -> None:
    waiting = context.conversation.waiting
    # A run may have died between a stack's push and its reply.
    is_too_late = waiting and announce_if_landed(context, waiting.intent.command)
    if waiting is None or is_too_late or context.pull.landing:
        is_under = context.pull.is_stacked and context.pull.is_open
        context.perform(
            Answer(
                received,
                messages.CANCELS_ABOVE if is_under else messages.NOTHING_TO_CANCEL,
            )
        )
    elif may_end_the_wait(context, received):
        call_off(context, received, [])
    else:
        context.perform(Answer(received, messages.MAY_NOT_CANCEL))


def handle_edited(context: ThreadContext, received: ReceivedCommand) -> None:
    """Answer a command that was edited, once for each edit.

    It is never run, but it can end a merge.
    """
    conversation = context.conversation
    if isinstance(context.thread, PullRequest) and (waiting := conversation.waiting):
        if waiting.intent.command.partition("/")[0] == received.comment.key:
            return resume_merge(context, waiting)
        merge = conversation.command(waiting.intent.command)
        later = conversation.commands_after(merge) if merge else ()
        if any(c.comment == received.comment and c.command == Cancel() for c in later):
            return handle_cancel(context, replace(received, text="cancel"), Cancel())
    context.perform(Answer(received, messages.EDITED))


def _comments_to_close(conversation: Conversation) -> Iterator[BotComment]:
    """Yield the comments of merges that have ended, which still say what they were waiting for."""
    waiting = conversation.waiting
    for reply in conversation.replies:
        marker = reply.marker
        is_open = (
            marker.intent and marker.intent.auto and marker.state != AutoState.ENDED
        )
        # An edit would hide that somebody else has tampered with it.
        is_over = conversation.is_intact(reply) and not (
            waiting and waiting.reply == reply.comment
        )
        if is_open and is_over:
            yield reply


def _close_comments(context: ThreadContext) -> None:
    for reply in _comments_to_close(context.conversation):
        ended = replace(reply.marker, state=AutoState.ENDED, seen=None)
        context.perform(EditReply(reply.comment, messages.AUTO_ENDED, ended))


def _objection(login: str | None) -> str:
    return f"answered objection {login}"


def _answer_late_objections(context: ThreadContext) -> None:
    """Answer a change request that came too late. The merge API guards only the head."""
    pull = context.pull
    if pull.landing and context.conversation.has_landed:
        for login in objectors(
            pull, context.repository.policy.rules_for(pull.paths), Evidence()
        ):
            text = messages.merged_before_objection(login, pull.author, context.config)
            context.perform(ReplyOnce(_objection(login), text))


def _may_have_late_objection(context: SummaryContext) -> bool:
    if not context.conversation.has_landed:
        return False
    verdicts = dict(context.pull.verdicts)
    latest = {c.author: c for c in context.summary.comments if c.url in verdicts}
    return any(
        verdicts[review.url] == "CHANGES_REQUESTED"
        and (review.is_by_member or context.is_subject)
        and _objection(login) not in context.conversation.completed_actions
        for login, review in latest.items()
    )


def _needs_reading(context: SummaryContext) -> NeedsReading:
    is_due = any(_comments_to_close(context.conversation)) or _may_have_late_objection(
        context
    )
    return (
        NeedsReading.PERHAPS
        if is_due and not context.summary.is_locked
        else NeedsReading.NO
    )


MERGE = Feature(
    commands=(
        CommandHandler(MERGE_SYNTAX, handle_merge, is_urgent=True),
        CommandHandler(
            CANCEL_SYNTAX,
            handle_cancel,
            works_with_faulty_settings=True,
            is_independent=True,
            is_urgent=True,
            needs_fresh_snapshot=False,
        ),
    ),
    steps=(
        Step(Stage.FOLLOW_UP, _answer_late_objections, runs_when_idle=True),
        Step(Stage.COSMETIC, _close_comments, runs_when_idle=True),
    ),
    needs_reading=_needs_reading,
    settings=(MERGE_METHOD,),
    labels=lambda config: filter(None, [config.freeze_label, *config.hold_labels]),
)
