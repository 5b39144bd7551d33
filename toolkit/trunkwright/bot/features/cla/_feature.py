"""Registers `sign-cla`, the CLA's status and its reminder."""

from trunkwright.bot.context import CommandHandler, Feature, Stage, Step
from trunkwright.bot.features.cla._commands import SIGN_CLA_SYNTAX
from trunkwright.bot.features.cla._signatures import (
    handle_sign_cla,
    post_cla_status,
    remind_to_sign,
)

CLA = Feature(
    commands=(
        CommandHandler(
            SIGN_CLA_SYNTAX,
            handle_sign_cla,
            works_on_issues=True,
            is_independent=True,
            needs_fresh_snapshot=False,
        ),
    ),
    steps=(
        Step(Stage.GROUNDWORK, post_cla_status),
        Step(Stage.COSMETIC, post_cla_status),
        Step(Stage.COSMETIC, remind_to_sign),
    ),
    informs=lambda config: config.cla is not None,
)
