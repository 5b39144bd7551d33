"""What a feature can read of the repository. Nothing here writes."""

from collections.abc import Sequence
from datetime import datetime
from typing import Protocol, TypeVar

from trunkwright.bot.commands import Grammar
from trunkwright.bot.state import FlakeHistory, QueueState
from trunkwright.forge import (
    Artifact,
    BranchPull,
    BranchUse,
    Check,
    Issue,
    JobAttempt,
    Person,
    Protection,
    PullRequest,
    Push,
    QueueView,
    RecentChecks,
    Rerun,
    WorkflowRun,
    Workspace,
)
from trunkwright.settings import CodeOwners, Config, Policy, Problem, Workflow

_Cache = TypeVar("_Cache")


class RepositoryReader(Protocol):
    """It lasts for one pass of the bot, and keeps the look-ups that are worth keeping."""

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
    # Until then a failed read is tried again; after, it is just no evidence.
    is_last_try: bool
    # The merge queue, with what this run has changed in it.
    queue: QueueState
    saved_queue: QueueState
    # Both are then empty, and nothing is stored until somebody mends the file.
    is_line_unreadable: bool
    # Likewise for the history of flaky tests.
    flakes: FlakeHistory
    is_flake_history_unreadable: bool

    @property
    def is_queue_saved(self) -> bool: ...

    @property
    def now(self) -> datetime: ...

    def git(self) -> Workspace:
        """A scratch clone. Pushing from it is an effect."""

    def tip_of(self, branch: str) -> str | None:
        """Where the branch stands this instant. Unlike `git`, it ages no snapshot."""

    def queue_view(self) -> QueueView:
        """Of the queue's base branches and of its saved candidates, read afresh."""

    def has_github_queue(self, branch: str) -> bool: ...
    def last_push(self, branch: str) -> Push | None: ...
    def must_be_up_to_date(self, branch: str) -> bool: ...

    def read_config(self, content: bytes | None) -> tuple[Config, list[Problem]]: ...

    def has_files(self, commit: str, paths: Sequence[str]) -> bool: ...

    def triage_issues(self) -> tuple[Issue, ...]: ...

    def earlier_checks(self, commit: str) -> tuple[Check, ...]:
        """Those of a former head, which has none if GitHub has let go of it."""

    def was_adopted(self, time: datetime) -> bool:
        """Whether the bot's files were on the default branch by then."""

    def files(self, branch: str, paths: Sequence[str]) -> list[bytes | None]:
        """As that branch has them. What GitHub withholds reads as a file that is not text."""

    def workflows_on(self, branch: str) -> tuple[Workflow, ...]:
        """Without the bot's own."""

    def code_owners(self, branch: str) -> CodeOwners | None: ...
    def recent_checks(self) -> RecentChecks: ...
    def shows_check(self, part: str) -> bool:
        """Whether a summary that the run has read anyway shows a check of that name."""

    def label_names(self) -> dict[str, str]:
        """By lower-case name: the labels that exist, and those that the config has."""

    def can_write(self, login: str) -> bool: ...
    def members(self, owner: str) -> frozenset[str] | None:
        """The lower-case logins behind a team or an email address, where that is known."""

    def protection(self, branch: str) -> Protection: ...
    def branch_use(self, branch: str) -> BranchUse | None: ...
    def pulls_from(self, branch: str, owner: str = "") -> list[BranchPull]: ...
    def trunk_since(self, branch: str) -> tuple[bool, list[str]]: ...
    def merge_base(self, branch: str, head: str) -> str: ...
    def commit_authors(self, commit: str) -> tuple[Person, ...]: ...
    def rename_sources(self, pull: PullRequest) -> tuple[str, ...]: ...
    def trunk_checks(self, commit: str) -> tuple[Check, ...]: ...
    def workflow_runs(self, commit: str) -> dict[int, WorkflowRun]: ...
    def statuses_passed_at(self, commit: str, time: datetime) -> dict[str, bool]: ...
    def tip_at(self, branch: str, time: datetime) -> str | None:
        """Where the branch stood then, by its activity log."""

    def cache(self, kind: type[_Cache]) -> _Cache:
        """A feature's own store, for this pass."""

    def issue(self, number: int) -> Issue: ...
    def diffs(self, pull: PullRequest) -> dict[str, str]: ...
    def job_attempts(self, run: int) -> tuple[JobAttempt, ...]: ...
    def reruns(self, branch: str) -> list[Rerun]: ...
    def artifacts(self, run: int, name: str) -> list[Artifact]: ...
    def artifact(self, artifact: int, most_bytes: int) -> bytes: ...
    def job_log(self, job: int, most_bytes: int) -> bytes: ...
    def failure_annotations(self, job: int) -> list[str]: ...
