"""What the bot knows of GitHub. Every time here is the server's."""

import enum
import hashlib
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import datetime

from trunkwright import _paths

# The account that GITHUB_TOKEN acts as.
ACTIONS_ACCOUNT = "github-actions[bot]"
# The event of a run that GitHub starts by itself, such as code scanning. It has no file.
DYNAMIC = "dynamic"
# The label of the issue that says that the default branch is red.
RED_TRUNK_LABEL = "broken trunk"
# Any other event, such as a comment, may have trunk's workflow run a fork's code.
TRUNKS_EVENTS = ("push", "schedule", "workflow_dispatch")


def speaks_of_a_revert(message: str) -> bool:
    """Return whether a commit's message calls it one, in git's words or in a title."""
    return bool(re.search(r"^[^\w\n]{0,9}(this )?reverts?\b", message, re.I | re.M))


def same_login(one: str | None, other: str | None) -> bool:
    """Return whether two logins are one account's. A deleted account is nobody."""
    return one is not None and other is not None and one.lower() == other.lower()


def is_ghstack_branch(branch: str) -> bool:
    """Return whether the name is that of a head branch of ghstack's."""
    return bool(re.fullmatch(r"gh/[^/]+/[0-9]+/head", branch))


@dataclass(frozen=True)
class Comment:
    """A comment, or the body of a review. A deleted account's has no author."""

    url: str
    author: str | None
    body: str
    created_at: datetime
    edited_at: datetime | None = None
    editor: str | None = None
    reviewed_commit: str | None = None
    author_id: int | None = None
    # GitHub calls its author a member or a collaborator. That is no permission.
    is_by_member: bool = False
    is_email: bool = False

    @property
    def changed_at(self) -> datetime:
        return self.edited_at or self.created_at

    @property
    def key(self) -> str:
        """The end of its URL, such as `issuecomment-12`, which a rename of the
        repository leaves alone.
        """
        return self.url.rpartition("#")[2]


@dataclass(frozen=True)
class Review:
    """A reviewer's standing verdict: an approval or a change request."""

    author: str
    approves: bool
    by_writer: bool
    commit: str | None
    submitted_at: datetime


class Outcome(enum.StrEnum):
    """What a check has come to."""

    PASSED = "passed"
    SKIPPED = "skipped"
    PENDING = "pending"
    HELD = "awaiting approval"
    MISSING = "not reported"
    FAILED = "failed"


class Source(enum.StrEnum):
    """What kind of thing reported a check."""

    STATUS = "status"
    # A check run of another app than Actions.
    APP = "app"
    JOB = "job"
    # A check run that some job made through the API.
    REPORT = "report"


def _digest(*parts: str) -> str:
    return hashlib.sha256("\n".join(parts).encode()).hexdigest()[:16]


@dataclass(frozen=True)
class Check:
    """One result of CI on a commit: a job, a status or an app's check run."""

    name: str
    outcome: Outcome
    workflow: str | None = None
    finished_at: datetime | None = None
    url: str | None = None
    # The ids of its check run and of its workflow's run, where it has them.
    job: int | None = None
    run: int | None = None
    # What started its workflow's run.
    event: str | None = None
    # A status's own words.
    description: str = ""
    source: Source = Source.STATUS
    # Its workflow's file.
    file: str | None = None
    is_for_earlier_base: bool = False
    # When its suite was made. For a status or a report, when it was last posted.
    began_at: datetime | None = None
    # It counts as failed, but it did not come to a result.
    is_cancelled: bool = False
    # Another pull request from the same branch may have started it.
    may_be_anothers: bool = False
    # When its own work started.
    started_at: datetime | None = None

    @property
    def is_unfinished(self) -> bool:
        return self.outcome in (Outcome.PENDING, Outcome.HELD)

    @property
    def passes(self) -> bool:
        return self.outcome in (Outcome.PASSED, Outcome.SKIPPED)

    @property
    def digest(self) -> str:
        """A short hash that tells it from its namesakes, where thousands must fit in
        one comment.
        """
        return _digest(self.source, self.file or "", self.event or "", self.name)

    @property
    def name_digest(self) -> str:
        """What a marker may hold in place of `digest`."""
        return _digest(self.name)


@dataclass(frozen=True)
class Progress:
    """How far CI has come, as whole runs and statuses show it."""

    # Of workflows and statuses, not of jobs.
    names: tuple[str, ...]
    # The names of those that have yet to end. Another app's suite has an empty one.
    running: tuple[str, ...]
    is_held: bool
    # When which of them failed, or was held for approval.
    setbacks: tuple[tuple[datetime, str], ...]
    changed_at: datetime | None
    # Those of `running` whose end may start no run of the bot.
    silent: tuple[str, ...] = ()

    @property
    def is_running(self) -> bool:
        return bool(self.running)


@dataclass(frozen=True)
class RecentChecks:
    """The names that checks had on the latest pull requests."""

    jobs: frozenset[str]
    # Statuses, and the check runs of other apps than Actions.
    outside: frozenset[str]


@dataclass(frozen=True)
class WorkflowRun:
    """A workflow run's attempt, and the repository and branch that it ran for."""

    attempt: int
    repository: str | None
    branch: str | None

    def is_from(self, repository: str | None, branch: str) -> bool:
        return same_login(self.repository, repository) and self.branch == branch


@dataclass(frozen=True)
class JobAttempt:
    """A job in one attempt of its run."""

    id: int
    name: str
    attempt: int
    # Empty while it runs.
    conclusion: str
    started_at: datetime | None
    completed_at: datetime | None
    # The names of those that were skipped after one had failed.
    skipped_steps: tuple[str, ...]
    # When it began to wait for a runner, and the labels that it asked one to have.
    created_at: datetime | None = None
    labels: tuple[str, ...] = ()

    @property
    def has_failed(self) -> bool:
        return self.conclusion in ("failure", "timed_out")


@dataclass(frozen=True)
class Rerun:
    """A run that has had more than one attempt."""

    id: int
    attempt: int
    workflow: str
    file: str
    event: str


@dataclass(frozen=True)
class Artifact:
    """A file that a workflow run has uploaded."""

    id: int
    size: int
    created_at: datetime | None


@dataclass(frozen=True)
class Suggestion:
    """A review's comment on some lines of the head."""

    path: str
    first_line: int
    last_line: int
    body: str


@dataclass(frozen=True)
class ListSizes:
    """The first pages of a pull request's two lists that cost points by their size."""

    suites: int = 30
    commits: int = 10


@dataclass(frozen=True)
class BaseChange:
    at: datetime
    old: str
    new: str
    is_by_hand: bool


@dataclass(frozen=True)
class Person:
    """An author of a commit, with their account where GitHub knows it."""

    name: str
    email: str
    login: str | None
    account_id: int | None = None


@dataclass(frozen=True)
class Push:
    """One move of a branch. GitHub forgets some commits and accounts."""

    at: datetime
    before: str | None
    after: str | None
    actor: str | None = None


@dataclass(frozen=True)
class Deletion:
    """The deletion of a comment, as the timeline records it."""

    at: datetime
    author: str | None
    actor: str | None


@dataclass(frozen=True)
class LabelEvent:
    """A label put on a pull request, or taken off."""

    at: datetime
    label: str
    actor: str | None
    is_added: bool


@dataclass(frozen=True)
class GithubQueueEvent:
    """A pull request's entry into GitHub's own merge queue, or its removal."""

    at: datetime
    is_added: bool
    actor: str | None
    reason: str = ""


@dataclass(frozen=True)
class CommitCi:
    """What has run on a commit of the bot's own."""

    # Where the commit's branch stands now.
    tip: str | None = None
    checks: tuple[Check, ...] = ()
    # The file of each workflow that has a run, and the ids of the runs that go on.
    workflows: frozenset[str] = frozenset()
    unfinished_runs: tuple[int, ...] = ()


@dataclass(frozen=True)
class TrunkCommit:
    """One of the default branch's own commits, and what has run on it."""

    sha: str
    parent: str | None
    title: str
    committed_at: datetime
    # Of the runs on the default branch, and of CI outside Actions.
    checks: tuple[Check, ...]
    # Of the runs that were dispatched on it from another branch, as a search's are.
    checks_elsewhere: tuple[Check, ...] = ()


@dataclass(frozen=True)
class TrunkScope:
    """How much of the default branch one request reads, and which runs' jobs follow.

    Those of a workflow that has failed there always do. Any other run is one check.
    """

    start: str = "HEAD"
    commits: int = 50
    # The first so many runs on each commit, and the last so many on the newest.
    suites: int = 50
    # The files of further workflows whose jobs are read.
    files: Collection[str] = ()
    # A run that has only woken the bot has not quite ended, and only its jobs show that.
    with_running_jobs: bool = False
    with_all_jobs: bool = False


@dataclass(frozen=True)
class TrunkView:
    """A stretch of the default branch, newest first, and the open issues on its being red."""

    commits: tuple[TrunkCommit, ...]
    issues: tuple["Issue", ...]


@dataclass(frozen=True)
class QueueView:
    """What the merge queue reads in each run: its base branches, and CI on its candidates."""

    # By each base branch that exists.
    trees: Mapping[str, str]
    # By each candidate's commit.
    ci: Mapping[str, CommitCi]
    freezes: tuple[int, ...]
    triage_issues: tuple["Issue", ...] = ()
    # By a ruleset, which may also require a head to be up to date.
    bases_that_require_checks: tuple[str, ...] = ()


@dataclass(frozen=True)
class PullSummary:
    """What a summary and a snapshot both show of a pull request."""

    title: str
    body: str
    labels: tuple[str, ...]
    is_open: bool
    is_draft: bool
    base: str
    head: str
    head_branch: str
    # The URL and state of each recent review that is more than a comment.
    verdicts: tuple[tuple[str, str], ...]
    is_approved_by_member: bool
    progress: Progress

    def has_label(self, name: str) -> bool:
        return name.lower() in map(str.lower, self.labels)


@dataclass(frozen=True)
class Landing:
    """The commit that a pull request landed as, with when and by whom."""

    commit: str
    message: str
    at: datetime
    by: str | None


@dataclass(frozen=True)
class Thread:
    """An issue, or the conversation of a pull request, oldest comment first."""

    number: int
    url: str
    author: str | None
    author_id: int | None
    is_locked: bool
    labels: tuple[str, ...]
    comments: tuple[Comment, ...]
    deletions: tuple[Deletion, ...]
    # The lists that could not be read whole.
    cut_short: tuple[str, ...]


@dataclass(frozen=True)
class Issue:
    """An issue, without its comments."""

    url: str
    title: str
    author: str | None
    # It is empty in the list of issues on flaky tests.
    body: str = ""

    @property
    def number(self) -> int:
        return int(self.url.rpartition("/")[2])


@dataclass(frozen=True)
class Scope:
    """What of the repository to read in the same request as a pull request."""

    freeze_label: str | None
    triage_labels: tuple[str, ...]
    # `BRANCH:FOLDER`
    signatures: str | None


@dataclass(frozen=True)
class Surroundings:
    # The open issues that freeze merges.
    freezes: tuple[int, ...]
    triage_issues: tuple[Issue, ...]
    signature_files: frozenset[str]
    # The default branch's latest commit that calls itself a revert.
    last_revert_at: datetime | None
    # How far back that was looked for. None: to the first commit.
    reverts_known_since: datetime | None


@dataclass(frozen=True)
class PullRequest(Thread, PullSummary, Surroundings):
    """A snapshot of one pull request: all that a merge is decided from."""

    opened_at: datetime
    updated_at: datetime
    # When it last stopped being a draft.
    ready_at: datetime | None
    # None: GitHub has yet to work that out.
    has_conflict: bool | None
    landing: Landing | None
    # None: the base branch is gone.
    base_tip: str | None
    # What the base was called before it was renamed.
    former_base_names: tuple[str, ...]
    # When the base last became another branch.
    retargeted_at: datetime | None
    head_repository: str | None
    is_fork: bool
    fork_of_organisation: bool
    maintainers_can_push: bool
    force_pushes: tuple[Push, ...]
    label_events: tuple[LabelEvent, ...]
    # When each of the head's suites that may be this pull request's began, and its run.
    suite_starts: tuple[tuple[datetime, int | None], ...]
    paths: tuple[str, ...]
    renamed_paths: tuple[str, ...]
    added_paths: tuple[str, ...]
    commit_count: int
    # By the author's own clock, so it proves nothing.
    first_commit_at: datetime | None
    commit_authors: tuple[Person, ...]
    commit_messages: tuple[str, ...]
    reviews: tuple[Review, ...]
    checks: tuple[Check, ...]
    node_id: str = ""
    is_in_github_queue: bool = False
    github_queue_events: tuple[GithubQueueEvent, ...] = ()

    def stack_branch(self, kind: str) -> str:
        """Return the name of its `base`, `head` or `orig` branch in ghstack's layout."""
        return self.head_branch.removesuffix("head") + kind

    @property
    def is_stacked(self) -> bool:
        is_paired = self.base == self.stack_branch("base")
        return is_ghstack_branch(self.head_branch) and is_paired and not self.is_fork

    @property
    def is_release(self) -> bool:
        return self.head_branch.startswith(_paths.RELEASE_PREFIX) and not self.is_fork

    @property
    def is_odd_stack(self) -> bool:
        return is_ghstack_branch(self.head_branch) and not self.is_stacked


@dataclass(frozen=True)
class ThreadSummary:
    """The newest comments of a thread: enough to tell whether to read it in full."""

    number: int
    url: str
    author: str | None
    is_by_member: bool
    is_locked: bool
    updated_at: datetime
    comments: tuple[Comment, ...]
    # Comments up to this time may be missing. None: there are no others.
    missing_until: datetime | None
    # None for an issue.
    pull: PullSummary | None
    sizes: ListSizes
    # About how many further requests a snapshot of it takes.
    further_pages: int

    @property
    def active_at(self) -> datetime:
        """When it was updated or a check changed, which GitHub does not count as an update."""
        checked_at = self.pull and self.pull.progress.changed_at
        return max(self.updated_at, checked_at or self.updated_at)

    def as_thread(self) -> Thread:
        """Return it as a thread that is enough to reply in, where no snapshot can be had."""
        labels = self.pull.labels if self.pull else ()
        since = self.missing_until
        comments = (c for c in self.comments if not since or c.created_at >= since)
        return Thread(
            self.number,
            self.url,
            self.author,
            None,
            self.is_locked,
            labels,
            tuple(comments),
            (),
            (),
        )


@dataclass(frozen=True)
class Repository:
    """What a run reads first: the default branch, the settings and the stored files."""

    default_branch: str
    config: bytes | None
    rules: bytes | None
    workflows: tuple[str, ...]
    # The account that the token acts as.
    viewer: Person
    # The commit that holds the merge queue's state, or "", and that file.
    queue_commit: str
    queue_file: bytes | None
    # Likewise for the history of flaky tests.
    flakes_commit: str = ""
    flakes_file: bytes | None = None
    # And for the trunk watch.
    watch_commit: str = ""
    watch_file: bytes | None = None


@dataclass(frozen=True)
class Summary:
    """What the release notes take from a pull request as it is today."""

    body: str
    labels: tuple[str, ...]
    author: str | None
    merge_commit: str | None


@dataclass(frozen=True)
class BranchPull:
    """A pull request, as one of those from a branch."""

    number: int
    author: str | None
    body: str
    base: str
    opened_at: datetime
    closed_at: datetime | None
    is_merged: bool
    # On an open pull request, this is only GitHub's trial merge.
    merge_commit: str | None = None
    head: str = ""
    branch: str = ""
    labels: tuple[str, ...] = ()
    # GitHub's own.
    has_auto_merge: bool = False


@dataclass(frozen=True)
class Release:
    """A release on GitHub, published or a draft."""

    id: int
    tag: str
    body: str
    is_draft: bool
    is_prerelease: bool
    published_at: str | None


@dataclass(frozen=True)
class Protection:
    """What guards a branch against the bot's pushes."""

    # More is asked than signatures, which a repository may want on every branch.
    is_guarded: bool
    lets_token_push: bool
    requires_signatures: bool


@dataclass(frozen=True)
class OpenPull:
    number: int
    author: str | None
    opened_at: datetime


@dataclass(frozen=True)
class BranchUse:
    """This repository's pull requests that have the branch as their head."""

    open: tuple[OpenPull, ...]
    # The newest of each kind.
    merged: int | None
    closed: int | None


@dataclass(frozen=True)
class Event:
    """A hint of where to look. Nothing else in a payload is believed."""

    name: str
    number: int | None = None
    # What a check reported on.
    commit: str = ""
    branch: str = ""
    # How many runs in a row have failed, where the `wake` job started this one.
    retries: int = 0
    # The run that has ended was not its first attempt.
    is_rerun: bool = False

    @property
    def is_schedule(self) -> bool:
        return self.name == "schedule"

    @property
    def may_end_a_freeze(self) -> bool:
        return self.name == "issues"

    @property
    def is_dispatch(self) -> bool:
        return self.name == "workflow_dispatch"

    @property
    def is_sweep(self) -> bool:
        return self.is_schedule or self.is_dispatch


@dataclass(frozen=True)
class Commit:
    """A commit, as git has it."""

    sha: str
    tree: str
    parents: tuple[str, ...]
    # Name, email, and the date as git stores it.
    author: tuple[str, str, str]
    committed_at: datetime
    message: str

    @property
    def subject(self) -> str:
        return self.message.partition("\n")[0]
