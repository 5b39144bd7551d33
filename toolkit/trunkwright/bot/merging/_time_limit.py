"""Whether a merge's checks passed within its time limit. How late the bot is does not count."""

from datetime import datetime, timedelta

from trunkwright.bot.context._contexts import ThreadContext
from trunkwright.bot.merging.rules._decision import Decision
from trunkwright.forge._model import Check, Outcome, Source

_UNFINISHED = (Outcome.PENDING, Outcome.HELD)


def _was_green(context: ThreadContext, decision: Decision, deadline: datetime) -> bool:
    """A check that began afterwards, as on a new label, takes nothing away from that."""
    repository, in_time, unfinished = context.repository, [], []
    limit = timedelta(minutes=context.config.merge_timeout_minutes)
    earlier_statuses: dict[str, bool] | None = None

    def began_later(check: Check) -> bool:
        return bool(check.began_at and check.began_at > deadline)

    for check in decision.awaited:
        is_over = check.outcome not in _UNFINISHED
        if is_over and (check.finished_at or deadline) <= deadline:
            in_time.append(check.name)
            continue
        if not began_later(check):
            return False
        # A status shows only when it was last posted.
        if check.source is Source.STATUS:
            if earlier_statuses is None:
                earlier_statuses = repository.statuses_passed_at(
                    context.pull.head, deadline
                )
            if not earlier_statuses.get(check.name, True):
                return False
            in_time += {check.name} & earlier_statuses.keys()
        if not is_over:
            unfinished.append(check.began_at or deadline)
    return (
        all(any(name in passed for passed in in_time) for name in decision.required)
        and bool(in_time or not decision.awaited)
        # What began later is waited for, with a time limit of its own.
        and all(repository.now < began + limit for began in unfinished)
    )


def kept_time_limit(
    context: ThreadContext, decision: Decision, deadline: datetime
) -> bool:
    parts = [(context, decision), *((context.related[n], d) for n, d in decision.below)]
    is_running = any(c.outcome in _UNFINISHED for _, d in parts for c in d.awaited)
    return (is_running or not decision.waits) and all(
        _was_green(member, part, deadline) for member, part in parts
    )
