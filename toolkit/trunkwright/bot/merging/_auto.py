"""What `merge --auto` waits for, and the one comment in which it says so."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime

from trunkwright.bot.context._contexts import SummaryContext, ThreadContext
from trunkwright.bot.context._effects import EditReply
from trunkwright.bot.context._feature import NeedsReading
from trunkwright.bot.merging import _messages as messages
from trunkwright.bot.merging.facts._failures import excerpts_to_keep
from trunkwright.bot.merging.rules._decision import Decision, Verdict
from trunkwright.bot.merging.rules._flows import mentioned_flows
from trunkwright.bot.merging.rules._progress import awaited_runs
from trunkwright.bot.merging.rules._signers import CLA_CONTEXT, unsigned
from trunkwright.bot.merging.rules.reasons._checks import FailedUnforceableChecks
from trunkwright.bot.merging.rules.reasons._pull_request import UnsignedCla
from trunkwright.bot.merging.rules.reasons._reason import Outlook
from trunkwright.bot.state._conversation import BotComment, Conversation, WaitingMerge
from trunkwright.bot.state._labels import OWN_LABELS
from trunkwright.bot.state._marker import AutoState, Marker, digest_of
from trunkwright.forge._model import PullSummary
from trunkwright.settings._policy import Policy


def patiently(decision: Decision) -> Decision:
    """It waits in place of refusing, if every blocker can still be lifted."""
    if any(reason.outlook is Outlook.FINAL for reason in decision.blockers):
        return decision
    return replace(decision, blockers=(), waits=(*decision.blockers, *decision.waits))


def _state(decision: Decision) -> AutoState:
    # The CLA's status fails until then, and a signature may be given anywhere.
    is_unsigned = any(isinstance(reason, UnsignedCla) for reason in decision.waits)
    outlooks = {
        reason.outlook
        for reason in decision.waits
        if not (is_unsigned and reason == FailedUnforceableChecks((CLA_CONTEXT,)))
    }
    if Outlook.HERE in outlooks:
        return AutoState.PERSON
    return AutoState.ELSEWHERE if Outlook.ELSEWHERE in outlooks else AutoState.CHECKS


def summary_digest(pull: PullSummary, policy: Policy) -> str:
    """That one more check has passed, while others still run, is no news."""
    progress = pull.progress
    return digest_of(
        policy,
        pull.head,
        pull.base,
        pull.is_draft,
        pull.verdicts,
        sorted(label for label in pull.labels if label.lower() not in OWN_LABELS),
        mentioned_flows(pull, policy.config),
        progress.setbacks,
        bool(awaited_runs(pull, policy)) or (progress.names, progress.changed_at),
    )


def _seen(context: ThreadContext) -> str:
    pull, cla = context.pull, context.config.cla
    rest = digest_of(
        bool(pull.has_conflict),
        pull.freezes,
        pull.force_pushes[-1:],
        cla and unsigned(pull, cla),
    )
    return f"{summary_digest(pull, context.repository.policy)} {rest}"


def shows_news(pull: PullSummary, waiting: WaitingMerge, policy: Policy) -> bool:
    return not str(waiting.marker.seen).startswith(summary_digest(pull, policy))


def is_as_last_seen(context: ThreadContext, waiting: WaitingMerge) -> bool:
    return waiting.marker.seen == _seen(context)


def with_state(context: ThreadContext, marker: Marker, decision: Decision) -> Marker:
    return replace(
        marker,
        state=_state(decision),
        seen=_seen(context),
        logs=excerpts_to_keep(context),
    )


def was_ready_by(
    context: ThreadContext,
    waiting: WaitingMerge,
    decision: Decision,
    deadline: datetime,
) -> bool:
    """How late the bot is does not count, where GitHub shows that nothing came later."""
    parts = [(context, decision), *((context.related[n], d) for n, d in decision.below)]
    return (
        decision.verdict is Verdict.MERGE
        and waiting.marker.state != AutoState.ELSEWHERE
        and all(member.pull.updated_at <= deadline for member, _ in parts)
        and all(
            (check.finished_at or deadline) <= deadline
            for _, part in parts
            for check in part.awaited
        )
    )


def _comments_to_close(conversation: Conversation) -> Iterator[BotComment]:
    """Those of the merges that have ended still say what they were waiting for."""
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


def has_comment_to_close(context: SummaryContext) -> NeedsReading:
    is_due = any(_comments_to_close(context.conversation))
    return (
        NeedsReading.PERHAPS
        if is_due and not context.summary.is_locked
        else NeedsReading.NO
    )


def close_comments(context: ThreadContext) -> None:
    for reply in _comments_to_close(context.conversation):
        ended = replace(reply.marker, state=AutoState.ENDED, seen=None)
        context.perform(EditReply(reply.comment, messages.AUTO_ENDED, ended))
