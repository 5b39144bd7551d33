"""Reads issues, pull requests and commits in full."""

from collections.abc import Collection, Mapping, Sequence
from datetime import datetime

from trunkwright.forge import _checks, _decode, _origins, _queries, _suites
from trunkwright.forge._checks import Origin
from trunkwright.forge._client import Json
from trunkwright.forge._errors import ForgeError
from trunkwright.forge._github import GitHub
from trunkwright.forge._model import (
    BaseChange,
    Check,
    CommitCi,
    ListSizes,
    Scope,
    Surroundings,
    Thread,
    ThreadSummary,
)


def _commit(github: GitHub, oid: str) -> Json:
    data = github.query_checks(_queries.COMMIT_CHECKS, {"oid": oid})
    commit: Json | None = data["repository"]["object"]
    if commit is None:
        raise ForgeError(f"GitHub has no commit {oid}")
    return commit


def branch_ci(commit: Json, flows: Collection[str]) -> CommitCi:
    """Return what ran on a branch's commit.

    It has no checks at all if they cannot all be read. Anyone can open a pull request
    whose head it is, and a flow's run hangs on trunk's tip though it tests a pull
    request, so neither kind of run counts.
    """

    def origin(suite: _suites.Suite) -> Origin:
        is_other = suite.event in _suites.PULL_EVENTS or suite.file in flows
        return Origin.ELSEWHERE if is_other or suite.is_the_bots else Origin.HERE

    if not _checks.are_whole(commit):
        return CommitCi()
    suites, statuses = _suites.suites_of(commit), _suites.statuses_of(commit)
    runs = [suite for suite in suites if suite.run and origin(suite) is Origin.HERE]
    return CommitCi(
        checks=_checks.read_checks(suites, statuses, origin),
        workflows=frozenset(suite.file for suite in runs),
        unfinished_runs=tuple(
            suite.run for suite in runs if suite.run and not suite.has_ended
        ),
    )


def trunk_checks(github: GitHub, oid: str, flows: Collection[str]) -> tuple[Check, ...]:
    """Return the checks of a commit on a branch, or none if GitHub does not have it."""
    commit = github.query_checks(_queries.COMMIT_CHECKS, {"oid": oid})["repository"][
        "object"
    ]
    return branch_ci(commit, flows).checks if commit else ()


def _is_rename(github: GitHub, change: BaseChange) -> bool:
    """Return whether a change of base was a rename.

    GitHub also changes a base when its pull request merges.
    """
    if change.is_by_hand:
        return False
    pulls = github.pulls_from(change.old)
    return not any(pull.is_merged and pull.base == change.new for pull in pulls)


def _thread(
    github: GitHub,
    node: Json,
    around: Surroundings,
    summaries: Mapping[int, ThreadSummary],
) -> Thread:
    if node["__typename"] == "Issue":
        return _decode.thread(node)
    oid = node["headRefOid"]
    head = next((entry["commit"] for entry in node["tip"]["nodes"]), None)
    # The last commit listed is not the head of an empty or a very long branch.
    if head is None or head["oid"] != oid:
        head = _commit(github, oid)
    suites, changes = _suites.suites_of(head), _decode.base_changes(node)
    subject = _origins.Subject(
        node["number"],
        datetime.fromisoformat(node["createdAt"]),
        oid,
        _decode.head_repository(node),
        node["headRefName"],
        node["baseRefName"],
        changes,
    )
    has_twin = any(
        other.pull and other.pull.head == oid and other.number != subject.number
        for other in summaries.values()
    )
    origins, is_shared = _origins.origins(github, suites, subject, has_twin)
    checks = _checks.read_checks(
        suites, _suites.statuses_of(head), lambda suite: origins[suite.run], is_shared
    )
    renames = [change for change in changes if _is_rename(github, change)]
    return _decode.pull_request(node, head, around, checks, renames)


def read_threads(
    github: GitHub,
    numbers: Sequence[int],
    scope: Scope,
    summaries: Mapping[int, ThreadSummary],
) -> list[Thread]:
    """Read whole snapshots, in one request where no list runs over its first page."""
    each = [summaries[n].sizes if n in summaries else ListSizes() for n in numbers]
    sizes = ListSizes(max(s.suites for s in each), max(s.commits for s in each))
    query = _queries.threads(len(numbers), scope, sizes)
    variables = _queries.numbered(numbers) | _queries.scope_variables(scope)
    data = github.query_checks(query, variables)["repository"]
    nodes = filter(None, (data[f"t{i}"] for i in range(len(numbers))))
    try:
        around = _decode.surroundings(data)
        return [_thread(github, node, around, summaries) for node in nodes]
    except TypeError:
        # The schema lets GitHub put null for nearly any list or entry.
        raise ForgeError("GitHub left a part of its answer out") from None
