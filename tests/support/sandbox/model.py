"""The sandbox's state."""

import functools
import time
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

from tests.support.sandbox.store import Store


class Refusal(Exception):
    """An HTTP error, in GitHub's words where they are known."""

    def __init__(self, status, message, headers=None):
        super().__init__(message)
        self.status, self.headers = status, headers or {}


class Clock:
    """Each change takes a second, so that GitHub's whole-second times keep order."""

    def __init__(self):
        self.ahead = 0
        self.last = 0
        self.is_stopped = False

    def now(self):
        if not self.is_stopped:
            self.last = max(self.last, int(time.time()) + self.ahead)
        return datetime.fromtimestamp(self.last, UTC)

    def tick(self):
        self.last += not self.is_stopped
        return self.now()

    def advance(self, **duration):
        self.now()
        self.last += int(timedelta(**duration).total_seconds())
        self.ahead = self.last - int(time.time())


@functools.lru_cache(maxsize=4096)
def stamp(moment):
    return moment and moment.strftime("%Y-%m-%dT%H:%M:%SZ")


@dataclass(eq=False)
class Account:
    id: int
    login: str
    type: str = "User"
    is_deleted: bool = False

    @property
    def email(self):
        return f"{self.login}@example.com"


@dataclass(eq=False)
class Token:
    """`kind` is "pat", "app" or "actions" (GITHUB_TOKEN)."""

    secret: str
    account: Account
    kind: str = "pat"
    may_push_workflows: bool = True
    may_read_teams: bool = True
    # A PAT of this kind cannot read check runs.
    is_fine_grained: bool = False


@dataclass
class Ruleset:
    """Also forbids direct pushes to the branch."""

    required_checks: tuple = ()
    bypass: tuple = ()
    # How the API shows it: "ruleset", "classic" branch protection, or not at all.
    shown_as: str = "ruleset"
    only_signatures: bool = False
    requires_signatures: bool = False
    requires_queue: bool = False
    requires_last_push_approval: bool = False
    requires_linear_history: bool = False
    requires_up_to_date: bool = False
    merge_methods: tuple = ("merge", "squash", "rebase")


@dataclass(eq=False)
class Comment:
    id: int
    author: Account
    body: str
    created_at: datetime
    edited_at: datetime = None
    editor: Account = None
    is_email: bool = False


@dataclass(eq=False)
class Review(Comment):
    state: str = "COMMENTED"
    commit: str = None
    # Its comments on lines, as they were sent.
    comments: tuple = ()


@dataclass(eq=False)
class Issue:
    id: int
    number: int
    author: Account
    title: str
    body: str
    created_at: datetime
    updated_at: datetime
    closed_at: datetime = None
    is_locked: bool = False
    labels: list = field(default_factory=list)
    comments: list = field(default_factory=list)
    # (GraphQL type, time, fields)
    timeline: list = field(default_factory=list)


@dataclass(eq=False)
class Pull(Issue):
    base: str = None
    base_sha: str = None
    head_repo: "Repo" = None
    head_branch: str = None
    head: str = None
    is_draft: bool = False
    maintainer_can_modify: bool = False
    reviews: list = field(default_factory=list)
    merge_commit: str = None
    merged_by: Account = None
    is_in_merge_queue: bool = False


@dataclass(eq=False)
class Job:
    id: int
    name: str
    status: str
    conclusion: str = None
    completed_at: datetime = None
    # None: it has expired.
    log: bytes = None
    annotations: tuple = ()
    # Made through the API with GITHUB_TOKEN, so it is no job of its suite's workflow.
    is_report: bool = False
    started_at: datetime = None
    # When it began to wait for a runner, and the labels that it asked for.
    created_at: datetime = None
    labels: tuple = ()
    attempt: int = 1
    # Each name and conclusion. None: they follow from the workflow's file and the log.
    steps: list = None


@dataclass(eq=False)
class Artifact:
    id: int
    name: str
    content: bytes
    created_at: datetime


@dataclass(eq=False)
class Suite:
    """A workflow's run or, with no workflow, another app's check suite."""

    id: int
    sha: str
    created_at: datetime
    updated_at: datetime
    branch: str = None
    workflow: str = None
    file: str = None
    event: str = "pull_request"
    status: str = "queued"
    conclusion: str = None
    jobs: list = field(default_factory=list)
    attempt: int = 1
    title: str = None
    inputs: dict = field(default_factory=dict)
    # The pull request that started it, which GitHub does not tell.
    pull: Pull = None
    # The end of a run that GITHUB_TOKEN dispatched starts no workflow.
    is_silent: bool = False
    # The jobs of its earlier attempts.
    earlier_jobs: list = field(default_factory=list)
    artifacts: list = field(default_factory=list)


@dataclass
class Status:
    id: int
    context: str
    state: str
    created_at: datetime
    creator: Account
    description: str = None
    url: str = None


@dataclass
class Release:
    id: int
    author: Account
    created_at: datetime
    tag_name: str
    name: str = None
    body: str = None
    draft: bool = False
    prerelease: bool = False


@dataclass
class Activity:
    id: int
    branch: str
    before: str
    after: str
    at: datetime
    actor: Account
    type: str


@dataclass(eq=False)
class Repo:
    id: int
    owner: Account
    name: str
    store: Store
    created_at: datetime
    parent: "Repo" = None
    default_branch: str = "main"
    is_deleted: bool = False
    has_activity_log: bool = True
    # A private repository on the Free plan has none.
    has_rulesets: bool = True
    merge_methods: tuple = ("merge", "squash")
    # Writers whose membership of the organisation is private.
    hidden_members: set = field(default_factory=set)
    branches: dict = field(default_factory=dict)
    roles: dict = field(default_factory=dict)
    rulesets: dict = field(default_factory=dict)
    labels: dict = field(default_factory=dict)
    issues: dict = field(default_factory=dict)
    suites: list = field(default_factory=list)
    statuses: dict = field(default_factory=dict)
    activity: list = field(default_factory=list)
    releases: list = field(default_factory=list)

    @property
    def full_name(self):
        return f"{self.owner.login}/{self.name}"

    @property
    def pulls(self):
        return [issue for issue in self.issues.values() if isinstance(issue, Pull)]

    def role(self, account):
        return "admin" if account is self.owner else self.roles.get(account, "read")

    def is_writer(self, account):
        return self.role(account) in ("admin", "maintain", "write")

    def association(self, account):
        if account is self.owner:
            return "OWNER"
        if account in self.hidden_members:
            return "CONTRIBUTOR"
        return "COLLABORATOR" if account in self.roles else "NONE"

    def label(self, name):
        return next((n for n in self.labels if n.lower() == name.lower()), None)

    def latest_statuses(self, sha):
        return list({s.context: s for s in self.statuses.get(sha, ())}.values())

    def base_of(self, pull):
        if pull.closed_at:
            return pull.base_sha
        return self.branches.get(pull.base, pull.base_sha)
