"""Everything that a feature can have done, as data. The executor carries it out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Generic, TypeVar

from trunkwright.bot.commands import ReceivedCommand
from trunkwright.bot.state import FlakeHistory, Marker, QueueState, WatchState
from trunkwright.forge import Check, Comment, ForgeError, PushDenied, Suggestion

_Result = TypeVar("_Result", covariant=True)


class Effect(Generic[_Result]):
    """Something that a feature asks to have done. The type parameter is its result."""


# Comments


@dataclass(frozen=True)
class Reply(Effect[None]):
    """Post a comment with this marker."""

    text: str
    marker: Marker


@dataclass(frozen=True)
class Answer(Effect[None]):
    """Post the reply that closes a command, unless a run beside this one was first."""

    received: ReceivedCommand
    text: str


@dataclass(frozen=True)
class ReplyOnce(Effect[None]):
    """Post a reply that nobody asked for, unless the thread already records that action."""

    action: str
    text: str


@dataclass(frozen=True)
class PostNotice(Effect[None]):
    """Post a notice, or edit the one of its kind if that says something else."""

    text: str
    marker: Marker


@dataclass(frozen=True)
class Suggest(Effect[None]):
    """Post a review with suggested changes to the head that was read."""

    text: str
    marker: Marker
    suggestions: Sequence[Suggestion]


@dataclass(frozen=True)
class EditReply(Effect[None]):
    """Change one of the bot's own comments."""

    comment: Comment
    text: str
    marker: Marker


@dataclass(frozen=True)
class WithdrawNotice(Effect[None]):
    """Take away the notice of this kind, if there is one."""

    kind: str


@dataclass(frozen=True)
class DeleteComment(Effect[None]):
    """Delete one of the bot's own comments."""

    comment: Comment


@dataclass(frozen=True)
class TryReplying(Effect[bool]):
    """Find out whether the bot can reply. In a locked thread only some tokens can."""


# Labels and statuses


@dataclass(frozen=True)
class ChangeLabels(Effect[None]):
    """Add and remove labels on this thread, where later steps depend on them."""

    added: Sequence[str] = ()
    removed: Sequence[str] = ()


@dataclass(frozen=True)
class LabelPull(Effect[None]):
    """Add and remove labels on any pull request, where no later step depends on them."""

    number: int
    added: Sequence[str] = ()
    removed: Sequence[str] = ()


@dataclass(frozen=True)
class SetPendingLabel(Effect[None]):
    """Set or clear the labels by which a later run finds a waiting merge."""

    is_on: bool
    is_idle: bool = False


@dataclass(frozen=True)
class PostStatus(Effect[None]):
    """Post a commit status on the head."""

    status: Check


# Pull requests


@dataclass(frozen=True)
class MergeRejection:
    """GitHub's refusal to merge a pull request."""

    message: str
    # GitHub is only not ready, and a later run will try again.
    may_pass: bool


@dataclass(frozen=True)
class MergePull(Effect[str | MergeRejection]):
    """Land the head that was read, for the command with that key, and return the new commit."""

    key: str
    method: str
    title: str
    body: str


@dataclass(frozen=True)
class ClosePull(Effect[None]):
    """Close a pull request."""

    number: int


@dataclass(frozen=True)
class OpenPullRequest(Effect[int]):
    """Push a commit that the bot made and open its pull request, or raise `Refused`."""

    command_url: str
    branch: str
    base: str
    commit: str
    title: str
    # It must link to the command, by which a later run knows the pull request.
    body: str
    labels: Sequence[str]


# Branches


@dataclass(frozen=True)
class PushBranches(Effect[PushDenied | None]):
    """Move all of the branches from their old tip to their new one, or else none."""

    repository: str
    moves: Mapping[str, tuple[str, str]]


@dataclass(frozen=True)
class AddFile(Effect[PushDenied | None]):
    """Commit a file to a branch, unless the branch has it already."""

    branch: str
    path: str
    text: str
    message: str


@dataclass(frozen=True)
class FastForward(Effect[None]):
    """Move a branch forward to a commit, or create it there."""

    branch: str
    commit: str
    exists: bool


@dataclass(frozen=True)
class AwaitNewHead(Effect[None]):
    """Wait until GitHub shows a push on the pull request, which takes it a moment."""

    old: str


# Workflows


@dataclass(frozen=True)
class StartTrunkCi(Effect[list[str]]):
    """Start the workflows that a commit by GITHUB_TOKEN does not, and return what to
    say of that.
    """

    branch: str
    # When the commit landed, if an earlier run landed it and may have started them too.
    landed_earlier: datetime | None
    # Workflows to start beside the config's, on any branch and with any token.
    more: Sequence[str] = ()


@dataclass(frozen=True)
class StartFlow(Effect[None]):
    """Dispatch a `ciflow` workflow for this head, unless that has been done."""

    workflow: str


@dataclass(frozen=True)
class RerunFlow(Effect[None]):
    """Dispatch a `ciflow` workflow for this head, unless that has been done since it failed."""

    workflow: str
    failed_at: datetime | None


@dataclass(frozen=True)
class RerunFailedJobs(Effect[None]):
    """Run a workflow run's failed jobs again, because somebody asked."""

    run: int


@dataclass(frozen=True)
class RetryRun(Effect[str | None]):
    """Run its failed jobs again, now or in a later run.

    Return GitHub's words if it never will.
    """

    run: int


@dataclass(frozen=True)
class DispatchOn(Effect[str | None]):
    """Start the workflow on that branch. Return GitHub's words if it refuses."""

    workflow: str
    branch: str


@dataclass(frozen=True)
class CancelRuns(Effect[None]):
    """Cancel these workflow runs, where that can still be done."""

    runs: Sequence[int]


# Merge queues


@dataclass(frozen=True)
class ReviseQueue(Effect[None]):
    """Change the queue's state for the rest of this run. `SaveQueue` makes it last."""

    state: QueueState


@dataclass(frozen=True)
class SaveQueue(Effect[PushDenied | None]):
    """Store the queue's state, and make the candidates' branches match it, in one push."""


@dataclass(frozen=True)
class EnterGithubQueue(Effect[str | None]):
    """Add the head that was read to GitHub's merge queue.

    Return GitHub's words if it refuses.
    """


@dataclass(frozen=True)
class LeaveGithubQueue(Effect[None]):
    """Take the pull request out of GitHub's merge queue."""


# Flaky tests


@dataclass(frozen=True)
class ReviseFlakes(Effect[None]):
    """Change the history of flaky tests for the rest of this run.

    `SaveFlakes` makes it last.
    """

    history: FlakeHistory


@dataclass(frozen=True)
class SaveFlakes(Effect[PushDenied | None]):
    """Store the history of flaky tests on its branch."""


# The trunk watch


@dataclass(frozen=True)
class SaveWatch(Effect[PushDenied | None]):
    """Store the trunk watch's state, and make its search's branches match it, in one push."""

    state: WatchState


# Issues


@dataclass(frozen=True)
class OpenIssue(Effect[int]):
    """Open an issue, and return its number."""

    title: str
    body: str
    labels: Sequence[str]


@dataclass(frozen=True)
class CloseIssue(Effect[None]):
    """Close an issue, with a new description if one is given."""

    number: int
    body: str = ""


@dataclass(frozen=True)
class EditIssue(Effect[None]):
    """Change an issue's description, and reopen the issue if it is closed."""

    number: int
    body: str


# The run itself


@dataclass(frozen=True)
class AddToSummary(Effect[None]):
    """Put Markdown in the job's summary, in place of any earlier text under that heading."""

    heading: str
    text: str


@dataclass(frozen=True)
class WakeUp(Effect[None]):
    """Have the bot run again after this time, though no event may come."""

    after: timedelta


@dataclass(frozen=True)
class FollowUp(Effect[None]):
    """Give the threads that were changed from this one a turn at the end of the run."""

    numbers: Sequence[int]


@dataclass(frozen=True)
class ConfirmSnapshot(Effect[None]):
    """Make sure that the snapshot is fresh, before slow work in git that depends on it."""


@dataclass(frozen=True)
class RedoStep(Effect[None]):
    """End the step here, and run it again on a new snapshot."""


class Refused(Exception):
    """The command cannot be carried out, for the reason given."""


class NotReady(ForgeError):
    """GitHub has said "not yet" for as long as a run waits. That is no failed run."""
