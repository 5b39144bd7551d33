"""The status comment: one a pull request, edited in place when it has changed."""

import hashlib

from trunkwright._release_labels import place_of
from trunkwright.bot import _flows, _intents, _signers, _triage
from trunkwright.bot import _status_wording as say
from trunkwright.bot._causes import Cause
from trunkwright.bot._ledger import Order
from trunkwright.bot._policy import checks_of, wanted_flows
from trunkwright.bot._records import Record
from trunkwright.bot._visit import MAX_COMMENT, Visit
from trunkwright.forge._model import Check, Cover, Outcome
from trunkwright.settings._config import Config

NOTICE = "status"


def why_none(pull: Cover, config: Config) -> str | None:
    if config.status_comment is None:
        return say.TURNED_OFF
    label = config.status_comment.opt_out_label
    return say.opted_out(label) if label and pull.has_label(label) else None


def _state(visit: Visit) -> str:
    """A digest of what the comment is made from. While it holds, nothing is looked up."""
    pull, policy, waiting = visit.pull, visit.bot.policy, visit.ledger.waiting
    config = policy.config
    parts = (
        *(policy, pull.head, pull.base, pull.is_draft, pull.has_conflict, pull.freezes),
        *(pull.reviews, checks_of(pull, config), wanted_flows(pull, config)),
        _flows.unstarted(pull, visit.ledger, config),
        config.require_release_labels and place_of(pull.labels).missing,
        config.cla and _signers.unsigned(pull, config.cla),
        list(_triage.diagnoses(visit, trusting=True).values()),
        waiting and waiting.intent.command,
    )
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


def _post(visit: Visit) -> None:
    pull, config = visit.pull, visit.bot.config
    _triage.gather(visit)
    explanation, decision = _intents.explanation(visit)
    # With no check at all, the decision turns on how long CI has had to start.
    is_settled = _triage.is_settled(visit) and pull.checks
    state = _state(visit) if is_settled else None
    record = Record(notice=NOTICE, state=state, logs=_triage.worth_keeping(visit))
    # A flow that has not started by now waits for a writer.
    held = {flow.name for flow in _flows.unstarted(pull, visit.ledger, config)}
    missing = (
        Check(c.name, Outcome.HELD) if c.name in held else c for c in decision.missing
    )
    text = say.status(
        *(pull, explanation, [*checks_of(pull, config), *missing]),
        *(_triage.diagnoses(visit), visit.excerpts, config),
        room=MAX_COMMENT - len(record.marker()) - 1,
    )
    visit.post_notice(text, record)


def _keep_logs_of_a_wait(visit: Visit) -> None:
    """With no status comment to hold them, each wake-up would read the logs again."""
    known = visit.ledger.excerpts
    logs = tuple(e for e in _triage.worth_keeping(visit) if known.get(e.job) != e)
    diagnoses = _triage.diagnoses(visit, trusting=True)
    names = [check.name for check, d in diagnoses.items() if d.cause is not Cause.NEW]
    if logs and names and visit.ledger.waiting:
        visit.reply(say.still_waiting(names), Record(logs=logs))


def update(visit: Visit) -> None:
    pull, config, old = visit.pull, visit.bot.config, visit.ledger.notice(NOTICE)
    if why_none(pull, config):
        if config.status_comment:
            visit.withdraw_notice(NOTICE)
        _keep_logs_of_a_wait(visit)
    elif not pull.is_open:
        if old:
            text = say.closed(pull, pull.landing.commit if pull.landing else None)
            visit.post_notice(text, Record(notice=NOTICE))
    elif not (
        old and visit.ledger.is_intact(old) and old.record.state == _state(visit)
    ):
        _post(visit)


def refresh(visit: Visit, order: Order) -> None:
    """`drci`."""
    visit.require_fresh()
    refusal = why_none(visit.pull, visit.bot.config)
    if refusal or not visit.pull.is_open:
        return visit.answer(order, refusal or say.NOT_OPEN)
    _triage.reopen(visit)
    _post(visit)
    notice = visit.ledger.notice(NOTICE)
    assert notice
    visit.answer(order, say.refreshed(notice.comment.url))
