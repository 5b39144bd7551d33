"""Carries out the effects on one thread, and says when its snapshot must be read again."""

import re
from collections import Counter
from datetime import datetime
from typing import TypeVar, cast

from trunkwright.bot.context import (
    AddFile,
    Answer,
    AwaitNewHead,
    ChangeLabels,
    ClosePull,
    ConfirmSnapshot,
    EditReply,
    Effect,
    EnterGithubQueue,
    LabelPull,
    LeaveGithubQueue,
    MergePull,
    MergeRejection,
    PostNotice,
    PostStatus,
    PushBranches,
    RedoStep,
    Reply,
    ReplyOnce,
    RerunFailedJobs,
    RerunFlow,
    RetryRun,
    SetPendingLabel,
    StartFlow,
    Suggest,
    TryReplying,
    WithdrawNotice,
)
from trunkwright.bot.executor._comments import Comments
from trunkwright.bot.executor._repository import RepositoryExecutor
from trunkwright.bot.reader import LiveRepository, Snapshot
from trunkwright.bot.state import (
    IDLE_LABEL,
    MOST_FAILED_RUNS,
    PENDING_LABEL,
    Marker,
    failed_runs,
)
from trunkwright.forge import (
    ForgeError,
    PullRequest,
    Rejected,
    Thread,
)

_Result = TypeVar("_Result")
_PASSING_REFUSAL = re.compile(
    "branch was modified|not mergeable|already in progress|try .*again", re.IGNORECASE
)
# Before each further try of a merge that GitHub is not ready for.
_MERGE_PAUSES = (1, 2, 4, 8, 15)
_HEAD_LAG_PAUSES = (0.0, 1.0, 2.0, 3.0)


class StartOver(Exception):
    """The snapshot is too old to act on. The runtime reads it again and redoes the step."""


class ThreadExecutor:
    """Carries out the effects on one issue or pull request."""

    def __init__(self, shared: RepositoryExecutor, snapshot: Snapshot) -> None:
        self._shared, self._repository = shared, shared.repository
        self._github, self._snapshot = shared.repository.github, snapshot
        self._comments = Comments(shared.repository, snapshot)
        labels = set(map(str.lower, snapshot.thread.labels))
        self._index_labels = [n for n in (IDLE_LABEL, PENDING_LABEL) if n in labels]
        self._rejected_merges: Counter[str] = Counter()
        # The bot has changed what the next step reads.
        self._is_changed = False
        # It has moved the head, closed the pull request or restarted its checks.
        self._has_moved = False

    def require_fresh(self) -> None:
        if self._snapshot.read_at != self._repository.changes:
            raise StartOver

    def renew(self, thread: Thread) -> None:
        self._is_changed = self._has_moved = False
        self._snapshot.renew(thread)

    def read_again(self) -> None:
        number = self._snapshot.thread.number
        if not (threads := self._repository.threads([number])):
            raise ForgeError(f"#{number} is gone")
        self.renew(threads[0])

    def end_step(self) -> None:
        if self._is_changed:
            self.read_again()

    def catch_up_with_moves(self) -> None:
        """Read the thread again if the bot has moved it.

        Call this only where a step follows.
        """
        if self._has_moved:
            self.read_again()

    def perform(self, effect: Effect[_Result]) -> _Result:
        return cast(_Result, self._perform(effect))

    def _perform(self, effect: Effect[object]) -> object:
        comments, snapshot = self._comments, self._snapshot
        match effect:
            case Reply(text, marker):
                comments.reply(text, marker)
            case Answer(received, text):
                if (marker := snapshot.conversation.answer_to(received)) != Marker():
                    comments.reply(text, marker)
            case ReplyOnce(action, text):
                if action not in snapshot.conversation.completed_actions:
                    self.require_fresh()
                    comments.reply(text, Marker(completed_actions=(action,)))
            case PostNotice(text, marker):
                comments.post_notice(text, marker)
            case EditReply(comment, text, marker):
                comments.edit_reply(comment, text, marker)
            case Suggest(text, marker, suggestions):
                comments.suggest(text, marker, suggestions)
            case WithdrawNotice(kind):
                comments.withdraw_notice(kind)
            case TryReplying():
                return comments.can_reply()
            case ChangeLabels(added, removed):
                self._shared.perform(LabelPull(snapshot.thread.number, added, removed))
                self._is_changed |= bool(added or removed)
            case SetPendingLabel(is_on, is_idle):
                self._set_index_labels([IDLE_LABEL] * is_idle + [PENDING_LABEL] * is_on)
            case PostStatus(status):
                self._github.post_status(snapshot.pull.head, status)
                self._is_changed = True
            case MergePull():
                self.require_fresh()
                return self._merge(effect)
            case EnterGithubQueue():
                self.require_fresh()
                try:
                    self._github.enqueue(snapshot.pull)
                except Rejected as error:
                    return error.reason
                snapshot.note_github_queue(True)
            case LeaveGithubQueue():
                try:
                    self._github.dequeue(snapshot.pull)
                except Rejected:
                    # It may have been merged, or have left, a moment ago.
                    raise StartOver from None
                snapshot.note_github_queue(False)
            case ClosePull(number):
                self._github.close_pull(number)
                self._has_moved |= number == snapshot.pull.number
            case PushBranches(_, moves):
                denied = self._shared.perform(effect)
                self._has_moved |= not denied and snapshot.pull.head_branch in moves
                return denied
            case AddFile():
                denied = self._shared.add_file(effect)
                self._is_changed |= not denied
                return denied
            case AwaitNewHead(old):
                self._await_new_head(old)
            case StartFlow(workflow):
                self.require_fresh()
                if not _flow_dispatches(self._repository, snapshot.pull, workflow):
                    _dispatch_flow(self._repository, snapshot.pull, workflow)
            case RerunFlow(workflow, failed_at):
                times = _flow_dispatches(self._repository, snapshot.pull, workflow)
                if not any(failed_at and at > failed_at for at in times):
                    _dispatch_flow(self._repository, snapshot.pull, workflow)
                self._has_moved = True
            case RerunFailedJobs(run):
                self._github.rerun_failed_jobs(run)
                self._has_moved = True
            case RetryRun():
                self._has_moved = True
                return self._shared.perform(effect)
            case ConfirmSnapshot():
                self.require_fresh()
            case RedoStep():
                raise StartOver
            case _:
                return self._shared.perform(effect)
        return None

    def _set_index_labels(self, wanted: list[str]) -> None:
        number = self._snapshot.thread.number
        if added := [name for name in wanted if name not in self._index_labels]:
            self._github.add_labels(number, added)
        for name in self._index_labels:
            if name not in wanted:
                self._github.remove_label(number, name)
        self._index_labels = wanted

    def _await_new_head(self, old: str) -> None:
        for seconds in _HEAD_LAG_PAUSES:
            self._shared.pause(seconds)
            self.read_again()
            if self._snapshot.pull.head != old:
                return

    def _merge(self, merge: MergePull) -> str | MergeRejection:
        try:
            sha = self._github.merge(
                self._snapshot.pull, merge.method, merge.title, merge.body
            )
        except Rejected as error:
            return self._after_rejection(merge.key, error.reason)
        self._snapshot.note_landing(sha)
        return sha

    def _after_rejection(self, key: str, message: str) -> MergeRejection:
        self._rejected_merges[key] += 1
        tries = self._rejected_merges[key]
        may_pass = bool(_PASSING_REFUSAL.search(message))
        runs = failed_runs(self._snapshot.conversation, key)
        is_hopeful = (
            may_pass and runs < MOST_FAILED_RUNS and tries - 2 < len(_MERGE_PAUSES)
        )
        # The cause may be news: a push, a conflict, or another run's landing.
        if tries == 1 or (is_hopeful and self._shared.pause(_MERGE_PAUSES[tries - 2])):
            raise StartOver
        self._repository.budget.wants_retry |= may_pass
        return MergeRejection(message, may_pass)


def _flow_dispatches(
    repository: LiveRepository, pull: PullRequest, workflow: str
) -> list[datetime]:
    return repository.github.dispatches_for(
        workflow, repository.default_branch, pull.head
    )


def _dispatch_flow(
    repository: LiveRepository, pull: PullRequest, workflow: str
) -> None:
    inputs = {"sha": pull.head, "pull_request": str(pull.number)}
    repository.github.dispatch(workflow, repository.default_branch, **inputs)
