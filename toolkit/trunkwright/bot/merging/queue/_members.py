"""Judges the members of a line again, and takes out those that may not stay."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from trunkwright.bot.context._contexts import RunContext, ThreadContext
from trunkwright.bot.context._effects import FollowUp, ReviseQueue, SetPendingLabel
from trunkwright.bot.merging._attempt import MergeAttempt, read_back
from trunkwright.bot.merging._queueing import keeps_its_place, membership, queue_fault
from trunkwright.bot.merging._verdict import review_waiting
from trunkwright.bot.merging._waiting import turn_down
from trunkwright.bot.merging.facts._stacks import forget_stack
from trunkwright.bot.merging.rules._decision import Decision, Verdict
from trunkwright.bot.merging.rules.reasons._reason import Reason
from trunkwright.bot.state._queue import Member
from trunkwright.bot.text._actions_log import log
from trunkwright.forge._quota import RateLimited


class Ready(NamedTuple):
    attempt: MergeAttempt
    decision: Decision


class Freeze(Exception):
    """Merges were frozen after the queue looked. Its argument has the issues."""


def readiness(context: ThreadContext) -> Ready | None:
    """None unless its merge could land this instant, with the head that is in line."""
    waiting = context.conversation.waiting
    attempt = waiting and read_back(context, waiting)
    if not (waiting and attempt and membership(context)) or context.pull.cut_short:
        return None
    decision = review_waiting(context, waiting, thorough=True)
    if decision is None or not keeps_its_place(context, decision):
        return None
    if decision.verdict is not Verdict.MERGE:
        raise Freeze(context.pull.freezes)
    return None if queue_fault(context, attempt, decision) else Ready(attempt, decision)


def send_back(run: RunContext, numbers: Sequence[int]) -> None:
    """Each then has a turn of its own, which tells it why, or lets it join again."""
    run.perform(ReviseQueue(run.repository.queue.without(numbers)))
    run.perform(FollowUp(numbers))


def if_all_ready(
    run: RunContext, members: Sequence[Member]
) -> Mapping[int, ThreadContext] | None:
    """Their snapshots. If any is not ready, it leaves the line."""
    pulls: dict[int, ThreadContext] = {}
    unready = []
    is_last_try = run.repository.is_last_try
    if not is_last_try:
        pulls |= run.read_pulls([member.number for member in members])
    for number in (member.number for member in members):
        try:
            # One at a time, in case one of them is why the first try failed.
            pulls |= run.read_pulls([number]) if is_last_try else {}
            if context := pulls.get(number):
                forget_stack(context)
            if not (context and readiness(context)):
                unready.append(number)
        except (Freeze, RateLimited):
            raise
        except Exception as error:
            if not is_last_try:
                raise
            log(
                f"#{number} leaves the queue, as it cannot be judged: {type(error).__name__}"
            )
            unready.append(number)
    send_back(run, unready)
    return None if unready else pulls


def eject(run: RunContext, member: Member, reason: Reason) -> None:
    def end_its_merge(context: ThreadContext) -> bool:
        waiting = context.conversation.waiting
        if waiting and membership(context) and context.pull.is_open:
            turn_down(context, waiting.intent.command, Decision(blockers=(reason,)))
            context.perform(SetPendingLabel(False))
        return True

    if run.read_pulls([member.number]):
        run.act_on(member.number, end_its_merge)
    send_back(run, [member.number])
