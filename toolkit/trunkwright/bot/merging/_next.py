"""Chooses what happens to one requested merge now. Nothing here reads or writes."""

import re
from dataclasses import replace
from datetime import timedelta

from trunkwright.bot.context import MergeRejection
from trunkwright.bot.merging import _messages as messages
from trunkwright.bot.merging._commands import Merge
from trunkwright.bot.merging._state import (
    Accepted,
    Asked,
    InLine,
    MergeState,
    Waiting,
    queued_action,
)
from trunkwright.bot.merging._steps import (
    Action,
    Announce,
    CallOff,
    Decline,
    HandOver,
    Join,
    Keep,
    Land,
    MergeStep,
    Need,
    Rebase,
    Refuse,
    Retry,
    Wait,
)
from trunkwright.bot.merging.rules import (
    Decision,
    Facts,
    HasGithubQueue,
    LandedStack,
    MayPushTo,
    MergeAttempt,
    MergeBase,
    Unknown,
    Verdict,
    approvals_are_current,
    as_member,
    attempt_at_head,
    best_case,
    best_cases_below,
    broken_pin,
    cancel_after,
    canceller,
    contradicts_log,
    head_at,
    innermost,
    judge,
    judge_stack,
    keeps_its_place,
    may_cancel,
    permission_fault,
    pin_fault,
    queue_fault,
    rebase_fault,
    rebased_from,
    snapshot_digest,
    summary_digest,
    time_fault,
    with_place,
)
from trunkwright.bot.merging.rules.reasons import (
    BehindBase,
    BotCommentChanged,
    CommandChanged,
    FaultySettings,
    Frozen,
    GithubNotReady,
    GithubRefused,
    HeadIsNewer,
    LeftGithubQueue,
    LineUnreadable,
    MergeConflict,
    PushRefused,
    Reason,
    SkippedQueue,
    StackCannotBePushed,
)
from trunkwright.bot.merging.rules.reasons import github_reasons as github
from trunkwright.bot.state import command_key
from trunkwright.bot.text import not_rebased, push_denied
from trunkwright.forge import Denial, GithubQueueEvent, PushDenied

_REQUIRES_QUEUE = "Changes must be made through the merge queue"
_SAYS_CONFLICT = re.compile("merge conflict", re.IGNORECASE)
_SAYS_EXPECTED = re.compile(r"status checks? .*\bexpected", re.IGNORECASE)


def next_step(merge: MergeState, facts: Facts) -> MergeStep:
    """Choose the merge's next step, or name the look-up that the choice needs."""
    try:
        if isinstance(merge, Asked):
            step = _on_command(merge, facts)
        else:
            step = _after_waiting(merge, facts)
        if isinstance(step, Land | HandOver):
            step = _after_refusal(merge, step, facts) or step
        if isinstance(merge, Asked) and isinstance(step, Wait | Join | HandOver):
            step = _behind_earlier_merge(step.attempt, facts) or step
    except Unknown as unknown:
        return Need(unknown.lookup)
    return step


def _on_command(merge: Asked, facts: Facts) -> Action:
    if landed := earlier_landing(merge.key, facts):
        return landed
    if facts.pull.is_open and (cancel := cancel_after(facts, merge.received)):
        overtaken = (
            received
            for received in facts.conversation.unanswered(
                merge.received.comment.created_at
            )
            if isinstance(received.command, Merge)
            and received.is_before(cancel)
            and may_cancel(facts, canceller(cancel), received.requester)
        )
        return CallOff(cancel, tuple(overtaken))
    attempt = merge.attempt or _pin(merge, facts)
    if not isinstance(attempt, MergeAttempt):
        return attempt
    return _route(merge, attempt, _decide_on(attempt, facts, timedelta()), facts)


def _after_waiting(merge: Accepted, facts: Facts) -> Action:
    if stall := _faulty_settings(merge, facts):
        return Keep(stall=stall)
    if not facts.is_thorough and (keep := _without_news(merge, facts)):
        return keep
    if landed := earlier_landing(merge.key, facts):
        return landed
    if isinstance(facts.setback, Reason) and merge.attempt and facts.pull.is_open:
        return _stop(merge, merge.attempt, Decision(blockers=(facts.setback,)))
    decision = review(merge, facts)
    if not merge.attempt:
        return Refuse(decision)
    return _route(merge, merge.attempt, decision, facts)


def _route(
    merge: MergeState, attempt: MergeAttempt, decision: Decision, facts: Facts
) -> Action:
    """Send a merge on by its decision: to the base, to a queue, to wait or to its end."""
    settings = facts.config.queue
    is_forced, is_ready = (
        attempt.merge.force is not None,
        decision.verdict is Verdict.MERGE,
    )
    if is_forced or not (is_ready or keeps_its_place(facts, decision)):
        if not is_ready:
            return _stop(merge, attempt, decision)
        notes = (SkippedQueue(facts.destination),) if settings else ()
        return Land(attempt, replace(decision, notes=(*decision.notes, *notes)))
    if is_ready and (step := _to_githubs_queue(attempt, decision, facts)):
        return step
    if not settings:
        return Land(attempt, decision) if is_ready else _stop(merge, attempt, decision)
    if fault := queue_fault(facts, attempt, decision, settings):
        return _stop(merge, attempt, replace(decision, blockers=(fault,), waits=()))
    if facts.is_line_unreadable:
        if isinstance(merge, Asked):
            return Wait(attempt, decision.waiting_for(LineUnreadable()))
        return Keep(stall=LineUnreadable())
    if facts.turn and is_ready:
        return Land(attempt, decision)
    member = as_member(facts, attempt, settings)
    placed = with_place(replace(facts, queue=facts.queue.joined_by(member)), decision)
    return Join(attempt, placed, member, (*decision.blockers, *decision.waits))


def _stop(
    merge: MergeState, attempt: MergeAttempt, decision: Decision
) -> Wait | Refuse:
    """Refuse a merge that cannot land, or have it wait if it is one that waits for such things."""
    is_only_frozen = all(isinstance(innermost(r), Frozen) for r in decision.blockers)
    was_in_line = isinstance(merge, InLine) or (
        isinstance(merge, Waiting) and merge.was_in_line
    )
    if attempt.merge.is_auto or (was_in_line and is_only_frozen):
        decision = decision.as_waiting()
    if decision.blockers:
        return Refuse(decision, attempt.preface)
    return Wait(attempt, decision)


# A new command


def _pin(merge: Asked, facts: Facts) -> MergeAttempt | Refuse | Decline | Rebase:
    """Pin the command to the head that was there when it was written."""
    pull, received, command = facts.pull, merge.received, merge.merge
    attempt, comment = attempt_at_head(pull, received, command), received.comment
    if not pull.is_open:
        return attempt
    fault = permission_fault(facts, received.requester, command)
    if not fault and pull.is_stacked and not facts.get(MayPushTo(facts.destination)):
        fault = StackCannotBePushed(facts.destination)
    if fault:
        return Refuse(_as_it_stands(attempt, facts, fault))
    if command.rebase is not None:
        if refusal := rebase_fault(facts, received, facts.default_branch):
            return Decline(received, not_rebased(refusal, None))
        old = rebased_from(facts, received)
        if old and old.startswith(command.sha or ""):
            return Rebase(attempt, done_from=old)
    elif command.follows_pushes:
        seen = head_at(facts.head_pushes(), comment.created_at)
        # The pushes since then are judged as if the bot had got here before them.
        if seen and seen != pull.head and comment.reviewed_commit in (None, seen):
            return replace(attempt, intent=replace(attempt.intent, head=seen))
    fault = pin_fault(
        pull, facts.head_pushes(), facts.head_arrival(), comment, command.sha
    )
    if not fault and command.rebase is None:
        return attempt
    decision = _as_it_stands(attempt, facts, fault)
    return Refuse(decision) if decision.blockers else Rebase(attempt)


def _as_it_stands(
    attempt: MergeAttempt, facts: Facts, fault: Reason | None
) -> Decision:
    """Decide on `fault`, and on whatever else is in the way that a rebase would not mend."""
    request = attempt.request(facts.can_write(attempt.received.requester))
    request = replace(request, before_rebase=attempt.merge.rebase is not None)
    decision = judge(facts, request).refused_for(fault)
    return decision.as_waiting() if attempt.merge.is_auto else decision


def _behind_earlier_merge(attempt: MergeAttempt, facts: Facts) -> Decline | None:
    """Decline a command that may not replace the waiting merge.

    A passer-by could otherwise take a merge over and cancel it. The author's replaces a
    passer-by's for the same reason.
    """
    if not (earlier := facts.conversation.waiting):
        return None
    requester, asker = attempt.received.requester, earlier.asked_by(facts.conversation)
    if earlier.intent.auto or attempt.merge.is_auto:
        may_replace = may_cancel(facts, requester, asker)
    else:
        may_replace = (
            earlier.intent.head != attempt.intent.head
            or facts.can_write(requester)
            or (
                may_cancel(facts, requester, None)
                and not may_cancel(facts, asker, None)
            )
        )
    text = messages.already_waiting(attempt.intent.head)
    return None if may_replace else Decline(attempt.received, text)


# The decision


def _decide_on(attempt: MergeAttempt, facts: Facts, age: timedelta) -> Decision:
    if decision := broken_pin(facts, attempt, age):
        return decision
    merge, is_stacked = attempt.merge, facts.pull.is_stacked
    is_plain = merge.force is None and merge.ignore is None
    is_anyones = is_plain and not is_stacked and approvals_are_current(facts)
    request = attempt.request(
        not is_anyones and facts.can_write(attempt.received.requester)
    )
    decision = (
        judge_stack(facts, attempt, request) if is_stacked else judge(facts, request)
    )
    return decision.as_waiting() if merge.is_auto else decision


def _was_tampered_with(merge: Accepted, facts: Facts) -> bool:
    reply = merge.record.reply
    # The bot edits no other reply, and an edit by anybody else counts as tampering.
    is_edited = reply.edited_at and not merge.record.intent.auto
    return bool(is_edited or facts.conversation.tampered_since(reply.created_at))


def review(merge: Accepted, facts: Facts) -> Decision:
    """Decide in full on a merge that was accepted earlier. It may raise `Unknown`."""
    attempt, record = merge.attempt, merge.record
    if attempt is None:
        return Decision(blockers=(CommandChanged(),))
    if _was_tampered_with(merge, facts):
        return Decision(blockers=(BotCommentChanged(),))
    decision = _decide_on(attempt, facts, facts.now - record.reply.created_at)
    # Its wait ended when it joined a queue.
    is_queued = not isinstance(merge, Waiting) or facts.queue.member(facts.pull.number)
    fault = None
    if isinstance(merge, Waiting) and not is_queued:
        fault = time_fault(facts, record, decision, merge.was_in_line)
    if not fault and contradicts_log(facts, attempt):
        fault = HeadIsNewer(facts.pull.head)
    return decision.refused_for(fault)


def _faulty_settings(merge: Accepted, facts: Facts) -> Reason | None:
    """Find faulty settings that must not end this merge, and by which it cannot be judged."""
    if not (facts.policy.problems and facts.pull.is_open):
        return None
    # They may have lost the handle that its command was written with.
    is_spared = isinstance(merge, InLine) or (
        isinstance(merge, Waiting)
        and (merge.was_in_line or (merge.record.intent.auto and not merge.attempt))
    )
    return FaultySettings(tuple(map(str, facts.policy.problems))) if is_spared else None


def _without_news(merge: Accepted, facts: Facts) -> Keep | None:
    """Keep a merge that plainly goes on waiting, which saves the look-ups of judging it."""
    pull, record, attempt = facts.pull, merge.record, merge.attempt
    if not (attempt and pull.is_open) or _was_tampered_with(merge, facts):
        return None
    if (
        isinstance(merge, InLine)
        and queued_action(merge.key) in facts.conversation.completed_actions
        and merge.member.seen == summary_digest(pull, facts.policy)
        and not (merge.member.is_stack or pull.has_conflict)
    ):
        # The queue judges it before it lands.
        return Keep()
    if isinstance(merge, Waiting) and facts.now >= record.deadline(facts.config):
        return None
    request = attempt.request(by_writer=True)
    if attempt.merge.is_auto:
        if pull.is_stacked or record.marker.seen != snapshot_digest(pull, facts.policy):
            return None
        if cancel_after(facts, attempt.received, only_open=True):
            return None
        hope = best_case(facts, request)
        if not hope or hope.verdict is Verdict.MERGE or hope.retries:
            return None
        return Keep(None if hope.blockers else hope.changes_in)
    has_left = any(push.at > record.reply.created_at for push in pull.force_pushes)
    if has_left or (pull.head, pull.base) != (record.intent.head, record.intent.base):
        return None
    hopes = [*best_cases_below(facts, attempt, request), best_case(facts, request)]
    if any(hope is None or hope.blockers or hope.retries for hope in hopes):
        return None
    waits = [hope for hope in hopes if hope and hope.waits]
    soonest = min(filter(None, (hope.changes_in for hope in waits)), default=None)
    return Keep(soonest) if waits and isinstance(merge, Waiting) else None


# What GitHub has done, or has refused to


def _github_queue_events(key: str, facts: Facts) -> list[GithubQueueEvent]:
    received = facts.conversation.command(key)
    since = received.comment.created_at if received else facts.now
    return [event for event in facts.pull.github_queue_events if event.at >= since]


def earlier_landing(key: str, facts: Facts) -> Announce | None:
    """Find that the command has landed, in a run that died before it said so."""
    pull, landing = facts.pull, facts.pull.landing
    if pull.is_stacked:
        commits = facts.get(LandedStack(key))
        top = commits.get(pull.number)
        return Announce(top.sha, top.committed_at, commits) if top else None
    if not landing:
        return None
    if command_key(landing.message) == key and facts.conversation.is_bot(landing.by):
        return Announce(landing.commit, landing.at)
    if any(event.is_added for event in _github_queue_events(key, facts)):
        return Announce(landing.commit, landing.at, starts_ci=False)
    return None


def _to_githubs_queue(
    attempt: MergeAttempt, decision: Decision, facts: Facts
) -> Action | None:
    """Choose for a merge that could land, if its base requires GitHub's own queue."""
    pull, in_queue = facts.pull, decision.waiting_for(github.InGithubQueue())
    if pull.is_in_github_queue:
        return Wait(attempt, in_queue, is_queued=True)
    for last in _github_queue_events(attempt.received.key, facts)[-1:]:
        if not (last.is_added or facts.conversation.is_bot(last.actor)):
            return Refuse(
                decision.refused_for(LeftGithubQueue(last.reason)), attempt.preface
            )
    would_join = facts.config.queue and not (facts.member or pull.is_stacked)
    if not (
        facts.requires_github_queue
        or (would_join and facts.get(HasGithubQueue(facts.destination)))
    ):
        return None
    # Its entry would start no CI, and would hold up all those behind it.
    if facts.has_actions_token:
        return Refuse(
            decision.refused_for(GithubRefused(_REQUIRES_QUEUE)), attempt.preface
        )
    return HandOver(attempt, in_queue)


def _after_refusal(
    merge: MergeState, step: Land | HandOver, facts: Facts
) -> Action | None:
    """Choose again, if GitHub has just turned this step down."""
    attempt, refusal, pull = step.attempt, facts.setback, facts.pull
    if isinstance(refusal, PushDenied):
        # Trunk moved, perhaps by a part of this very stack.
        if refusal.cause is Denial.MOVED:
            return Retry()
        return Refuse(
            Decision(blockers=(PushRefused(push_denied(refusal)),)), attempt.preface
        )
    if not isinstance(refusal, MergeRejection):
        return None
    message = refusal.message
    may_hand_over = (
        isinstance(step, Land)
        and attempt.merge.force is None
        and not facts.has_actions_token
    )
    if may_hand_over and _REQUIRES_QUEUE.lower() in message.lower():
        return HandOver(attempt, step.decision.waiting_for(github.InGithubQueue()))
    if refusal.may_pass:
        if isinstance(merge, Asked):
            return Wait(attempt, Decision(waits=(GithubNotReady(),)))
        return Retry(put_off_with=message)
    reason: Reason = GithubRefused(message)
    if _SAYS_CONFLICT.search(message):
        reason = MergeConflict(pull.base)
    elif (
        _SAYS_EXPECTED.search(message)
        and facts.get(MergeBase(pull.base, pull.head)) != pull.base_tip
    ):
        reason = BehindBase(pull.base, message)
    decision = Decision(blockers=(reason,))
    # A member that waited this out would be tested and refused again without end.
    return Refuse(decision) if facts.turn else _stop(merge, attempt, decision)
