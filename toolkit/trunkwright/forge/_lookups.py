"""Small questions about a repository, which a merge decision only sometimes has."""

from collections.abc import Sequence
from datetime import datetime

from trunkwright import _paths
from trunkwright.forge import _decode, _queries, _suites
from trunkwright.forge._github import GitHub
from trunkwright.forge._model import Issue, RecentChecks


def workflow_files(github: GitHub, revision: str) -> tuple[str, ...]:
    """Return the names of the workflow files at a ref or a commit."""
    folder = {"folder": f"{revision}:{_paths.WORKFLOWS}"}
    return _decode.workflow_files(
        github.query(_queries.FOLDER, folder)["repository"]["object"]
    )


def account_of(github: GitHub, email: str) -> str | None:
    """Return the login behind an email address, which GitHub tells only for a commit
    that has it.
    """
    data = github.query(_queries.COMMIT_BY_EMAIL, {"email": email})["repository"]
    commits = data["defaultBranchRef"]["target"]["history"]["nodes"]
    people = (person for commit in commits for person in _decode.authors(commit))
    return next((p.login for p in people if p.email.lower() == email.lower()), None)


def recent_checks(github: GitHub) -> RecentChecks:
    """Read what the checks of the latest pull requests were called."""
    pulls = github.query_checks(_queries.RECENT_CHECKS, {})["repository"][
        "pullRequests"
    ]
    jobs: set[str] = set()
    outside: set[str] = set()
    for entry in (
        entry for pull in pulls["nodes"] for entry in pull["commits"]["nodes"]
    ):
        commit = entry["commit"]
        outside.update(status["context"] for status in _suites.statuses_of(commit))
        for suite in commit["checkSuites"]["nodes"]:
            names = (check["name"] for check in suite["checkRuns"]["nodes"])
            if run := suite["workflowRun"]:
                jobs.update(f"{run['workflow']['name']} / {name}" for name in names)
            else:
                outside.update(names)
    return RecentChecks(frozenset(jobs), frozenset(outside))


def triage_issues(github: GitHub, labels: Sequence[str]) -> tuple[Issue, ...]:
    """Return the open issues that have one of these labels."""
    data = github.query(_queries.TRIAGE_ISSUES, {"triage": labels})["repository"]
    return _decode.surroundings(data).triage_issues


def labelled_issues(github: GitHub, label: str) -> tuple[Issue, ...]:
    """Return the issues with this label, open or closed, most recently updated first."""
    data = github.query(_queries.LABELLED_ISSUES, {"label": label})["repository"]
    return _decode.issues(data, "issues")


def comment_times(github: GitHub, numbers: Sequence[int]) -> dict[str, datetime]:
    """Return when the last comments and reviews of these pull requests were written, by key."""
    data = github.query(
        _queries.comment_times(len(numbers)), _queries.numbered(numbers)
    )
    return {
        node["url"].rpartition("#")[2]: datetime.fromisoformat(node["createdAt"])
        for pull in filter(None, data["repository"].values())
        for comments in filter(None, pull.values())
        for node in filter(None, comments["nodes"])
    }
