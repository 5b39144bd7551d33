"""Registers `merge` and `cancel`. The runtime itself resumes a merge that waits."""

from trunkwright.bot.context._feature import CommandHandler, Feature, Stage, Step
from trunkwright.bot.merging._auto import close_comments, has_comment_to_close
from trunkwright.bot.merging._cancel import handle_cancel
from trunkwright.bot.merging._commands import CANCEL_SYNTAX, MERGE_SYNTAX
from trunkwright.bot.merging._merge import handle_merge
from trunkwright.bot.merging._settings import MERGE_METHOD

MERGE = Feature(
    commands=(
        CommandHandler(MERGE_SYNTAX, handle_merge, is_urgent=True),
        CommandHandler(
            CANCEL_SYNTAX,
            handle_cancel,
            works_with_faulty_settings=True,
            is_independent=True,
            is_urgent=True,
            needs_fresh_snapshot=False,
        ),
    ),
    steps=(Step(Stage.COSMETIC, close_comments, runs_when_idle=True),),
    needs_reading=has_comment_to_close,
    settings=(MERGE_METHOD,),
    labels=lambda config: filter(None, [config.freeze_label, *config.hold_labels]),
)
