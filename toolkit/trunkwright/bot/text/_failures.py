"""What the bot says when a command fails."""

from trunkwright.bot.text._escape import code, link, mention


def could_not(reason: str) -> str:
    return f"I could not do that. {reason}"


def rejected(error: str) -> str:
    return could_not(f"{code(error, 1000)}. Check the permissions of the bot's token.")


def will_try_again(command_url: str, cause: str) -> str:
    return (
        f"{link('This command', command_url)} has not gone through yet:"
        f" {code(cause, 1000)}. I'll try again."
    )


def gave_up(requester: str | None, cause: str) -> str:
    return (
        f"{mention(requester)}I could not finish that command, and have stopped trying:"
        f" {code(cause, 1000)}. See what it has done so far, then give it again or do it"
        " by hand."
    )
