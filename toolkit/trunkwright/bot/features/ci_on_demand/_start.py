"""Starts each flow that is asked for, once a writer has seen the head."""

from collections.abc import Iterator
from datetime import datetime

from trunkwright.bot.context._contexts import ThreadContext
from trunkwright.bot.context._effects import Reply, ReplyOnce, StartFlow
from trunkwright.bot.evidence._permissions import only_writers_push
from trunkwright.bot.features.ci_on_demand import _messages as messages
from trunkwright.bot.features.labels._commands import Label
from trunkwright.bot.policy._counted_checks import status_of
from trunkwright.bot.policy._flows import is_tagged, wanted_flows
from trunkwright.bot.state._conversation import Conversation
from trunkwright.bot.state._marker import Marker
from trunkwright.bot.text._markdown import has_markup
from trunkwright.forge._errors import Rejected
from trunkwright.forge._model import PullSummary
from trunkwright.settings._config import Config
from trunkwright.settings._flows import Flow


def _action(verb: str, flow: Flow, pull: PullSummary) -> str:
    return f"{verb} {flow.name} {pull.head}"


def was_started(flow: Flow, pull: PullSummary, conversation: Conversation) -> bool:
    return _action("started", flow, pull) in conversation.completed_actions


def was_turned_down(flow: Flow, pull: PullSummary, conversation: Conversation) -> bool:
    starts = (_action("held", flow, pull), _action("refused", flow, pull))
    return any(action.startswith(starts) for action in conversation.completed_actions)


def unstarted(
    pull: PullSummary, conversation: Conversation, config: Config
) -> list[Flow]:
    flows = wanted_flows(pull, config) if pull.is_open else []
    return [flow for flow in flows if not was_started(flow, pull, conversation)]


def _asks(context: ThreadContext, flow: Flow) -> Iterator[tuple[datetime, str]]:
    """When who asked for the flow with the present head in sight, or an earlier one."""
    pull, name = context.pull, flow.name.lower()
    for event in pull.label_events:
        # The bot's own labelling follows a command, which may be older than the head.
        is_a_persons = event.actor and not context.conversation.is_bot(event.actor)
        if event.is_added and event.label.lower() == name and is_a_persons:
            yield event.at, str(event.actor)
    for received in context.conversation.commands():
        comment, command = received.comment, received.command
        is_sound = not comment.edited_at and comment.reviewed_commit in (
            None,
            pull.head,
        )
        if isinstance(command, Label) and is_sound:
            typed = " ".join(command.names).lower().replace(",", " ").split()
            if name in typed and not any(map(has_markup, typed)):
                yield comment.created_at, received.requester


def _last_ask(context: ThreadContext, flow: Flow) -> tuple[datetime, str] | None:
    """When a writer last asked, and who."""
    asks = sorted(_asks(context, flow), reverse=True)
    return next((ask for ask in asks if context.can_write(ask[1])), None)


def may_run(context: ThreadContext, flow: Flow) -> bool:
    pull, ask = context.pull, _last_ask(context, flow)
    if only_writers_push(context):
        added = [e for e in pull.label_events if e.label.lower() == flow.name.lower()]
        by_bot = any(context.conversation.is_bot(event.actor) for event in added[-1:])
        return bool(ask or by_bot or is_tagged(pull, flow))
    arrived = ask and context.head_arrival()
    return bool(ask and arrived and arrived < ask[0])


def _start(context: ThreadContext, flow: Flow) -> None:
    config, pull = context.config, context.pull
    if not may_run(context, flow):
        text = messages.flow_held(flow.name, pull.head, config)
        return context.perform(ReplyOnce(_action("held", flow, pull), text))
    asked, asker = _last_ask(context, flow) or (None, pull.author)
    # A refusal stands until a writer asks again.
    refused = (
        f"{_action('refused', flow, pull)} {int(asked.timestamp()) if asked else 0}"
    )
    if refused in context.conversation.completed_actions:
        return
    try:
        context.perform(StartFlow(flow.workflow))
    except Rejected as error:
        text = messages.flow_refused(flow, error.reason, asker, config)
        return context.perform(Reply(text, Marker(completed_actions=(refused,))))
    started = Marker(completed_actions=(_action("started", flow, pull),))
    context.perform(Reply(messages.flow_started(flow, pull.head), started))


def start_wanted(context: ThreadContext) -> None:
    for flow in unstarted(context.pull, context.conversation, context.config):
        if not status_of(context.pull, flow.name):
            _start(context, flow)
