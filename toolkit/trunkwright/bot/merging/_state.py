"""Where a requested merge stands, read once from the markers and the line."""

from dataclasses import dataclass

from trunkwright.bot.commands import ReceivedCommand
from trunkwright.bot.merging._commands import Merge
from trunkwright.bot.merging.rules import Facts, MergeAttempt
from trunkwright.bot.state import Conversation, Member, WaitingMerge


@dataclass(frozen=True)
class Asked:
    """A merge whose command has yet to be answered."""

    received: ReceivedCommand
    merge: Merge
    # The pin that this run has already given it, so that no rebase is made twice.
    attempt: MergeAttempt | None = None

    @property
    def key(self) -> str:
        return self.received.key


@dataclass(frozen=True)
class _Accepted:
    record: WaitingMerge
    # None: its command was edited or deleted.
    attempt: MergeAttempt | None

    @property
    def key(self) -> str:
        return self.record.intent.command


@dataclass(frozen=True)
class Waiting(_Accepted):
    """A merge that is in no queue.

    It waits for its checks or, with `--auto`, for anything.
    """

    # It has left the line for no fault of its own, or the line could not be stored.
    was_in_line: bool = False


@dataclass(frozen=True)
class InLine(_Accepted):
    """A merge that is a member of the bot's merge queue."""

    member: Member


@dataclass(frozen=True)
class InGithubQueue(_Accepted):
    """A merge that GitHub's own merge queue has."""


Accepted = Waiting | InLine | InGithubQueue
MergeState = Asked | Accepted


def queued_action(key: str) -> str:
    """Return the completed action of telling a merge that it has joined a queue."""
    return f"queued {key}"


def read_back(conversation: Conversation, record: WaitingMerge) -> MergeAttempt | None:
    """Return the intent with its command, if that still stands as it was written."""
    received = conversation.command(record.intent.command)
    if (
        received
        and isinstance(received.command, Merge)
        and received.command.is_auto == record.intent.auto
        and not received.comment.edited_at
    ):
        return MergeAttempt(received, received.command, record.intent)
    return None


def state_of(facts: Facts, record: WaitingMerge) -> Accepted:
    attempt = read_back(facts.conversation, record)
    if facts.pull.is_in_github_queue:
        return InGithubQueue(record, attempt)
    if member := facts.member:
        return InLine(record, attempt, member)
    was_in_line = (
        queued_action(record.intent.command) in facts.conversation.completed_actions
    )
    return Waiting(record, attempt, was_in_line)
