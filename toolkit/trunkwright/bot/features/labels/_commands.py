"""Handles `label` and `unlabel`, and says which labels need write access."""

import difflib
from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase

from trunkwright._release_labels import kind_and_value, place_of
from trunkwright.bot.commands import Label, ReceivedCommand, Unlabel
from trunkwright.bot.context import Answer, ChangeLabels, ThreadContext
from trunkwright.bot.merging import may_cancel
from trunkwright.bot.state import OWN_LABELS
from trunkwright.bot.text import code, has_markup, paragraphs, series
from trunkwright.settings import RESTRICTED_LABELS, TRIAGE_LABELS, Config

_STARTS_CI = "ciflow/*"
# PyTorch's names for the labels that excuse a failure or vouch for an issue.
_EXCUSES = ("skip-*", "skipped", "suppress-*", "unstable", "actionable")
_LABEL_STARTS_NO_CI = (
    "A label added by GITHUB_TOKEN starts no workflow. Add it by hand, or give the bot"
    " an App token or a PAT."
)
_LABELS_HIDDEN = (
    "A tag or a link may hide a part of that command, so I changed no label. Write the"
    " names as plain text."
)
# Each costs a request.
_MOST_REMOVED_FOR_OUTSIDERS = 10
_MOST_SUGGESTED = 10


def is_restricted(label: str, config: Config) -> bool:
    label = label.lower()
    if label == (config.freeze_label or "").lower() or config.is_hold(label):
        return True
    triage = TRIAGE_LABELS if config.triage else ()
    patterns = (_STARTS_CI, *_EXCUSES, *triage, *RESTRICTED_LABELS.of(config))
    return any(
        fnmatchcase(label, pattern.lower().replace("[", "[[]")) for pattern in patterns
    )


def _labels_needed_by_merge(names: Sequence[str]) -> str:
    return (
        f"The waiting merge needs {series(names)}, so only somebody who may cancel it can"
        " take that off."
    )


def _too_many_labels(most: int) -> str:
    return (
        f"Without write access, a command takes off {most} labels at most. Split it up."
    )


def _labels_changed(names: Sequence[str], added: bool) -> str:
    return f"{'Added' if added else 'Removed'} {series(names, most=100)}."


def _labels_restricted(names: Sequence[str]) -> str:
    return (
        f"Only somebody with write access can add or remove {series(names)}. Ask one."
    )


def _label_reserved(name: str) -> str:
    return (
        f"{code(name)} is the bot's own label, so I did not change it. It follows"
        " `merge`, `cancel` and `cherry-pick`."
    )


def _labels_unknown(nearest: Mapping[str, Sequence[str]]) -> str:
    return "\n".join(
        f"There is no label {code(name)}."
        + (f" Did you mean {series(near, 'or')}?" if near else "")
        for name, near in nearest.items()
    )


def _names(typed: tuple[str, ...], existing: dict[str, str]) -> list[str]:
    """Return the labels meant, allowing for commas between them and for missing quotes."""
    if all(name.lower() in existing for name in typed):
        return list(typed)
    between_commas = [name.strip() for name in " ".join(typed).split(",")]
    if all(name.lower() in existing for name in between_commas):
        return between_commas
    return [name.rstrip(",") for name in typed]


def _needed_by_merge(
    context: ThreadContext, received: ReceivedCommand, removed: list[str]
) -> list[str]:
    """Return those of the labels whose loss would end a merge that this person may not cancel."""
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
    existing = repository.issues.label_names()
    unknown: dict[str, list[str]] = {}
    restricted, allowed, notes = [], [], []
    for name in dict.fromkeys(map(str.lower, _names(command.names, existing))):
        if name in OWN_LABELS:
            notes.append(_label_reserved(name))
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
        return context.perform(Answer(received, _LABELS_HIDDEN))
    if not adds:
        if kept := _needed_by_merge(context, received, allowed):
            notes.append(_labels_needed_by_merge(kept))
            allowed = [label for label in allowed if label not in kept]
        present = [label for label in allowed if label in context.thread.labels]
        most = _MOST_REMOVED_FOR_OUTSIDERS
        if len(present) > most and not context.can_write(received.requester):
            return context.perform(Answer(received, _too_many_labels(most)))
        context.perform(ChangeLabels(removed=present))
    elif allowed:
        context.perform(ChangeLabels(added=allowed))
        others = (
            label.lower() for label in allowed if not repository.config.flow(label)
        )
        starts_ci = any(fnmatchcase(label, _STARTS_CI) for label in others)
        notes += (
            [_LABEL_STARTS_NO_CI] if starts_ci and repository.has_actions_token else []
        )
    text = paragraphs(
        _labels_changed(allowed, adds) if allowed else None,
        _labels_restricted(restricted) if restricted else None,
        _labels_unknown(unknown),
        *notes,
    )
    context.perform(Answer(received, text))
