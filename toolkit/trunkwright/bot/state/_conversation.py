"""Reads from a conversation what was asked, what was answered and what still waits."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from trunkwright.bot.commands import CommentReader, ReceivedCommand
from trunkwright.bot.state._failed_jobs import FailedJob
from trunkwright.bot.state._marker import Marker, MergeIntent, read_marker
from trunkwright.forge import Comment, Deletion, same_login
from trunkwright.settings import Config

# A command that is older than this is no longer answered.
COMMAND_LIFETIME = timedelta(days=1)
# Two runs that overlap answer within minutes of each other.
_OVERLAP = timedelta(minutes=30)
# A command that has failed in so many runs is given up.
MOST_FAILED_RUNS = 3
# The start of the name of a retry's notice. The command's key follows.
RETRY_NOTICE = "retry "


@dataclass(frozen=True)
class BotComment:
    """One of the bot's comments, with its marker."""

    comment: Comment
    marker: Marker


@dataclass(frozen=True)
class WaitingMerge:
    """A merge that was accepted and has not ended, with the reply that records it."""

    intent: MergeIntent
    reply: Comment
    marker: Marker

    def deadline(self, config: Config) -> datetime:
        if self.intent.auto:
            return self.reply.created_at + timedelta(days=config.auto_merge_days)
        return self.reply.created_at + timedelta(minutes=config.merge_timeout_minutes)

    def asked_by(self, conversation: "Conversation") -> str | None:
        received = conversation.command(self.intent.command)
        return received.requester if received else self.marker.asked_by


def _edit_action(comment: Comment) -> str:
    return f"edited {comment.key} {int(comment.changed_at.timestamp())}"


class Conversation:
    """A thread's comments, sorted into commands and the bot's replies."""

    def __init__(
        self,
        comments: Iterable[Comment],
        deletions: Iterable[Deletion],
        reader: CommentReader,
        accounts: tuple[str, ...],
    ) -> None:
        self._reader = reader
        self._accounts = accounts
        self._others: list[Comment] = []
        self._tamperings = [
            deletion.at
            for deletion in deletions
            if self.is_bot(deletion.author) and not self.is_bot(deletion.actor)
        ]
        replies = []
        for comment in comments:
            is_bots = self.is_bot(comment.author)
            if is_bots and comment.edited_at and not self.is_bot(comment.editor):
                self._tamperings.append(comment.edited_at)
            if is_bots and (marker := read_marker(comment.body)):
                replies.append(BotComment(comment, marker))
            else:
                self._others.append(comment)
        self.replies: list[BotComment] = []
        self.duplicates: list[Comment] = []
        self._sort_out(replies)
        self.completed_actions = {
            action
            for reply in self.replies
            for action in reply.marker.completed_actions
        }
        self._answered = {key for r in self.replies for key in r.marker.answers}

    def is_bot(self, login: str | None) -> bool:
        return any(same_login(login, account) for account in self._accounts)

    def _sort_out(self, replies: list[BotComment]) -> None:
        """Set repeated replies aside.

        The first reply to a thing stands, unless a later one tells of a landing.
        """
        claimed: dict[str, datetime] = {}
        repeats = set()
        for reply in sorted(replies, key=lambda reply: not reply.marker.landed):
            comment, marker = reply.comment, reply.marker
            ends = (f"end {marker.ends}",) if marker.ends else ()
            notices = (f"notice {marker.notice}",) if marker.notice else ()
            claims = marker.answers or ends or marker.completed_actions or notices
            if claims and all(claim in claimed for claim in claims):
                repeats.add(comment.url)
                # A review cannot be deleted.
                is_recent = abs(comment.created_at - claimed[claims[0]]) < _OVERLAP
                if is_recent and not comment.key.startswith("pullrequestreview"):
                    self.duplicates.append(comment)
            for claim in claims:
                claimed.setdefault(claim, comment.created_at)
        self.replies = [reply for reply in replies if reply.comment.url not in repeats]

    def commands(self, since: datetime | None = None) -> Iterator[ReceivedCommand]:
        comments = (c for c in self._others if not since or c.created_at >= since)
        return (
            received
            for comment in comments
            for received in self._reader.commands(comment)
        )

    def commands_after(
        self, received: ReceivedCommand, only_open: bool = False
    ) -> Iterator[ReceivedCommand]:
        later = (
            other
            for other in self.commands(received.comment.created_at)
            if received.is_before(other)
        )
        return (other for other in later if not only_open or self._is_open(other))

    def _has_answered_edit(self, comment: Comment) -> bool:
        # An app that keeps its comment up to date would get an answer each time.
        if str(comment.author).endswith("[bot]") and comment.key in self._answered:
            return True
        # A reply may also say so in its words alone.
        return _edit_action(comment) in self.completed_actions or any(
            reply.comment.created_at >= comment.changed_at
            and comment.key in (*reply.marker.answers, reply.marker.ends)
            and not reply.marker.completed_actions
            and "was edited" in reply.comment.body
            for reply in self.replies
        )

    def _is_open(self, received: ReceivedCommand) -> bool:
        if received.comment.edited_at:
            return not self._has_answered_edit(received.comment)
        return received.key not in self._answered

    def unanswered(self, since: datetime) -> Iterator[ReceivedCommand]:
        """Yield the commands that are owed a reply.

        An edit is owed one, for which its comment's first command stands.
        """
        for comment in self._others:
            if comment.changed_at >= since:
                commands = list(filter(self._is_open, self._reader.commands(comment)))
                yield from commands[:1] if comment.edited_at else commands

    def answer_to(self, received: ReceivedCommand) -> Marker:
        """Return what a reply records, so that this command is no longer open."""
        comment = received.comment
        commands = self._reader.commands(comment) if comment.edited_at else [received]
        keys = tuple(other.key for other in commands if other.key not in self._answered)
        is_edit = (
            comment.edited_at and _edit_action(comment) not in self.completed_actions
        )
        return Marker(
            keys, completed_actions=(_edit_action(comment),) if is_edit else ()
        )

    def answer_to_edit_of(self, key: str) -> Marker:
        """Return the marker for the reply that ends a merge because its command was edited."""
        name = key.partition("/")[0]
        edited = (c for c in self._others if c.key == name and c.edited_at)
        return Marker.joined(
            self.answer_to(received)
            for comment in edited
            for received in self._reader.commands(comment)
        )

    def command(self, key: str) -> ReceivedCommand | None:
        comments = (c for c in self._others if c.key == key.partition("/")[0])
        return next(
            (
                other
                for c in comments
                for other in self._reader.commands(c)
                if other.key == key
            ),
            None,
        )

    @property
    def waiting(self) -> WaitingMerge | None:
        """The newest intent, unless a reply has closed it."""
        ended = {reply.marker.ends for reply in self.replies}
        for reply in reversed(self.replies):
            if intent := reply.marker.intent:
                waiting = WaitingMerge(intent, reply.comment, reply.marker)
                return None if intent.command in ended else waiting
        return None

    @property
    def has_landed(self) -> bool:
        """Whether the bot has said that it merged this pull request."""
        return any(reply.marker.landed for reply in self.replies)

    def notice(self, kind: str) -> BotComment | None:
        return next((r for r in self.replies if r.marker.notice == kind), None)

    @property
    def last_reply_at(self) -> datetime:
        times = (reply.comment.changed_at for reply in self.replies)
        return max(times, default=datetime.min.replace(tzinfo=UTC))

    def is_intact(self, reply: BotComment) -> bool:
        return not reply.comment.edited_at or self.is_bot(reply.comment.editor)

    @property
    def failed_jobs(self) -> dict[int, FailedJob]:
        intact = filter(self.is_intact, self.replies)
        newest_last = sorted(intact, key=lambda reply: reply.comment.changed_at)
        return {job.job: job for r in newest_last for job in r.marker.failed_jobs}

    def tampered_since(self, time: datetime) -> bool:
        """Return whether somebody edited or deleted one of the bot's comments since then."""
        return any(at >= time for at in self._tamperings)


def failed_runs(conversation: Conversation, key: str) -> int:
    """Return in how many runs the command with this key has failed."""
    notice = conversation.notice(RETRY_NOTICE + key)
    state = notice.marker.state if notice else None
    return int(state) if state and state.isdecimal() else 0
