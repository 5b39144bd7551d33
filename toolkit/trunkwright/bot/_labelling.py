"""Labels that the bot adds unasked, their cc lists, and the release label reminder."""

import re

from trunkwright._release_labels import place_of
from trunkwright.bot import _notice_wording as say
from trunkwright.bot._ledger import Ledger
from trunkwright.bot._markdown import has_tag
from trunkwright.bot._records import Record
from trunkwright.bot._visit import Visit
from trunkwright.forge._model import Cover, PullRequest
from trunkwright.settings._patterns import uncovered
from trunkwright.settings._sections import LabelRule

_BEFORE = "labels"
_AFTER = "labels after merge"


def _applies(rule: LabelRule, pull: PullRequest) -> bool:
    # [ONNX, jit] is [ONNX][jit].
    title = re.sub(
        r"\[([^\[\]]*)\]",
        lambda tags: "".join(f"[{t.strip()}]" for t in re.split("[,/|]", tags[1])),
        pull.title,
    )
    return any(has_tag(f"{pull.title} {title}", "", tag) for tag in rule.title) or (
        bool(rule.paths) and len(uncovered(rule.paths, pull.paths)) < len(pull.paths)
    )


def add_automatic(visit: Visit) -> None:
    pull = visit.pull
    # The bot takes none of these off unasked, so every removal was somebody's wish.
    removed = {event.label.lower() for event in pull.labellings if not event.is_added}
    labels = [
        rule.name
        for rule in visit.bot.config.labels
        if not pull.has_label(rule.name)
        and rule.name.lower() not in removed
        and _applies(rule, pull)
    ]
    if labels and pull.is_open:
        visit.bot.github.add_labels(pull.number, labels)
        visit.refresh()


def cc(visit: Visit) -> None:
    """Mentions each person once, whoever added the label."""
    pull = visit.pull
    rules = [
        r for r in visit.bot.config.labels if pull.is_open and pull.has_label(r.name)
    ]
    told = {*visit.ledger.deeds, f"cc {pull.author}".lower()}
    deeds = {f"cc {name.lower()}": name for rule in rules for name in rule.cc}
    if new := {deed: name for deed, name in deeds.items() if deed not in told}:
        reasons = [rule.name for rule in rules if set(rule.cc) & set(new.values())]
        visit.reply(say.cc(new.values(), reasons), Record(deeds=tuple(new)))


def may_need_reminding(closed: Cover, ledger: Ledger) -> bool:
    """Whether the reminder on a closed pull request may be out of step with its labels."""
    is_missing = bool(place_of(closed.labels).missing)
    return bool(ledger.notice(_BEFORE)) or is_missing != bool(ledger.notice(_AFTER))


def remind(visit: Visit) -> None:
    bot, pull = visit.bot, visit.pull
    if not bot.config.require_release_labels:
        return
    missing, landing = place_of(pull.labels).missing, pull.landing
    kind = _BEFORE if pull.is_open else _AFTER
    old, state = visit.ledger.notice(kind), ", ".join(missing)
    # A new comment after the merge, since an edit would notify nobody.
    is_due = (
        pull.is_open
        or old
        or (
            landing and landing.at >= bot.oldest_command and bot.was_adopted(landing.at)
        )
    )
    if missing and is_due and (old is None or old.record.state != state):
        text = say.labels_needed(pull, missing, bot.label_names().values(), bot.config)
        visit.post_notice(text, Record(notice=kind, state=state))
    for other in (_BEFORE, _AFTER):
        if other != kind or not missing:
            visit.withdraw_notice(other)
