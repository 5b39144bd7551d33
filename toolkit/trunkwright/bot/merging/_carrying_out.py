"""Acts on a merge decision: land, join a queue, wait, or say why not."""

from dataclasses import replace

from trunkwright.bot.context._contexts import ThreadContext
from trunkwright.bot.context._effects import ConfirmSnapshot
from trunkwright.bot.merging._attempt import MergeAttempt, read_back
from trunkwright.bot.merging._auto import patiently, summary_digest
from trunkwright.bot.merging._github_queue import as_handed_over, hand_over
from trunkwright.bot.merging._landing import finish_earlier_landing, land
from trunkwright.bot.merging._queueing import membership, through_queue
from trunkwright.bot.merging._verdict import review_waiting
from trunkwright.bot.merging._waiting import refuse_or_wait, turn_down
from trunkwright.bot.merging.rules._decision import Decision, Verdict
from trunkwright.bot.merging.rules.reasons._queue import SkippedQueue
from trunkwright.bot.state._conversation import WaitingMerge


def _by_way_of_a_queue(
    context: ThreadContext, attempt: MergeAttempt, decision: Decision
) -> Decision:
    settings, is_ready = context.config.queue, decision.verdict is Verdict.MERGE
    if attempt.merge.force is not None:
        if not (settings and is_ready):
            return decision
        skipped = SkippedQueue(context.destination)
        return replace(decision, notes=(*decision.notes, skipped))
    if is_ready and (handed_over := as_handed_over(context, attempt, decision)):
        return handed_over
    if not settings:
        return decision
    is_new = is_ready and not (membership(context) or context.pull.is_stacked)
    if is_new and context.repository.has_github_queue(context.destination):
        return hand_over(context, decision)
    decision = through_queue(context, attempt, decision, settings)
    return patiently(decision) if attempt.merge.is_auto else decision


def carry_out(
    context: ThreadContext, attempt: MergeAttempt, decision: Decision
) -> None:
    # Reading a stack takes a spell in git, and another pull request's merge can land it.
    if context.pull.is_stacked:
        context.perform(ConfirmSnapshot())
    decision = _by_way_of_a_queue(context, attempt, decision)
    if decision.verdict is Verdict.MERGE:
        land(context, attempt, decision)
    else:
        refuse_or_wait(context, attempt, decision)


def resume_merge(context: ThreadContext, waiting: WaitingMerge) -> None:
    key, member, pull = waiting.intent.command, membership(context), context.pull
    # The queue judges it before it lands, so until there is news it can be left alone.
    is_told = f"queued {key}" in context.conversation.completed_actions
    if (
        member
        and is_told
        and pull.is_open
        and not member.is_stack
        and member.seen == summary_digest(pull, context.repository.policy)
        and read_back(context, waiting)
        and not context.conversation.tampered_since(waiting.reply.created_at)
        and not pull.has_conflict
    ):
        return
    decision = review_waiting(context, waiting, thorough=False)
    if decision is None or finish_earlier_landing(context, key):
        return
    if attempt := read_back(context, waiting):
        carry_out(context, attempt, decision)
    else:
        turn_down(context, key, decision)
