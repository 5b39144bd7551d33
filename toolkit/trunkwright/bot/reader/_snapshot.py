"""One thread as it was last read, with what the bot has done to it since."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime
from itertools import islice

from trunkwright.bot.reader._repository import LiveRepository
from trunkwright.forge import (
    PAGE,
    Comment,
    Landing,
    PullRequest,
    Push,
    Thread,
    WorkflowRun,
)


def _arrival_without_log(
    pull: PullRequest, runs: Mapping[int, WorkflowRun]
) -> datetime | None:
    """Return a time by which the head had come to the branch, and since which it has stayed.

    It can leave and come back only by way of a force-push, and the timeline has those.
    """
    last = pull.force_pushes[-1] if pull.force_pushes else None
    if last and last.after == pull.head:
        return last.at
    branch = (pull.head_repository, pull.head_branch)
    own = {number for number, run in runs.items() if run.is_from(*branch)}
    # Where another branch has had this commit, another app's suite may be that one's.
    starts = (at for at, run in pull.suite_starts if run in own or own == runs.keys())
    return min((at for at in starts if not last or at > last.at), default=None)


class Snapshot:
    """One thread as it was last read, with the bot's own writes since then."""

    def __init__(
        self, repository: LiveRepository, thread: Thread, read_at: int
    ) -> None:
        self._repository = repository
        # The count of the repository's changes when it was read.
        self.read_at = read_at
        self.posted: list[Comment] = []
        # The bot's own edits by URL. None is a deletion.
        self._edits: dict[str, Comment | None] = {}
        self._pushes: dict[tuple[str, int], list[Push]] = {}
        self._landing: str | None = None
        self._show(thread)

    def _show(self, thread: Thread) -> None:
        self.thread = thread
        # A read may lag behind this run's own writes.
        known = {comment.url for comment in thread.comments}
        unseen = [comment for comment in self.posted if comment.url not in known]
        comments = (self._edits.get(c.url, c) for c in (*thread.comments, *unseen))
        self.conversation = self._repository.conversation(
            filter(None, comments), thread.deletions
        )
        # GitHub shows a stack's pull request as just closed; the bot's reply tells.
        if isinstance(thread, PullRequest) and thread.is_stacked and not thread.is_open:
            for reply in self.conversation.replies:
                if sha := reply.marker.landed:
                    at, by = reply.comment.created_at, reply.comment.author
                    self.thread = replace(thread, landing=Landing(sha, "", at, by))

    @property
    def pull(self) -> PullRequest:
        assert isinstance(self.thread, PullRequest)
        return self.thread

    def renew(self, thread: Thread) -> None:
        self.read_at = self._repository.changes
        self._show(thread)

    def keep_writes_of(self, earlier: "Snapshot") -> None:
        self.posted, self._edits = earlier.posted, earlier._edits
        self._pushes = earlier._pushes
        self._show(self.thread)
        if earlier._landing and not self.pull.landing:
            self.note_landing(earlier._landing)

    def note_comment(self, comment: Comment) -> None:
        self.posted.append(comment)
        self._show(self.thread)

    def note_edit(self, url: str, edited: Comment | None) -> None:
        self._edits[url] = edited
        self._show(self.thread)

    def note_landing(self, sha: str) -> None:
        """Note the bot's own merge, which a read might not show yet."""
        self._landing = sha
        landing = Landing(sha, "", self._repository.now, self._repository.login)
        self.thread = replace(self.pull, is_open=False, landing=landing)

    def note_github_queue(self, is_in: bool) -> None:
        self.thread = replace(self.pull, is_in_github_queue=is_in)

    def head_pushes(self) -> list[Push]:
        pull = self.pull
        # No head leaves and comes back without a force-push.
        key = (pull.head, len(pull.force_pushes))
        if pull.head_repository and key not in self._pushes:
            pushes = self._repository.github.pushes(
                pull.head_repository, pull.head_branch
            )
            self._pushes[key] = list(islice(pushes, PAGE))
        return self._pushes.get(key, [])

    def head_arrival(self) -> datetime | None:
        pull = self.pull
        if pushes := self.head_pushes():
            # A log that ends on another commit has yet to catch up.
            return pushes[0].at if pushes[0].after == pull.head else None
        has_runs = pull.head_repository and any(run for _, run in pull.suite_starts)
        runs = self._repository.ci.workflow_runs(pull.head) if has_runs else {}
        return _arrival_without_log(pull, runs)
