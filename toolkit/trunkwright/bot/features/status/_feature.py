"""Registers `drci` and the step that keeps the status comment up to date."""

from collections.abc import Iterator

from trunkwright.bot.context import CommandHandler, Feature, Stage, Step
from trunkwright.bot.features.status._commands import DRCI_SYNTAX
from trunkwright.bot.features.status._comment import handle_drci, update_status
from trunkwright.bot.features.status._news import is_status_out_of_date
from trunkwright.settings import STATUS_COMMENT, TRIAGE_LABELS, Config


def _known_labels(config: Config) -> Iterator[str]:
    settings = STATUS_COMMENT.of(config)
    if settings and settings.opt_out_label:
        yield settings.opt_out_label
    yield from TRIAGE_LABELS if config.triage else ()


STATUS = Feature(
    commands=(CommandHandler(DRCI_SYNTAX, handle_drci, is_independent=True),),
    # With the comment off, it still records the logs that a waiting merge has read.
    steps=(Step(Stage.COSMETIC, update_status, runs_when_idle=True),),
    settings=(STATUS_COMMENT,),
    labels=_known_labels,
    informs=lambda config: STATUS_COMMENT.of(config) is not None,
    is_out_of_date=is_status_out_of_date,
)
