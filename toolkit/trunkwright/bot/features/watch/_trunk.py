"""Finds what is red on the default branch, retries it, and tells a breakage from chance."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from trunkwright.bot.context import RetryRun, RunContext
from trunkwright.bot.features.watch._failures import (
    Jobs,
    has_mended,
    named,
    read_jobs,
    result_of,
    with_timeout,
)
from trunkwright.bot.features.watch._safety import (
    runs_one_at_a_branch,
    why_not_to_probe,
    why_not_to_run,
)
from trunkwright.bot.merging import (
    Cause,
    diagnose_on_trunk,
    failed_attempts,
    is_trunk_ci,
    judge_on_trunk,
)
from trunkwright.bot.state import (
    MOST_FAILURES_KEPT,
    Breakage,
    Conclusion,
    FailedJob,
    ProbeResult,
    WatchState,
    fitting,
)
from trunkwright.bot.text import log
from trunkwright.failures import Failure
from trunkwright.forge import Check, Outcome, TrunkCommit, TrunkScope

# How far back the last green commit is looked for.
MOST_SUSPECTS = 200
_MOST_PAGES = 8
_MOST_JOBS_KEPT = 20
_ROOM_FOR_FAILED_JOBS = 30_000


@dataclass(frozen=True)
class _Run:
    """One run of a workflow on trunk, or one check of other CI."""

    commit: str
    checks: tuple[Check, ...]

    @property
    def has_ended(self) -> bool:
        return not any(check.is_unfinished for check in self.checks)


@dataclass(frozen=True)
class _Red:
    """A run with failures that nothing excuses, and that no later run has mended."""

    run: _Run
    failed: Sequence[Check]
    jobs: Jobs
    failures: Sequence[Failure]

    @property
    def telling(self) -> Sequence[Check]:
        """Those that name a failure, if any does. Another may only sum up the rest."""
        jobs = (self.jobs.get(check.job or 0, FailedJob(0)) for check in self.failed)
        pairs = zip(self.failed, jobs, strict=True)
        ids = named(self.failures)
        return [
            check for check, job in pairs if ids & named(job.failures)
        ] or self.failed

    def has(self, breakage: Breakage) -> bool:
        """Return whether it is the breakage's own run, or has one of its failures."""
        if (breakage.commit, breakage.run) == (self.run.commit, self.failed[0].run):
            return True
        result = result_of(breakage, self.run.checks, self.failed, False, self.jobs)
        return result is ProbeResult.FAILED

    def shared_with(self, other: "_Red") -> "_Red | None":
        """Return it with only the failures that the other has too, if there are any."""
        if theirs := named(other.failures):
            shared = [failure for failure in self.failures if failure.id in theirs]
            return replace(self, failures=shared) if shared else None
        has_same_job = {c.name for c in self.failed} & {c.name for c in other.failed}
        return self if has_same_job and not named(self.failures) else None


class Trunk:
    """The default branch's latest commits, as one look at them shows."""

    def __init__(self, run: RunContext, state: WatchState, is_cue: bool) -> None:
        self._run, self._repository, self._state = run, run.repository, state
        self._is_cue = is_cue
        files = {breakage.file for breakage in state.breakages}
        scope = TrunkScope(files=files, with_running_jobs=run.event.is_dispatch)
        view = self._repository.ci.trunk(scope)
        self.commits, self.issues = view.commits, view.issues
        self._runs = self._by_source(view.commits)
        self._kept = {job.job: job for job in state.failed_jobs}
        # Those that the next look would read again, and the runs that this one has retried.
        self._read: dict[int, FailedJob] = {}
        self._retried: set[int | None] = set()
        # By source, the newest commit on which it is red, and those on which it is green.
        self.red_at: dict[str, str] = {}
        self._green_at: dict[str, list[str]] = defaultdict(list)

    def _by_source(self, commits: Sequence[TrunkCommit]) -> dict[str, list[_Run]]:
        """Return each workflow's runs by its file, and other CI's by name, newest first."""
        found: dict[str, list[_Run]] = defaultdict(list)
        for commit in commits:
            runs: dict[tuple[int, str], list[Check]] = defaultdict(list)
            for check in commit.checks:
                is_there = not check.file or check.file in self._repository.workflows
                if is_there and is_trunk_ci(self._repository.policy, check):
                    runs[check.run or 0, check.file or check.name].append(check)
            for key in sorted(runs, reverse=True):
                found[key[1]].append(_Run(commit.sha, tuple(runs[key])))
        return found

    def _unexcused(self, run: _Run, failed: Sequence[Check]) -> _Red:
        jobs = read_jobs(self._repository, failed, self._kept)
        self._read |= {number: job.shortened() for number, job in jobs.items()}
        causes = diagnose_on_trunk(self._repository, run.checks, jobs)
        left = [c for c in failed if c not in causes or causes[c].cause is Cause.NEW]
        new = [
            e.failure
            for c in left
            if c in causes
            for e in causes[c].failures
            if e.cause is Cause.NEW
        ]
        every = [f for c in left if c.job in jobs for f in jobs[c.job].failures]
        return _Red(run, left, jobs, new or every)

    def _reds(self, source: str) -> Iterator[_Red]:
        """Yield the runs that are still red, newest first. Logs are read on the way."""
        later: list[tuple[Sequence[Check], bool]] = []

        def unmended(checks: Sequence[Check]) -> list[Check]:
            failed = (
                c for c in checks if c.outcome is Outcome.FAILED and not c.is_cancelled
            )
            return [
                c for c in failed if not any(has_mended(*run, c.name) for run in later)
            ]

        runs = self._runs[source]
        for place, run in enumerate(runs):
            if not run.has_ended:
                continue
            if self._is_cue and not later:
                checks = with_timeout(self._repository, run.checks)
                run = runs[place] = replace(run, checks=checks)
            failed: list[Check] = []
            is_green, red = False, None
            if unmended(run.checks) or not self._green_at[source]:
                failed, is_green = judge_on_trunk(self._repository, run.checks)
            if failed := unmended(failed):
                red = self._unexcused(run, failed)
                excused = [check for check in failed if check not in red.failed]
                is_green = judge_on_trunk(self._repository, run.checks, excused)[1]
            self._green_at[source] += [run.commit] * is_green
            later.append((run.checks, is_green))
            if red and red.failed:
                yield red

    def _was_retried(self, red: _Red) -> bool:
        """Return whether it was, or else cannot be told to have had only one attempt."""
        attempts = failed_attempts(self._repository, red.failed[0])
        return not attempts or attempts[0] > 1

    def _lasting(self, source: str, red: _Red, older: Iterator[_Red]) -> _Red | None:
        """Return a run that shows that the failure lasts, or else retry the newest."""
        repository, check, commit = self._repository, red.failed[0], red.run.commit
        is_barred = why_not_to_run(repository, check.file or "", commit)
        if is_barred or self._was_retried(red):
            return red
        before = next((other.shared_with(red) for other in older), None)
        runs = self._runs[source]
        is_followed = not all(run.has_ended for run in runs[: runs.index(red.run)])
        if is_followed and runs_one_at_a_branch(repository, source, commit):
            # A retry would cancel the other run, whose result will do as well.
            return before
        if before and self._was_retried(before):
            return before
        if self._run.perform(RetryRun(check.run or 0)):
            return red
        log(f"retrying {source} on {commit}")
        self._retried.add(check.run)
        return None

    def _since_green(self, red: _Red, source: str) -> list[TrunkCommit] | None:
        """Return the commits from the last one that passed these jobs to the red one."""
        commits, runs = list(self.commits), self._runs[source]
        end = [commit.sha for commit in commits].index(red.run.commit)
        older = runs[runs.index(red.run) + 1 :]
        for _ in range(_MOST_PAGES):
            for run in (run for run in older if run.has_ended):
                is_green = all(check.passes for check in run.checks)
                if all(has_mended(run.checks, is_green, c.name) for c in red.telling):
                    start = [commit.sha for commit in commits].index(run.commit)
                    return (
                        commits[end : start + 1][::-1]
                        if start - end <= MOST_SUSPECTS
                        else None
                    )
            if not (parent := commits[-1].parent) or len(commits) - end > MOST_SUSPECTS:
                break
            scope = TrunkScope(parent, files=[red.failed[0].file or ""])
            commits += (page := self._repository.ci.trunk(scope).commits)
            older = self._by_source(page)[source]
        return None

    def _breakage(self, source: str, red: _Red) -> Breakage:
        check, commit = red.telling[0], red.run.commit
        failures = list(
            {failure.signature: failure for failure in red.failures}.values()
        )
        failures.sort(key=lambda failure: not named([failure]))
        line = self._since_green(red, source)
        obstacle = why_not_to_probe(self._repository, check.file or "", commit)
        conclusion = None
        if not line:
            obstacle = (
                obstacle or f"it has not passed in the last {MOST_SUSPECTS} commits"
            )
        if line and len(line) == 1:
            conclusion = Conclusion.OUTSIDE
        elif obstacle:
            conclusion = Conclusion.UNDECIDED
        return Breakage(
            check.workflow or check.name,
            check.file or "",
            commit,
            check.run,
            (failed_attempts(self._repository, check) or (1, 1))[1],
            tuple((c.name, c.url or "") for c in red.telling[:_MOST_JOBS_KEPT]),
            tuple(failures[:MOST_FAILURES_KEPT]),
            line[0].sha if line else None,
            tuple((each.sha, each.title) for each in (line or ())[1:]),
            obstacle=obstacle or "",
            conclusion=conclusion,
        )

    def _is_over(self, breakage: Breakage) -> bool:
        """Return whether one of which no red run is left has since passed, or no longer counts."""
        commits, source = [commit.sha for commit in self.commits], breakage.source
        if breakage.file and breakage.file not in self._repository.workflows:
            return True
        if breakage.commit not in commits:
            return bool(self._green_at[source])
        since = commits[: commits.index(breakage.commit) + 1]
        return not self._runs[source] or any(c in since for c in self._green_at[source])

    def _breakage_of(self, source: str, old: Breakage | None) -> Breakage | None:
        reds = self._reds(source)
        if not (red := next(reds, None)):
            return None if old and self._is_over(old) else old
        if old and red.has(old):
            self.red_at[source] = red.run.commit
            return old
        lasting = self._lasting(source, red, reds)
        return self._breakage(source, lasting) if lasting else old

    def state(self) -> WatchState:
        """Retry what has just failed, and return the state with what has stayed red."""
        known = {breakage.source: breakage for breakage in self._state.breakages}
        sources = dict.fromkeys((*known, *self._runs))
        found = [self._breakage_of(source, known.get(source)) for source in sources]
        jobs = (job for job in self._read.values() if job.run not in self._retried)
        return replace(
            self._state,
            breakages=tuple(filter(None, found)),
            failed_jobs=fitting(jobs, _ROOM_FOR_FAILED_JOBS),
        )
