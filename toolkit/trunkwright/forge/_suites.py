"""A commit's check suites, and what they show without their check runs."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime

from trunkwright import _paths
from trunkwright.forge._client import Json
from trunkwright.forge._model import DYNAMIC, Outcome, Progress

PULL_EVENTS = tuple(f"pull_request{kind}" for kind in ("", "_target", "_review"))
# GitHub shows no other event's run on a pull request.
_SHOWN_EVENTS = (*PULL_EVENTS, "push", "deployment", "deployment_status", DYNAMIC)
# The paths of the workflows that GitHub starts by itself, and that test nothing.
_NO_CI = re.compile("copilot|dependabot|dependency-graph|auto-submission|pages")
# A summary holds this many of the newest suites.
NEWEST = 50
# Any other conclusion, cancelled and unknown ones included, is a failure.
_OUTCOMES = {
    "SUCCESS": Outcome.PASSED,
    "SKIPPED": Outcome.SKIPPED,
    "NEUTRAL": Outcome.SKIPPED,
    "PENDING": Outcome.PENDING,
    "EXPECTED": Outcome.PENDING,
    "ACTION_REQUIRED": Outcome.HELD,
}


def state_of(node: Json) -> str:
    return (node["status"] == "COMPLETED" and node["conclusion"]) or "PENDING"


def outcome_of(state: str) -> Outcome:
    return _OUTCOMES.get(state, Outcome.FAILED)


@dataclass(frozen=True)
class Suite:
    """A workflow's run or, where `run` is None, another app's suite."""

    node: Json
    created_at: datetime
    branch: str | None
    run: int | None = None
    number: int = 0
    event: str = ""
    workflow: str = ""
    file: str = ""
    # What follows `workflows/` in its address.
    path: str = ""

    @property
    def is_shown(self) -> bool:
        """Whether the run is among a pull request's checks."""
        is_a_chore = self.event == DYNAMIC and _NO_CI.search(self.path.lower())
        return self.event in _SHOWN_EVENTS and not is_a_chore

    @property
    def outcome(self) -> Outcome:
        return outcome_of(state_of(self.node))

    @property
    def is_waking(self) -> bool:
        """Whether it has come to the job that wakes the bot, which only a dispatch or a retry runs."""
        return any(
            self.event == "workflow_dispatch"
            or (self.event in ("push", "schedule") and state_of(job) != "SKIPPED")
            for job in self.node["checkRuns"]["nodes"]
            if job["name"] == _paths.WAKE_JOB
        )

    @property
    def has_ended(self) -> bool:
        """Whether it has ended, apart from the job that wakes the bot after all the others."""
        jobs = self.node["checkRuns"]["nodes"]
        others = (job for job in jobs if job["name"] != _paths.WAKE_JOB)
        return self.node["status"] == "COMPLETED" or (
            self.is_waking and all(job["status"] == "COMPLETED" for job in others)
        )

    @property
    def is_the_bots(self) -> bool:
        return self.file in _paths.OWN_WORKFLOWS

    @property
    def series(self) -> tuple[str, str, str | None]:
        """What it tests. A later run of the same series may replace it."""
        return self.file, self.event, None if self.event in PULL_EVENTS else self.branch


def _suite(node: Json) -> Suite:
    created_at = datetime.fromisoformat(node["createdAt"])
    branch = node["branch"] and node["branch"]["name"]
    if not (run := node["workflowRun"]):
        return Suite(node, created_at, branch)
    workflow = run["workflow"]
    return Suite(
        node,
        created_at,
        branch,
        run["databaseId"],
        run["runNumber"],
        run["event"],
        workflow["name"],
        workflow["resourcePath"].rpartition("/")[2],
        workflow["resourcePath"].rpartition("/workflows/")[2],
    )


def suites_of(commit: Json) -> list[Suite]:
    return [_suite(node) for node in commit["checkSuites"]["nodes"]]


def statuses_of(commit: Json) -> list[Json]:
    return commit["status"]["contexts"] if commit["status"] else []


def _newest_runs(suites: Iterable[Suite]) -> list[Suite]:
    runs = sorted((suite for suite in suites if suite.run), key=lambda s: s.number)
    return list({run.series: run for run in runs}.values())


def progress(suites: Sequence[Suite], statuses: Sequence[Json]) -> Progress:
    shown = [s for s in suites[-NEWEST:] if not s.run or s.is_shown]
    ci = [s for s in shown if not s.is_the_bots or state_of(s.node) == "FAILURE"]
    # Other apps leave empty suites queued for ever.
    ci = [s for s in ci if s.run or s.node["status"] != "QUEUED"]
    latest = (*_newest_runs(ci), *(suite for suite in ci if not suite.run))
    results = [
        *((s.workflow, s.outcome, s.node["updatedAt"]) for s in latest),
        *((s["context"], outcome_of(s["state"]), s["createdAt"]) for s in statuses),
    ]
    stopped = (Outcome.FAILED, Outcome.HELD)
    return Progress(
        names=tuple(sorted({name for name, _, _ in results})),
        running=tuple(
            name for name, outcome, _ in results if outcome is Outcome.PENDING
        ),
        is_held=any(outcome is Outcome.HELD for _, outcome, _ in results),
        setbacks=tuple(
            sorted(
                (datetime.fromisoformat(at), name)
                for name, outcome, at in results
                if outcome in stopped
            )
        ),
        changed_at=max((datetime.fromisoformat(r[2]) for r in results), default=None),
        silent=tuple(
            s.workflow
            for s in latest
            if s.event == DYNAMIC and s.outcome is Outcome.PENDING
        ),
    )
