"""Carries out the effects that need no thread's snapshot."""

import re
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from datetime import timedelta
from typing import TypeVar, cast

from trunkwright import _paths
from trunkwright.bot.context import (
    AddFile,
    AddToSummary,
    CancelRuns,
    CloseIssue,
    DeleteComment,
    DispatchOn,
    EditIssue,
    Effect,
    FastForward,
    FollowUp,
    LabelPull,
    OpenIssue,
    OpenPullRequest,
    PushBranches,
    RetryRun,
    ReviseFlakes,
    ReviseQueue,
    SaveFlakes,
    SaveQueue,
    SaveWatch,
    StartTrunkCi,
    WakeUp,
)
from trunkwright.bot.executor._proposals import open_once
from trunkwright.bot.reader import LiveRepository
from trunkwright.bot.state import QueueState, WatchState
from trunkwright.bot.text import code, log, series
from trunkwright.forge import (
    Denial,
    ForgeError,
    PushDenied,
    Rejected,
    Workspace,
    branch_api,
    client,
    push,
    push_all,
)

_Result = TypeVar("_Result")
# All the waits of one pass for GitHub to catch up.
_MOST_PAUSE_SECONDS = 120
_MOST_PUSHES = 5
_RETRY_PAUSES = (0, 3, 7, 15)
_STILL_RUNNING = re.compile("already running|in progress", re.IGNORECASE)
_FLAKES_MESSAGE = "Trunkwright's history of flaky tests [skip ci]"
_WATCH_MESSAGE = "The state of Trunkwright's trunk watch [skip ci]"
# The commit has no workflow in it, and the mark keeps other CI systems away.
_MESSAGE = "The state of Trunkwright's merge queue [skip ci]"


class RepositoryExecutor:
    """Carries out the effects of one pass that concern no single thread."""

    def __init__(self, repository: LiveRepository) -> None:
        self.repository = repository
        # Threads that this pass has changed from another thread, and must look at.
        self.follow_ups: list[int] = []
        # It has recorded a signature or ended a freeze, which sends the bot no event.
        self.may_have_freed_merges = False
        self._paused_seconds = 0.0
        self._retried: set[int] = set()

    def pause(self, seconds: float) -> bool:
        """Wait and return True, unless this pass has already waited for long enough."""
        self._paused_seconds += seconds
        if may_wait := self._paused_seconds <= _MOST_PAUSE_SECONDS:
            client.pause(seconds)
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
                move = branch_api.fast_forward if exists else branch_api.create
                move(github, branch, commit)
            case StartTrunkCi():
                return _start_trunk_ci(self.repository, effect)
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
                self.repository.stored.queue = state
            case SaveQueue():
                return _save_queue(self.repository)
            case RetryRun(run):
                return self._retry(run)
            case ReviseFlakes(history):
                self.repository.stored.flakes = history
            case SaveFlakes():
                return self._save_flakes()
            case OpenIssue(title, body, labels):
                return github.open_issue(title, body, labels)
            case CloseIssue(number, body):
                changes = {"body": body} if body else {}
                github.edit_issue(number, state="closed", **changes)
            case EditIssue(number, body):
                github.edit_issue(number, state="open", body=body)
            case SaveWatch(watch):
                return _save_watch(self.repository, watch)
            case OpenPullRequest():
                self.follow_ups.append(opened := open_once(self.repository, effect))
                return opened
            case PushBranches(name, moves):
                return push_all(self.repository.branches.workspace, name, moves)
            case AddToSummary(heading, text):
                self.repository.budget.reports[heading] = text
            case WakeUp(after):
                self.repository.budget.wake(github.now + after)
            case FollowUp(numbers):
                self.follow_ups += numbers
            case _:
                raise TypeError(f"{type(effect).__name__} needs a thread")
        return None

    def _retry(self, run: int) -> str | None:
        """Run the failed jobs again, waiting a moment for a run whose last job woke the bot."""
        # A read may lag behind this pass's own retry.
        if run in self._retried:
            return None
        for seconds in _RETRY_PAUSES:
            if seconds and not self.pause(seconds):
                break
            try:
                self.repository.github.rerun_failed_jobs(run)
                self._retried.add(run)
                return None
            except Rejected as error:
                if not _STILL_RUNNING.search(error.reason):
                    log(f"run {run} cannot be retried: {error.reason}")
                    return error.reason
        self._retried.add(run)
        self.perform(WakeUp(timedelta(minutes=1)))
        return None

    def _save_flakes(self) -> PushDenied | None:
        repository = self.repository
        if repository.stored.flakes == repository.stored.saved_flakes:
            return None
        git, text = repository.branches.git(), repository.stored.flakes.render()
        commit = git.add_file(None, _paths.FLAKES_FILE, text, _FLAKES_MESSAGE)
        denied = push(
            git,
            repository.name,
            _paths.FLAKES_BRANCH,
            repository.stored.flakes_commit,
            commit,
        )
        repository.stored.saved_flakes = repository.stored.flakes
        if not denied:
            repository.stored.flakes_commit = commit
        return denied

    def add_file(self, file: AddFile) -> PushDenied | None:
        """Commit the file and push it with a lease, so that no commit replaces another."""
        git = self.repository.branches.git()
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


def _moves_under(
    git: Workspace, prefix: str, wanted: Mapping[str, str], made: Collection[str]
) -> dict[str, tuple[str, str]]:
    """Return the moves that make the wanted branches, and delete all others with the prefix."""
    there = git.remote_branches(f"refs/heads/{prefix}*")
    unwanted = (b for b in there if b.startswith(prefix) and b not in wanted)
    new = (branch for branch in wanted if branch not in made)
    return {b: (there[b], "") for b in unwanted} | {b: ("", wanted[b]) for b in new}


def _save_watch(repository: LiveRepository, state: WatchState) -> PushDenied | None:
    stored = repository.stored
    if state == stored.watch:
        return None
    git, commit = repository.branches.git(), ""
    wanted = {probe.branch: probe.tip for probe in state.running}
    made = {probe.branch for probe in stored.watch.running}
    moves = _moves_under(git, _paths.PROBE_PREFIX, wanted, made)
    if state != WatchState():
        commit = git.add_file(None, _paths.WATCH_FILE, state.render(), _WATCH_MESSAGE)
    moves[_paths.WATCH_BRANCH] = (stored.watch_commit, commit)
    denied = push_all(git, repository.name, moves)
    if denied and denied.cause is Denial.MOVED:
        raise ForgeError("another run changed the trunk watch while this one was at it")
    if not denied:
        stored.watch, stored.watch_commit = state, commit
    return denied


def _save_queue(repository: LiveRepository) -> PushDenied | None:
    if repository.stored.is_queue_saved:
        return None
    git, state = repository.branches.git(), repository.stored.queue
    # So that no branch outlasts the line.
    state = state if state.members else QueueState()
    wanted = {candidate.branch: candidate.commit for candidate in state.candidates}
    saved = {candidate.branch for candidate in repository.stored.saved_queue.candidates}
    moves = _moves_under(git, _paths.CANDIDATE_PREFIX, wanted, saved)
    commit = ""
    if state.members:
        commit = git.add_file(None, _paths.QUEUE_STATE_FILE, state.render(), _MESSAGE)
    if commit or repository.stored.queue_commit:
        moves[_paths.QUEUE_STATE_BRANCH] = (repository.stored.queue_commit, commit)
    denied = push_all(git, repository.name, moves) if moves else None
    if denied and denied.cause is Denial.MOVED:
        raise ForgeError("the merge queue changed while this run was working on it")
    if not denied:
        repository.stored.queue = repository.stored.saved_queue = state
        repository.stored.queue_commit = commit
    return denied


def _start_trunk_ci(repository: LiveRepository, start: StartTrunkCi) -> list[str]:
    """Dispatch trunk's workflows, unless another run has, and return what to say of that."""
    branch, landed_earlier, usual = start.branch, start.landed_earlier, []
    if repository.has_actions_token and branch == repository.default_branch:
        drafts = {_paths.NOTES_WORKFLOW} & set(repository.workflows)
        usual = [*repository.config.trunk_workflows, *drafts]
    started, notes = [], []
    for workflow in dict.fromkeys((*usual, *start.more)):
        try:
            if not (
                landed_earlier
                and repository.github.was_dispatched(workflow, branch, landed_earlier)
            ):
                repository.github.dispatch(workflow, branch)
            started.append(workflow)
        except Rejected as error:
            notes.append(_not_dispatched(workflow, error.reason))
    return (
        [_dispatched(started, repository.has_actions_token), *notes]
        if started
        else notes
    )


def _dispatched(workflows: Sequence[str], has_actions_token: bool) -> str:
    why = "A commit by GITHUB_TOKEN starts no CI, so " if has_actions_token else ""
    return f"{why}I started {series(workflows)}."


def _not_dispatched(workflow: str, reason: str) -> str:
    return (
        f"A commit by GITHUB_TOKEN starts no CI, and I could not start {code(workflow)}:"
        f" {code(reason)}. Start it by hand. It needs a `workflow_dispatch` trigger, and"
        " the bot needs `actions: write`."
    )
