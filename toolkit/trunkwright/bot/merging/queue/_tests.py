"""Reads what CI has found on the candidates of one line."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import datetime, timedelta

from trunkwright.bot.context import RepositoryReader
from trunkwright.bot.merging.facts import branch_demands, has_timed_out, workflows_for
from trunkwright.bot.merging.queue import _messages as messages
from trunkwright.bot.merging.queue._failures import CandidateFailures
from trunkwright.bot.merging.queue._planner import Result
from trunkwright.bot.merging.queue._results import (
    Findings,
    findings_on,
    has_tested_as_a_candidate_would,
)
from trunkwright.bot.merging.rules import (
    Decision,
    Demands,
    KnownWorkflows,
    known_workflows,
)
from trunkwright.bot.state import Candidate, Ci, Pause, PauseCause
from trunkwright.forge import Check, CommitCi, Outcome, PullRequest, QueueView
from trunkwright.settings import Queue

_MOST_CANCELLED_JOBS_READ = 10


class CandidateTests:
    def __init__(
        self, repository: RepositoryReader, base: str, view: QueueView
    ) -> None:
        self._repository, self._base, self._view = repository, base, view
        self._saved = repository.stored.saved_queue.candidates_on(base)
        self._has_timed_out = functools.cache(
            functools.partial(has_timed_out, repository)
        )
        # By commit.
        self._findings: dict[str, Findings] = {}
        self._distrusted: set[str] = set()
        self._failures: dict[str, CandidateFailures] = {}

    def ci_of(self, candidate: Candidate) -> CommitCi:
        return self._view.ci.get(candidate.commit, CommitCi(tip=candidate.commit))

    def failures(self, candidate: Candidate) -> CandidateFailures | None:
        """Return a candidate's failures, or None without `triage`, where every failure is red."""
        triage, key = self._repository.config.triage, candidate.commit
        if triage and key not in self._failures:
            checks, issues = self.ci_of(candidate).checks, self._view.triage_issues
            self._failures[key] = CandidateFailures(
                self._repository, triage, candidate, checks, issues
            )
        return self._failures.get(key)

    def _triaged(
        self,
        candidate: Candidate,
        judge: Callable[..., Findings],
        workflows: KnownWorkflows,
        is_lenient: bool,
    ) -> Findings:
        """Pass over what may be, and hold a red verdict back while a retry may change it."""
        found, failures = judge(), self.failures(candidate)
        if not failures or found.result is not Result.RED:
            return found
        failures.read(
            [c for c in found.failures if c.outcome is Outcome.FAILED], workflows
        )
        found = judge(excused=failures.excused() if is_lenient else ())
        limit = timedelta(minutes=self._repository.config.merge_timeout_minutes)
        if (
            found.result is Result.RED
            and self._repository.now < candidate.started_at + limit
        ):
            retries = failures.retries(found.failures, workflows)
            return Findings(Result.RUNNING, retries=retries) if retries else found
        return found

    def _demands(self, ci: Ci, checks: Sequence[Check]) -> Demands:
        settings = self._repository.config.queue or Queue()
        names = (name for name in settings.checks if name not in ci.excused)
        return branch_demands(self._repository, names, checks, self._view.triage_issues)

    def _judge(
        self, candidate: Candidate, parts: Sequence[tuple[PullRequest, Decision]]
    ) -> Findings:
        repository, ci = self._repository, self.ci_of(candidate)
        is_lenient = all(
            rule.excuses for _, decision in parts for rule in decision.rules
        )
        demands = replace(
            self._demands(candidate.ci, ci.checks), excuses_unstable=is_lenient
        )
        workflows = workflows_for(repository, self._base, ci.checks, demands)
        on_members = [check for pull, _ in parts for check in pull.checks]
        judge = functools.partial(
            findings_on, candidate, ci, demands, workflows, repository.now, on_members
        )
        cancelled = judge().cancelled[:_MOST_CANCELLED_JOBS_READ]
        timed_out = [check for check in cancelled if self._has_timed_out(check)]
        edited = [workflow.path for workflow in workflows if candidate.ci.is_edited]
        known = known_workflows(workflows, edited)
        return self._triaged(
            candidate, functools.partial(judge, timed_out), known, is_lenient
        )

    def findings(self, candidate: Candidate) -> Findings:
        key = candidate.commit
        if key not in self._findings:
            self._findings[key] = self._judge(candidate, ())
        return self._findings[key]

    def compare_with_members(
        self, candidate: Candidate, parts: Sequence[tuple[PullRequest, Decision]]
    ) -> Findings:
        """Judge a green candidate again, by its members' rules and by what ran on them."""
        found = self._findings[candidate.commit] = self._judge(candidate, parts)
        return found

    def has_tested_itself(self, pull: PullRequest, ci: Ci) -> bool:
        workflows = self._repository.files.workflows_on(self._base)
        demands = self._demands(ci, pull.checks)
        return has_tested_as_a_candidate_would(
            pull.checks, demands, workflows, pull.paths
        )

    def ended_at(self, candidate: Candidate) -> datetime:
        times = (check.finished_at for check in self.ci_of(candidate).checks)
        return max((candidate.started_at, *filter(None, times)))

    def distrust(self, candidate: Candidate) -> None:
        self._distrusted.add(candidate.commit)

    def loss_of(self, candidate: Candidate) -> Pause | None:
        """Say why it will come to no result, as the pause that repeating this leads to."""
        is_moved = self.ci_of(candidate).tip != candidate.commit
        if is_moved or candidate.commit in self._distrusted:
            return Pause(self._base, PauseCause.CANDIDATE_WAS_MOVED)
        if cancelled := self.findings(candidate).cancelled:
            names = tuple(
                dict.fromkeys(check.workflow or check.name for check in cancelled)
            )
            return Pause(self._base, PauseCause.CI_WAS_CANCELLED, names)
        return None

    def tested_trees(self) -> set[str]:
        return {
            c.trees[-1] for c in self._saved if self.findings(c).result is Result.GREEN
        }

    def broken_off_at(self, tree: str | None) -> tuple[int, str] | None:
        """Find the member after which an earlier run left a landing, and what to say of it."""
        for candidate in self._saved:
            is_half_way = tree in candidate.trees[1:-1] and tree != candidate.trees[0]
            if is_half_way and tree not in self.tested_trees():
                return (
                    candidate.members[candidate.trees.index(tree) - 1][0],
                    messages.DIED,
                )
        return None
