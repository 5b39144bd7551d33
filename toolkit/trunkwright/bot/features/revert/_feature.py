"""Registers `revert`, and the report on a revert that landed as a pull request."""

from trunkwright.bot.context import (
    CommandHandler,
    Feature,
    NeedsReading,
    Stage,
    Step,
    SummaryContext,
)
from trunkwright.bot.features.revert._commands import REVERT_SYNTAX
from trunkwright.bot.features.revert._pull_request import (
    may_be_unreported,
    report_landing,
)
from trunkwright.bot.features.revert._revert import handle_revert


def _needs_reading(context: SummaryContext) -> NeedsReading:
    summary, conversation = context.summary, context.conversation
    is_bots = conversation.is_bot(summary.author) and context.is_worth_a_guess
    has_ended = not (context.pull.is_open or summary.is_locked)
    is_owed = is_bots and has_ended and may_be_unreported(context.pull, conversation)
    return NeedsReading.YES if is_owed else NeedsReading.NO


REVERT = Feature(
    commands=(CommandHandler(REVERT_SYNTAX, handle_revert),),
    steps=(Step(Stage.FOLLOW_UP, report_landing),),
    has_work=lambda context: may_be_unreported(context.pull, context.conversation),
    needs_reading=_needs_reading,
)
