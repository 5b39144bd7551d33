"""The reminder that a pull request lacks its release labels."""

from trunkwright._release_labels import place_of
from trunkwright.bot.context import (
    PostNotice,
    SummaryContext,
    ThreadContext,
    WithdrawNotice,
)
from trunkwright.bot.features.labels import _messages as messages
from trunkwright.bot.state import Marker

_BEFORE = "labels"
_AFTER = "labels after merge"


def is_reminder_out_of_date(context: SummaryContext) -> bool | None:
    """Whether the reminder on a closed pull request may be out of step with its labels."""
    pull, conversation = context.pull, context.conversation
    if pull.is_open or not context.repository.config.require_release_labels:
        return None
    is_missing = bool(place_of(pull.labels).missing)
    is_reminded = bool(conversation.notice(_AFTER))
    is_off = bool(conversation.notice(_BEFORE)) or is_missing != is_reminded
    return is_off and context.is_worth_a_guess


def remind_of_labels(context: ThreadContext) -> None:
    repository, pull = context.repository, context.pull
    if not repository.config.require_release_labels:
        return
    missing, landing = place_of(pull.labels).missing, pull.landing
    kind = _BEFORE if pull.is_open else _AFTER
    old, state = context.conversation.notice(kind), ", ".join(missing)
    # A new comment after the merge, since an edit would notify nobody.
    is_due = (
        pull.is_open
        or old
        or (
            landing
            and landing.at >= repository.oldest_command
            and repository.was_adopted(landing.at)
        )
    )
    if missing and is_due and (old is None or old.marker.state != state):
        text = messages.labels_needed(
            pull, missing, repository.label_names().values(), repository.config
        )
        context.perform(PostNotice(text, Marker(notice=kind, state=state)))
    for other in (_BEFORE, _AFTER):
        if other != kind or not missing:
            context.perform(WithdrawNotice(other))
