"""Turns a commit's suites, jobs and statuses into the one flat list of checks that count.

A check run counts by its own name and result, whichever suite holds it. Only a later
result of the same name, for the same thing, takes its place.
"""

import enum
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any

from trunkwright import _paths
from trunkwright.forge._client import Json
from trunkwright.forge._model import Check, Outcome, Source
from trunkwright.forge._paging import is_whole
from trunkwright.forge._suites import Suite, outcome_of, state_of

_CALLED_OFF = ("CANCELLED", "STALE")
_NO_RESULT = (*_CALLED_OFF, "SKIPPED")


class Origin(enum.Enum):
    """What a workflow's run tested."""

    HERE = enum.auto()
    # This pull request, when it had another base.
    EARLIER_BASE = enum.auto()
    # This pull request, or another one from the same branch.
    UNSURE = enum.auto()
    ELSEWHERE = enum.auto()


# The runs that a later run of each origin may replace.
_REPLACES = {
    Origin.HERE: (Origin.HERE, Origin.EARLIER_BASE, Origin.UNSURE),
    Origin.EARLIER_BASE: (Origin.EARLIER_BASE,),
    Origin.UNSURE: (),
}


def _check(name: str, state: str, at: str | None, **details: Any) -> Check:
    finished_at = datetime.fromisoformat(at) if at else None
    details.setdefault("began_at", finished_at)
    details["is_cancelled"] = state in _CALLED_OFF
    return Check(name, outcome_of(state), finished_at=finished_at, **details)


def _status(status: Json) -> Check:
    details = {"url": status["targetUrl"], "description": status["description"] or ""}
    return _check(status["context"], status["state"], status["createdAt"], **details)


def _check_run(node: Json, prefix: str = "", **details: Any) -> Check:
    return _check(
        prefix + node["name"],
        state_of(node),
        node["completedAt"],
        url=node["permalink"],
        job=node["databaseId"],
        started_at=node["startedAt"] and datetime.fromisoformat(node["startedAt"]),
        **details,
    )


def _check_runs(suite: Suite) -> list[Json]:
    nodes: list[Json] = suite.node["checkRuns"]["nodes"]
    return nodes


def _is_report(suite: Suite, node: Json, origin: Origin) -> bool:
    """Return whether a job made it through the API. GitHub files those under any suite."""
    if suite.is_the_bots and origin is not Origin.ELSEWHERE:
        return node["name"] not in _paths.OWN_JOBS
    # A job links to its run, and GITHUB_TOKEN cannot choose a report's link.
    link = rf"(?<!/actions)/runs/{node['databaseId']}(\?|$)"
    return bool(re.search(link, node["detailsUrl"] or ""))


@dataclass
class _LaterRuns:
    """What the later runs of a series mean for an earlier one."""

    # The newest check run of each name that came to a result, or may yet.
    newest: dict[str, int] = field(default_factory=dict)
    has_run: bool = False
    is_unfinished: bool = False

    def add(self, suite: Suite, jobs: list[Json]) -> None:
        for job in jobs:
            if state_of(job) not in _NO_RESULT:
                self.newest.setdefault(job["name"], job["databaseId"])
        # A run that was skipped whole tested nothing.
        self.has_run |= suite.outcome is not Outcome.SKIPPED
        self.is_unfinished |= suite.outcome in (Outcome.PENDING, Outcome.HELD)

    def state_of(self, job: Json) -> str | None:
        """Return the job's state, or None where its result no longer counts."""
        state = state_of(job)
        if self.newest.get(job["name"], 0) > job["databaseId"]:
            return None
        # A run makes some of its jobs late, so this one may yet be replaced.
        if self.is_unfinished and outcome_of(state) is Outcome.FAILED:
            return "PENDING"
        return None if self.has_run and state in _NO_RESULT else state


def _run_checks(
    suite: Suite, origin: Origin, jobs: list[Json], later: _LaterRuns
) -> Iterator[Check]:
    details: Json = {
        "source": Source.JOB,
        "workflow": suite.workflow,
        "file": suite.file,
        "run": suite.run,
        "event": suite.event,
        "began_at": suite.created_at,
        "is_for_earlier_base": origin is Origin.EARLIER_BASE,
        "may_be_anothers": origin is Origin.UNSURE,
    }
    others = [job for job in jobs if job["name"] != _paths.WAKE_JOB]
    is_only_waking, jobs = suite.is_waking and bool(others) and suite.has_ended, others
    for job in jobs:
        if state := later.state_of(job):
            check = _check_run(job, f"{suite.workflow} / ", **details)
            yield replace(check, outcome=outcome_of(state))
    # Jobs appear late and vanish during a re-run, so the run itself counts when its
    # jobs don't tell its state.
    node = suite.node
    url = node["workflowRun"]["url"]
    whole = _check(
        suite.workflow, state_of(node), node["updatedAt"], url=url, **details
    )
    is_told = any(outcome_of(state_of(job)) == whole.outcome for job in jobs)
    if not (later.has_run or is_only_waking or (jobs and (whole.passes or is_told))):
        yield whole


def _jobs(runs: Sequence[tuple[Suite, Origin]]) -> list[Check]:
    later: dict[object, _LaterRuns] = defaultdict(_LaterRuns)
    checks: dict[int | None, list[Check]] = {}
    for suite, origin in sorted(runs, key=lambda pair: pair[0].number, reverse=True):
        if origin is Origin.ELSEWHERE or suite.is_the_bots:
            continue
        jobs = [n for n in _check_runs(suite) if not _is_report(suite, n, origin)]
        after = later[suite.series, origin]
        checks[suite.run] = list(_run_checks(suite, origin, jobs, after))
        for earlier in _REPLACES[origin]:
            later[suite.series, earlier].add(suite, jobs)
    return [check for suite, _ in runs for check in checks.get(suite.run, ())]


def _reports(runs: Sequence[tuple[Suite, Origin]], is_shared: bool) -> list[Check]:
    """Return the newest report of each name, unless it may be another pull request's."""
    reports = [
        _check_run(node, source=Source.REPORT, may_be_anothers=is_shared)
        for suite, origin in runs
        for node in _check_runs(suite)
        if _is_report(suite, node, origin)
    ]
    reports.sort(key=lambda report: report.job or 0)
    return reports if is_shared else list({r.name: r for r in reports}.values())


def has_replaced_report(suites: Sequence[Suite]) -> bool:
    """Return whether a report that has not passed shares its name with another."""
    reports = _reports([(s, Origin.HERE) for s in suites if s.run], is_shared=True)
    counts = Counter(report.name for report in reports)
    return any(not report.passes and counts[report.name] > 1 for report in reports)


def read_checks(
    suites: Sequence[Suite],
    statuses: Sequence[Json],
    origin_of: Callable[[Suite], Origin],
    is_shared: bool = False,
) -> tuple[Check, ...]:
    runs = [(suite, origin_of(suite)) for suite in suites if suite.run]
    others = (
        _check_run(node, source=Source.APP, began_at=suite.created_at)
        for suite in suites
        if not suite.run
        for node in _check_runs(suite)
    )
    return (
        *_jobs(runs),
        *_reports(runs, is_shared),
        *others,
        *map(_status, statuses),
    )


def are_whole(commit: Json) -> bool:
    suites = commit["checkSuites"]
    return is_whole(suites) and all(is_whole(s["checkRuns"]) for s in suites["nodes"])
