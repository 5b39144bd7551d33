"""A revert's commit message. docs/formats.md defines its trailers."""

from trunkwright.bot.commands._comment_reader import ReceivedCommand
from trunkwright.bot.features.revert._commands import Revert
from trunkwright.bot.state._trailers import (
    FORMAT_TRAILER,
    last_block,
    trailer_block,
    without_skip_marks,
)
from trunkwright.forge._model import PullRequest
from trunkwright.forge._workspace import Commit

REVERT_COMMAND = "Revert-Command"
_REVERT_FACTS = (
    "Reverted-Pull-Request",
    "Reverted-by",
    "Revert-Reason",
    "Revert-Class",
    REVERT_COMMAND,
)


def revert_title(commit: Commit) -> str:
    return without_skip_marks(f'Revert "{commit.subject}"')


def revert_message(
    commit: Commit, pull: PullRequest, received: ReceivedCommand, command: Revert
) -> str:
    why = (command.message, command.classification)
    facts = zip(
        _REVERT_FACTS, (pull.url, received.requester, *why, received.url), strict=True
    )
    trailers = (*facts, FORMAT_TRAILER)
    return without_skip_marks(
        f"{revert_title(commit)}\n\nThis reverts commit {commit.sha}.\n\n"
        f"{trailer_block(trailers)}\n"
    )


def revert_facts(message: str) -> tuple[tuple[str, str], ...]:
    pairs = (line.partition(": ") for line in last_block(message).split("\n"))
    return tuple((key, value) for key, _, value in pairs if key in _REVERT_FACTS)
