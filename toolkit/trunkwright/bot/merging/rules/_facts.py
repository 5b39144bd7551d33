"""What the rules know of one pull request, and the look-ups that they can ask for.

The quota forbids reading everything first. So a rule asks `Facts` for what it needs,
and where that has not been read, `Unknown` ends the attempt and names the look-up.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Generic, Protocol, TypeVar, cast

from trunkwright.bot.context import MergeRejection
from trunkwright.bot.merging.rules._decision import ApiBreaks
from trunkwright.bot.merging.rules.reasons import Reason
from trunkwright.bot.state import Conversation, FailedJob, Member, QueueState
from trunkwright.forge import (
    Check,
    Commit,
    Person,
    PullRequest,
    Push,
    PushDenied,
    RecentChecks,
    Thread,
)
from trunkwright.settings import CodeOwners, Config, Policy, Workflow

_Answer = TypeVar("_Answer", covariant=True)
_Found = TypeVar("_Found")


class Lookup(Generic[_Answer]):
    """One read, as data. Its parameter is the type of the answer."""


class GitLookup(Lookup[_Answer]):
    """A read in git. Its fields pin all that it depends on, so its answer is kept."""


class Unknown(Exception):
    """A rule needs a look-up that has not been made yet. The exception carries it."""

    def __init__(self, lookup: Lookup[object]) -> None:
        super().__init__(lookup)
        self.lookup = lookup


class ThreadFacts(Protocol):
    """What both `Facts` and a feature's context tell of a thread."""

    @property
    def thread(self) -> Thread: ...
    @property
    def pull(self) -> PullRequest: ...
    @property
    def conversation(self) -> Conversation: ...
    @property
    def config(self) -> Config: ...
    def can_write(self, login: str) -> bool: ...
    def head_pushes(self) -> list[Push]: ...
    def head_arrival(self) -> datetime | None: ...


@dataclass(frozen=True)
class StackEntry:
    """One pull request of a stack, as its three branches have it."""

    number: int
    commit: Commit
    tips: Mapping[str, str]


@dataclass(frozen=True)
class Stack:
    """A stack that is ready to land on trunk, with the tree after each of its pull requests."""

    trunk: str
    # Bottom first, without those that have landed.
    entries: tuple[StackEntry, ...]
    # Trunk's tree after each of them.
    trees: tuple[str, ...]


@dataclass(frozen=True)
class Turn:
    """A member's turn to land, as a part of a green candidate."""

    # A commit such as trunk will have when those ahead have landed. None: it is the first.
    onto: str | None = None
    # Such commits for those ahead that are reverts.
    reverts: tuple[str, ...] = ()
    # Trunk's CI is left for the last.
    is_last: bool = True
    # What its commit records of the candidate's retries and excuses.
    trailers: tuple[tuple[str, str], ...] = ()


# People


@dataclass(frozen=True)
class CanWrite(Lookup[bool]):
    """Whether this account has write access."""

    login: str


@dataclass(frozen=True)
class Members(Lookup[frozenset[str] | None]):
    """The lower-case logins behind a team or an email address."""

    owner: str


@dataclass(frozen=True)
class CommitAuthors(Lookup[tuple[Person, ...]]):
    """The author and the co-authors of a commit."""

    commit: str


# A pull request, by its number


@dataclass(frozen=True)
class HeadPushes(Lookup[list[Push]]):
    """The latest moves of its head branch, newest first."""

    number: int


@dataclass(frozen=True)
class HeadArrival(Lookup[datetime | None]):
    """When its head came to the branch, where GitHub has a record of that."""

    number: int


@dataclass(frozen=True)
class RenameSources(Lookup[tuple[str, ...]]):
    """The old paths of the files that it renames."""

    number: int


@dataclass(frozen=True)
class BrokenApi(Lookup[ApiBreaks]):
    """The public Python names that merging it would break."""

    number: int


@dataclass(frozen=True)
class WasBranchMerged(Lookup[bool]):
    """Whether an earlier pull request from its branch was merged."""

    number: int


@dataclass(frozen=True)
class FailedJobs(Lookup[Mapping[int, FailedJob]]):
    """Its failed jobs that the bot has kept and, if `reads_logs`, the rest."""

    number: int
    reads_logs: bool


@dataclass(frozen=True)
class Related(Lookup[Mapping[int, tuple[PullRequest, Conversation]]]):
    """The snapshots of those of the numbers that are pull requests."""

    numbers: tuple[int, ...]


@dataclass(frozen=True)
class IssueBody(Lookup[str]):
    """The description of an issue."""

    number: int


# Branches and checks


@dataclass(frozen=True)
class Workflows(Lookup[tuple[Workflow, ...]]):
    """The workflows of a branch, without the bot's own."""

    branch: str


@dataclass(frozen=True)
class CodeOwnersOf(Lookup[CodeOwners | None]):
    """The CODEOWNERS of a branch, if it has one."""

    branch: str


@dataclass(frozen=True)
class HasFiles(Lookup[bool]):
    """Whether a commit has all of these files."""

    commit: str
    paths: tuple[str, ...]


@dataclass(frozen=True)
class BaseStanding(Lookup[tuple[tuple[int, ...], int | None]]):
    """The open pull requests whose branch it is, and the merged one that left it behind."""

    branch: str
    asked_at: datetime | None


@dataclass(frozen=True)
class IsRenamedTrunk(Lookup[bool]):
    """Whether the default branch used to have this name."""

    name: str


@dataclass(frozen=True)
class MayPushTo(Lookup[bool]):
    """Whether the bot may push to a branch."""

    branch: str


@dataclass(frozen=True)
class HasGithubQueue(Lookup[bool]):
    """Whether a branch requires GitHub's own merge queue."""

    branch: str


@dataclass(frozen=True)
class MergeBase(Lookup[str]):
    """The commit at which a head parted from a branch."""

    branch: str
    head: str


@dataclass(frozen=True)
class RecentCheckNames(Lookup[RecentChecks]):
    """What the checks of the latest pull requests were called."""


@dataclass(frozen=True)
class IsCheckInSight(Lookup[bool]):
    """Whether a summary that the run has read anyway shows a check of that name."""

    name: str


@dataclass(frozen=True)
class ChecksOf(Lookup[tuple[Check, ...]]):
    """A commit's checks, without the runs of pull requests."""

    commit: str


@dataclass(frozen=True)
class StatusesPassedAt(Lookup[Mapping[str, bool]]):
    """Whether each status of a commit had passed at that time."""

    commit: str
    time: datetime


# Stacks


@dataclass(frozen=True)
class StackToLand(Lookup[Stack | Reason]):
    """The stack as git has it, or the reason why it cannot land."""


@dataclass(frozen=True)
class LandedStack(Lookup[Mapping[int, Commit]]):
    """What trunk shows that the command with this key has landed, by pull request."""

    key: str


# Git. `before` and `after` are commits or trees.


@dataclass(frozen=True)
class IsSamePatch(GitLookup[bool]):
    """Whether `new` is a pure rebase of `old`."""

    old: str
    new: str
    base: str


@dataclass(frozen=True)
class MergedTree(GitLookup[str | None]):
    """The tree that merging gives.

    None if the two conflict, or GitHub no longer has the head.
    """

    onto: str
    head: str


@dataclass(frozen=True)
class ChangedPaths(GitLookup[tuple[str, ...]]):
    """The files that differ between two commits or trees."""

    before: str
    after: str


@dataclass(frozen=True)
class SettingsProblems(GitLookup[tuple[str, ...]]):
    """What the bot that runs after this change could not read of its settings."""

    before: str
    after: str


@dataclass(frozen=True)
class WorkflowsIn(GitLookup[tuple[Workflow, ...]]):
    """The workflows at these paths that the tree has."""

    tree: str
    paths: tuple[str, ...]


@dataclass(frozen=True)
class IsOnlyRevert(GitLookup[bool]):
    """Whether the tree is what reverting those commits of the branch gives."""

    onto: str
    tree: str
    commits: tuple[str, ...]


@dataclass(frozen=True)
class UndoneRevert(GitLookup[str | None]):
    """A revert since that time, or among `ahead`, whose work the merge would bring back."""

    onto: str
    head: str
    tree: str
    since: datetime
    # A revert from before this counts only against commits that are older still.
    opened_at: datetime
    ahead: tuple[str, ...]


@dataclass(frozen=True)
class RevertOfOriginal(GitLookup[str | None]):
    """A revert since that time of one of the commits that a backport was picked from."""

    commits: tuple[str, ...]
    since: datetime
    # An answer holds only until the default branch has a later revert.
    last_revert_at: datetime | None


@dataclass(frozen=True)
class Facts:
    """A snapshot of a pull request and its repository, and the look-ups made so far."""

    pull: PullRequest
    conversation: Conversation
    policy: Policy
    now: datetime
    # The branch that it lands on.
    destination: str
    default_branch: str
    # The account that the bot acts as, and then those that it has acted as.
    accounts: tuple[str, ...]
    has_actions_token: bool
    # What a commit's id follows in its address.
    commits_url: str
    queue: QueueState = QueueState()
    is_line_unreadable: bool = False
    # The ids of the tests that are known to flake.
    flaky_tests: frozenset[str] = frozenset()
    # GitHub has said so in refusing a merge. Asking first would cost each merge a read.
    requires_github_queue: bool = False
    # If false, a merge that plainly goes on waiting is not judged in full.
    is_thorough: bool = False
    turn: Turn | None = None
    # What went wrong when the last step was taken, or on its candidate.
    setback: MergeRejection | PushDenied | Reason | None = None
    known: Mapping[Lookup[object], object] = field(default_factory=dict)

    def get(self, lookup: Lookup[_Found]) -> _Found:
        """Return the look-up's answer, or raise `Unknown`."""
        if lookup not in self.known:
            raise Unknown(lookup)
        return cast(_Found, self.known[lookup])

    def knowing(self, lookup: Lookup[object], answer: object) -> "Facts":
        return replace(self, known={**self.known, lookup: answer})

    def related(self, numbers: Iterable[int]) -> dict[int, "Facts"]:
        """Return the facts of the other pull requests among these numbers."""
        others = tuple(number for number in numbers if number != self.pull.number)
        found = self.get(Related(others)) if others else {}
        return {
            number: replace(self, pull=pull, conversation=conversation)
            for number, (pull, conversation) in found.items()
        }

    @property
    def config(self) -> Config:
        return self.policy.config

    @property
    def thread(self) -> Thread:
        return self.pull

    @property
    def member(self) -> Member | None:
        return member_in(self.queue, self.pull, self.destination, self.policy)

    def can_write(self, login: str) -> bool:
        return self.get(CanWrite(login))

    def head_pushes(self) -> list[Push]:
        return self.get(HeadPushes(self.pull.number))

    def head_arrival(self) -> datetime | None:
        return self.get(HeadArrival(self.pull.number))

    def is_same_patch(self, old: str | None, new: str | None = None) -> bool:
        """Return whether `new`, by default the head, is `old` or a pure rebase of it."""
        new = new or self.pull.head
        if old is None or old == new:
            return old is not None
        return self.get(IsSamePatch(old, new, self.pull.base))


def member_in(
    queue: QueueState, pull: PullRequest, destination: str, policy: Policy
) -> Member | None:
    """Return its place in line, if that is for the head and the base that it has now."""
    member = queue.member(pull.number)
    is_same = member and (member.head, member.base) == (pull.head, destination)
    # A faulty config does not show whether the queue was turned off.
    return member if is_same and (policy.config.queue or policy.problems) else None
