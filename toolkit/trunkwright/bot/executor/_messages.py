"""What the bot says of a pull request that it opens, and of trunk's CI."""

from collections.abc import Sequence

from trunkwright.bot.text import code, series


def already_proposed(number: int) -> str:
    return f"#{number} is already open for that."


def branch_in_the_way(branch: str) -> str:
    return f"The branch {code(branch)} holds something else. Delete it, and ask again."


def not_proposed(branch: str, base: str, reason: str) -> str:
    return (
        f"I pushed {code(branch)}, but GitHub would not open its pull request:"
        f" {code(reason)}. Open one against {code(base)} by hand. For GITHUB_TOKEN to do"
        ' it, turn on "Allow GitHub Actions to create and approve pull requests".'
    )


def dispatched(workflows: Sequence[str], has_actions_token: bool) -> str:
    why = "A commit by GITHUB_TOKEN starts no CI, so " if has_actions_token else ""
    return f"{why}I started {series(workflows)}."


def not_dispatched(workflow: str, reason: str) -> str:
    return (
        f"A commit by GITHUB_TOKEN starts no CI, and I could not start {code(workflow)}:"
        f" {code(reason)}. Start it by hand. It needs a `workflow_dispatch` trigger, and"
        " the bot needs `actions: write`."
    )
