"""Brings one thread up to date: every command answered, every intent looked at.

Each step is safe to repeat, so a run may die anywhere and the next one carries on.
"""

from collections.abc import Callable

from trunkwright.bot import _flows, _intents, _landing
from trunkwright.bot import _reasons as reasons
from trunkwright.bot import _wording as say
from trunkwright.bot._commands import Cancel, Help, Label, Merge, Rebase, Unlabel
from trunkwright.bot._grammar import Mistake
from trunkwright.bot._handlers import cancel, labels, merge, rebase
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
        case _ if not isinstance(visit.thread, PullRequest):
            visit.answer(order, say.NOT_A_PULL_REQUEST)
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


def reconcile(visit: Visit) -> None:
    bot = visit.bot
    if "comments" in visit.thread.cut_short:
        raise ForgeError("it has more than 5,000 comments, the most that the bot reads")
    for duplicate in visit.ledger.duplicates:
        if same_login(duplicate.author, bot.login):
            bot.github.delete_comment(duplicate)
    while _on_a_fresh_view(visit, _step):
        pass
    _landing.set_pending_label(visit, bool(visit.ledger.waiting))
    if isinstance(visit.thread, PullRequest) and not bot.config_problems:
        _on_a_fresh_view(visit, _flows.start_wanted)
