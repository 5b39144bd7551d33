"""Chooses the threads that a run looks at, from what the first request shows."""

from datetime import timedelta

from trunkwright.bot import _flows, _labelling, _status
from trunkwright.bot._bot import BACKPORT_LABEL, COMMAND_LIFETIME, Bot
from trunkwright.bot._environment import Event
from trunkwright.bot._handlers import cherry_pick, revert
from trunkwright.bot._ledger import Ledger
from trunkwright.forge._model import Glimpse
from trunkwright.forge._overview import Overview

# An event's run catches what dropped runs left behind; the sweep reads the whole day.
_EVENT_REACH = timedelta(hours=1)
# One request's worth, for an event's run. The sweep takes the rest.
_MOST_UNASKED = 10


def reach_of(event: Event) -> timedelta:
    return COMMAND_LIFETIME if event.is_sweep else _EVENT_REACH


def _is_owed_something(bot: Bot, glimpse: Glimpse, ledger: Ledger) -> bool:
    return bool(
        (glimpse.missing_until and glimpse.missing_until >= bot.oldest_command)
        or any(ledger.unanswered(bot.oldest_command))
        or ledger.duplicates
        or ledger.waiting
    )


def _may_be_out_of_date(
    bot: Bot, glimpse: Glimpse, ledger: Ledger, event: Event
) -> bool:
    pull, config, age = glimpse.cover, bot.config, bot.github.now - glimpse.active_at
    if pull is None:
        return False
    owes_backport = pull.has_label(BACKPORT_LABEL) or cherry_pick.deferred(ledger)
    if owes_backport and not pull.is_open:
        return True
    if age > reach_of(event):
        return False
    if not pull.is_open and revert.may_be_unreported(pull, ledger):
        return True
    if _flows.unstarted(pull, ledger, config):
        return True
    # A change between a run's read and its write hides behind that write, as does
    # whatever a run that died had still to do.
    if event.is_sweep and age <= _EVENT_REACH:
        return config.informs
    if status := ledger.notice(_status.NOTICE):
        comment = status.comment
        return config.informs and glimpse.active_at > (
            comment.edited_at or comment.created_at
        )
    if pull.is_open:
        return config.informs
    return config.require_release_labels and _labelling.may_need_reminding(pull, ledger)


def numbers_to_visit(bot: Bot, overview: Overview, event: Event) -> list[int]:
    owed, unasked = [], []
    # Oldest first, which is the order that their commands came in.
    for glimpse in reversed(overview.recent):
        ledger = bot.ledger(glimpse.comments)
        if _is_owed_something(bot, glimpse, ledger):
            owed.append(glimpse.number)
        elif _may_be_out_of_date(bot, glimpse, ledger, event):
            unasked.append(glimpse)
    hinted = [event.number] if event.number else []
    if bot.config.informs:
        hinted += (n for n, head in overview.heads.items() if head == event.commit)
    unasked.sort(key=lambda glimpse: glimpse.active_at, reverse=True)
    chosen = unasked if event.is_sweep else unasked[:_MOST_UNASKED]
    numbers = (*overview.labelled, *owed, *hinted, *(g.number for g in chosen))
    return list(dict.fromkeys(numbers))
