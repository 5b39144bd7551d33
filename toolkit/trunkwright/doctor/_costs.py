"""Sends each of the bot's queries, and reports what GitHub charged for it."""

import time
from collections.abc import Iterator

from trunkwright import _paths
from trunkwright.bot.reader import LiveRepository
from trunkwright.bot.state import IDLE_LABEL, PENDING_LABEL
from trunkwright.doctor._finding import Finding, ok, problem, warning
from trunkwright.forge import (
    ForgeError,
    Json,
    ListSizes,
    TrunkScope,
    queries,
    trunk_query,
    view_query,
)
from trunkwright.settings import TRIAGE_ISSUE_LABELS

# GitHub ends a query after ten.
_SLOW_SECONDS = 7


def _of_the_repository(repository: LiveRepository) -> Iterator[tuple[str, str, Json]]:
    trunk, file = repository.default_branch, f"HEAD:{_paths.CONFIG}"
    label, ref = {"label": PENDING_LABEL}, {"ref": f"refs/heads/{trunk}"}
    overview = {
        "pending": PENDING_LABEL,
        "idle": IDLE_LABEL,
        "branch": trunk,
        "hasBranch": True,
    }
    history = {"path": _paths.CONFIG, "until": repository.github.now.isoformat()}
    yield "The overview that each run starts with", queries.overview(), overview
    yield "More recent pull requests", queries.more_recent("pullRequests"), {}
    yield "More recent issues", queries.more_recent("issues"), {}
    yield "More waiting merges", queries.MORE_LABELLED, label
    yield "The settings", queries.SETTINGS, {}
    yield "The labels", queries.LABELS, {}
    yield "Whether a file exists", queries.FILE, {"file": file}
    yield "A file", queries.files(1, with_text=True), {"f0": file}
    yield "A folder", queries.FOLDER, {"folder": f"HEAD:{_paths.WORKFLOWS}"}
    yield "A code owner's account", queries.COMMIT_BY_EMAIL, {"email": "a@example.com"}
    yield "The names of recent checks", queries.RECENT_CHECKS, {}
    yield "A file's history", queries.FILE_HISTORY, history
    yield "Issues on flaky jobs", queries.TRIAGE_ISSUES, {"triage": TRIAGE_ISSUE_LABELS}
    yield "A branch's protection", queries.PROTECTION, ref
    yield "A branch's pull requests", queries.BRANCH_USE, ref
    yield "The branches that were merged last", queries.LATELY_MERGED, {}
    yield "Trunk's commits", queries.TRUNK, ref
    yield "The runs on trunk's commits", *trunk_query(TrunkScope())
    yield "A branch's checks", queries.branch_checks(1), {"r0": ref["ref"]}
    yield "Issues by label", queries.LABELLED_ISSUES, label
    yield "The merge settings", queries.MERGE_SETTINGS, {"branch": trunk}


def _of_a_pull_request(
    repository: LiveRepository, pull: Json
) -> Iterator[tuple[str, str, Json]]:
    name, scope = f"#{pull['number']}", repository.scope
    number, head = queries.numbered([pull["number"]]), {"oid": pull["headRefOid"]}
    snapshot = queries.threads(1, scope, ListSizes())
    lists = [("PullRequest", each) for each in queries.CONNECTIONS["PullRequest"]]
    ids = {f"id{i}": pull["id"] for i in range(len(lists))}
    yield f"A summary of {name}", queries.thread_summaries(1), number
    yield f"{name} in full", snapshot, number | queries.scope_variables(scope)
    yield f"A further page of each list of {name}", queries.next_pages(lists), ids
    yield f"{name} for the release notes", queries.summaries(1), number
    yield f"The times of the comments on {name}", queries.comment_times(1), number
    yield "A commit's checks", queries.COMMIT_CHECKS, head
    candidate = {pull["headRefOid"]: _paths.CANDIDATE_PREFIX + "1"}
    view = view_query([repository.default_branch], candidate, scope)
    yield "The merge queue, with one candidate", *view
    yield "A commit's authors", queries.COMMIT_AUTHORS, head


def _try(
    repository: LiveRepository, name: str, query: str, variables: Json
) -> Iterator[Finding]:
    github, reads_checks = repository.github, "checkSuites" in query
    if reads_checks and not github.can_read_checks:
        return
    start = time.monotonic()
    try:
        points = github.cost_of(query, variables, reads_checks)
    except ForgeError as error:
        yield problem(
            f"{name}: {error}",
            "If it names a permission, give the token read access to that. If it names a"
            " field, this server is older than the bot supports.",
        )
        return
    seconds = time.monotonic() - start
    cost = "no rate limit" if points is None else f"{points} point{'s' * (points != 1)}"
    text = f"{name}: {cost}, {seconds:.1f} s."
    if seconds < _SLOW_SECONDS:
        yield ok(text)
    else:
        yield warning(
            f"{text} GitHub ends a query after 10 s.",
            "Run this again. If it stays slow, expect failed runs, and report it.",
        )


def examine(repository: LiveRepository) -> Iterator[Finding]:
    for query in _of_the_repository(repository):
        yield from _try(repository, *query)
    newest = repository.github.query(queries.NEWEST_PULLS, {})["repository"][
        "pullRequests"
    ]
    if not newest["nodes"]:
        yield warning(
            "There is no pull request to try the other queries on.",
            "Open one, and run this again.",
        )
        return
    for query in _of_a_pull_request(repository, newest["nodes"][0]):
        yield from _try(repository, *query)
