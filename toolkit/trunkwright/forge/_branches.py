"""Reads and moves branches through the API: their protection, their pull requests, their tips."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from urllib.parse import quote

from trunkwright.forge import _decode, _queries
from trunkwright.forge._client import Json
from trunkwright.forge._errors import Rejected
from trunkwright.forge._github import GitHub, segment
from trunkwright.forge._model import BranchUse, OpenPull, Protection

# The rules that a new, unsigned commit cannot meet by being pushed.
_STOP_PUSHES = {
    *("UPDATE", "LOCK_BRANCH", "PULL_REQUEST", "MERGE_QUEUE", "REQUIRED_SIGNATURES"),
    *("REQUIRED_STATUS_CHECKS", "REQUIRED_DEPLOYMENTS", "WORKFLOWS", "CODE_SCANNING"),
}
# The parameter of "Require branches to be up to date".
STRICT = "strict_required_status_checks_policy"


@dataclass(frozen=True)
class MergeSettings:
    """The merge methods that a repository allows, and whether a branch has GitHub's queue."""

    methods: tuple[str, ...]
    has_queue: bool
    # The role of a PAT's owner. An app has none.
    role: str | None


def _bypass_mode(github: GitHub, ruleset: int) -> str | None:
    """Return how the token may bypass a ruleset, or None where GitHub does not say."""
    with suppress(Rejected):
        mode: str | None = github.get(f"/rulesets/{ruleset}").get(
            "current_user_can_bypass"
        )
        return mode
    return None


def _guards(github: GitHub, branch: str) -> Json:
    data = github.query(_queries.PROTECTION, {"ref": f"refs/heads/{branch}"})
    return data["repository"]["ref"] or {}


def merge_settings(github: GitHub, branch: str) -> MergeSettings:
    """Read how pull requests may be merged into the branch."""
    node = github.query(_queries.MERGE_SETTINGS, {"branch": branch})["repository"]
    allowed = {
        "squash": node["squashMergeAllowed"],
        "merge": node["mergeCommitAllowed"],
    }
    methods = tuple(method for method in allowed if allowed[method])
    return MergeSettings(methods, bool(node["mergeQueue"]), node["viewerPermission"])


def _listed_rules(github: GitHub, branch: str) -> list[Json]:
    try:
        return list(github.pages(f"/rules/branches/{quote(branch)}"))
    except Rejected as error:
        # A private repository on the Free plan can have no rulesets.
        if error.status == 403 and "Upgrade to GitHub" in error.reason:
            return []
        raise


def must_be_up_to_date(github: GitHub, branch: str) -> bool:
    """Return whether a ruleset refuses the token's merge of a head that is behind."""
    return any(
        (rule.get("parameters") or {}).get(STRICT)
        and _bypass_mode(github, rule["ruleset_id"]) in (None, "never")
        for rule in _listed_rules(github, branch)
    )


def has_pull_that_is_behind(github: GitHub, branch: str) -> bool:
    """Return whether GitHub calls some pull request behind.

    The older kind of protection shows its demand for an up-to-date head only so.
    """
    pulls = github.query(_queries.NEWEST_PULLS, {})["repository"]["pullRequests"]
    return any(
        (node["baseRefName"], node["mergeStateStatus"]) == (branch, "BEHIND")
        for node in pulls["nodes"]
    )


def binding_rules(
    github: GitHub, branch: str, has_queue: bool
) -> list[tuple[str, Json]]:
    """Return the type and parameters of each rule that holds for the token's merges.

    The older kind of protection is put in the words of rulesets.
    """
    listed = _listed_rules(github, branch)
    rulesets = {rule["ruleset_id"] for rule in listed}
    bypassed = {r for r in rulesets if _bypass_mode(github, r) not in (None, "never")}
    rules = [
        (rule["type"], rule.get("parameters") or {})
        for rule in listed
        if rule["ruleset_id"] not in bypassed
    ]
    if has_queue and not any(rule["type"] == "merge_queue" for rule in listed):
        rules.append(("merge_queue", {}))
    if older := _guards(github, branch).get("refUpdateRule"):
        checks = [
            {"context": name} for name in older["requiredStatusCheckContexts"] or ()
        ]
        count = older["requiredApprovingReviewCount"]
        flags = {
            "update": not older["viewerCanPush"],
            "required_signatures": older["requiresSignatures"],
            "required_linear_history": older["requiresLinearHistory"],
        }
        rules += ((kind, {}) for kind in flags if flags[kind])
        rules.append(("pull_request", {"required_approving_review_count": count}))
        is_strict = bool(checks) and has_pull_that_is_behind(github, branch)
        demands = {"required_status_checks": checks, STRICT: is_strict}
        rules.append(("required_status_checks", demands))
    return rules


def protection(github: GitHub, branch: str) -> Protection:
    """Read what guards the branch, and whether the token may push to it."""
    ref = _guards(github, branch)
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
    # Where GitHub does not say, a push finds out.
    modes = (_bypass_mode(github, ruleset) for ruleset in sorted(rulesets))
    bypasses = (mode not in ("never", "pull_requests_only") for mode in modes)
    is_guarded = older_guards or any(r["type"] != "REQUIRED_SIGNATURES" for r in rules)
    is_signed = (older and older["requiresSignatures"]) or any(
        rule["type"] == "REQUIRED_SIGNATURES" for rule in rules
    )
    return Protection(bool(is_guarded), older_allows and all(bypasses), bool(is_signed))


def use_of(github: GitHub, branch: str) -> BranchUse | None:
    """Return the pull requests from a branch, or None if there is no such branch."""
    data = github.query(_queries.BRANCH_USE, {"ref": f"refs/heads/{branch}"})
    if not (ref := data["repository"]["ref"]):
        return None
    still_open, merged, closed = (
        [node for node in ref[state]["nodes"] if not node["isCrossRepository"]]
        for state in ("open", "merged", "closed")
    )
    return BranchUse(
        tuple(
            OpenPull(
                node["number"],
                _decode.login_of(node["author"]),
                datetime.fromisoformat(node["createdAt"]),
            )
            for node in still_open
        ),
        *(nodes[-1]["number"] if nodes else None for nodes in (merged, closed)),
    )


def propose(github: GitHub, branch: str, base: str, title: str, body: str) -> int:
    """Open a pull request, and return its number."""
    pull = {"head": branch, "base": base, "title": title, "body": body}
    number: int = github.write("POST", "/pulls", pull)["number"]
    return number


def trunk_since(github: GitHub, branch: str) -> tuple[bool, list[str]]:
    """Return whether the branch exists, and trunk's own latest commits that it lacks."""
    data = github.query(_queries.TRUNK, {"ref": f"refs/heads/{branch}"})["repository"]
    tip = data["ref"] and data["ref"]["target"]["oid"]
    trunk = data["defaultBranchRef"]["target"]
    # A merged branch's commits are in the history too, with checks of their own.
    parents = {
        node["oid"]: node["parents"]["nodes"] for node in trunk["history"]["nodes"]
    }
    commits, commit = [], trunk["oid"]
    while commit in parents and commit != tip:
        commits.append(commit)
        commit = next((parent["oid"] for parent in parents[commit]), None)
    return tip is not None, commits


def lag(github: GitHub, branch: str, trunk: str) -> tuple[int, datetime | None] | None:
    """Return how many of trunk's commits a branch lacks, and the time of the oldest.

    None: there is no such branch.
    """
    try:
        found = github.get(f"/compare/{segment(branch)}...{segment(trunk)}", per_page=1)
    except Rejected as error:
        if error.status == 404:
            return None
        raise
    dates = (commit["commit"]["committer"]["date"] for commit in found["commits"])
    return found["ahead_by"], min(map(datetime.fromisoformat, dates), default=None)


def create(github: GitHub, branch: str, commit: str) -> None:
    """Create a branch at a commit."""
    github.write("POST", "/git/refs", {"ref": f"refs/heads/{branch}", "sha": commit})


def fast_forward(github: GitHub, branch: str, commit: str) -> None:
    """Move a branch forward to a commit. GitHub refuses any other kind of move."""
    path = f"/git/refs/heads/{quote(branch)}"
    github.write("PATCH", path, {"sha": commit, "force": False})
