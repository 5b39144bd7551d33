"""Carries out a merge decision: land, record an intent, or say why not."""

import re
from dataclasses import replace
from datetime import datetime

from trunkwright.bot import _message, _reverts, _stack_merge, _trunk
from trunkwright.bot import _reasons as reasons
from trunkwright.bot import _wording as say
from trunkwright.bot._bot import PENDING_LABEL
from trunkwright.bot._policy import Decision, Verdict, is_stacked
from trunkwright.bot._records import Record
from trunkwright.bot._text import paragraphs
from trunkwright.bot._visit import Attempt, LookAgain, Visit
from trunkwright.forge._client import Rejected
from trunkwright.forge._workspace import Denial

_PASSING_REFUSAL = re.compile(
    "branch was modified|not mergeable|already in progress|try .*again", re.IGNORECASE
)


def _is_waiting(visit: Visit, key: str) -> bool:
    waiting = visit.ledger.waiting
    return waiting is not None and waiting.intent.command == key


def _closing_record(visit: Visit, key: str) -> Record:
    return Record(ends=key) if _is_waiting(visit, key) else Record(answers=(key,))


def turn_down(
    visit: Visit, key: str, why: Decision, preface: str | None = None
) -> None:
    """Refuse a new command, or cancel its intent aloud."""
    pull, waiting = visit.pull, visit.ledger.waiting
    if waiting and _is_waiting(visit, key):
        text = say.cancelled(pull, waiting.intent.head, why)
    else:
        text = say.refused(pull, why)
    visit.reply(paragraphs(preface, text), _closing_record(visit, key))


def set_pending_label(visit: Visit, wanted: bool) -> None:
    github, number = visit.bot.github, visit.thread.number
    if wanted and not visit.has_pending_label:
        github.add_labels(number, [PENDING_LABEL])
    elif visit.has_pending_label and not wanted:
        github.remove_label(number, PENDING_LABEL)
    visit.has_pending_label = wanted


def _wait(visit: Visit, attempt: Attempt, decision: Decision) -> None:
    order, intent, earlier = attempt.order, attempt.intent, visit.ledger.waiting
    if _is_waiting(visit, order.key):
        return
    # Otherwise a passer-by could take a merge over, and then cancel it.
    is_repeat = earlier and earlier.intent.head == intent.head
    if is_repeat and not visit.can_write(order.requester):
        return visit.answer(order, say.already_waiting(intent.head))
    intent = replace(intent, below=tuple(number for number, _ in decision.below))
    # The label comes first, so that no intent is ever out of the index.
    set_pending_label(visit, True)
    visit.reply(
        paragraphs(
            attempt.preface, say.waiting(intent.head, decision, visit.bot.config)
        ),
        Record((order.key,), earlier.intent.command if earlier else None, intent),
    )


def _announce(
    visit: Visit,
    key: str,
    sha: str,
    landed_earlier: datetime | None,
    decision: Decision | None = None,
    preface: str | None = None,
) -> None:
    text = say.landed(visit.pull, visit.destination, sha, decision)
    visit.has_moved = True
    waiting = visit.ledger.waiting
    ends = waiting.intent.command if waiting else None
    record = replace(_closing_record(visit, key), ends=ends, landed=sha)
    ci = _trunk.start_ci(visit.bot, visit.destination, landed_earlier)
    visit.reply(paragraphs(preface, text, *ci), record)


def finish_earlier_landing(visit: Visit, key: str) -> bool:
    """Announce it, if this command has landed and its run died before it said so."""
    if is_stacked(visit.pull):
        if commit := _stack_merge.close_landed(visit, key):
            _announce(visit, key, commit.sha, commit.committed_at)
        return commit is not None
    landing = visit.pull.landing
    if not landing or _message.command_key(landing.message) != key:
        return False
    if not visit.ledger.is_bot(landing.by):
        return False
    _announce(visit, key, landing.commit, landing.at)
    return True


def _land_stack(visit: Visit, attempt: Attempt, decision: Decision) -> None:
    key, denied = attempt.order.key, _stack_merge.push(visit, attempt, decision)
    if denied and denied.cause is not Denial.MOVED:
        refusal = Decision(blockers=(say.push_denied(denied),))
        return turn_down(visit, key, refusal, attempt.preface)
    # Trunk moved, perhaps by a part of this very stack.
    if denied or not (commit := _stack_merge.close_landed(visit, key)):
        raise LookAgain
    _announce(visit, key, commit.sha, None, decision, attempt.preface)


def _land(visit: Visit, attempt: Attempt, decision: Decision) -> None:
    bot, pull, order = visit.bot, visit.pull, attempt.order
    facts = _reverts.facts(visit)
    visit.require_fresh()
    body = _message.body(pull, order, attempt.merge, decision, facts)
    try:
        sha = bot.github.merge(
            pull, bot.config.merge_method, _message.title(pull), body
        )
    except Rejected as error:
        # The cause may be news: a push, a conflict, or another run's landing.
        if order.key not in visit.rejected_merges:
            visit.rejected_merges.add(order.key)
            raise LookAgain from None
        if _PASSING_REFUSAL.search(error.reason):
            return _wait(visit, attempt, Decision(waits=(reasons.GITHUB_NOT_READY,)))
        refusal = Decision(blockers=(reasons.github_refused(error.reason),))
        return turn_down(visit, order.key, refusal, attempt.preface)
    _announce(visit, order.key, sha, None, decision, attempt.preface)


def carry_out(visit: Visit, attempt: Attempt, decision: Decision) -> None:
    # Reading a stack takes a spell in git, and another pull request's merge can land it.
    if is_stacked(visit.pull):
        visit.require_fresh()
    if decision.verdict is Verdict.REFUSE:
        turn_down(visit, attempt.order.key, decision, attempt.preface)
    elif decision.verdict is Verdict.WAIT:
        _wait(visit, attempt, decision)
    elif is_stacked(visit.pull):
        _land_stack(visit, attempt, decision)
    else:
        _land(visit, attempt, decision)
