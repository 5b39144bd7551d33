"""Labels that the bot adds unasked, and their cc lists."""

import re
from collections.abc import Callable, Iterable, Sequence

from trunkwright.bot.context import ChangeLabels, Reply, ThreadContext
from trunkwright.bot.features.labels._commands import is_restricted
from trunkwright.bot.features.labels._conditions import Change
from trunkwright.bot.features.labels._labeler import read_labeler
from trunkwright.bot.merging import only_writers_push
from trunkwright.bot.state import Marker
from trunkwright.bot.text import has_tag, series
from trunkwright.forge import PullRequest
from trunkwright.settings import (
    LABEL_RULES,
    LABELER,
    LabelRule,
    touched_packages,
    uncovered,
)

# GitHub allows 100 on a pull request. The rest are left for people and `merge pending`.
MAX_LABELS = 90
_Test = Callable[[str], bool]


def _applies(rule: LabelRule, pull: PullRequest) -> bool:
    # A title's `[ONNX, jit]` is read as `[ONNX][jit]`.
    title = re.sub(
        r"\[([^\[\]]*)\]",
        lambda tags: "".join(f"[{t.strip()}]" for t in re.split("[,/|]", tags[1])),
        pull.title,
    )
    return any(has_tag(f"{pull.title} {title}", "", tag) for tag in rule.title) or (
        bool(rule.paths) and len(uncovered(rule.paths, pull.paths)) < len(pull.paths)
    )


class _RenameSources(dict[str, tuple[str, ...]]):
    """The old paths of renamed files, kept by head since they cost a request."""


def _of_packages(context: ThreadContext, is_addable: _Test) -> list[str]:
    pull = context.pull
    packages = [p for p in context.config.packages if p.label and is_addable(p.label)]
    touched = touched_packages(packages, pull.paths)
    if len(touched) < len(packages) and pull.renamed_paths and not pull.cut_short:
        sources = context.cache(_RenameSources)
        if pull.head not in sources:
            sources[pull.head] = context.repository.issues.rename_sources(pull)
        touched += touched_packages(packages, sources[pull.head])
    return [package.label for package in touched if package.label]


def _of_labeler(context: ThreadContext, is_addable: _Test) -> list[str]:
    repository, config, pull = context.repository, context.config, context.pull
    if not (path := LABELER.of(config)):
        return []
    (content,) = repository.files.read(repository.default_branch, [path])
    labeler, _ = read_labeler(path, content or b"")
    # A label from actions/labeler starts no workflow, but one from an App or a PAT
    # does. So labeler.yml must not give an outsider a label that they could not ask
    # for. A hold gains them nothing.
    return [
        label
        for label in labeler.labels(
            Change(pull.paths, pull.head_branch, pull.base), is_addable
        )
        if config.is_hold(label)
        or not is_restricted(label, config)
        or only_writers_push(context)
    ]


def add_automatic(context: ThreadContext) -> None:
    config, pull = context.config, context.pull
    if not pull.is_open:
        return
    # The bot takes none of these off unasked, so every removal was somebody's wish.
    removed = {event.label.lower() for event in pull.label_events if not event.is_added}
    settled = removed | {label.lower() for label in pull.labels}

    def is_addable(label: str) -> bool:
        return label.lower() not in settled

    rules = (rule for rule in LABEL_RULES.of(config) if is_addable(rule.name))
    wanted: dict[str, str] = {}
    for label in (
        *(rule.name for rule in rules if _applies(rule, pull)),
        *_of_packages(context, is_addable),
        *_of_labeler(context, is_addable),
    ):
        wanted.setdefault(label.lower(), label)
    holds = [label for label in wanted.values() if config.is_hold(label)]
    others = [label for label in wanted.values() if label not in holds]
    room = max(MAX_LABELS - len(pull.labels), 0)
    if labels := holds + others[:room]:
        context.perform(ChangeLabels(added=labels))


def mention_subscribers(context: ThreadContext) -> None:
    """Mention each person on a label's cc list once, whoever added the label."""
    pull = context.pull
    rules = [
        r
        for r in LABEL_RULES.of(context.config)
        if pull.is_open and pull.has_label(r.name)
    ]
    told = {*context.conversation.completed_actions, f"cc {pull.author}".lower()}
    mentions = {f"cc {name.lower()}": name for rule in rules for name in rule.cc}
    if new := {action: name for action, name in mentions.items() if action not in told}:
        reasons = [rule.name for rule in rules if set(rule.cc) & set(new.values())]
        context.perform(
            Reply(_cc(new.values(), reasons), Marker(completed_actions=tuple(new)))
        )


def _cc(names: Iterable[str], labels: Sequence[str]) -> str:
    return f"cc {' '.join(f'@{name}' for name in names)}, for {series(labels)}."
