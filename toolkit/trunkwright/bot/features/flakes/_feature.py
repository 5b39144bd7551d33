"""Learns from trunk's re-runs, opens and closes the issues, and stores the history."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

from trunkwright import _paths
from trunkwright.bot.context import (
    CloseIssue,
    Feature,
    OpenIssue,
    ReviseFlakes,
    RunContext,
    SaveFlakes,
)
from trunkwright.bot.merging import flakes_of_run
from trunkwright.bot.state import QUIET_TIME, FlakyTest, Sighting
from trunkwright.bot.text import bullets, code, link, log, paragraphs, push_denied
from trunkwright.forge import TRUNKS_EVENTS, Rejected, Rerun, same_login

# A test gets an issue once it has flaked in so many runs within the quiet time.
RUNS_FOR_AN_ISSUE = 3
# The bot reads 100 issues on flaky jobs and tests, and its own must leave room for writers'.
_MOST_OPEN_ISSUES = 20
_MOST_RUNS_AT_ONCE = 5
_MOST_TITLE = 250


@dataclass
class _Progress:
    has_read_trunk: bool = False


def _reruns_on_trunk(run: RunContext) -> Iterator[Rerun]:
    repository = run.repository
    # An on-demand workflow hangs on trunk, and tests a pull request.
    others = {
        *_paths.OWN_WORKFLOWS,
        *(flow.workflow for flow in repository.config.ciflow),
    }
    for rerun in repository.ci.reruns(repository.default_branch):
        is_seen = (rerun.id, rerun.attempt) in repository.stored.flakes.runs
        if rerun.event in TRUNKS_EVENTS and not (is_seen or rerun.file in others):
            yield rerun


def _learn_from_trunk(run: RunContext) -> None:
    repository, event = run.repository, run.event
    progress = repository.cache(_Progress)
    is_cue = event.is_schedule or (
        event.is_rerun and event.branch == repository.default_branch
    )
    if progress.has_read_trunk or not (is_cue and run.claim_quota()):
        return
    progress.has_read_trunk = True
    for rerun in list(_reruns_on_trunk(run))[:_MOST_RUNS_AT_ONCE]:
        history = repository.stored.flakes.noting(flakes_of_run(repository, rerun))
        run.perform(ReviseFlakes(history.with_run(rerun.id, rerun.attempt)))


def _title(test: FlakyTest) -> str:
    """Return the issue's title, which must not start with a word that puts the test in
    quarantine.
    """
    return f"Fails by chance: {test.id}"[:_MOST_TITLE]


def _body(run: RunContext, test: FlakyTest, sightings: list[Sighting]) -> str:
    runs = run.repository.commits_url.removesuffix("/commit") + "/actions/runs"
    jobs = (
        link(f"{s.at:%Y-%m-%d %H:%M} UTC", f"{runs}/{s.run}/job/{s.job}")
        for s in sightings
    )
    return paragraphs(
        f"{code(test.id)} has failed and passed on the same commit, on trunk or in the"
        " merge queue:",
        bullets(jobs),
        "Its jobs get more retries, but a failure of it still blocks a merge. To put it in"
        " quarantine, somebody with write access can change this issue's title to"
        f" {code(f'FLAKY {test.id}')}.",
        f"Otherwise I'll close this issue when it has not flaked for {QUIET_TIME.days} days.",
    )


def _open_issue(run: RunContext, test: FlakyTest, sightings: list[Sighting]) -> int:
    repository = run.repository
    # A run may have died after it opened one.
    for issue in repository.issues.triage_issues():
        if issue.title == _title(test) and same_login(issue.author, repository.login):
            return issue.number
    try:
        return run.perform(
            OpenIssue(_title(test), _body(run, test, sightings), ["flaky"])
        )
    except Rejected as error:
        log(f"no issue was opened on a flaky test: {error.reason}")
        return 0


def _close_issue(run: RunContext, test: FlakyTest, number: int) -> None:
    try:
        # With another title it is a writer's, and may be a quarantine.
        if run.repository.issues.issue(number).title == _title(test):
            run.perform(CloseIssue(number))
    except Rejected as error:
        log(f"#{number} was not closed: {error.reason}")


def _tend_issues(run: RunContext) -> None:
    repository = run.repository
    for test in repository.stored.flakes.tests:
        history, sightings = repository.stored.flakes, test.lately(repository.now)
        keeps_flaking = len({seen.run for seen in sightings}) >= RUNS_FOR_AN_ISSUE
        has_room = sum(bool(t.issue) for t in history.tests) < _MOST_OPEN_ISSUES
        if not sightings and run.claim_quota():
            if test.issue:
                _close_issue(run, test, test.issue)
            run.perform(ReviseFlakes(history.with_test(test, None)))
        elif keeps_flaking and test.issue is None and has_room and run.claim_quota():
            with_issue = replace(test, issue=_open_issue(run, test, sightings))
            run.perform(ReviseFlakes(history.with_test(test, with_issue)))


def _after_run(run: RunContext) -> None:
    repository = run.repository
    if not repository.config.triage or repository.config_problems:
        return
    if repository.stored.is_flake_history_unreadable:
        return log(
            f"{_paths.FLAKES_FILE} on {_paths.FLAKES_BRANCH} cannot be read, and is left alone"
        )
    # The token may lack the permission to read runs.
    with suppress(Rejected):
        _learn_from_trunk(run)
    _tend_issues(run)
    if denied := run.perform(SaveFlakes()):
        log(f"the history of flaky tests was not stored: {push_denied(denied)}")


FLAKES = Feature(after_run=_after_run)
