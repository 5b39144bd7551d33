"""Which `ciflow` workflows a pull request asks for."""

from trunkwright.bot.text._markdown import has_tag, may_have_tag
from trunkwright.forge._model import PullSummary
from trunkwright.settings._config import Config
from trunkwright.settings._flows import Flow


def wanted_flows(pull: PullSummary, config: Config) -> list[Flow]:
    return [
        flow
        for flow in config.ciflow
        if pull.has_label(flow.name) or is_tagged(pull, flow)
    ]


def mentioned_flows(pull: PullSummary, config: Config) -> list[Flow]:
    """The wanted flows and perhaps more, found without parsing the description."""
    return [
        flow
        for flow in config.ciflow
        if pull.has_label(flow.name)
        or any(may_have_tag(pull.title, pull.body, tag) for tag in flow.tags)
    ]


def is_tagged(pull: PullSummary, flow: Flow) -> bool:
    return any(has_tag(pull.title, pull.body, tag) for tag in flow.tags)
