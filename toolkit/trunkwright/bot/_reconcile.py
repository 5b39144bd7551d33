"""Brings one thread up to date: every command answered, every intent looked at.

Each step is safe to repeat, so a run may die anywhere and the next one carries on.
"""

from collections.abc import Callable

from trunkwright.bot import _cla, _flows, _intents, _labelling, _landing, _status
from trunkwright.bot import _reasons as reasons
from trunkwright.bot import _wording as say
from trunkwright.bot._commands import (
    Cancel,
    CherryPick,
    DrCi,
    Help,
    Label,
    Merge,
    Rebase,
    Rerun,
    Revert,
    SignCla,
    Unlabel,
)
from trunkwright.bot._grammar import Mistake
from trunkwright.bot._handlers import (
    cancel,
    cherry_pick,
    labels,
    merge,
    rebase,
    rerun,
    revert,
)
from trunkwright.bot._ledger import Order
from trunkwright.bot._visit import LookAgain, Visit
from trunkwright.forge._client import ForgeError, Rejected
from trunkwright.forge._model import PullRequest, same_login

_MOST_LOOKS = 8


def _dispatch(visit: Visit, order: Order) -> None:
    bot = visit.bot
    if order.comment.edited_at:
        return visit.answer(order, say.EDITED)
    if visit.ledger.tampered_since(order.comment.created_at):
        return visit.answer(order, say.MAYBE_ANSWERED)
    match order.command:
        case Mistake(problem, suggestion):
            visit.answer(order, say.mistake(problem, suggestion, bot.config))
        case Help():
            visit.answer(order, say.help_text(bot.config))
        case _ if bot.config_problems:
            visit.answer(
                order, say.could_not(reasons.bad_settings(bot.config_problems))
            )
        case Label() | Unlabel() as command:
            labels.handle(visit, order, command)
        case SignCla():
            _cla.sign(visit, order)
        case _ if not isinstance(visit.thread, PullRequest):
            visit.answer(order, say.NOT_A_PULL_REQUEST)
        case DrCi():
            _status.refresh(visit, order)
        case Revert() as command:
            revert.handle(visit, order, command)
        case CherryPick() as command:
            cherry_pick.handle(visit, order, command)
        case Rerun():
            rerun.handle(visit, order)
        case Cancel():
            cancel.handle(visit, order)
        case Rebase() as command:
            rebase.handle(visit, order, command)
        case Merge() as command:
            merge.handle(visit, order, command)


def _step(visit: Visit) -> bool:
    """Answer the oldest open command or, with none left, resume the intent."""
    bot = visit.bot
    orders = visit.ledger.unanswered(bot.oldest_command)
    order = next((o for o in orders if bot.was_adopted(o.comment.created_at)), None)
    if order is None:
        waiting = (
            visit.ledger.waiting if isinstance(visit.thread, PullRequest) else None
        )
        # An intent from this very visit was judged a moment ago.
        if waiting and waiting.intent.command not in visit.attempts:
            _intents.resume(visit, waiting)
        return False
    try:
        _dispatch(visit, order)
    except Rejected as error:
        visit.answer(order, say.rejected(str(error)))
    return True


def _on_a_fresh_view(visit: Visit, step: Callable[[Visit], bool | None]) -> bool:
    # A step that wrote something before it asked for a new view is not going round.
    looks = 0
    while looks < _MOST_LOOKS:
        writes = visit.bot.github.writes
        try:
            return bool(step(visit))
        except LookAgain:
            looks += writes == visit.bot.github.writes
            visit.refresh()
    raise ForgeError("it kept changing while the bot was reading it")


def _speaking_steps(visit: Visit) -> list[Callable[[Visit], None]]:
    # The status comment is last: its time tells a later run that nothing is new.
    steps = (
        cherry_pick.resume,
        revert.report_landing,
        _flows.start_wanted,
        _cla.remind,
        _labelling.cc,
        _labelling.remind,
        _status.update,
    )
    return [] if visit.pull.is_locked else list(steps)


def _has_more_to_do(visit: Visit) -> bool:
    config, ledger = visit.bot.config, visit.ledger
    return bool(
        config.informs
        or config.ciflow
        or cherry_pick.deferred(ledger)
        or revert.may_be_unreported(visit.pull, ledger)
    )


def _try_each(visit: Visit, *steps: Callable[[Visit], None]) -> list[Rejected]:
    """A permission that one step lacks must not hold up the others, or a command."""
    failures = []
    for step in steps:
        try:
            _on_a_fresh_view(visit, step)
        except Rejected as error:
            failures.append(error)
    return failures


def reconcile(visit: Visit) -> None:
    bot = visit.bot
    if "comments" in visit.thread.cut_short:
        raise ForgeError("it has more than 5,000 comments, the most that the bot reads")
    for duplicate in visit.ledger.duplicates:
        if same_login(duplicate.author, bot.login):
            bot.github.delete_comment(duplicate)
    is_tended = isinstance(visit.thread, PullRequest) and not bot.config_problems
    # These come ahead of each command, since a merge depends on them.
    groundwork = (_labelling.add_automatic, _cla.post_status) if is_tended else ()
    failures = _try_each(visit, *groundwork)
    while _on_a_fresh_view(visit, _step):
        failures += _try_each(visit, *groundwork)
    _landing.set_pending_label(visit, bool(visit.ledger.waiting))
    if is_tended:
        if visit.has_moved and _has_more_to_do(visit):
            visit.refresh()
        failures += _try_each(visit, _cla.post_status, *_speaking_steps(visit))
    if failures:
        raise failures[0]
