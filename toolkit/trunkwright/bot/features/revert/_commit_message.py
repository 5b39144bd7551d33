"""A revert's commit message. docs/formats.md defines its trailers."""

from trunkwright.bot.commands import ReceivedCommand
from trunkwright.bot.features.revert._commands import Revert
from trunkwright.bot.state import (
    FORMAT_TRAILER,
    REVERT_FACTS,
    trailer_block,
    without_skip_marks,
)
from trunkwright.forge import Commit, PullRequest


def revert_title(commit: Commit) -> str:
    return without_skip_marks(f'Revert "{commit.subject}"')


def revert_message(
    commit: Commit, pull: PullRequest, received: ReceivedCommand, command: Revert
) -> str:
    why = (command.message, command.classification)
    facts = zip(
        REVERT_FACTS, (pull.url, received.requester, *why, received.url), strict=True
    )
    trailers = (*facts, FORMAT_TRAILER)
    return without_skip_marks(
        f"{revert_title(commit)}\n\nThis reverts commit {commit.sha}.\n\n"
        f"{trailer_block(trailers)}\n"
    )
