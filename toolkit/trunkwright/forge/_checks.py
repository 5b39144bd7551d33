"""Turns a commit's suites, jobs and statuses into one flat list of checks."""

from collections.abc import Collection, Iterator
from datetime import datetime
from typing import Any

from trunkwright.forge._client import Json
from trunkwright.forge._model import Check, Outcome
from trunkwright.forge._paging import is_whole

# Any other conclusion, cancelled and unknown ones included, is a failure.
_OUTCOMES = {
    "SUCCESS": Outcome.PASSED,
    "SKIPPED": Outcome.SKIPPED,
    "NEUTRAL": Outcome.SKIPPED,
    "PENDING": Outcome.PENDING,
    "EXPECTED": Outcome.PENDING,
    "ACTION_REQUIRED": Outcome.HELD,
}


def _check(name: str, state: str, at: str | None, **details: Any) -> Check:
    outcome = _OUTCOMES.get(state, Outcome.FAILED)
    finished_at = datetime.fromisoformat(at) if at else None
    return Check(name, outcome, finished_at=finished_at, **details)


def _status(status: Json) -> Check:
    details = {"url": status["targetUrl"], "description": status["description"] or ""}
    return _check(status["context"], status["state"], status["createdAt"], **details)


def _state(node: Json) -> str:
    return (node["status"] == "COMPLETED" and node["conclusion"]) or "PENDING"


def _standing_suites(suites: list[Json], ignored: Collection[str]) -> list[Json]:
    """Each workflow's newest run for each event, and every other app's suite.

    A run that was skipped whole tested nothing, so it hides no older one.
    """
    runs = sorted(
        (suite for suite in suites if suite["workflowRun"]),
        key=lambda s: (s["conclusion"] != "SKIPPED", s["workflowRun"]["runNumber"]),
    )
    newest = {}
    for suite in runs:
        file = suite["workflowRun"]["workflow"]["resourcePath"].rpartition("/")[2]
        if file not in ignored:
            newest[file, suite["workflowRun"]["event"]] = suite
    return [*newest.values(), *(s for s in suites if not s["workflowRun"])]


def _suite_checks(suite: Json) -> Iterator[Check]:
    run = suite["workflowRun"]
    workflow = run["workflow"]["name"] if run else None
    prefix = f"{workflow} / " if workflow else ""
    origin: Json = {"workflow": workflow}
    if run:
        origin.update(
            run=run["databaseId"], attempt=run["runAttempt"], event=run["event"]
        )
    jobs = [
        _check(
            *(prefix + job["name"], _state(job), job["completedAt"]),
            url=job["permalink"],
            job=job["databaseId"],
            **origin,
        )
        for job in suite["checkRuns"]["nodes"]
    ]
    yield from jobs
    # Jobs appear late and vanish during a re-run, so the run itself counts when its
    # jobs don't tell its state. Other apps leave empty suites queued for ever.
    if workflow:
        whole = _check(
            workflow, _state(suite), suite["updatedAt"], url=run["url"], **origin
        )
        is_told = any(job.outcome == whole.outcome for job in jobs)
        if not jobs or not (whole.passes or is_told):
            yield whole


def read_checks(commit: Json, ignored_workflows: Collection[str]) -> tuple[Check, ...]:
    suites = _standing_suites(commit["checkSuites"]["nodes"], ignored_workflows)
    statuses = commit["status"]["contexts"] if commit["status"] else []
    return (
        *(check for suite in suites for check in _suite_checks(suite)),
        *map(_status, statuses),
    )


def are_whole(commit: Json) -> bool:
    suites = commit["checkSuites"]
    return is_whole(suites) and all(is_whole(s["checkRuns"]) for s in suites["nodes"])
