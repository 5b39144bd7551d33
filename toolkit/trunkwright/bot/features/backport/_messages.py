"""What the bot says of a backport."""

from trunkwright.bot.commands import ReceivedCommand
from trunkwright.bot.text import code, link, mention, paragraphs, who_asked
from trunkwright.forge import PullRequest


def not_a_link(text: str) -> str:
    return f"{code(text)} is not an issue's URL or number."


def not_picked(onto: str, reason: str) -> str:
    return f"I opened no backport to {code(onto)}. {reason}"


def may_be_reverted(sha: str) -> str:
    return (
        f"{sha} says that it reverts this, though much of the change was left in place."
        " Look at it before you land the backport."
    )


def already_has(branch: str) -> str:
    return f"{code(branch)} already has its changes."


def backport_description(
    pull: PullRequest,
    received: ReceivedCommand,
    onto: str,
    classification: str | None,
    fixes: str | None,
) -> str:
    return paragraphs(
        f"A backport of #{pull.number} to {code(onto)}."
        f" {who_asked(received.requester, received.url, classification)}",
        fixes and f"It fixes {fixes if fixes[0] == '#' else link(code(fixes), fixes)}.",
    )


def backport_opened(onto: str, number: int) -> str:
    return f"The backport to {code(onto)} is #{number}."


def backport_deferred(onto: str) -> str:
    return (
        f"I'll open a backport to {code(onto)} once this has landed. Deleting the command"
        " calls that off."
    )


def for_asker(login: str | None, text: str) -> str:
    return f"{mention(login)}{text}"


def backport_called_off(reason: str) -> str:
    return f"A backport is called off. {reason}"
