"""What the bot says of a command that it does not run."""

from collections.abc import Sequence

from trunkwright.bot.text import series

MAYBE_ANSWERED = (
    "One of my comments was edited or deleted after this command, so I cannot tell"
    " whether it has run, and I did not run it now. Write it again if you still want it."
)
NOT_A_PULL_REQUEST = "That command works on pull requests only."


def too_many_to_run(requesters: Sequence[str]) -> str:
    return (
        f"I did not run {len(requesters)} of the commands above, by"
        f" {series(list(dict.fromkeys(requesters)))}: people without write access have"
        " given more than I take at once. Write again what you still want."
    )
