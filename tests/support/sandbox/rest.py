"""The REST endpoints. Each route is spelled as in GitHub's OpenAPI description."""

import re

from tests.support.sandbox import rest_commits
from tests.support.sandbox.model import Refusal
from tests.support.sandbox.routing import REPO, ROUTES, Call, find_route, found, route
from tests.support.sandbox.rulesets import listed_rules
from tests.support.sandbox.store import ZERO

__all__ = ["ROUTES", "Call", "find_route", "rest_commits"]

PULL = REPO + "/pulls/{pull_number}"
ISSUE = REPO + "/issues/{issue_number}"
COMMENT = REPO + "/issues/comments/{comment_id}"
_PERMISSIONS = {"maintain": "write", "triage": "read"}


# Accounts and repositories


@route("GET", "/user")
def _(call):
    if call.token is None or call.token.kind != "pat":
        raise Refusal(403, "Resource not accessible by integration")
    return call.shapes.profile(call.token.account)


@route("GET", "/users/{username}")
def _(call):
    account = found(call.hub.accounts.get(call.path["username"].lower()))
    return call.shapes.profile(account)


@route("GET", "/orgs/{org}/teams/{team_slug}/members")
def _(call):
    members = call.hub.teams.get("{org}/{team_slug}".format(**call.path))
    is_visible = call.token and call.token.may_read_teams
    return call.page(found(members if is_visible else None), call.shapes.user)


@route("GET", REPO)
def _(call):
    return call.shapes.repo(call.repo)


@route("POST", REPO + "/forks", 202)
def _(call):
    return call.shapes.repo(call.hub.fork(call.repo, call.token.account))


@route("GET", REPO + "/collaborators/{username}/permission")
def _(call):
    account = call.hub.accounts.get(call.path["username"].lower())
    role = call.repo.role(
        found(account if account and account.type == "User" else None)
    )
    return {
        "permission": _PERMISSIONS.get(role, role),
        "role_name": role,
        "user": call.shapes.user(account) | {"role_name": role},
    }


@route("DELETE", REPO + "/collaborators/{username}", 204)
def _(call):
    call.hub.require_write(call.token, call.repo)
    call.repo.roles.pop(
        found(call.hub.accounts.get(call.path["username"].lower())), None
    )


@route("GET", REPO + "/activity")
def _(call):
    found(call.repo.has_activity_log or None)
    branch = call.query.get("ref", "").removeprefix("refs/heads/")
    entries = [e for e in reversed(call.repo.activity) if branch in ("", e.branch)]
    return call.page(entries, call.shapes.activity)


@route("GET", REPO + "/branches/{branch}")
def _(call):
    repo, name = call.repo, call.path["branch"]
    url = call.shapes.api(repo, f"/branches/{name}")
    commit = repo.store.commit(found(repo.branches.get(name)))
    return {
        "name": name,
        "commit": call.shapes.commit(repo, commit),
        "protected": name in repo.rulesets,
        "protection": {},
        "protection_url": f"{url}/protection",
        "_links": {"html": url, "self": url},
    }


@route("GET", REPO + "/git/ref/{ref}")
def _(call):
    return call.shapes.ref(call.repo, f"refs/{call.path['ref']}", call.sha)


def _set_ref(call, ref):
    repo, branch, sha = call.repo, ref.removeprefix("refs/heads/"), call.body["sha"]
    call.hub.require_write(call.token, repo)
    guard = repo.rulesets.get(branch)
    if guard and call.token.account.login not in guard.bypass:
        raise Refusal(422, "Repository rule violations found")
    call.hub.move_branch(call.token, repo, branch, sha)
    return call.shapes.ref(repo, ref, sha)


def _has_known_workflows(call):
    """Whether the commit has no workflows, or just those of some branch's tip."""
    ours, *known = (
        call.repo.store.entry(f"{sha}:.github/workflows")
        for sha in (call.body["sha"], *call.repo.branches.values())
    )
    return ours is None or ours in known


@route("POST", REPO + "/git/refs", 201)
def _(call):
    if (ref := call.body["ref"]).startswith("refs/tags/"):
        call.hub.require_write(call.token, call.repo)
        store = call.repo.store
        if ref.removeprefix("refs/tags/") in store.tags():
            raise Refusal(422, "Reference already exists")
        if not store.resolve(call.body["sha"]):
            raise Refusal(422, "Object does not exist")
        if not (call.token.may_push_workflows or _has_known_workflows(call)):
            raise Refusal(403, "Resource not accessible by integration")
        store.set_ref(ref, call.body["sha"])
        return call.shapes.ref(call.repo, ref, call.body["sha"])
    if call.body["ref"].removeprefix("refs/heads/") in call.repo.branches:
        raise Refusal(422, "Reference already exists")
    return _set_ref(call, call.body["ref"])


@route("PATCH", REPO + "/git/refs/{ref}")
def _(call):
    if not call.body.get("force") and not call.repo.store.contains(
        call.body["sha"], call.sha
    ):
        raise Refusal(422, "Update is not a fast forward")
    return _set_ref(call, f"refs/{call.path['ref']}")


def _require_rulesets(repo):
    if not repo.has_rulesets:
        raise Refusal(
            403,
            "Upgrade to GitHub Pro or make this repository public to enable this feature.",
        )


@route("GET", REPO + "/rulesets/{ruleset_id}")
def _(call):
    _require_rulesets(call.repo)
    number = int(call.path["ruleset_id"])
    ruleset = found(dict(enumerate(call.repo.rulesets.values(), 1)).get(number))
    may_bypass = call.token.account.login in ruleset.bypass
    return {
        "id": number,
        "name": "Protection",
        "source": call.repo.full_name,
        "enforcement": "active",
        "current_user_can_bypass": "always" if may_bypass else "never",
    }


@route("GET", REPO + "/rules/branches/{branch}")
def _(call):
    repo, branch = call.repo, call.path["branch"]
    _require_rulesets(repo)
    ruleset = repo.rulesets.get(branch)
    if ruleset is None or ruleset.shown_as != "ruleset":
        return []
    source = {
        "ruleset_source_type": "Repository",
        "ruleset_source": repo.full_name,
        "ruleset_id": list(repo.rulesets).index(branch) + 1,
    }
    rules = [
        source | {"type": kind} | ({"parameters": parameters} if parameters else {})
        for kind, parameters in listed_rules(ruleset)
    ]
    return call.page(rules, dict)


@route("DELETE", REPO + "/git/refs/{ref}", 204)
def _(call):
    call.hub.require_write(call.token, call.repo)
    branch = call.path["ref"].removeprefix("heads/")
    found(call.repo.branches.get(branch))
    call.hub.move_branch(call.token, call.repo, branch, ZERO)


# Issues, comments and labels


@route("GET", REPO + "/issues")
def _(call):
    labels = set(filter(None, call.query.get("labels", "").split(",")))
    issues = call.in_state(reversed(call.repo.issues.values()))
    issues = [issue for issue in issues if labels <= set(issue.labels)]
    return call.page(issues, lambda issue: call.shapes.issue(call.repo, issue))


@route("POST", REPO + "/issues", 201)
def _(call):
    title, body = call.body["title"], call.body.get("body") or ""
    issue = call.hub.open_issue(call.token, call.repo, title, body)
    if call.hub.may_write(call.token, call.repo):
        call.hub.add_labels(call.token, call.repo, issue, call.body.get("labels", ()))
    return call.shapes.issue(call.repo, issue)


@route("GET", ISSUE)
def _(call):
    return call.shapes.issue(call.repo, call.issue)


def _edit(call, issue):
    if issue.author is not call.token.account:
        call.hub.require_write(call.token, call.repo)
    issue.title = call.body.get("title", issue.title)
    issue.body = call.body.get("body", issue.body) or ""
    if "state" in call.body:
        call.hub.set_open(call.token, call.repo, issue, call.body["state"] == "open")
    call.hub.touch(issue)


@route("PATCH", ISSUE)
def _(call):
    _edit(call, call.issue)
    if "labels" in call.body:
        call.hub.require_write(call.token, call.repo)
        call.issue.labels = []
        call.hub.add_labels(call.token, call.repo, call.issue, call.body["labels"])
    return call.shapes.issue(call.repo, call.issue)


@route("GET", ISSUE + "/comments")
def _(call):
    repo, issue = call.repo, call.issue
    return call.page(issue.comments, lambda c: call.shapes.comment(repo, issue, c))


@route("POST", ISSUE + "/comments", 201)
def _(call):
    call.hub.limits.note_creation(call.token)
    comment = call.hub.comment(call.token, call.issue, call.body["body"])
    return call.shapes.comment(call.repo, call.issue, comment)


@route("GET", COMMENT)
def _(call):
    return call.shapes.comment(call.repo, *call.issue_and_comment)


@route("PATCH", COMMENT)
def _(call):
    call.hub.edit_comment(
        call.token, call.repo, *call.issue_and_comment, call.body["body"]
    )
    return call.shapes.comment(call.repo, *call.issue_and_comment)


@route("DELETE", COMMENT, 204)
def _(call):
    call.hub.delete_comment(call.token, call.repo, *call.issue_and_comment)


def _labels(call, names):
    return call.page(list(names), lambda name: call.shapes.label(call.repo, name))


@route("GET", REPO + "/labels")
def _(call):
    return _labels(call, call.repo.labels)


@route("POST", REPO + "/labels", 201)
def _(call):
    call.hub.require_write(call.token, call.repo)
    return call.shapes.label(
        call.repo, call.hub.create_label(call.repo, call.body["name"])
    )


@route("GET", REPO + "/labels/{name}")
def _(call):
    return call.shapes.label(call.repo, found(call.repo.label(call.path["name"])))


@route("GET", ISSUE + "/labels")
def _(call):
    return _labels(call, call.issue.labels)


@route("POST", ISSUE + "/labels")
def _(call):
    names = call.body if isinstance(call.body, list) else call.body["labels"]
    call.hub.add_labels(call.token, call.repo, call.issue, names)
    return _labels(call, call.issue.labels)


@route("DELETE", ISSUE + "/labels/{name}")
def _(call):
    call.hub.remove_label(call.token, call.repo, call.issue, call.path["name"])
    return _labels(call, call.issue.labels)


# Pull requests


@route("GET", REPO + "/pulls")
def _(call):
    pulls = call.in_state(reversed(call.repo.pulls))
    if head := call.query.get("head"):
        pulls = [
            p for p in pulls if f"{p.head_repo.owner.login}:{p.head_branch}" == head
        ]
    return call.page(pulls, lambda pull: call.shapes.pull(call.repo, pull))


@route("POST", REPO + "/pulls", 201)
def _(call):
    repo, body = call.repo, call.body
    owner, _, branch = body["head"].rpartition(":")
    name = f"{owner or repo.owner.login}/{repo.name}".lower()
    head = (call.hub.repos.get(name), branch, body["base"])
    if any(
        (p.head_repo, p.head_branch, p.base) == head and not p.closed_at
        for p in repo.pulls
    ):
        raise Refusal(422, f"A pull request already exists for {body['head']}.")
    call.hub.limits.note_creation(call.token)
    pull = call.hub.open_pull(
        *(call.token, repo, found(call.hub.repos.get(name)), branch, body["base"]),
        *(body["title"], body.get("body") or ""),
        is_draft=body.get("draft", False),
        maintainer_can_modify=body.get("maintainer_can_modify", True),
    )
    return call.shapes.pull(repo, pull)


@route("GET", PULL)
def _(call):
    return call.shapes.pull(call.repo, call.pull)


@route("PATCH", PULL)
def _(call):
    pull = call.pull
    _edit(call, pull)
    if call.body.get("base", pull.base) != pull.base:
        found(call.repo.branches.get(call.body["base"]))
        call.hub.retarget(call.token, pull, call.body["base"])
    if "maintainer_can_modify" in call.body:
        pull.maintainer_can_modify = call.body["maintainer_can_modify"]
    return call.shapes.pull(call.repo, pull)


def _patches(call):
    """By path, the hunks of each file whose text changes."""
    between = f"{call.repo.base_of(call.pull)}...{call.pull.head}"
    diff = call.repo.store.run("diff", "-M", between).stdout.decode(errors="replace")
    files = (
        re.search(r"(?ms)^\+\+\+ b/(.*?)\t?\n(.*)", part)
        for part in diff.split("\ndiff --git ")
    )
    return {file[1]: file[2].removesuffix("\n") for file in files if file}


def _is_in_the_diff(patches, comment):
    """Both ends of a comment must lie in one hunk."""
    hunks = re.findall(
        r"(?m)^@@ \S+ \+(\d+)(?:,(\d+))?", patches.get(comment["path"], "")
    )
    first, last = comment.get("start_line", comment["line"]), comment["line"]
    return any(
        int(at) <= first <= last < int(at) + int(size or 1) for at, size in hunks
    )


@route("GET", PULL + "/files")
def _(call):
    changes = call.repo.store.changes(call.repo.base_of(call.pull), call.pull.head)
    patches = _patches(call)
    return call.page(
        changes[:3000],
        lambda change: call.shapes.file(call.repo, *change)
        | ({"patch": patches[change[1]]} if change[1] in patches else {}),
    )


@route("GET", PULL + "/commits")
def _(call):
    commits = call.repo.store.log(f"{call.repo.base_of(call.pull)}..{call.pull.head}")
    return call.page(commits[::-1][:250], lambda c: call.shapes.commit(call.repo, c))


@route("GET", PULL + "/reviews")
def _(call):
    repo, pull = call.repo, call.pull
    return call.page(
        pull.reviews, lambda review: call.shapes.review(repo, pull, review)
    )


@route("POST", PULL + "/reviews")
def _(call):
    event, text, commit = map(call.body.get, ("event", "body", "commit_id"))
    comments = call.body.get("comments", ())
    if comments and not all(_is_in_the_diff(_patches(call), c) for c in comments):
        raise Refusal(422, "Line could not be resolved")
    review = call.hub.review(call.token, call.pull, event, text or "", commit)
    review.comments = comments
    return call.shapes.review(call.repo, call.pull, review)


@route("PUT", PULL + "/reviews/{review_id}/dismissals")
def _(call):
    reviews = {review.id: review for review in call.pull.reviews}
    review = found(reviews.get(int(call.path["review_id"])))
    call.hub.dismiss(call.token, call.repo, call.pull, review)
    return call.shapes.review(call.repo, call.pull, review)


@route("GET", PULL + "/merge", 204)
def _(call):
    found(call.pull.merge_commit)


@route("PUT", PULL + "/merge")
def _(call):
    body = call.body
    sha = call.hub.merge(
        *(call.token, call.repo, call.pull, body.get("sha")),
        *(body.get("merge_method", "merge"), body.get("commit_title")),
        body.get("commit_message", ""),
    )
    return {"sha": sha, "merged": True, "message": "Pull Request successfully merged"}
