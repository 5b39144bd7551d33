"""What the bot says of a revert."""

from trunkwright.bot.commands import ReceivedCommand
from trunkwright.bot.features.revert._commands import Revert
from trunkwright.bot.text import code, commit, paragraphs, shell, who_asked
from trunkwright.forge import PullRequest
from trunkwright.settings import Config

_WHOLE_REASON = 2000


def not_reverted(reason: str) -> str:
    return f"I did not revert this. {reason}"


def not_on(branch: str, sha: str) -> str:
    return f"Its commit, {commit(sha)}, is not on {code(branch)}. Revert it by hand."


def reverted(sha: str, branch: str, revert: str) -> str:
    return f"Reverted {commit(sha)} on {code(branch)}, with {revert}."


def how_to_reland(pull: PullRequest, revert: str) -> str:
    if pull.is_stacked:
        return (
            f"To reland #{pull.number}, reopen it, rebase and fix the stack, and run"
            " `ghstack`."
        )
    return (
        f"GitHub cannot reopen a merged pull request. To reland #{pull.number}, run this on"
        " a new branch, add the fix and open a new one:\n"
    ) + shell(["git", "revert", revert])


def revert_description(
    pull: PullRequest, sha: str, received: ReceivedCommand, command: Revert
) -> str:
    return paragraphs(
        f"This reverts commit {sha}.",
        f"It undoes #{pull.number}. {who_asked(received.requester, received.url, command.classification)}",
        f"Reason: {code(command.message, _WHOLE_REASON)}",
    )


def revert_proposed(branch: str, number: int, config: Config) -> str:
    return (
        f"{code(branch)} is protected, so the revert is #{number}. Approve it, and land it"
        f" with {code(f'{config.handle} merge')}."
    )


def revert_landed(undone: PullRequest, revert: str) -> str:
    return paragraphs(
        f"#{undone.number} is now reverted.", how_to_reland(undone, revert)
    )
