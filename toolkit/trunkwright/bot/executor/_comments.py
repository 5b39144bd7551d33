"""Posts, edits and deletes the bot's comments on one thread."""

from collections.abc import Sequence
from dataclasses import replace

from trunkwright.bot.reader import LiveRepository, Snapshot
from trunkwright.bot.state import MAX_COMMENT, Marker
from trunkwright.bot.text import log
from trunkwright.forge import Comment, ForgeError, Rejected, Suggestion

# GitHub takes no more on one thread.
_MOST_COMMENTS = 2500
_PROBE = "probe"
_UNSAID = "unsaid"


def _body(text: str, marker: Marker) -> str:
    return f"{marker.render()}\n{text}"[:MAX_COMMENT]


class Comments:
    def __init__(self, repository: LiveRepository, snapshot: Snapshot) -> None:
        self._github, self._login = repository.github, repository.login
        self._snapshot = snapshot
        self._can_reply: bool | None = None

    def _may_be_closed_to_replies(self) -> bool:
        thread = self._snapshot.thread
        return thread.is_locked or len(thread.comments) >= _MOST_COMMENTS

    def can_reply(self) -> bool:
        if self._may_be_closed_to_replies() and self._can_reply is None:
            self.post_notice("Can I reply here?", Marker(notice=_PROBE))
            if self._can_reply is None:
                self._can_reply = True
                self.withdraw_notice(_PROBE)
        return self._can_reply is not False

    def _post(self, body: str) -> Comment:
        thread = self._snapshot.thread
        try:
            if self._can_reply is not False:
                return self._github.comment(thread.number, body)
        except Rejected as error:
            if not self._may_be_closed_to_replies():
                # Not the command's fault: its true answer is still owed.
                raise ForgeError(str(error)) from None
            log(f"#{thread.number} takes no comments: {error.reason}")
            self._can_reply = False
        # The thread's turn goes on as if it had been said.
        url = f"{thread.url}#{_UNSAID}-{len(self._snapshot.posted)}"
        return Comment(url, self._login, body, self._github.now)

    def reply(self, text: str, marker: Marker) -> None:
        self._snapshot.note_comment(self._post(_body(text, marker)))
        log(f"#{self._snapshot.thread.number}: {text.splitlines()[0]}")

    def suggest(
        self, text: str, marker: Marker, suggestions: Sequence[Suggestion]
    ) -> None:
        review = self._github.suggest(
            self._snapshot.pull, _body(text, marker), suggestions
        )
        self._snapshot.note_comment(review)

    def post_notice(self, text: str, marker: Marker) -> None:
        conversation, body = self._snapshot.conversation, _body(text, marker)
        old = conversation.notice(str(marker.notice))
        if old is None:
            return self.reply(text, marker)
        if body == old.comment.body and conversation.is_intact(old):
            return
        self._edit(old.comment, body)

    def _edit(self, old: Comment, body: str) -> None:
        self._github.edit_comment(old, body)
        edited = replace(old, body=body, edited_at=self._github.now, editor=self._login)
        self._snapshot.note_edit(old.url, edited)

    def edit_reply(self, old: Comment, text: str, marker: Marker) -> None:
        """Edit a reply.

        One of a former account's, or in a locked thread, may have to stay as it is.
        """
        try:
            if (body := _body(text, marker)) != old.body:
                self._edit(old, body)
        except Rejected as error:
            log(
                f"#{self._snapshot.thread.number}: could not edit a reply: {error.reason}"
            )

    def withdraw_notice(self, kind: str) -> None:
        if old := self._snapshot.conversation.notice(kind):
            if not old.comment.key.startswith(_UNSAID):
                self._github.delete_comment(old.comment)
            self._snapshot.note_edit(old.comment.url, None)
