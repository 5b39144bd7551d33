"""Looks again at a merge that is waiting."""

from dataclasses import replace
from datetime import timedelta

from trunkwright.bot import _heads, _landing, _stack_merge
from trunkwright.bot import _reasons as reasons
from trunkwright.bot import _wording as say
from trunkwright.bot._commands import Merge
from trunkwright.bot._judge import best_case, judge, request_for
from trunkwright.bot._ledger import Waiting
from trunkwright.bot._policy import Decision, Request, Verdict, is_stacked
from trunkwright.bot._visit import Attempt, Visit

_HEAD_LAG = timedelta(minutes=5)


def _refusal(reason: str) -> Decision:
    return Decision(blockers=(reason,))


def permission_fault(visit: Visit, requester: str, merge: Merge) -> str | None:
    flag = "-f" if merge.force is not None else "-i" if merge.ignore is not None else ""
    if flag and not visit.can_write(requester):
        return reasons.writers_only(flag, requester)
    return None


def verdict_on(visit: Visit, attempt: Attempt, age: timedelta) -> Decision:
    """The decision on a merge that has been pinned for `age`."""
    pull, intent, order = visit.pull, attempt.intent, attempt.order
    if not pull.is_open:
        return _refusal(reasons.not_open(pull))
    retargeted = pull.retargeted_at and pull.retargeted_at >= order.comment.created_at
    if retargeted or pull.base != intent.base:
        return _refusal(reasons.RETARGETED)
    if pull.head == intent.rebased_from and age < _HEAD_LAG:
        return Decision(waits=(reasons.HEAD_NOT_SHOWN,))
    if pull.head != intent.head:
        return _refusal(reasons.head_moved(intent.head, pull.head))
    if fault := permission_fault(visit, order.requester, attempt.merge):
        return _refusal(fault)
    by_writer = visit.can_write(order.requester)
    request = request_for(attempt.merge, intent, by_writer)
    if is_stacked(pull):
        return _stack_merge.decide(visit, attempt, request)
    return judge(visit, request)


def _plainly_waits(visit: Visit, attempt: Attempt) -> bool:
    request = request_for(attempt.merge, attempt.intent, by_writer=True)
    below = _stack_merge.best_cases_below(visit, attempt, request)
    verdicts = {best_case(visit, request), *below}
    return Verdict.WAIT in verdicts and verdicts <= {Verdict.WAIT, Verdict.MERGE}


def read_back(visit: Visit, waiting: Waiting) -> Attempt | None:
    """The intent with its command, if that still stands as it was written."""
    order = visit.ledger.order(waiting.intent.command)
    if order and isinstance(order.command, Merge) and not order.comment.edited_at:
        return Attempt(order, order.command, waiting.intent)
    return None


def _contradicts_log(visit: Visit, attempt: Attempt) -> bool:
    """Every workflow comments as the same account, so a pin is not taken on trust."""
    intent, comment = attempt.intent, attempt.order.comment
    since = [push for push in visit.head_pushes() if push.at > comment.created_at]
    if attempt.merge.rebase is not None and since:
        pushes, accounts = visit.head_pushes(), visit.bot.accounts
        origins = (_heads.own_push(visit.pull, pushes, comment, a) for a in accounts)
        return intent.rebased_from is None or intent.rebased_from not in origins
    return bool(since)


def review(visit: Visit, waiting: Waiting, thorough: bool) -> Decision | None:
    """The decision on an intent; unless `thorough`, None for one that plainly waits."""
    pull, config = visit.pull, visit.bot.config
    attempt = read_back(visit, waiting)
    if attempt is None:
        return _refusal(reasons.COMMAND_CHANGED)
    if waiting.reply.edited_at or visit.ledger.tampered_since(waiting.reply.created_at):
        return _refusal(reasons.TAMPERED)
    intent, age = waiting.intent, visit.bot.github.now - waiting.reply.created_at
    is_late = age >= timedelta(minutes=config.merge_timeout_minutes)
    is_unmoved = (pull.head, pull.base) == (intent.head, intent.base)
    if is_unmoved and not (thorough or is_late) and _plainly_waits(visit, attempt):
        return None
    decision = verdict_on(visit, attempt, age)
    fault = None
    if is_late:
        fault = reasons.timed_out(config.merge_timeout_minutes)
    elif is_unmoved and _contradicts_log(visit, attempt):
        fault = reasons.head_is_newer(pull.head)
    return decision.refused_for(fault)


def resume(visit: Visit, waiting: Waiting) -> None:
    key = waiting.intent.command
    decision = review(visit, waiting, thorough=False)
    if decision is None or _landing.finish_earlier_landing(visit, key):
        return
    if attempt := read_back(visit, waiting):
        _landing.carry_out(visit, attempt, decision)
    else:
        _landing.turn_down(visit, key, decision)


def explanation(visit: Visit) -> tuple[str, Decision]:
    """The decision on the waiting merge, or else on a writer's plain one, and its text."""
    waiting, requester = visit.ledger.waiting, None
    if waiting and (decision := review(visit, waiting, thorough=True)):
        order = visit.ledger.order(waiting.intent.command)
        requester = order.requester if order else "?"
    else:
        decision = judge(visit, Request())
        if is_stacked(visit.pull):
            decision = replace(decision, notes=(*decision.notes, reasons.REST_OF_STACK))
    return say.explanation(visit.pull, decision, requester), decision
