"""Tells whether a waiting merge has kept its time limit.

How late the bot is does not count.
"""

from datetime import datetime, timedelta
from itertools import chain

from trunkwright.bot.merging.rules._decision import Decision, Verdict
from trunkwright.bot.merging.rules._facts import Facts, StatusesPassedAt
from trunkwright.bot.merging.rules.reasons import AutoMergeExpired, Reason, TimedOut
from trunkwright.bot.state import AutoState, WaitingMerge
from trunkwright.forge import Source


def _parts(facts: Facts, decision: Decision) -> list[tuple[Facts, Decision]]:
    below = facts.related(number for number, _ in decision.below)
    return [(facts, decision), *((below[n], part) for n, part in decision.below)]


def _was_green(facts: Facts, decision: Decision, deadline: datetime) -> bool:
    """Return whether its checks had passed by the deadline.

    One that began later, as on a new label, changes nothing.
    """
    in_time, unfinished = [], []
    limit = timedelta(minutes=facts.config.merge_timeout_minutes)
    for check in decision.awaited:
        if not check.is_unfinished and (check.finished_at or deadline) <= deadline:
            in_time.append(check.name)
            continue
        if not (check.began_at and check.began_at > deadline):
            return False
        # A status shows only when it was last posted.
        if check.source is Source.STATUS:
            earlier = facts.get(StatusesPassedAt(facts.pull.head, deadline))
            if not earlier.get(check.name, True):
                return False
            in_time += {check.name} & earlier.keys()
        if check.is_unfinished:
            unfinished.append(check.began_at)
    reported = (*in_time, *decision.advisory)
    return (
        all(any(name in check for check in reported) for name in decision.required)
        and bool(in_time or not decision.awaited)
        # What began later is waited for, with a time limit of its own.
        and all(facts.now < began + limit for began in unfinished)
    )


def _kept_limit(facts: Facts, decision: Decision, deadline: datetime) -> bool:
    parts = _parts(facts, decision)
    is_running = any(check.is_unfinished for _, part in parts for check in part.awaited)
    return (is_running or not decision.waits) and all(
        _was_green(own, part, deadline) for own, part in parts
    )


def _was_ready_by(
    facts: Facts, waiting: WaitingMerge, decision: Decision, deadline: datetime
) -> bool:
    """Return whether GitHub shows that nothing an automatic merge needed came later."""
    parts = _parts(facts, decision)
    return (
        decision.verdict is Verdict.MERGE
        and waiting.marker.state != AutoState.ELSEWHERE
        and all(own.pull.updated_at <= deadline for own, _ in parts)
        and all(
            (check.finished_at or deadline) <= deadline
            for _, part in parts
            for check in part.awaited
        )
    )


def time_fault(
    facts: Facts, waiting: WaitingMerge, decision: Decision, was_in_line: bool
) -> Reason | None:
    """Say that the time has run out, for a merge that is in no queue now."""
    config, deadline = facts.config, waiting.deadline(facts.config)
    if facts.now < deadline or not facts.pull.is_open:
        return None
    if waiting.intent.auto:
        is_in_time = _was_ready_by(facts, waiting, decision, deadline)
        return None if is_in_time else AutoMergeExpired(config.auto_merge_days)
    if was_in_line:
        # It was ready once, so the limit starts again with whatever changed last.
        pulls = [own.pull for own, _ in _parts(facts, decision)]
        times = chain(*((pull.updated_at, pull.progress.changed_at) for pull in pulls))
        limit = timedelta(minutes=config.merge_timeout_minutes)
        is_in_time = not decision.waits or facts.now < max(filter(None, times)) + limit
    else:
        is_in_time = _kept_limit(facts, decision, deadline)
    return None if is_in_time else TimedOut(config.merge_timeout_minutes)
