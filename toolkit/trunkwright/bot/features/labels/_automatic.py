"""Labels that the bot adds unasked, and their cc lists."""

import re

from trunkwright.bot.context._contexts import ThreadContext
from trunkwright.bot.context._effects import ChangeLabels, Reply
from trunkwright.bot.features.labels import _messages as messages
from trunkwright.bot.features.labels._settings import LABEL_RULES, LabelRule
from trunkwright.bot.state._marker import Marker
from trunkwright.bot.text._markdown import has_tag
from trunkwright.forge._model import PullRequest
from trunkwright.settings._patterns import uncovered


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


def add_automatic(context: ThreadContext) -> None:
    pull = context.pull
    # The bot takes none of these off unasked, so every removal was somebody's wish.
    removed = {event.label.lower() for event in pull.label_events if not event.is_added}
    labels = [
        rule.name
        for rule in LABEL_RULES.of(context.config)
        if not pull.has_label(rule.name)
        and rule.name.lower() not in removed
        and _applies(rule, pull)
    ]
    if labels and pull.is_open:
        context.perform(ChangeLabels(added=labels))


def mention_subscribers(context: ThreadContext) -> None:
    """Mentions each person once, whoever added the label."""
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
            Reply(
                messages.cc(new.values(), reasons), Marker(completed_actions=tuple(new))
            )
        )
