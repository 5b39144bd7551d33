"""What the bot knows of GitHub. Every time here is the server's."""

import enum
import hashlib
from dataclasses import dataclass
from datetime import datetime

ACTIONS_ACCOUNT = "github-actions[bot]"


def same_login(one: str | None, other: str | None) -> bool:
    return one is not None and other is not None and one.lower() == other.lower()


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

    @property
    def key(self) -> str:
        """`issuecomment-12` or `pullrequestreview-34`; a rename leaves it alone."""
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
    PASSED = "passed"
    SKIPPED = "skipped"
    PENDING = "pending"
    HELD = "awaiting approval"
    MISSING = "not reported"
    FAILED = "failed"


@dataclass(frozen=True)
class Check:
    name: str
    outcome: Outcome
    workflow: str | None = None
    finished_at: datetime | None = None
    url: str | None = None
    # The ids of its check run and of its workflow's run, where it has them.
    job: int | None = None
    run: int | None = None
    attempt: int = 1
    # What started its workflow's run.
    event: str | None = None
    # A status's own words.
    description: str = ""

    @property
    def passes(self) -> bool:
        return self.outcome in (Outcome.PASSED, Outcome.SKIPPED)

    @property
    def digest(self) -> str:
        """Stands for the name where thousands must fit in one comment."""
        return hashlib.sha256(self.name.encode()).hexdigest()[:16]


@dataclass(frozen=True)
class Person:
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
    at: datetime
    author: str | None
    actor: str | None


@dataclass(frozen=True)
class Labelling:
    """A label put on a pull request, or taken off."""

    at: datetime
    label: str
    actor: str | None
    is_added: bool


@dataclass(frozen=True)
class Cover:
    """What a glimpse and a snapshot both show of a pull request."""

    title: str
    body: str
    labels: tuple[str, ...]
    is_open: bool
    is_locked: bool
    head: str
    head_branch: str

    def has_label(self, name: str) -> bool:
        return name.lower() in map(str.lower, self.labels)


@dataclass(frozen=True)
class Landing:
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
    labels: tuple[str, ...]
    comments: tuple[Comment, ...]
    deletions: tuple[Deletion, ...]
    # The lists that could not be read whole.
    cut_short: tuple[str, ...]


@dataclass(frozen=True)
class Issue:
    url: str
    title: str
    author: str | None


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


@dataclass(frozen=True)
class PullRequest(Thread, Cover, Surroundings):
    is_draft: bool
    has_conflict: bool
    landing: Landing | None
    base: str
    # The open pull requests whose branch is this one's base.
    based_on: tuple[int, ...]
    retargeted_at: datetime | None
    head_repository: str | None
    is_fork: bool
    fork_of_organisation: bool
    maintainers_can_push: bool
    force_pushes: tuple[Push, ...]
    labellings: tuple[Labelling, ...]
    first_suite_at: datetime | None
    paths: tuple[str, ...]
    renamed_paths: tuple[str, ...]
    commit_count: int
    commit_authors: tuple[Person, ...]
    reviews: tuple[Review, ...]
    checks: tuple[Check, ...]


@dataclass(frozen=True)
class Glimpse:
    """The newest comments of a thread: enough to tell whether it needs a visit."""

    number: int
    updated_at: datetime
    # The same, or when a check last changed, which does not update a pull request.
    active_at: datetime
    comments: tuple[Comment, ...]
    # Comments up to this time may be missing. None: there are no others.
    missing_until: datetime | None
    # None for an issue.
    cover: Cover | None


@dataclass(frozen=True)
class Repository:
    default_branch: str
    config: bytes | None
    rules: bytes | None
    workflows: tuple[str, ...]
    # The account that the token acts as.
    viewer: Person


@dataclass(frozen=True)
class Summary:
    """What the release notes take from a pull request as it is today."""

    body: str
    labels: tuple[str, ...]
    author: str | None


@dataclass(frozen=True)
class Proposal:
    """A pull request from a branch of this repository."""

    number: int
    body: str
    is_open: bool


@dataclass(frozen=True)
class Release:
    id: int
    tag: str
    body: str
    is_draft: bool
    is_prerelease: bool
    published_at: str | None
