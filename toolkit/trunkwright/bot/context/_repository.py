"""What the features can read of the repository, by subject. Nothing here writes.

Each reader lasts for one pass of the bot, and keeps the look-ups that are worth keeping.
"""

from collections.abc import Sequence
from datetime import datetime
from typing import Protocol, TypeVar

from trunkwright.bot.commands import Grammar
from trunkwright.bot.state import FlakeHistory, QueueState, WatchState
from trunkwright.forge import (
    Artifact,
    BranchPull,
    BranchUse,
    Check,
    CommitCi,
    Issue,
    JobAttempt,
    Person,
    Protection,
    PullRequest,
    Push,
    QueueView,
    RecentChecks,
    Rerun,
    TrunkScope,
    TrunkView,
    WorkflowRun,
    Workspace,
)
from trunkwright.settings import CodeOwners, Config, Policy, Problem, Workflow

_Cache = TypeVar("_Cache")


class BranchReader(Protocol):
    """Reads where branches stand, how they moved, and what protects them."""

    def git(self) -> Workspace:
        """Return a scratch clone. Pushing from it is an effect."""

    def tip_of(self, branch: str) -> str | None:
        """Return where the branch stands this instant. Unlike `git`, it ages no snapshot."""

    def tip_at(self, branch: str, time: datetime) -> str | None:
        """Return where the branch stood then, by its activity log."""

    def last_push(self, branch: str) -> Push | None: ...
    def merge_base(self, branch: str, head: str) -> str: ...
    def trunk_since(self, branch: str) -> tuple[bool, list[str]]: ...
    def protection(self, branch: str) -> Protection: ...
    def has_github_queue(self, branch: str) -> bool: ...
    def must_be_up_to_date(self, branch: str) -> bool: ...
    def branch_use(self, branch: str) -> BranchUse | None: ...
    def pulls_from(self, branch: str, owner: str = "") -> list[BranchPull]: ...


class FileReader(Protocol):
    """Reads files as a branch has them."""

    def read(self, branch: str, paths: Sequence[str]) -> list[bytes | None]:
        """Return each file's content. One that GitHub withholds reads as if not text."""

    def workflows_on(self, branch: str) -> tuple[Workflow, ...]:
        """Return the branch's workflows, without the bot's own."""

    def workflows_at(self, commit: str) -> tuple[Workflow, ...]: ...
    def code_owners(self, branch: str) -> CodeOwners | None: ...
    def has_files(self, commit: str, paths: Sequence[str]) -> bool: ...


class CiReader(Protocol):
    """Reads checks, workflow runs, and what their jobs left behind."""

    def trunk_checks(self, commit: str) -> tuple[Check, ...]: ...
    def earlier_checks(self, commit: str) -> tuple[Check, ...]:
        """Return the checks of a former head, which has none if GitHub has let go of it."""

    def trunk(self, scope: TrunkScope) -> TrunkView:
        """Return a stretch of the default branch, with what has run on each commit."""

    def branch_runs(self, branches: Sequence[str]) -> dict[str, CommitCi]:
        """Return what was dispatched on each of these branches."""

    def recent_checks(self) -> RecentChecks: ...
    def shows_check(self, part: str) -> bool:
        """Return whether a summary that the run has read anyway shows such a check."""

    def statuses_passed_at(self, commit: str, time: datetime) -> dict[str, bool]: ...
    def workflow_runs(self, commit: str) -> dict[int, WorkflowRun]: ...
    def reruns(self, branch: str) -> list[Rerun]: ...
    def job_attempts(self, run: int) -> tuple[JobAttempt, ...]: ...
    def artifacts(self, run: int, name: str) -> list[Artifact]: ...
    def artifact(self, artifact: int, most_bytes: int) -> bytes: ...
    def job_log(self, job: int, most_bytes: int) -> bytes: ...
    def failure_annotations(self, job: int) -> list[str]: ...


class PeopleReader(Protocol):
    """Reads who may write, who is in a team, and who wrote a commit."""

    def can_write(self, login: str) -> bool: ...
    def members(self, owner: str) -> frozenset[str] | None:
        """Return the lower-case logins behind a team or an email address, if known."""

    def commit_authors(self, commit: str) -> tuple[Person, ...]: ...


class IssueReader(Protocol):
    """Reads issues and labels, and the parts of a pull request that its snapshot lacks."""

    def issue(self, number: int) -> Issue: ...
    def pulls_with(self, commit: str) -> list[int]: ...
    def triage_issues(self) -> tuple[Issue, ...]: ...
    def label_names(self) -> dict[str, str]:
        """Return the labels that exist or that the config has, by lower-case name."""

    def diffs(self, pull: PullRequest) -> dict[str, str]: ...
    def rename_sources(self, pull: PullRequest) -> tuple[str, ...]: ...


class StoredState(Protocol):
    """What the bot keeps on branches of its own, with what this run has changed in it."""

    queue: QueueState
    saved_queue: QueueState
    # Both are then empty, and nothing is stored until somebody mends the file.
    is_line_unreadable: bool
    # Likewise for the history of flaky tests.
    flakes: FlakeHistory
    is_flake_history_unreadable: bool
    # And for the trunk watch.
    watch: WatchState
    is_watch_unreadable: bool

    @property
    def is_queue_saved(self) -> bool: ...

    def queue_view(self) -> QueueView:
        """Read afresh the queue's base branches and its saved candidates."""


class RepositoryReader(Protocol):
    """The repository's names and settings, and a reader for each subject."""

    # `OWNER/REPO`
    name: str
    git_url: str
    # What a commit's id follows in its address.
    commits_url: str
    default_branch: str
    workflows: tuple[str, ...]
    config: Config
    config_problems: list[Problem]
    policy: Policy
    grammar: Grammar
    # The account that the bot acts as, and all those that it has acted as.
    login: str
    accounts: tuple[str, ...]
    has_actions_token: bool
    # A command that is older than this is no longer answered.
    oldest_command: datetime
    # Before the last try a failed read is tried again. On it, it counts as no evidence.
    is_last_try: bool

    @property
    def now(self) -> datetime: ...
    @property
    def branches(self) -> BranchReader: ...
    @property
    def files(self) -> FileReader: ...
    @property
    def ci(self) -> CiReader: ...
    @property
    def people(self) -> PeopleReader: ...
    @property
    def issues(self) -> IssueReader: ...
    @property
    def stored(self) -> StoredState: ...

    def read_config(self, content: bytes | None) -> tuple[Config, list[Problem]]: ...

    def was_adopted(self, time: datetime) -> bool:
        """Return whether the bot's files were on the default branch by then."""

    def cache(self, kind: type[_Cache]) -> _Cache:
        """Return a feature's own store for this pass."""
