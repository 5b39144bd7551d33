"""Registers the label commands and the steps that nobody asks for."""

from collections.abc import Iterator

from trunkwright._release_labels import BREAKING, NOT_USER_FACING, TOPIC
from trunkwright.bot.commands import LABEL_SYNTAX, UNLABEL_SYNTAX, Label, Unlabel
from trunkwright.bot.context import CommandHandler, Feature, Stage, Step
from trunkwright.bot.features.labels._automatic import (
    add_automatic,
    mention_subscribers,
)
from trunkwright.bot.features.labels._label import handle_labels
from trunkwright.bot.features.labels._reminder import (
    is_reminder_out_of_date,
    remind_of_labels,
)
from trunkwright.settings import LABEL_RULES, LABELER, RESTRICTED_LABELS, Config


def _known_labels(config: Config) -> Iterator[str]:
    if config.require_release_labels:
        yield f"{TOPIC}: {NOT_USER_FACING}"
    if config.require_breaking_label:
        yield BREAKING
    yield from (rule.name for rule in LABEL_RULES.of(config))
    yield from (package.label for package in config.packages if package.label)
    yield from config.hold_labels


def _may_freeze(command: Label | Unlabel, config: Config) -> bool:
    label, typed = config.freeze_label, " ".join(command.names)
    return bool(isinstance(command, Label) and label and label.lower() in typed.lower())


LABELS = Feature(
    commands=tuple(
        CommandHandler(
            syntax,
            handle_labels,
            works_on_issues=True,
            may_freeze=_may_freeze,
            needs_fresh_snapshot=False,
        )
        for syntax in (LABEL_SYNTAX, UNLABEL_SYNTAX)
    ),
    steps=(
        Step(Stage.GROUNDWORK, add_automatic),
        Step(Stage.COSMETIC, mention_subscribers),
        Step(Stage.COSMETIC, remind_of_labels),
    ),
    settings=(LABEL_RULES, LABELER, RESTRICTED_LABELS),
    labels=_known_labels,
    informs=lambda config: bool(
        LABEL_RULES.of(config)
        or LABELER.of(config)
        or config.require_release_labels
        or config.require_breaking_label
        or any(package.label for package in config.packages)
    ),
    is_out_of_date=is_reminder_out_of_date,
)
