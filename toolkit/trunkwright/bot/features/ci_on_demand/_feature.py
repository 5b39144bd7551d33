"""Registers the step that starts the flows, and says when a pull request may want one."""

from trunkwright.bot.context import (
    Feature,
    NeedsReading,
    Stage,
    Step,
    SummaryContext,
    ThreadContext,
    TryReplying,
)
from trunkwright.bot.features.ci_on_demand._start import start_wanted
from trunkwright.bot.merging import (
    mentioned_flows,
    unstarted,
    was_started,
    was_turned_down,
)
from trunkwright.bot.state import COMMAND_LIFETIME


def _needs_reading(context: SummaryContext) -> NeedsReading:
    summary, pull, conversation = context.summary, context.pull, context.conversation
    if not pull.is_open or summary.is_locked or context.age > COMMAND_LIFETIME:
        return NeedsReading.NO
    flows = [
        flow
        for flow in mentioned_flows(pull, context.repository.config)
        if not (
            was_started(flow, pull, conversation) or flow.name in pull.progress.names
        )
    ]
    new = [flow for flow in flows if not was_turned_down(flow, pull, conversation)]
    if not summary.missing_until and any(pull.has_label(flow.name) for flow in new):
        return NeedsReading.YES
    has_changed = context.is_subject or summary.updated_at > conversation.last_reply_at
    return NeedsReading.PERHAPS if new or (flows and has_changed) else NeedsReading.NO


def _holds_up_a_merge(context: ThreadContext) -> bool:
    has_flows = unstarted(context.pull, context.conversation, context.config)
    # A start that cannot be recorded would be repeated by every run.
    return bool(
        has_flows and context.conversation.waiting and context.perform(TryReplying())
    )


CI_ON_DEMAND = Feature(
    steps=(Step(Stage.FOLLOW_UP, start_wanted, runs_when_locked=_holds_up_a_merge),),
    labels=lambda config: (flow.name for flow in config.ciflow),
    has_work=lambda context: bool(context.config.ciflow),
    needs_reading=_needs_reading,
)
