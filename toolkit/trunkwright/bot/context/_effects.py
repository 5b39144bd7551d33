"""Everything that a feature can have done, as data. The executor carries it out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Generic, TypeVar

from trunkwright.bot.commands import ReceivedCommand
from trunkwright.bot.state import FlakeHistory, Marker, QueueState
from trunkwright.forge import Check, Comment, ForgeError, PushDenied, Suggestion

_Result = TypeVar("_Result", covariant=True)


class Effect(Generic[_Result]):
    """Its parameter is the type of what carrying it out returns."""


# Comments


@dataclass(frozen=True)
class Reply(Effect[None]):
    text: str
    marker: Marker


@dataclass(frozen=True)
class Answer(Effect[None]):
    """The reply that closes a command, unless a run beside this one was first."""

    received: ReceivedCommand
    text: str


@dataclass(frozen=True)
class ReplyOnce(Effect[None]):
    """A reply that nobody asked for, unless the thread already records that action."""

    action: str
    text: str


@dataclass(frozen=True)
class PostNotice(Effect[None]):
    """Posts it, or edits the one of its kind if that says something else."""

    text: str
    marker: Marker


@dataclass(frozen=True)
class Suggest(Effect[None]):
    """Posts a review with suggested changes to the head that was read."""

    text: str
    marker: Marker
    suggestions: Sequence[Suggestion]


@dataclass(frozen=True)
class EditReply(Effect[None]):
    comment: Comment
    text: str
    marker: Marker


@dataclass(frozen=True)
class WithdrawNotice(Effect[None]):
    kind: str


@dataclass(frozen=True)
class DeleteComment(Effect[None]):
    comment: Comment


@dataclass(frozen=True)
class TryReplying(Effect[bool]):
    """In a locked thread only some tokens can reply, and only trying tells."""


# Labels and statuses


@dataclass(frozen=True)
class ChangeLabels(Effect[None]):
    """On this thread, where later steps depend on them."""

    added: Sequence[str] = ()
    removed: Sequence[str] = ()


@dataclass(frozen=True)
class LabelPull(Effect[None]):
    """On any pull request, where nothing more in this thread's turn depends on them."""

    number: int
    added: Sequence[str] = ()
    removed: Sequence[str] = ()


@dataclass(frozen=True)
class SetPendingLabel(Effect[None]):
    is_on: bool
    is_idle: bool = False


@dataclass(frozen=True)
class PostStatus(Effect[None]):
    status: Check


# Pull requests


@dataclass(frozen=True)
class MergeRejection:
    message: str
    # GitHub is only not ready, and a later run will try again.
    may_pass: bool


@dataclass(frozen=True)
class MergePull(Effect[str | MergeRejection]):
    """Lands the head that was read, for the command with that key. Gives the new commit."""

    key: str
    method: str
    title: str
    body: str


@dataclass(frozen=True)
class ClosePull(Effect[None]):
    number: int


@dataclass(frozen=True)
class OpenPullRequest(Effect[int]):
    """Pushes a commit that the bot made and opens its pull request, or raises `Refused`."""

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
    """All of the branches move from their old tip to their new one, or none does."""

    repository: str
    moves: Mapping[str, tuple[str, str]]


@dataclass(frozen=True)
class AddFile(Effect[PushDenied | None]):
    """Commits a file that this thread's snapshot lists, unless the branch has it."""

    branch: str
    path: str
    text: str
    message: str


@dataclass(frozen=True)
class FastForward(Effect[None]):
    branch: str
    commit: str
    exists: bool


@dataclass(frozen=True)
class AwaitNewHead(Effect[None]):
    """GitHub takes a moment to show a push on the pull request."""

    old: str


# Workflows


@dataclass(frozen=True)
class StartTrunkCi(Effect[list[str]]):
    """Starts what a commit by GITHUB_TOKEN does not. Gives what to say of that."""

    branch: str
    # When the commit landed, if that was in an earlier run, which may have got here.
    landed_earlier: datetime | None
    # Workflows to start beside the config's, on any branch and with any token.
    more: Sequence[str] = ()


@dataclass(frozen=True)
class StartFlow(Effect[None]):
    """Dispatches the workflow for this head, unless it has been."""

    workflow: str


@dataclass(frozen=True)
class RerunFlow(Effect[None]):
    """Dispatches the workflow for this head, unless it has been since it failed."""

    workflow: str
    failed_at: datetime | None


@dataclass(frozen=True)
class RerunFailedJobs(Effect[None]):
    run: int


@dataclass(frozen=True)
class RetryRun(Effect[str | None]):
    """Runs its failed jobs again, now or in a later run. Gives GitHub's words if it never will."""

    run: int


@dataclass(frozen=True)
class DispatchOn(Effect[str | None]):
    """Starts the workflow on that branch. Gives GitHub's words if it refuses."""

    workflow: str
    branch: str


@dataclass(frozen=True)
class CancelRuns(Effect[None]):
    runs: Sequence[int]


# Merge queues


@dataclass(frozen=True)
class ReviseQueue(Effect[None]):
    """It holds for the rest of this run, and beyond that once it is saved."""

    state: QueueState


@dataclass(frozen=True)
class SaveQueue(Effect[PushDenied | None]):
    """Stores the state, and makes the candidates' branches match it, in one push."""


@dataclass(frozen=True)
class EnterGithubQueue(Effect[str | None]):
    """For the head that was read. Gives GitHub's words if it refuses."""


@dataclass(frozen=True)
class LeaveGithubQueue(Effect[None]):
    pass


# Flaky tests


@dataclass(frozen=True)
class ReviseFlakes(Effect[None]):
    """It holds for the rest of this run, and beyond that once it is saved."""

    history: FlakeHistory


@dataclass(frozen=True)
class SaveFlakes(Effect[PushDenied | None]):
    pass


@dataclass(frozen=True)
class OpenIssue(Effect[int]):
    title: str
    body: str
    labels: Sequence[str]


@dataclass(frozen=True)
class CloseIssue(Effect[None]):
    number: int


# The run itself


@dataclass(frozen=True)
class AddToSummary(Effect[None]):
    """Markdown for the job's summary, in place of any earlier text under that heading."""

    heading: str
    text: str


@dataclass(frozen=True)
class WakeUp(Effect[None]):
    """Has the bot run again then, though no event may come."""

    after: timedelta


@dataclass(frozen=True)
class FollowUp(Effect[None]):
    """Gives threads that were changed from this one a turn at the end of the run."""

    numbers: Sequence[int]


@dataclass(frozen=True)
class ConfirmSnapshot(Effect[None]):
    """For a decision whose own effects come after more work in git."""


@dataclass(frozen=True)
class RedoStep(Effect[None]):
    """Ends the step here, and runs it again on a new snapshot."""


class Refused(Exception):
    """The command cannot be carried out, for the reason given."""


class NotReady(ForgeError):
    """GitHub has said "not yet" for as long as a run waits. That is no failed run."""
