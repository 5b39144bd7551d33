"""Branches as the API shows them: their protection, their pull requests, their moves."""

from dataclasses import dataclass
from urllib.parse import quote

from trunkwright.forge import _queries
from trunkwright.forge._client import Rejected
from trunkwright.forge._github import GitHub
from trunkwright.forge._model import Proposal

# The rules that a new, unsigned commit cannot meet by being pushed.
_STOP_PUSHES = {
    *("UPDATE", "LOCK_BRANCH", "PULL_REQUEST", "MERGE_QUEUE", "REQUIRED_SIGNATURES"),
    *("REQUIRED_STATUS_CHECKS", "REQUIRED_DEPLOYMENTS", "WORKFLOWS", "CODE_SCANNING"),
}


@dataclass(frozen=True)
class Protection:
    # More is asked than signatures, which a repository may want on every branch.
    is_guarded: bool
    lets_token_push: bool


def _may_bypass(github: GitHub, ruleset: int) -> bool:
    """Where GitHub does not say, a push finds out."""
    try:
        mode = github.get(f"/rulesets/{ruleset}").get("current_user_can_bypass")
    except Rejected:
        return True
    return mode not in ("never", "pull_requests_only")


def protection(github: GitHub, branch: str) -> Protection:
    data = github.query(_queries.PROTECTION, {"ref": f"refs/heads/{branch}"})
    ref = data["repository"]["ref"] or {}
    # GitHub shows the older kind of protection as it holds for this token.
    older = ref.get("refUpdateRule")
    demands = ("requiredApprovingReviewCount", "requiredStatusCheckContexts")
    older_guards = older and (
        not older["viewerCanPush"] or any(map(older.get, demands))
    )
    older_allows = not (older_guards or (older and older["requiresSignatures"]))
    rules = [
        r
        for r in (ref.get("rules") or {}).get("nodes", ())
        if r["type"] in _STOP_PUSHES
    ]
    rulesets = {
        r["repositoryRuleset"]["databaseId"] for r in rules if r["repositoryRuleset"]
    }
    bypasses = (_may_bypass(github, ruleset) for ruleset in sorted(rulesets))
    is_guarded = older_guards or any(r["type"] != "REQUIRED_SIGNATURES" for r in rules)
    return Protection(bool(is_guarded), older_allows and all(bypasses))


def proposals(github: GitHub, branch: str) -> list[Proposal]:
    data = github.query(_queries.PROPOSALS, {"branch": branch})
    return [
        Proposal(node["number"], node["body"], not node["closed"])
        for node in data["repository"]["pullRequests"]["nodes"]
        if not node["isCrossRepository"]
    ]


def propose(github: GitHub, branch: str, base: str, title: str, body: str) -> int:
    pull = {"head": branch, "base": base, "title": title, "body": body}
    number: int = github.write("POST", "/pulls", pull)["number"]
    return number


def trunk_since(github: GitHub, branch: str) -> tuple[bool, list[str]]:
    """Whether the branch exists, and trunk's own latest commits that it lacks."""
    data = github.query(_queries.TRUNK, {"ref": f"refs/heads/{branch}"})["repository"]
    tip, trunk = (
        data["ref"] and data["ref"]["target"]["oid"],
        data["defaultBranchRef"]["target"],
    )
    # A merged branch's commits are in the history too, with checks of their own.
    parents = {
        node["oid"]: node["parents"]["nodes"] for node in trunk["history"]["nodes"]
    }
    commits, commit = [], trunk["oid"]
    while commit in parents and commit != tip:
        commits.append(commit)
        commit = next((parent["oid"] for parent in parents[commit]), None)
    return tip is not None, commits


def create(github: GitHub, branch: str, commit: str) -> None:
    github.write("POST", "/git/refs", {"ref": f"refs/heads/{branch}", "sha": commit})


def fast_forward(github: GitHub, branch: str, commit: str) -> None:
    """GitHub refuses any other kind of move."""
    path = f"/git/refs/heads/{quote(branch)}"
    github.write("PATCH", path, {"sha": commit, "force": False})
