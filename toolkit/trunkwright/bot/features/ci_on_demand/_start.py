"""Starts each flow that is asked for, once a writer has seen the head."""

from trunkwright.bot.context import Reply, ReplyOnce, StartFlow, ThreadContext
from trunkwright.bot.merging import flow_action, last_ask, may_run, status_of, unstarted
from trunkwright.bot.state import Marker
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


def start_wanted(context: ThreadContext) -> None:
    for flow in unstarted(context.pull, context.conversation, context.config):
        if not status_of(context.pull, flow.name):
            _start(context, flow)
