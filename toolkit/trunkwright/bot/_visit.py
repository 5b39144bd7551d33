"""The bot's view of one issue or pull request while it works on it."""

import functools
from dataclasses import dataclass
from itertools import islice

from trunkwright.bot._bot import PENDING_LABEL, Bot
from trunkwright.bot._commands import Merge
from trunkwright.bot._ledger import Order
from trunkwright.bot._log import log
from trunkwright.bot._records import Intent, Record
from trunkwright.forge._client import PAGE, ForgeError, Rejected
from trunkwright.forge._model import Comment, PullRequest, Push, Thread

_MAX_COMMENT = 65_536


class LookAgain(Exception):
    """The snapshot is too old to act on. Read it again and redo the step."""


@dataclass(frozen=True)
class Attempt:
    """A merge command, pinned to a head."""

    order: Order
    merge: Merge
    intent: Intent
    # What the reply must tell first: the rebase of `merge -r`.
    preface: str | None = None


class Visit:
    def __init__(self, bot: Bot, thread: Thread, epoch: int) -> None:
        self.bot = bot
        self.can_write = functools.cache(bot.github.can_write)
        # What must outlive a LookAgain, so that slow work is not done twice.
        self.same_patch: dict[tuple[str, str, str], bool] = {}
        self.attempts: dict[str, Attempt] = {}
        self.rejected_merges: set[str] = set()
        self.has_pending_label = PENDING_LABEL in map(str.lower, thread.labels)
        self._posted: list[Comment] = []
        self._pushes: dict[str, list[Push]] = {}
        self._epoch = epoch
        self._show(thread)

    def _show(self, thread: Thread) -> None:
        self.thread = thread
        # A read may lag behind this run's own writes.
        known = {comment.url for comment in thread.comments}
        unseen = [comment for comment in self._posted if comment.url not in known]
        self.ledger = self.bot.ledger([*thread.comments, *unseen], thread.deletions)

    @property
    def pull(self) -> PullRequest:
        assert isinstance(self.thread, PullRequest)
        return self.thread

    def require_fresh(self) -> None:
        if self._epoch != self.bot.epoch:
            raise LookAgain

    def refresh(self) -> None:
        threads = self.bot.threads([self.thread.number])
        if not threads:
            raise ForgeError(f"#{self.thread.number} is gone")
        self._epoch = self.bot.epoch
        self.can_write.cache_clear()
        self._show(threads[0])

    def head_pushes(self) -> list[Push]:
        """The latest moves of the head branch, newest first."""
        pull = self.pull
        if pull.head_repository and pull.head not in self._pushes:
            pushes = self.bot.github.pushes(pull.head_repository, pull.head_branch)
            self._pushes[pull.head] = list(islice(pushes, PAGE))
        return self._pushes.get(pull.head, [])

    def reply(self, text: str, record: Record) -> None:
        body = f"{record.marker()}\n{text}"[:_MAX_COMMENT]
        try:
            self._posted.append(self.bot.github.comment(self.thread.number, body))
        except Rejected as error:
            # Not the command's fault: its true answer is still owed.
            raise ForgeError(str(error)) from None
        self._show(self.thread)
        log(f"#{self.thread.number}: {text.splitlines()[0]}")

    def answer(self, order: Order, text: str) -> None:
        self.reply(text, Record(answers=(order.key,)))

    def tell_once(self, deed: str, text: str) -> None:
        if deed not in self.ledger.deeds:
            self.require_fresh()
            self.reply(text, Record(deeds=(deed,)))
