"""The readers of branches, CI, people, issues and stored state that ask GitHub."""

import functools
from collections.abc import Callable, Iterable, Mapping
from datetime import datetime

from trunkwright.bot.reader._budget import Budget
from trunkwright.bot.state import (
    FlakeHistory,
    QueueState,
    WatchState,
    read_history,
    read_state,
    read_watch,
)
from trunkwright.forge import (
    Check,
    Git,
    GitHub,
    Person,
    Push,
    QueueView,
    Repository,
    Scope,
    ThreadSummary,
    Workspace,
    actions_api,
    branch_api,
    lookup_api,
    read_branch_runs,
    read_trunk,
    read_view,
    snapshot_api,
)
from trunkwright.settings import TRIAGE_ISSUE_LABELS, Config, is_email

# A spell in git counts as this many requests of the work done for somebody.
_GIT_WORK = 5


class LiveBranches:
    """The `BranchReader` that asks GitHub. It makes its clone when that is first needed."""

    def __init__(self, github: GitHub, viewer: Person, budget: Budget) -> None:
        self._github, self._viewer, self._budget = github, viewer, budget
        self._workspace: Workspace | None = None
        self.git_uses = 0
        self.merge_base, self.pulls_from = github.merge_base, github.pulls_from
        self.trunk_since = functools.partial(branch_api.trunk_since, github)
        self.branch_use = functools.partial(branch_api.use_of, github)
        self.must_be_up_to_date = functools.partial(
            branch_api.must_be_up_to_date, github
        )
        self.protection = functools.cache(
            functools.partial(branch_api.protection, github)
        )
        self._merge_settings = functools.cache(
            functools.partial(branch_api.merge_settings, github)
        )
        self.tip_at = functools.cache(self._read_tip_at)

    def close(self) -> None:
        if self._workspace:
            self._workspace.close()

    def git(self) -> Workspace:
        self.git_uses += 1
        self._budget.add_work(_GIT_WORK)
        return self.workspace

    @property
    def workspace(self) -> Workspace:
        """The clone, for going on with a spell in git that has been counted."""
        if self._workspace is None:
            self._workspace = Workspace(Git(self._github.access, self._viewer))
        return self._workspace

    def tip_of(self, branch: str) -> str | None:
        return self.workspace.remote_branches(f"refs/heads/{branch}").get(branch)

    def _pushes(self, branch: str) -> Iterable[Push]:
        return self._github.pushes(self._github.access.repository, branch)

    def _read_tip_at(self, branch: str, time: datetime) -> str | None:
        return next(
            (push.after for push in self._pushes(branch) if push.at <= time), None
        )

    def last_push(self, branch: str) -> Push | None:
        return next(iter(self._pushes(branch)), None)

    def has_github_queue(self, branch: str) -> bool:
        return self._merge_settings(branch).has_queue


class LiveCi:
    """The `CiReader` that asks GitHub."""

    def __init__(
        self,
        github: GitHub,
        default_branch: str,
        config: Config,
        summaries: Callable[[], Mapping[int, ThreadSummary]],
    ) -> None:
        self._github, self._summaries = github, summaries
        self._flows = [flow.workflow for flow in config.ciflow]
        self.trunk = functools.partial(read_trunk, github, default_branch, self._flows)
        self.branch_runs = functools.partial(read_branch_runs, github)
        self.recent_checks = functools.cache(lambda: lookup_api.recent_checks(github))
        self.statuses_passed_at = github.statuses_passed_at
        self.workflow_runs = github.workflow_runs
        self.reruns = functools.partial(actions_api.reruns, github)
        self.job_attempts = functools.partial(actions_api.job_attempts, github)
        self.artifacts = functools.partial(actions_api.artifacts, github)
        self.artifact, self.job_log = github.artifact, github.job_log
        self.failure_annotations = github.failure_annotations

    def trunk_checks(self, commit: str) -> tuple[Check, ...]:
        return snapshot_api.trunk_checks(self._github, commit, self._flows)

    def earlier_checks(self, commit: str) -> tuple[Check, ...]:
        return snapshot_api.trunk_checks(self._github, commit, ())

    def shows_check(self, part: str) -> bool:
        pulls = (summary.pull for summary in self._summaries().values() if summary.pull)
        return any(part in name for pull in pulls for name in pull.progress.names)


class LivePeople:
    """The `PeopleReader` that asks GitHub."""

    def __init__(self, github: GitHub, budget: Budget) -> None:
        self.can_write = budget.can_write
        self.commit_authors = functools.cache(github.commit_authors)
        self._team_members = functools.cache(github.team_members)
        self._account_of = functools.cache(
            functools.partial(lookup_api.account_of, github)
        )

    def members(self, owner: str) -> frozenset[str] | None:
        if not is_email(owner):
            return self._team_members(owner)
        login = self._account_of(owner)
        return frozenset([login.lower()]) if login else None


class LiveIssues:
    """The `IssueReader` that asks GitHub."""

    def __init__(self, github: GitHub, configured_labels: list[str]) -> None:
        self._configured_labels = configured_labels
        self._labels = functools.cache(github.labels)
        self.issue = functools.cache(github.issue)
        self.triage_issues = functools.cache(
            lambda: lookup_api.triage_issues(github, TRIAGE_ISSUE_LABELS)
        )
        self.pulls_with = github.pulls_with
        self.diffs, self.rename_sources = github.diffs, github.rename_sources

    def label_names(self) -> dict[str, str]:
        return {
            name.lower(): name for name in (*self._configured_labels, *self._labels())
        }


class LiveStoredState:
    """The `StoredState` that came with the run's first query."""

    def __init__(
        self, github: GitHub, facts: Repository, config: Config, scope: Scope
    ) -> None:
        self._github, self._config, self._scope = github, config, scope
        # The commits that hold the saved files, or "".
        self.queue_commit, self.flakes_commit = facts.queue_commit, facts.flakes_commit
        queue = read_state(facts.queue_file) if facts.queue_commit else QueueState()
        self.is_line_unreadable = queue is None
        self.queue = self.saved_queue = queue or QueueState()
        flakes = (
            read_history(facts.flakes_file) if facts.flakes_commit else FlakeHistory()
        )
        self.is_flake_history_unreadable = flakes is None
        self.flakes = self.saved_flakes = flakes or FlakeHistory()
        self.watch_commit = facts.watch_commit
        watch = read_watch(facts.watch_file) if facts.watch_commit else WatchState()
        self.is_watch_unreadable = watch is None
        self.watch = watch or WatchState()

    @property
    def is_queue_saved(self) -> bool:
        is_left_over = self.queue_commit and not (
            self.queue.members or self.is_line_unreadable
        )
        return self.queue == self.saved_queue and not is_left_over

    def queue_view(self) -> QueueView:
        return read_view(
            self._github,
            list(dict.fromkeys((*self.queue.bases, *self.saved_queue.bases))),
            {c.commit: c.branch for c in self.saved_queue.candidates},
            self._scope,
            [flow.workflow for flow in self._config.ciflow],
        )
