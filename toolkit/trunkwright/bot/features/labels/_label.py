"""Adds and removes the labels that somebody asks for, as far as they may."""

import difflib
from fnmatch import fnmatchcase

from trunkwright._release_labels import kind_and_value, place_of
from trunkwright.bot.commands import Label, ReceivedCommand, Unlabel
from trunkwright.bot.context import Answer, ChangeLabels, ThreadContext
from trunkwright.bot.features.labels import _messages as messages
from trunkwright.bot.features.labels._restricted import STARTS_CI, is_restricted
from trunkwright.bot.merging import may_cancel
from trunkwright.bot.state import OWN_LABELS
from trunkwright.bot.text import has_markup, paragraphs

# Each costs a request.
_MOST_REMOVED_FOR_OUTSIDERS = 10
_MOST_SUGGESTED = 10


def _names(typed: tuple[str, ...], existing: dict[str, str]) -> list[str]:
    """The labels meant, allowing for commas between them and for missing quotes."""
    if all(name.lower() in existing for name in typed):
        return list(typed)
    between_commas = [name.strip() for name in " ".join(typed).split(",")]
    if all(name.lower() in existing for name in between_commas):
        return between_commas
    return [name.rstrip(",") for name in typed]


def _needed_by_merge(
    context: ThreadContext, received: ReceivedCommand, removed: list[str]
) -> list[str]:
    """Those of the labels whose loss would end a merge that this person may not cancel."""
    waiting = context.conversation.waiting
    left = (label for label in context.thread.labels if label not in removed)
    if not (
        waiting and context.config.require_release_labels and place_of(left).missing
    ):
        return []
    if may_cancel(context, received.requester, waiting.asked_by(context.conversation)):
        return []
    return list(filter(kind_and_value, removed))


def handle_labels(
    context: ThreadContext, received: ReceivedCommand, command: Label | Unlabel
) -> None:
    repository, adds = context.repository, isinstance(command, Label)
    existing = repository.label_names()
    unknown: dict[str, list[str]] = {}
    restricted, allowed, notes = [], [], []
    for name in dict.fromkeys(map(str.lower, _names(command.names, existing))):
        if name in OWN_LABELS:
            notes.append(messages.label_reserved(name))
        elif name not in existing:
            choices = existing if len(unknown) < _MOST_SUGGESTED else ()
            near = difflib.get_close_matches(name, choices)
            unknown[name] = [existing[match] for match in near]
        elif is_restricted(name, repository.config) and not context.can_write(
            received.requester
        ):
            restricted.append(existing[name])
        else:
            allowed.append(existing[name])
    if any(map(has_markup, unknown)):
        return context.perform(Answer(received, messages.LABELS_HIDDEN))
    if not adds:
        if kept := _needed_by_merge(context, received, allowed):
            notes.append(messages.labels_needed_by_merge(kept))
            allowed = [label for label in allowed if label not in kept]
        present = [label for label in allowed if label in context.thread.labels]
        most = _MOST_REMOVED_FOR_OUTSIDERS
        if len(present) > most and not context.can_write(received.requester):
            return context.perform(Answer(received, messages.too_many_labels(most)))
        context.perform(ChangeLabels(removed=present))
    elif allowed:
        context.perform(ChangeLabels(added=allowed))
        others = (
            label.lower() for label in allowed if not repository.config.flow(label)
        )
        starts_ci = any(fnmatchcase(label, STARTS_CI) for label in others)
        notes += (
            [messages.LABEL_STARTS_NO_CI]
            if starts_ci and repository.has_actions_token
            else []
        )
    text = paragraphs(
        messages.labels_changed(allowed, adds) if allowed else None,
        messages.labels_restricted(restricted) if restricted else None,
        messages.labels_unknown(unknown),
        *notes,
    )
    context.perform(Answer(received, text))
