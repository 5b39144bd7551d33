"""Registers `cherry-pick`, and the backports that wait for a merge."""

from trunkwright.bot.context import (
    CommandHandler,
    DeferredCommands,
    Feature,
    NeedsReading,
    Stage,
    Step,
    SummaryContext,
    ThreadContext,
)
from trunkwright.bot.features.backport._backport import handle_cherry_pick
from trunkwright.bot.features.backport._commands import CHERRY_PICK_SYNTAX
from trunkwright.bot.features.backport._promised import (
    clear_label,
    due_backports,
    give_up_promised,
    open_promised,
    promised,
)
from trunkwright.bot.state import BACKPORT_LABEL


def _has_work(context: ThreadContext) -> bool:
    return context.pull.has_label(BACKPORT_LABEL) or bool(
        promised(context.conversation)
    )


def _needs_reading(context: SummaryContext) -> NeedsReading:
    is_promised = not context.summary.is_locked and promised(context.conversation)
    is_owed = context.pull.has_label(BACKPORT_LABEL) or is_promised
    return NeedsReading.YES if is_owed and not context.pull.is_open else NeedsReading.NO


BACKPORT = Feature(
    commands=(CommandHandler(CHERRY_PICK_SYNTAX, handle_cherry_pick),),
    deferred=DeferredCommands(due_backports, open_promised, give_up_promised),
    steps=(Step(Stage.FOLLOW_UP, clear_label, runs_when_locked=lambda context: True),),
    has_work=_has_work,
    needs_reading=_needs_reading,
)
