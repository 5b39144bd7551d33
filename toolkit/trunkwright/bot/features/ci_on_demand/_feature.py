"""Starts each `ciflow` workflow that is asked for, once a writer has seen the head."""

from trunkwright.bot.context import (
    Feature,
    NeedsReading,
    Reply,
    ReplyOnce,
    Stage,
    StartFlow,
    Step,
    SummaryContext,
    ThreadContext,
    TryReplying,
)
from trunkwright.bot.merging import (
    flow_action,
    last_ask,
    may_run,
    mentioned_flows,
    status_of,
    unstarted,
    was_started,
    was_turned_down,
)
from trunkwright.bot.state import COMMAND_LIFETIME, Marker
from trunkwright.bot.text import flow_held, flow_refused, flow_started
from trunkwright.forge import Rejected
from trunkwright.settings import Flow


def _start(context: ThreadContext, flow: Flow) -> None:
    config, pull = context.config, context.pull
    if not may_run(context, flow):
        text = flow_held(flow.name, pull.head, config)
        return context.perform(ReplyOnce(flow_action("held", flow, pull), text))
    asked, asker = last_ask(context, flow) or (None, pull.author)
    # A refusal stands until a writer asks again.
    refused = (
        f"{flow_action('refused', flow, pull)} {int(asked.timestamp()) if asked else 0}"
    )
    if refused in context.conversation.completed_actions:
        return
    try:
        context.perform(StartFlow(flow.workflow))
    except Rejected as error:
        text = flow_refused(flow, error.reason, asker, config)
        return context.perform(Reply(text, Marker(completed_actions=(refused,))))
    started = Marker(completed_actions=(flow_action("started", flow, pull),))
    context.perform(Reply(flow_started(flow, pull.head), started))


def _start_wanted(context: ThreadContext) -> None:
    for flow in unstarted(context.pull, context.conversation, context.config):
        if not status_of(context.pull, flow.name):
            _start(context, flow)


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
    steps=(Step(Stage.FOLLOW_UP, _start_wanted, runs_when_locked=_holds_up_a_merge),),
    labels=lambda config: (flow.name for flow in config.ciflow),
    has_work=lambda context: bool(context.config.ciflow),
    needs_reading=_needs_reading,
)
