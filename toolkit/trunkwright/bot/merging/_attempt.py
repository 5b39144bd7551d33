"""A merge command together with what it is pinned to."""

import re
from dataclasses import dataclass

from trunkwright.bot.commands._comment_reader import ReceivedCommand
from trunkwright.bot.context._contexts import ThreadContext
from trunkwright.bot.merging._commands import Merge
from trunkwright.bot.merging.rules._decision import Request
from trunkwright.bot.state._conversation import WaitingMerge
from trunkwright.bot.state._marker import MergeIntent


@dataclass(frozen=True)
class MergeAttempt:
    """A merge command, pinned to a head."""

    received: ReceivedCommand
    merge: Merge
    intent: MergeIntent
    # What the reply must tell first: the rebase of `merge -r`.
    preface: str | None = None

    def request(self, by_writer: bool) -> Request:
        merge, intent = self.merge, self.intent
        excused = intent.excused if by_writer and merge.ignore is not None else ""
        return Request(
            by_writer=by_writer,
            force=by_writer and merge.force is not None,
            excused=frozenset(re.findall(".{16}", excused)),
            expected=intent.expected,
            requester=self.received.requester,
            asked_at=self.received.comment.created_at,
        )


def read_back(context: ThreadContext, waiting: WaitingMerge) -> MergeAttempt | None:
    """The intent with its command, if that still stands as it was written."""
    received = context.conversation.command(waiting.intent.command)
    if (
        received
        and isinstance(received.command, Merge)
        and received.command.is_auto == waiting.intent.auto
        and not received.comment.edited_at
    ):
        return MergeAttempt(received, received.command, waiting.intent)
    return None
