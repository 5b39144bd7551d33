"""One pass of the bot over a repository: its settings, and look-ups worth keeping."""

import functools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from typing import TypeVar, cast

from trunkwright import _paths
from trunkwright.bot.commands import CommentReader
from trunkwright.bot.context import Registry
from trunkwright.bot.reader._budget import Budget
from trunkwright.bot.reader._files import Adoption, BranchFiles
from trunkwright.bot.state import (
    COMMAND_LIFETIME,
    Conversation,
    FlakeHistory,
    QueueState,
    read_history,
    read_state,
)
from trunkwright.forge import (
    ACTIONS_ACCOUNT,
    Artifact,
    BranchPull,
    BranchUse,
    Check,
    Comment,
    Deletion,
    Git,
    GitHub,
    Issue,
    JobAttempt,
    Person,
    Protection,
    PullRequest,
    Push,
    QueueView,
    RecentChecks,
    Repository,
    Rerun,
    Scope,
    Thread,
    ThreadSummary,
    WorkflowRun,
    Workspace,
    actions_api,
    branch_api,
    has_files,
    lookup_api,
    read_view,
    snapshot_api,
)
from trunkwright.settings import (
    TRIAGE_ISSUE_LABELS,
    CodeOwners,
    Config,
    Policy,
    Problem,
    Workflow,
    is_email,
    read_rules,
)

_Cache = TypeVar("_Cache")
BATCH = 10
# A spell in git counts as this many requests of the work done for somebody.
_GIT_WORK = 5


class LiveRepository:
    """The `RepositoryReader` that asks GitHub."""

    def __init__(
        self,
        github: GitHub,
        facts: Repository,
        registry: Registry,
        is_last_try: bool = True,
        budget: Budget | None = None,
    ) -> None:
        self.github = github
        self.budget = budget or Budget(github)
        self.is_last_try = is_last_try
        self.summaries: Mapping[int, ThreadSummary] = {}
        self.name = github.access.repository
        self.git_url = github.access.git_url(self.name)
        self.commits_url = f"{github.access.server_url}/{self.name}/commit"
        self.default_branch, self.workflows = facts.default_branch, facts.workflows
        self.grammar = registry.grammar
        self._registry = registry
        self.config, self.config_problems = self.read_config(facts.config)
        viewer, cla = facts.viewer, self.config.cla
        if cla and viewer.name.endswith("[bot]"):  # It writes reverts, and cannot sign.
            cla = replace(cla, exempt=(*cla.exempt, viewer.name, viewer.email))
            self.config = replace(self.config, cla=cla)
        rules, rule_problems = read_rules(facts.rules)
        self.policy = Policy(
            self.config,
            rules,
            (*self.config_problems, *rule_problems),
            has_ci_workflows=bool(set(facts.workflows) - _paths.OWN_WORKFLOWS),
        )
        self.login = viewer.name
        self.has_actions_token = self.login == ACTIONS_ACCOUNT
        # Replies from before a change of token must still count as answers.
        self.accounts = (self.login, ACTIONS_ACCOUNT, *self.config.former_accounts)
        self.oldest_command = github.now - COMMAND_LIFETIME
        self._viewer = viewer
        self._comment_reader = CommentReader(self.grammar, self.config.handles)
        self._adoption = Adoption(github, facts)
        self._known_labels = registry.labels(self.config)
        self._labels = functools.cache(github.labels)
        self._team_members = functools.cache(github.team_members)
        self._protection = functools.cache(
            functools.partial(branch_api.protection, github)
        )
        self._commit_authors = functools.cache(github.commit_authors)
        self._recent_checks = functools.cache(lambda: lookup_api.recent_checks(github))
        self._account_of = functools.cache(
            functools.partial(lookup_api.account_of, github)
        )
        self.branch_files = BranchFiles(github, facts, self.git)
        stored = read_state(facts.queue_file) if facts.queue_commit else QueueState()
        self.is_line_unreadable = stored is None
        self.queue = self.saved_queue = stored or QueueState()
        self._triage_issues = functools.cache(
            lambda: lookup_api.triage_issues(github, TRIAGE_ISSUE_LABELS)
        )
        # The commit that holds the saved state, or "".
        self.queue_commit = facts.queue_commit
        self._merge_settings = functools.cache(
            functools.partial(branch_api.merge_settings, github)
        )
        flakes = (
            read_history(facts.flakes_file) if facts.flakes_commit else FlakeHistory()
        )
        self.is_flake_history_unreadable = flakes is None
        self.flakes = self.saved_flakes = flakes or FlakeHistory()
        self.flakes_commit = facts.flakes_commit
        self._issue = functools.cache(github.issue)
        self._tip_at = functools.cache(self._read_tip_at)
        self._caches: dict[type, object] = {}
        self._workspace: Workspace | None = None
        self._git_uses = 0

    def close(self) -> None:
        if self._workspace:
            self._workspace.close()

    @property
    def now(self) -> datetime:
        return self.github.now

    @property
    def changes(self) -> int:
        """Grows with each write, and with each spell in git, during which others may write."""
        return self.github.writes + self._git_uses

    def git(self) -> Workspace:
        self._git_uses += 1
        self.budget.add_work(_GIT_WORK)
        return self.workspace

    @property
    def workspace(self) -> Workspace:
        """To go on with a spell in git that has been counted."""
        if self._workspace is None:
            self._workspace = Workspace(Git(self.github.access, self._viewer))
        return self._workspace

    @property
    def scope(self) -> Scope:
        config, cla = self.config, self.config.cla
        triage = TRIAGE_ISSUE_LABELS if config.triage else ()
        signatures = f"{cla.branch}:{cla.folder}" if cla else None
        return Scope(config.freeze_label, triage, signatures)

    def threads(self, numbers: Sequence[int]) -> list[Thread]:
        return snapshot_api.read_threads(
            self.github, numbers, self.scope, self.summaries
        )

    def conversation(
        self, comments: Iterable[Comment], deletions: Iterable[Deletion] = ()
    ) -> Conversation:
        conversation = Conversation(
            comments, deletions, self._comment_reader, self.accounts
        )
        for reply in conversation.replies[:1]:
            self._adoption.note_reply(reply.comment.created_at)
        return conversation

    @property
    def is_queue_saved(self) -> bool:
        is_left_over = self.queue_commit and not (
            self.queue.members or self.is_line_unreadable
        )
        return self.queue == self.saved_queue and not is_left_over

    def tip_of(self, branch: str) -> str | None:
        return self.workspace.remote_branches(f"refs/heads/{branch}").get(branch)

    def queue_view(self) -> QueueView:
        return read_view(
            self.github,
            list(dict.fromkeys((*self.queue.bases, *self.saved_queue.bases))),
            {c.commit: c.branch for c in self.saved_queue.candidates},
            self.scope,
            [flow.workflow for flow in self.config.ciflow],
        )

    def has_github_queue(self, branch: str) -> bool:
        return self._merge_settings(branch).has_queue

    def last_push(self, branch: str) -> Push | None:
        return next(self.github.pushes(self.name, branch), None)

    def must_be_up_to_date(self, branch: str) -> bool:
        return branch_api.must_be_up_to_date(self.github, branch)

    def read_config(self, content: bytes | None) -> tuple[Config, list[Problem]]:
        return self._registry.read_config(content)

    def has_files(self, commit: str, paths: Sequence[str]) -> bool:
        return has_files(self.github, commit, paths)

    def triage_issues(self) -> tuple[Issue, ...]:
        return self._triage_issues()

    def earlier_checks(self, commit: str) -> tuple[Check, ...]:
        return snapshot_api.trunk_checks(self.github, commit, ())

    def was_adopted(self, time: datetime) -> bool:
        return self._adoption.was_before(time)

    def files(self, branch: str, paths: Sequence[str]) -> list[bytes | None]:
        return self.branch_files.read(branch, paths)

    def workflows_on(self, branch: str) -> tuple[Workflow, ...]:
        return self.branch_files.workflows(branch)

    def code_owners(self, branch: str) -> CodeOwners | None:
        return self.branch_files.code_owners(branch)

    def recent_checks(self) -> RecentChecks:
        return self._recent_checks()

    def shows_check(self, part: str) -> bool:
        pulls = (summary.pull for summary in self.summaries.values() if summary.pull)
        return any(part in name for pull in pulls for name in pull.progress.names)

    def label_names(self) -> dict[str, str]:
        return {name.lower(): name for name in (*self._known_labels, *self._labels())}

    def can_write(self, login: str) -> bool:
        return self.budget.can_write(login)

    def members(self, owner: str) -> frozenset[str] | None:
        if not is_email(owner):
            return self._team_members(owner)
        login = self._account_of(owner)
        return frozenset([login.lower()]) if login else None

    def protection(self, branch: str) -> Protection:
        return self._protection(branch)

    def branch_use(self, branch: str) -> BranchUse | None:
        return branch_api.use_of(self.github, branch)

    def pulls_from(self, branch: str, owner: str = "") -> list[BranchPull]:
        return self.github.pulls_from(branch, owner)

    def trunk_since(self, branch: str) -> tuple[bool, list[str]]:
        return branch_api.trunk_since(self.github, branch)

    def merge_base(self, branch: str, head: str) -> str:
        return self.github.merge_base(branch, head)

    def commit_authors(self, commit: str) -> tuple[Person, ...]:
        return self._commit_authors(commit)

    def rename_sources(self, pull: PullRequest) -> tuple[str, ...]:
        return self.github.rename_sources(pull)

    def trunk_checks(self, commit: str) -> tuple[Check, ...]:
        flows = [flow.workflow for flow in self.config.ciflow]
        return snapshot_api.trunk_checks(self.github, commit, flows)

    def workflow_runs(self, commit: str) -> dict[int, WorkflowRun]:
        return self.github.workflow_runs(commit)

    def statuses_passed_at(self, commit: str, time: datetime) -> dict[str, bool]:
        return self.github.statuses_passed_at(commit, time)

    def _read_tip_at(self, branch: str, time: datetime) -> str | None:
        moves = self.github.pushes(self.name, branch)
        return next((push.after for push in moves if push.at <= time), None)

    def tip_at(self, branch: str, time: datetime) -> str | None:
        return self._tip_at(branch, time)

    def cache(self, kind: type[_Cache]) -> _Cache:
        return cast(_Cache, self._caches.setdefault(kind, kind()))

    def issue(self, number: int) -> Issue:
        return self._issue(number)

    def diffs(self, pull: PullRequest) -> dict[str, str]:
        return self.github.diffs(pull)

    def job_attempts(self, run: int) -> tuple[JobAttempt, ...]:
        return actions_api.job_attempts(self.github, run)

    def reruns(self, branch: str) -> list[Rerun]:
        return actions_api.reruns(self.github, branch)

    def artifacts(self, run: int, name: str) -> list[Artifact]:
        return actions_api.artifacts(self.github, run, name)

    def artifact(self, artifact: int, most_bytes: int) -> bytes:
        return self.github.artifact(artifact, most_bytes)

    def job_log(self, job: int, most_bytes: int) -> bytes:
        return self.github.job_log(job, most_bytes)

    def failure_annotations(self, job: int) -> list[str]:
        return self.github.failure_annotations(job)
