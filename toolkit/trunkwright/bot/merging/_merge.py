"""`merge`: pins the command to a head, rebases if asked, and hands over to the landing."""

from dataclasses import dataclass, field, replace
from datetime import timedelta

from trunkwright.bot.commands._comment_reader import ReceivedCommand
from trunkwright.bot.context._contexts import ThreadContext
from trunkwright.bot.context._effects import Answer, AwaitNewHead, RedoStep
from trunkwright.bot.merging._attempt import MergeAttempt
from trunkwright.bot.merging._auto import patiently
from trunkwright.bot.merging._cancel import is_overtaken_by_cancel
from trunkwright.bot.merging._carrying_out import carry_out
from trunkwright.bot.merging._commands import Merge
from trunkwright.bot.merging._judge import judge
from trunkwright.bot.merging._landing import finish_earlier_landing
from trunkwright.bot.merging._rebase import (
    NotRebased,
    earlier_rebase,
    rebase,
    report_rebase,
    require_rebase_permission,
)
from trunkwright.bot.merging._stack_verdict import protection_fault
from trunkwright.bot.merging._verdict import permission_fault, verdict_on
from trunkwright.bot.merging._waiting import turn_down
from trunkwright.bot.merging.rules._counted_checks import failures_seen, is_optional
from trunkwright.bot.merging.rules._decision import Decision
from trunkwright.bot.merging.rules._heads import head_at, pin_fault
from trunkwright.bot.merging.rules.reasons._reason import Reason
from trunkwright.bot.state._marker import MergeIntent
from trunkwright.forge._model import PullRequest

_MOST_EXPECTED = 20
# As many digests as fit in a comment beside its text. Further failures block.
_MOST_EXCUSED = 3000


@dataclass
class _Pinned:
    # By command, so that a step that starts over does not rebase twice.
    attempts: dict[str, MergeAttempt] = field(default_factory=dict)


def _excused(pull: PullRequest, received: ReceivedCommand, merge: Merge) -> str:
    written = received.comment.created_at
    seen = failures_seen(pull, written) if merge.ignore is not None else []
    return "".join(check.digest for check in seen[:_MOST_EXCUSED])


def _pin_fault(
    context: ThreadContext, received: ReceivedCommand, merge: Merge
) -> Reason | None:
    pushes, arrived = context.head_pushes(), context.head_arrival()
    return pin_fault(context.pull, pushes, arrived, received.comment, merge.sha)


def _refusal(
    context: ThreadContext, attempt: MergeAttempt, fault: Reason | None
) -> Decision:
    """`fault`, and whatever else stands in the way that a rebase would not mend."""
    by_writer = context.can_write(attempt.received.requester)
    request = attempt.request(by_writer)
    request = replace(request, before_rebase=attempt.merge.rebase is not None)
    decision = judge(context, request).refused_for(fault)
    return patiently(decision) if attempt.merge.is_auto else decision


def _rebased(context: ThreadContext, attempt: MergeAttempt) -> MergeAttempt | Decision:
    received, merge, before = attempt.received, attempt.merge, context.pull
    require_rebase_permission(context, received)
    done = earlier_rebase(context, received)
    if done is None or not done.old.startswith(merge.sha or ""):
        refusal = _refusal(context, attempt, _pin_fault(context, received, merge))
        if refusal.blockers:
            return refusal
        done = rebase(context, received, merge.rebase or None, to_land=True)
    if done.old == done.new:
        return attempt
    # A flow runs again only while it is asked for, and is then waited for anyway.
    automatic = (
        check
        for check in before.checks
        if not context.config.flow(check.name)
        and not is_optional(check.name, context.repository.policy)
    )
    sources = dict.fromkeys(check.workflow or check.name for check in automatic)
    intent = replace(
        attempt.intent,
        head=done.new,
        rebased_from=done.old,
        expected=tuple(sources)[:_MOST_EXPECTED],
    )
    if context.pull.head == done.old:
        context.perform(AwaitNewHead(done.old))
    return MergeAttempt(received, merge, intent, report_rebase(context, done))


def _pinned(
    context: ThreadContext, received: ReceivedCommand, merge: Merge
) -> MergeAttempt | Decision:
    pull = context.pull
    intent = MergeIntent(
        received.key,
        pull.head,
        pull.base,
        excused=_excused(pull, received, merge),
        auto=merge.is_auto,
    )
    attempt = MergeAttempt(received, merge, intent)
    if not pull.is_open:
        return attempt
    fault = permission_fault(context, received.requester, merge)
    fault = fault or protection_fault(context)
    if not fault and merge.rebase is not None:
        return _rebased(context, attempt)
    if not fault and merge.follows_pushes:
        comment = received.comment
        seen = head_at(context.head_pushes(), comment.created_at)
        # The pushes since then are judged as if the bot had got here before them.
        if seen and seen != pull.head and comment.reviewed_commit in (None, seen):
            return replace(attempt, intent=replace(intent, head=seen))
    if fault := fault or _pin_fault(context, received, merge):
        return _refusal(context, attempt, fault)
    return attempt


def handle_merge(
    context: ThreadContext, received: ReceivedCommand, merge: Merge
) -> None:
    if finish_earlier_landing(context, received.key):
        return
    if context.pull.is_open and is_overtaken_by_cancel(context, received):
        return
    attempts = context.cache(_Pinned).attempts
    try:
        attempt = attempts.get(received.key) or _pinned(context, received, merge)
    except NotRebased as refusal:
        return context.perform(Answer(received, str(refusal)))
    if isinstance(attempt, Decision):
        return turn_down(context, received.key, attempt)
    is_new, attempts[received.key] = received.key not in attempts, attempt
    # The conversation may have gone on during the rebase.
    if is_new and attempt.preface:
        return context.perform(RedoStep())
    carry_out(context, attempt, verdict_on(context, attempt, timedelta()))
