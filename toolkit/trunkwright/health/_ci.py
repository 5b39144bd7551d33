"""Reads what a token adds: trunk's jobs, their logs and times, the queue and the stable branch."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from datetime import datetime
from itertools import chain, islice

from trunkwright.bot.features import FEATURES
from trunkwright.bot.merging import failures_of, is_trunk_ci, judge_on_trunk
from trunkwright.bot.reader import LiveRepository, Priority
from trunkwright.forge import (
    Check,
    ForgeError,
    GitHub,
    Outcome,
    RateLimited,
    TrunkCommit,
    TrunkScope,
    branch_api,
    lookup_api,
    read_repository,
)
from trunkwright.health._history import Landing
from trunkwright.health._report import (
    Cell,
    Ci,
    FlakyTest,
    Line,
    Report,
    Result,
    Row,
    StableBranch,
    Timing,
)

MOST_COMMITS = 200
# GitHub gives a query ten seconds, and a commit may have a hundred runs.
_COMMITS_A_PAGE, _RUNS_A_COMMIT, _MOST_PAGES = 25, 100, 24
_MOST_LOGS, _MOST_FAILURES = 30, 10
# With the logs, a page takes one request for each commit, or else this many.
_REQUESTS = 100
# A log takes a request and a download, and one more request if it names no failure.
_REQUESTS_A_LOG = 3
_RUNS_TIMED, _MERGES_TIMED, _PULLS_A_QUERY, _SLOWEST = 10, 100, 50, 10
_RESULTS = {
    Outcome.PASSED: Result.PASSED,
    Outcome.SKIPPED: Result.SKIPPED,
    Outcome.FAILED: Result.FAILED,
}


class _QuotaIsLow(Exception):
    """What is left is the bot's, for merges and answers."""


def _result(check: Check) -> Result:
    return (
        Result.CANCELLED
        if check.is_cancelled
        else _RESULTS.get(check.outcome, Result.RUNNING)
    )


def _newest(checks: Iterable[Check]) -> dict[str, Check]:
    """Return the last check of each name that came to a result, or else the last of all."""

    def rank(check: Check) -> tuple[bool, int]:
        return _result(check) not in (Result.SKIPPED, Result.CANCELLED), check.run or 0

    return {check.name: check for check in sorted(checks, key=rank)}


def _seconds(start: datetime, end: datetime) -> int:
    return int((end - start).total_seconds())


def _slowest_first(seconds: dict[str, list[int]]) -> list[Timing]:
    timings = (Timing(name, each) for name, each in seconds.items())
    return sorted(timings, key=lambda timing: -timing.median)[:_SLOWEST]


class _Reader:
    def __init__(self, repository: LiveRepository, report: Report) -> None:
        self._repository, self._github, self._report = (
            repository,
            repository.github,
            report,
        )
        self.ci = Ci()
        # Newest first, and each with the checks that its row shows.
        self._commits: list[tuple[TrunkCommit, dict[str, Check]]] = []

    def _claim_quota(self) -> None:
        if not self._repository.budget.allows(Priority.COSMETIC):
            raise _QuotaIsLow

    def attempt(self, read: Callable[[], None], what: Callable[[], str] | str) -> None:
        """Read one part, or else say what was left out and why."""
        try:
            return read()
        except (_QuotaIsLow, RateLimited):
            why = "the rate limit is low, and the rest of it is kept for merges"
        except ForgeError as error:
            why = self._github.access.without_secrets(str(error)).removesuffix(".")
        part = what if isinstance(what, str) else what()
        self._report.left_out.append(f"{part} left out, because {why}.")

    def read_commits(self) -> None:
        """Read the period's commits, and the one before them, at which it began."""
        start: str | None = "HEAD"
        for _ in range(_MOST_PAGES):
            self._claim_quota()
            scope = TrunkScope(
                start or "", _COMMITS_A_PAGE, _RUNS_A_COMMIT, with_all_jobs=True
            )
            for commit in self._repository.ci.trunk(scope).commits:
                if len(self._commits) == MOST_COMMITS:
                    break
                checks = _newest(commit.checks_elsewhere) | _newest(commit.checks)
                self._commits.append((commit, checks))
                if (
                    not (start := commit.parent)
                    or commit.committed_at < self._report.since
                ):
                    return
            if len(self._commits) == MOST_COMMITS:
                break
        count = len(self._commits)
        self._report.left_out.append(
            f"CI is shown for the newest {count} commits only."
        )

    def older_commits(self) -> str:
        count = len(self._commits)
        return f"CI before the newest {count} commits is" if count else "CI on trunk is"

    def make_rows(self) -> None:
        """Judge each commit. A workflow stays as it was on a commit where it has no result."""
        repository, is_green = self._repository, dict[str, bool]()
        for commit, checks in reversed(self._commits):
            by_source = defaultdict(list)
            for check in _newest(commit.checks).values():
                is_there = not check.file or check.file in repository.workflows
                if is_there and is_trunk_ci(repository.policy, check):
                    by_source[check.file or check.name].append(check)
            counted: set[Check] = set()
            for source, own in by_source.items():
                failed, has_passed = judge_on_trunk(repository, own)
                counted.update(failed)
                if failed or has_passed:
                    is_green[source] = has_passed
            cells = {
                name: Cell(
                    _result(c), c.url, _result(c) is Result.FAILED and c not in counted
                )
                for name, c in checks.items()
            }
            state = all(is_green.values()) if is_green else None
            self.ci.commits.insert(
                0, Row(commit.sha, commit.title, commit.committed_at, cells, state)
            )
        self._note_green_share()

    def _note_green_share(self) -> None:
        report, seconds = self._report, Counter[bool]()
        end = report.until
        for row in (row for row in self.ci.commits if row.is_green is not None):
            start = min(max(row.at, report.since), end)
            seconds[bool(row.is_green)] += _seconds(start, end)
            self.ci.green_share_since = end = start
        if seconds.total():
            self.ci.green_share = seconds[True] / seconds.total()

    def note_durations(self) -> None:
        seconds = defaultdict(list)
        for check in chain(*(checks.values() for _, checks in reversed(self._commits))):
            if (
                check.outcome is Outcome.PASSED
                and check.started_at
                and check.finished_at
            ):
                seconds[check.name].append(
                    _seconds(check.started_at, check.finished_at)
                )
        self.ci.slowest_jobs = _slowest_first(seconds)

    def read_logs(self) -> None:
        """Read the newest failed jobs' logs, within the page's count of requests."""
        most, rows = max(_REQUESTS, len(self._commits)), {
            r.commit: r for r in self.ci.commits
        }
        red = [
            (rows[commit.sha].jobs[name], check)
            for commit, checks in self._commits
            if commit.sha in rows
            for name, check in checks.items()
            if _result(check) is Result.FAILED
        ]
        logs = 0
        for cell, check in red:
            if not check.job:
                cell.failures = [check.description] * bool(check.description)
            elif (
                logs < _MOST_LOGS
                and self._github.requests + logs + _REQUESTS_A_LOG <= most
            ):
                self._claim_quota()
                failures, logs = failures_of(self._repository, check).failures, logs + 1
                cell.failures = [failure.line for failure in failures[:_MOST_FAILURES]]
                if more := failures[_MOST_FAILURES:]:
                    cell.failures.append(f"and {len(more)} more")
        if unread := sum(cell.failures is None for cell, _ in red):
            self._report.left_out.append(
                f"The logs of the newest {logs} failed jobs were read. The other {unread} link to theirs."
            )

    def read_waits_for_runners(self) -> None:
        checks = chain(*(checks.values() for _, checks in self._commits))
        runs = list(dict.fromkeys(check.run for check in checks if check.run))[
            :_RUNS_TIMED
        ]
        seconds: dict[str, list[int]] = defaultdict(list)
        for run in runs:
            self._claim_quota()
            for job in self._repository.ci.job_attempts(run):
                # A later attempt also lists the jobs that it did not run, with their old starts.
                has_waited = job.conclusion not in ("", "skipped", "cancelled")
                if (
                    has_waited
                    and job.created_at
                    and job.started_at
                    and job.created_at <= job.started_at
                ):
                    name = ", ".join(job.labels) or "any runner"
                    seconds[name].insert(0, _seconds(job.created_at, job.started_at))
            self.ci.waits_for_runners = _slowest_first(seconds)

    def read_times_to_land(self, landings: Sequence[Landing]) -> None:
        asked = (
            (landing, command) for landing in landings if (command := landing.command())
        )
        merges = list(islice(asked, _MERGES_TIMED))
        numbers = list(dict.fromkeys(number for _, (number, _) in merges))
        times: dict[str, datetime] = {}
        for start in range(0, len(numbers), _PULLS_A_QUERY):
            self._claim_quota()
            times |= lookup_api.comment_times(
                self._github, numbers[start : start + _PULLS_A_QUERY]
            )
        seconds = [
            _seconds(times[key], landing.at)
            for landing, (_, key) in merges
            if key in times
        ]
        if seconds:
            self.ci.merge_to_landed = Timing(
                "merge", [max(s, 0) for s in reversed(seconds)]
            )

    def read_stable_branch(self) -> None:
        repository, branch = self._repository, self._repository.config.stable_branch
        if branch:
            self._claim_quota()
            if lag := branch_api.lag(self._github, branch, repository.default_branch):
                seconds = _seconds(lag[1], self._report.until) if lag[1] else 0
                self.ci.stable_branch = StableBranch(branch, lag[0], max(seconds, 0))

    def note_stored_state(self) -> None:
        """Take the queue, the watch's issue and the flaky tests from the bot's own branches."""
        stored, config, report = (
            self._repository.stored,
            self._repository.config,
            self._report,
        )
        self.ci.issue = stored.watch.issue or None
        if stored.is_line_unreadable:
            report.left_out.append(
                "The merge queue is left out, because its file cannot be read."
            )
        elif config.queue:
            self.ci.queue = [
                Line(
                    base,
                    [member.number for member in stored.queue.line(base)],
                    pause.cause if (pause := stored.queue.pause_of(base)) else None,
                )
                for base in stored.queue.bases
            ]
        tests = {test.test: test for test in report.flaky_tests}
        for known in stored.flakes.tests:
            days = Counter(
                s.at.date().isoformat() for s in known.sightings if s.at >= report.since
            )
            if days:
                # A flake on a candidate is in a trailer too.
                retried = Counter(tests[known.id].days if known.id in tests else {})
                tests[known.id] = FlakyTest(
                    known.id,
                    dict(sorted((days | retried).items())),
                    known.issue or None,
                )
        report.flaky_tests = sorted(tests.values(), key=lambda test: -test.count)


def add_ci(github: GitHub, report: Report, landings: Sequence[Landing]) -> None:
    """Add to the report all that GitHub gives, most wanted first."""
    with closing(
        LiveRepository(github, read_repository(github), FEATURES)
    ) as repository:
        reader = _Reader(repository, report)
        report.ci, report.until = reader.ci, max(report.until, github.now)
        reader.note_stored_state()
        reader.attempt(reader.read_commits, reader.older_commits)
        reader.attempt(reader.make_rows, "CI on the newest commits is")
        reader.note_durations()
        reader.attempt(reader.read_stable_branch, "The stable branch is")
        reader.attempt(
            lambda: reader.read_times_to_land(landings),
            "The time from merge to landed is",
        )
        reader.attempt(reader.read_waits_for_runners, "The wait for runners is")
        reader.attempt(reader.read_logs, "Some failing tests are")
