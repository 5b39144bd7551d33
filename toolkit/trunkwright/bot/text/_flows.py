"""What the bot says of a flow."""

from trunkwright.bot.text._escape import code, commit, mention
from trunkwright.settings import Config, Flow


def _ask_for(flow: str, config: Config) -> str:
    return code(f"{config.handle} label {flow}")


def flow_started(flow: Flow, head: str) -> str:
    return (
        f"Started {code(flow.workflow)} for {commit(head)}. A merge waits for its status,"
        f" {code(flow.name)}."
    )


def flow_held(flow: str, head: str, config: Config) -> str:
    return (
        f"{code(flow)} has not started for {commit(head)}, and a merge waits for it. It"
        " runs this code on the project's machines, so a writer must look at this commit"
        f" and then comment {_ask_for(flow, config)}."
    )


def flow_refused(flow: Flow, reason: str, asker: str | None, config: Config) -> str:
    return (
        f"{mention(asker)}I could not start {code(flow.workflow)}, and a merge waits for it:"
        f" {code(reason)}. It needs a `workflow_dispatch` trigger with the inputs `sha`"
        " and `pull_request`, and the bot needs `actions: write`. To try again, comment"
        f" {_ask_for(flow.name, config)}."
    )
