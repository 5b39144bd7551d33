"""`cancel`."""

from trunkwright.bot import _landing
from trunkwright.bot import _reasons as reasons
from trunkwright.bot import _wording as say
from trunkwright.bot._commands import Cancel
from trunkwright.bot._ledger import Order
from trunkwright.bot._policy import Decision
from trunkwright.bot._records import Record
from trunkwright.bot._visit import Visit
from trunkwright.forge._model import same_login


def _may_cancel(visit: Visit, cancel: Order, merge: Order | None) -> bool:
    owners = (visit.pull.author, merge.requester if merge else None)
    is_owner = any(same_login(cancel.requester, owner) for owner in owners)
    return is_owner or visit.can_write(cancel.requester)


def _announce(visit: Visit, cancel: Order, head: str, *also_answers: str) -> None:
    decision = Decision(blockers=(reasons.cancelled_by(cancel.requester),))
    waiting = visit.ledger.waiting
    visit.reply(
        say.cancelled(visit.pull, head, decision),
        Record(
            (*also_answers, cancel.key), waiting.intent.command if waiting else None
        ),
    )


def overtakes(visit: Visit, merge: Order) -> bool:
    """Answer both, if a `cancel` came before the bot got to this merge."""
    orders = list(visit.ledger.unanswered(merge.comment.created_at))
    later = orders[orders.index(merge) :] if merge in orders else []
    waiting = visit.ledger.waiting
    merges = [merge, *([visit.ledger.order(waiting.intent.command)] if waiting else [])]
    for order in later:
        is_cancel = isinstance(order.command, Cancel) and not order.comment.edited_at
        if is_cancel and all(_may_cancel(visit, order, asked) for asked in merges):
            _announce(visit, order, visit.pull.head, merge.key)
            return True
    return False


def handle(visit: Visit, order: Order) -> None:
    waiting = visit.ledger.waiting
    # A run may have died between a stack's push and its reply.
    is_too_late = waiting and _landing.finish_earlier_landing(
        visit, waiting.intent.command
    )
    if waiting is None or is_too_late or visit.pull.landing:
        visit.answer(order, say.NOTHING_TO_CANCEL)
    elif _may_cancel(visit, order, visit.ledger.order(waiting.intent.command)):
        _announce(visit, order, waiting.intent.head)
    else:
        visit.answer(order, say.MAY_NOT_CANCEL)
