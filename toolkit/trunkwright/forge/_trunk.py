"""Reads what has run on the default branch's commits, and on the branches of a search."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from datetime import datetime

from trunkwright.forge import _checks, _decode, _queries
from trunkwright.forge._checks import Origin
from trunkwright.forge._client import Json
from trunkwright.forge._github import GitHub
from trunkwright.forge._model import (
    RED_TRUNK_LABEL,
    TRUNKS_EVENTS,
    Check,
    CommitCi,
    Outcome,
    TrunkCommit,
    TrunkScope,
    TrunkView,
)
from trunkwright.forge._snapshots import branch_ci
from trunkwright.forge._suites import Suite, statuses_of, suites_of


def trunk_query(scope: TrunkScope) -> tuple[str, Json]:
    """Return the query for a stretch of the default branch, and its variables."""
    sizes = {"commits": scope.commits, "suites": scope.suites}
    return _queries.TRUNK_RUNS, {
        "start": scope.start,
        "label": RED_TRUNK_LABEL,
        **sizes,
    }


def _first_parents(start: Json) -> Iterator[Json]:
    """Yield the branch's own commits. Its history has those of merged branches too."""
    nodes = {node["oid"]: node for node in start["history"]["nodes"]}
    node = nodes.get(start["oid"])
    if node:
        both = (*node["checkSuites"]["nodes"], *start["newest"]["nodes"])
        node["checkSuites"]["nodes"] = list({s["id"]: s for s in both}.values())
    while node:
        yield node
        node = nodes.get(_parent(node))


def _parent(commit: Json) -> str | None:
    return next((parent["oid"] for parent in commit["parents"]["nodes"]), None)


def _is_ci(suite: Suite, flows: Collection[str]) -> bool:
    if not suite.run:
        # Other apps leave empty suites queued for ever.
        return bool(suite.node["status"] != "QUEUED")
    return suite.event in TRUNKS_EVENTS and not (
        suite.is_the_bots or suite.file in flows
    )


def _wanting_jobs(
    suites: Sequence[Suite], trunk: str, scope: TrunkScope
) -> list[Suite]:
    if scope.with_all_jobs:
        return [s for s in suites if _is_trunks(s, trunk) or _is_dispatch(s)]
    own = [suite for suite in suites if _is_trunks(suite, trunk)]
    # Another app's suite has no file, so they are all read together.
    files = {*scope.files, *(s.file for s in own if s.outcome is Outcome.FAILED)}
    if scope.with_running_jobs:
        files |= {s.file for s in own if s.run and s.outcome is Outcome.PENDING}
    return [suite for suite in own if suite.file in files]


def _is_trunks(suite: Suite, trunk: str) -> bool:
    return suite.branch == trunk or not suite.run


def _is_dispatch(suite: Suite) -> bool:
    return suite.event == "workflow_dispatch"


def _checks_of(suites: Sequence[Suite], statuses: Sequence[Json]) -> tuple[Check, ...]:
    return _checks.read_checks(suites, statuses, lambda _: Origin.HERE)


def read_trunk(
    github: GitHub, trunk: str, flows: Collection[str], scope: TrunkScope
) -> TrunkView:
    """Read a stretch of the default branch with its checks, in one request where it is green."""
    data = github.query_checks(*trunk_query(scope))["repository"]
    nodes = list(_first_parents(data["object"])) if data["object"] else []
    suites = [[s for s in suites_of(node) if _is_ci(s, flows)] for node in nodes]
    every = [suite for own in suites for suite in own]
    for suite in every:
        suite.node["checkRuns"] = {"nodes": []}
    github.read_jobs([suite.node for suite in _wanting_jobs(every, trunk, scope)])
    commits = (
        TrunkCommit(
            node["oid"],
            _parent(node),
            node["messageHeadline"],
            datetime.fromisoformat(node["committedDate"]),
            _checks_of([s for s in own if _is_trunks(s, trunk)], statuses_of(node)),
            _checks_of([s for s in own if _is_dispatch(s) and s.branch != trunk], ()),
        )
        for node, own in zip(nodes, suites, strict=True)
    )
    return TrunkView(tuple(commits), _decode.issues(data, "issues"))


def read_branch_runs(github: GitHub, branches: Sequence[str]) -> dict[str, CommitCi]:
    """Return what was dispatched on each branch, without its commit's other runs."""
    refs = {f"r{i}": f"refs/heads/{branch}" for i, branch in enumerate(branches)}
    data = github.query_checks(_queries.branch_checks(len(refs)), refs)["repository"]
    found = dict.fromkeys(branches, CommitCi())
    for branch, ref in zip(branches, map(data.get, refs), strict=True):
        if commit := ref and ref["target"]:
            own = (
                s for s in suites_of(commit) if s.branch == branch and _is_dispatch(s)
            )
            commit["checkSuites"]["nodes"] = [suite.node for suite in own]
            commit["status"] = None
            found[branch] = replace(branch_ci(commit, ()), tip=commit["oid"])
    return found
