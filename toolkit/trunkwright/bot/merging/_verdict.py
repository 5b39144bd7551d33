"""The decision on a merge that is pinned to a head, now or after a wait."""

from datetime import timedelta

from trunkwright.bot.context._contexts import ThreadContext
from trunkwright.bot.merging._attempt import MergeAttempt, read_back
from trunkwright.bot.merging._auto import is_as_last_seen, patiently, was_ready_by
from trunkwright.bot.merging._commands import Merge
from trunkwright.bot.merging._interference import cancel_after
from trunkwright.bot.merging._judge import approvals_are_current, best_case, judge
from trunkwright.bot.merging._later_pushes import objection_to_pushes
from trunkwright.bot.merging._stack_verdict import best_cases_below, judge_stack
from trunkwright.bot.merging._time_limit import kept_time_limit
from trunkwright.bot.merging.facts._bases import is_pinned_base
from trunkwright.bot.merging.rules._decision import Decision, Verdict
from trunkwright.bot.merging.rules._heads import own_push
from trunkwright.bot.merging.rules._people import may_cancel
from trunkwright.bot.merging.rules.reasons._command import (
    AutoMergeExpired,
    AutoNeedsAuthorOrWriter,
    BaseChanged,
    BotCommentChanged,
    Cancelled,
    CommandChanged,
    FlagNeedsWriter,
    HeadIsNewer,
    HeadMoved,
    HeadNotShownYet,
    TimedOut,
)
from trunkwright.bot.merging.rules.reasons._pull_request import not_open
from trunkwright.bot.merging.rules.reasons._reason import Reason
from trunkwright.bot.state._conversation import WaitingMerge

_HEAD_LAG = timedelta(minutes=5)
_HEAD_LAG_STEP = timedelta(minutes=1)


def _refusal(reason: Reason) -> Decision:
    return Decision(blockers=(reason,))


def permission_fault(
    context: ThreadContext, requester: str, merge: Merge
) -> Reason | None:
    flags = {"-f": merge.force, "-i": merge.ignore, "--priority": merge.priority}
    flag = next((name for name, value in flags.items() if value is not None), None)
    if flag and not context.can_write(requester):
        return FlagNeedsWriter(flag, requester)
    if merge.is_auto and not may_cancel(context, requester, None):
        return AutoNeedsAuthorOrWriter(requester)
    return None


def verdict_on(
    context: ThreadContext, attempt: MergeAttempt, age: timedelta
) -> Decision:
    """The decision on a merge that has been pinned for `age`."""
    pull, intent, received = context.pull, attempt.intent, attempt.received
    if not pull.is_open:
        return _refusal(not_open(pull))
    retargeted = (
        pull.retargeted_at and pull.retargeted_at >= received.comment.created_at
    )
    if retargeted or not is_pinned_base(context.repository, pull, intent):
        return _refusal(BaseChanged())
    # One that could not be answered, in a locked thread or for lack of quota, holds too.
    if cancel := cancel_after(context, received, only_open=True):
        return _refusal(Cancelled(cancel.requester))
    was_shown = any(push.before == intent.head for push in pull.force_pushes)
    if pull.head == intent.rebased_from and age < _HEAD_LAG and not was_shown:
        return Decision(waits=(HeadNotShownYet(),), changes_in=_HEAD_LAG_STEP)
    if attempt.merge.follows_pushes:
        if objection := objection_to_pushes(context, attempt):
            return objection
    elif pull.head != intent.head:
        return _refusal(HeadMoved(intent.head, pull.head))
    if fault := permission_fault(context, received.requester, attempt.merge):
        return _refusal(fault)
    is_plain = attempt.merge.force is None and attempt.merge.ignore is None
    is_anyones = is_plain and not pull.is_stacked and approvals_are_current(context)
    request = attempt.request(not is_anyones and context.can_write(received.requester))
    if pull.is_stacked:
        decision = judge_stack(context, attempt, request)
    else:
        decision = judge(context, request)
    return patiently(decision) if attempt.merge.is_auto else decision


def _plainly_waits(context: ThreadContext, attempt: MergeAttempt) -> bool:
    request = attempt.request(by_writer=True)
    below = best_cases_below(context, attempt, request)
    verdicts = {best_case(context, request), *below}
    return Verdict.WAIT in verdicts and verdicts <= {Verdict.WAIT, Verdict.MERGE}


def _contradicts_log(context: ThreadContext, attempt: MergeAttempt) -> bool:
    """Every workflow comments as the same account, so a pin is not taken on trust."""
    intent, comment = attempt.intent, attempt.received.comment
    pull, pushes = context.pull, context.head_pushes()
    since = [push for push in pushes if push.at > comment.created_at]
    forced = [push for push in pull.force_pushes if push.at > comment.created_at]
    if attempt.merge.rebase is None or intent.rebased_from is None:
        return bool(since or forced)
    if since:
        origins = (
            own_push(pull, pushes, comment, a) for a in context.repository.accounts
        )
        return intent.rebased_from not in origins
    moves = [(push.before, push.after) for push in forced]
    return moves not in ([], [(intent.rebased_from, intent.head)])


def _review_auto(
    context: ThreadContext, waiting: WaitingMerge, attempt: MergeAttempt, thorough: bool
) -> Decision | None:
    pull, deadline = context.pull, waiting.deadline(context.config)
    # Its wait ended when it joined the line.
    is_queued = pull.is_in_github_queue or context.repository.queue.member(pull.number)
    is_late = context.now >= deadline and not is_queued
    if (
        pull.is_open
        and not (thorough or is_late or pull.is_stacked)
        and is_as_last_seen(context, waiting)
        and not cancel_after(context, attempt.received, only_open=True)
        and best_case(context, attempt.request(True)) in (Verdict.WAIT, Verdict.REFUSE)
    ):
        return None
    decision = verdict_on(context, attempt, context.now - waiting.reply.created_at)
    if (
        is_late
        and pull.is_open
        and not was_ready_by(context, waiting, decision, deadline)
    ):
        return decision.refused_for(AutoMergeExpired(context.config.auto_merge_days))
    is_pinned = not attempt.merge.follows_pushes and pull.head == attempt.intent.head
    if is_pinned and pull.is_open and _contradicts_log(context, attempt):
        return decision.refused_for(HeadIsNewer(pull.head))
    return decision


def review_waiting(
    context: ThreadContext, waiting: WaitingMerge, thorough: bool
) -> Decision | None:
    """The decision on an intent; unless `thorough`, None for one that plainly waits."""
    pull, config = context.pull, context.config
    attempt = read_back(context, waiting)
    if attempt is None:
        return _refusal(CommandChanged())
    # The bot edits no other reply, and an edit by anybody else counts as tampering.
    is_edited = waiting.reply.edited_at and not attempt.merge.is_auto
    if is_edited or context.conversation.tampered_since(waiting.reply.created_at):
        return _refusal(BotCommentChanged())
    if attempt.merge.is_auto:
        return _review_auto(context, waiting, attempt, thorough)
    intent, age = waiting.intent, context.now - waiting.reply.created_at
    deadline = waiting.deadline(config)
    is_late = context.now >= deadline
    is_unmoved = (pull.head, pull.base) == (intent.head, intent.base)
    has_left = any(p.at > waiting.reply.created_at for p in pull.force_pushes)
    is_calm = is_unmoved and not (thorough or is_late or has_left)
    if is_calm and _plainly_waits(context, attempt):
        return None
    decision = verdict_on(context, attempt, age)
    fault: Reason | None = None
    if is_late and not kept_time_limit(context, decision, deadline):
        fault = TimedOut(config.merge_timeout_minutes)
    elif (
        pull.head == intent.head and pull.is_open and _contradicts_log(context, attempt)
    ):
        fault = HeadIsNewer(pull.head)
    return decision.refused_for(fault)
