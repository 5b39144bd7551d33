"""Which `ciflow` workflows a pull request asks for."""

from collections.abc import Iterator
from datetime import datetime

from trunkwright.bot.commands import Label
from trunkwright.bot.merging.rules._facts import ThreadFacts
from trunkwright.bot.merging.rules._people import only_writers_push
from trunkwright.bot.state import Conversation
from trunkwright.bot.text import has_markup, has_tag, may_have_tag
from trunkwright.forge import PullSummary
from trunkwright.settings import Config, Flow


def wanted_flows(pull: PullSummary, config: Config) -> list[Flow]:
    """Return the flows that a label or a tag of the pull request asks for."""
    return [
        flow
        for flow in config.ciflow
        if pull.has_label(flow.name) or is_tagged(pull, flow)
    ]


def mentioned_flows(pull: PullSummary, config: Config) -> list[Flow]:
    """Return the wanted flows and perhaps more, found without parsing the description."""
    return [
        flow
        for flow in config.ciflow
        if pull.has_label(flow.name)
        or any(may_have_tag(pull.title, pull.body, tag) for tag in flow.tags)
    ]


def is_tagged(pull: PullSummary, flow: Flow) -> bool:
    return any(has_tag(pull.title, pull.body, tag) for tag in flow.tags)


def flow_action(verb: str, flow: Flow, pull: PullSummary) -> str:
    """Return how a marker records that a flow was started, held or refused for this head."""
    return f"{verb} {flow.name} {pull.head}"


def was_started(flow: Flow, pull: PullSummary, conversation: Conversation) -> bool:
    """Return whether the bot has started the flow for this head."""
    return flow_action("started", flow, pull) in conversation.completed_actions


def was_turned_down(flow: Flow, pull: PullSummary, conversation: Conversation) -> bool:
    """Return whether the bot has said that it holds or cannot start the flow for this head."""
    starts = (flow_action("held", flow, pull), flow_action("refused", flow, pull))
    return any(action.startswith(starts) for action in conversation.completed_actions)


def unstarted(
    pull: PullSummary, conversation: Conversation, config: Config
) -> list[Flow]:
    """Return the wanted flows that have not been started for this head."""
    flows = wanted_flows(pull, config) if pull.is_open else []
    return [flow for flow in flows if not was_started(flow, pull, conversation)]


def _asks(facts: ThreadFacts, flow: Flow) -> Iterator[tuple[datetime, str]]:
    """Yield when and by whom the flow was asked for, with this head or an earlier one in sight."""
    pull, name = facts.pull, flow.name.lower()
    for event in pull.label_events:
        # The bot's own labelling follows a command, which may be older than the head.
        is_a_persons = event.actor and not facts.conversation.is_bot(event.actor)
        if event.is_added and event.label.lower() == name and is_a_persons:
            yield event.at, str(event.actor)
    for received in facts.conversation.commands():
        comment, command = received.comment, received.command
        is_sound = not comment.edited_at and comment.reviewed_commit in (
            None,
            pull.head,
        )
        if isinstance(command, Label) and is_sound:
            typed = " ".join(command.names).lower().replace(",", " ").split()
            if name in typed and not any(map(has_markup, typed)):
                yield comment.created_at, received.requester


def last_ask(facts: ThreadFacts, flow: Flow) -> tuple[datetime, str] | None:
    """Return when a writer last asked, and who."""
    asks = sorted(_asks(facts, flow), reverse=True)
    return next((ask for ask in asks if facts.can_write(ask[1])), None)


def may_run(facts: ThreadFacts, flow: Flow) -> bool:
    """Return whether a writer has asked for the flow, for code that a writer wrote or has seen."""
    pull, ask = facts.pull, last_ask(facts, flow)
    if only_writers_push(facts):
        added = [e for e in pull.label_events if e.label.lower() == flow.name.lower()]
        by_bot = any(facts.conversation.is_bot(event.actor) for event in added[-1:])
        return bool(ask or by_bot or is_tagged(pull, flow))
    arrived = ask and facts.head_arrival()
    return bool(ask and arrived and arrived < ask[0])
