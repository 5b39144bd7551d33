"""Reads from a conversation what was asked, what was answered and what still waits."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta

from trunkwright.bot import _wording as say
from trunkwright.bot._commands import Command
from trunkwright.bot._grammar import Mistake, parse
from trunkwright.bot._markdown import command_lines
from trunkwright.bot._records import Excerpt, Intent, Record, read_record
from trunkwright.forge._model import Comment, Deletion, same_login

MAX_COMMANDS_PER_COMMENT = 10
# Two runs that overlap answer within minutes of each other.
_OVERLAP = timedelta(minutes=30)


@dataclass(frozen=True)
class Order:
    """One command, as somebody wrote it in one comment."""

    key: str
    comment: Comment
    requester: str
    command: Command | Mistake

    @property
    def url(self) -> str:
        return f"{self.comment.url.partition('#')[0]}#{self.key}"


@dataclass(frozen=True)
class Reply:
    comment: Comment
    record: Record


@dataclass(frozen=True)
class Waiting:
    intent: Intent
    reply: Comment


class Ledger:
    def __init__(
        self,
        comments: Iterable[Comment],
        deletions: Iterable[Deletion],
        handles: tuple[str, ...],
        accounts: tuple[str, ...],
    ) -> None:
        self._handles = handles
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
            if is_bots and (record := read_record(comment.body)):
                replies.append(Reply(comment, record))
            else:
                self._others.append(comment)
        self.replies: list[Reply] = []
        self.duplicates: list[Comment] = []
        self._sort_out(replies)
        self.deeds = {deed for reply in self.replies for deed in reply.record.deeds}

    def is_bot(self, login: str | None) -> bool:
        return any(same_login(login, account) for account in self._accounts)

    def _sort_out(self, replies: list[Reply]) -> None:
        """The first reply to a thing stands, unless a later one tells of a landing."""
        claimed: dict[str, datetime] = {}
        repeats = set()
        for reply in sorted(replies, key=lambda reply: not reply.record.landed):
            comment, record = reply.comment, reply.record
            ends = (f"end {record.ends}",) if record.ends else ()
            notices = (f"notice {record.notice}",) if record.notice else ()
            claims = record.answers or ends or record.deeds or notices
            if claims and all(claim in claimed for claim in claims):
                repeats.add(comment.url)
                if abs(comment.created_at - claimed[claims[0]]) < _OVERLAP:
                    self.duplicates.append(comment)
            for claim in claims:
                claimed.setdefault(claim, comment.created_at)
        self.replies = [reply for reply in replies if reply.comment.url not in repeats]

    def _orders(self, comment: Comment) -> Iterator[Order]:
        if comment.author is None:
            return
        lines = command_lines(comment.body, self._handles)
        if len(lines) > MAX_COMMANDS_PER_COMMENT:
            mistake = Mistake(say.too_many_commands(MAX_COMMANDS_PER_COMMENT), "help")
            yield Order(comment.key, comment, comment.author, mistake)
            return
        for position, line in enumerate(lines, 1):
            key = comment.key if position == 1 else f"{comment.key}/{position}"
            yield Order(key, comment, comment.author, parse(line))

    def orders(self) -> Iterator[Order]:
        return (order for comment in self._others for order in self._orders(comment))

    def unanswered(self, since: datetime) -> Iterator[Order]:
        answered = {key for reply in self.replies for key in reply.record.answers}
        recent = (comment for comment in self._others if comment.created_at >= since)
        for comment in recent:
            yield from (o for o in self._orders(comment) if o.key not in answered)

    def order(self, key: str) -> Order | None:
        comments = (c for c in self._others if c.key == key.partition("/")[0])
        return next(
            (o for c in comments for o in self._orders(c) if o.key == key), None
        )

    @property
    def waiting(self) -> Waiting | None:
        """The newest intent, unless a reply has closed it."""
        ended = {reply.record.ends for reply in self.replies}
        for reply in reversed(self.replies):
            if intent := reply.record.intent:
                return (
                    None if intent.command in ended else Waiting(intent, reply.comment)
                )
        return None

    def notice(self, kind: str) -> Reply | None:
        return next((r for r in self.replies if r.record.notice == kind), None)

    def is_intact(self, reply: Reply) -> bool:
        return not reply.comment.edited_at or self.is_bot(reply.comment.editor)

    @property
    def excerpts(self) -> dict[int, Excerpt]:
        intact = filter(self.is_intact, self.replies)
        return {log.job: log for reply in intact for log in reply.record.logs}

    def tampered_since(self, time: datetime) -> bool:
        """Whether somebody edited or deleted one of the bot's comments since then."""
        return any(at >= time for at in self._tamperings)
