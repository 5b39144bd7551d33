"""Carries out the effects that need no thread's snapshot."""

from contextlib import suppress
from typing import TypeVar, cast

from trunkwright.bot.context._effects import (
    AddFile,
    AddToSummary,
    CancelRuns,
    DeleteComment,
    DispatchOn,
    Effect,
    FastForward,
    FollowUp,
    LabelPull,
    ReviseQueue,
    SaveQueue,
    StartTrunkCi,
    WakeUp,
)
from trunkwright.bot.executor._queue import save_queue
from trunkwright.bot.executor._workflows import start_trunk_ci
from trunkwright.bot.reader._repository import LiveRepository
from trunkwright.forge import _branches, _client
from trunkwright.forge._errors import Denial, ForgeError, PushDenied, Rejected
from trunkwright.forge._push import push

_Result = TypeVar("_Result")
# All the waits of one pass for GitHub to catch up.
_MOST_PAUSE_SECONDS = 120
_MOST_PUSHES = 5


class RepositoryExecutor:
    def __init__(self, repository: LiveRepository) -> None:
        self.repository = repository
        # Threads that this pass has changed from another thread, and must look at.
        self.follow_ups: list[int] = []
        # It has recorded a signature or ended a freeze, which sends the bot no event.
        self.may_have_freed_merges = False
        self._paused_seconds = 0.0

    def pause(self, seconds: float) -> bool:
        """False, with no wait, once this pass has waited for long enough."""
        self._paused_seconds += seconds
        if may_wait := self._paused_seconds <= _MOST_PAUSE_SECONDS:
            _client.pause(seconds)
        return may_wait

    def perform(self, effect: Effect[_Result]) -> _Result:
        return cast(_Result, self._perform(effect))

    def _perform(self, effect: Effect[object]) -> object:
        github = self.repository.github
        freeze_label = (self.repository.config.freeze_label or "").lower()
        match effect:
            case DeleteComment(comment):
                github.delete_comment(comment)
            case LabelPull(number, added, removed):
                for label in removed:
                    github.remove_label(number, label)
                    self.may_have_freed_merges |= label.lower() == freeze_label
                if added:
                    github.add_labels(number, added)
            case FastForward(branch, commit, exists):
                move = _branches.fast_forward if exists else _branches.create
                move(github, branch, commit)
            case StartTrunkCi():
                return start_trunk_ci(self.repository, effect)
            case DispatchOn(workflow, branch):
                try:
                    github.dispatch(workflow, branch)
                except Rejected as error:
                    return error.reason
            case CancelRuns(runs):
                for run in runs:
                    # It has ended meanwhile, or the token may not. Neither does harm.
                    with suppress(Rejected):
                        github.cancel_run(run)
            case ReviseQueue(state):
                self.repository.queue = state
            case SaveQueue():
                return save_queue(self.repository)
            case AddToSummary(heading, text):
                self.repository.budget.reports[heading] = text
            case WakeUp(after):
                self.repository.budget.wake(github.now + after)
            case FollowUp(numbers):
                self.follow_ups += numbers
            case _:
                raise TypeError(f"{type(effect).__name__} needs a thread")
        return None

    def add_file(self, file: AddFile) -> PushDenied | None:
        """It is pushed with a lease, so that no commit replaces another."""
        git = self.repository.git()
        for _ in range(_MOST_PUSHES):
            tip = git.branch_tips(file.branch).get(file.branch)
            if tip and git.has_file(tip, file.path):
                return None
            commit = git.add_file(tip, file.path, file.text, file.message)
            denied = push(git, self.repository.name, file.branch, tip or "", commit)
            self.may_have_freed_merges |= denied is None
            if denied is None or denied.cause is not Denial.MOVED:
                return denied
        raise ForgeError(f"{file.branch} kept moving while {file.path} was being added")
