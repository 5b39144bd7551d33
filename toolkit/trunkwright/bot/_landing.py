"""Carries out a merge decision: land, record an intent, or say why not."""

import re
from dataclasses import replace

from trunkwright import _paths
from trunkwright.bot import _message
from trunkwright.bot import _reasons as reasons
from trunkwright.bot import _wording as say
from trunkwright.bot._bot import PENDING_LABEL
from trunkwright.bot._policy import Decision, Verdict
from trunkwright.bot._records import Record
from trunkwright.bot._text import paragraphs
from trunkwright.bot._visit import Attempt, LookAgain, Visit
from trunkwright.forge._client import Rejected
from trunkwright.forge._model import same_login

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
    # The label comes first, so that no intent is ever out of the index.
    set_pending_label(visit, True)
    visit.reply(
        paragraphs(
            attempt.preface, say.waiting(intent.head, decision, visit.bot.config)
        ),
        Record((order.key,), earlier.intent.command if earlier else None, intent),
    )


def _start_trunk_ci(visit: Visit) -> list[str]:
    bot, pull = visit.bot, visit.pull
    if not bot.has_actions_token or pull.base != bot.repository.default_branch:
        return []
    started, notes = [], []
    drafts = {_paths.NOTES_WORKFLOW} & set(bot.repository.workflows)
    for workflow in dict.fromkeys((*bot.config.trunk_workflows, *drafts)):
        try:
            # A snapshot that shows the landing means another run may have got here.
            if not pull.landing or not bot.github.was_dispatched(
                workflow, pull.base, pull.landing.at
            ):
                bot.github.dispatch(workflow, pull.base)
            started.append(workflow)
        except Rejected as error:
            notes.append(say.not_dispatched(workflow, error.reason))
    return [say.dispatched(started), *notes] if started else notes


def _announce(
    visit: Visit, key: str, sha: str, decision: Decision | None, preface: str | None
) -> None:
    text = say.landed(visit.pull, sha, decision)
    visit.has_moved = True
    waiting = visit.ledger.waiting
    ends = waiting.intent.command if waiting else None
    record = replace(_closing_record(visit, key), ends=ends, landed=sha)
    visit.reply(paragraphs(preface, text, *_start_trunk_ci(visit)), record)


def finish_earlier_landing(visit: Visit, key: str) -> bool:
    """Announce it, if this command has landed and its run died before it said so."""
    landing = visit.pull.landing
    if not landing or _message.command_key(landing.message) != key:
        return False
    if not any(same_login(landing.by, account) for account in visit.bot.accounts):
        return False
    _announce(visit, key, landing.commit, None, None)
    return True


def _land(visit: Visit, attempt: Attempt, decision: Decision) -> None:
    bot, pull, order = visit.bot, visit.pull, attempt.order
    visit.require_fresh()
    body = _message.body(pull, order, attempt.merge, decision)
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
    _announce(visit, order.key, sha, decision, attempt.preface)


def carry_out(visit: Visit, attempt: Attempt, decision: Decision) -> None:
    if decision.verdict is Verdict.REFUSE:
        turn_down(visit, attempt.order.key, decision, attempt.preface)
    elif decision.verdict is Verdict.WAIT:
        _wait(visit, attempt, decision)
    else:
        _land(visit, attempt, decision)
