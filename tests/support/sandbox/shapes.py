"""The JSON of GitHub's REST API, with every field that its schema requires."""

from urllib.parse import quote

from tests.support.sandbox.model import Pull, stamp
from tests.support.sandbox.shapes_commits import CommitShapes, ids, urls

_USER_LINKS = [
    "avatar",
    "events",
    "followers",
    "following",
    "gists",
    "organizations",
    "received_events",
    "repos",
    "starred",
    "subscriptions",
]
_REPO_LINKS = [
    "archive",
    "assignees",
    "blobs",
    "branches",
    "collaborators",
    "comments",
    "commits",
    "compare",
    "contents",
    "contributors",
    "deployments",
    "downloads",
    "events",
    "forks",
    "git_commits",
    "git_refs",
    "git_tags",
    "hooks",
    "issue_comment",
    "issue_events",
    "issues",
    "keys",
    "labels",
    "languages",
    "merges",
    "milestones",
    "notifications",
    "pulls",
    "releases",
    "stargazers",
    "statuses",
    "subscribers",
    "subscription",
    "tags",
    "teams",
    "trees",
]
_REPO_COUNTS = [
    "forks",
    "forks_count",
    "open_issues",
    "open_issues_count",
    "size",
    "stargazers_count",
    "watchers",
    "watchers_count",
    "network_count",
    "subscribers_count",
]
_REPO_SWITCHES = [
    "private",
    "has_projects",
    "has_wiki",
    "has_pages",
    "has_discussions",
    "has_downloads",
    "archived",
    "disabled",
]


class Shapes(CommitShapes):
    def __init__(self, hub, api_url, server_url):
        self.hub, self.api_url, self.server_url = hub, api_url, server_url

    def api(self, repo, path=""):
        return f"{self.api_url}/repos/{repo.full_name}{path}"

    def web(self, repo, issue=None):
        kind = "pull" if isinstance(issue, Pull) else "issues"
        path = f"/{kind}/{issue.number}" if issue else ""
        return f"{self.server_url}/{repo.full_name}{path}"

    def user(self, account):
        if account is None or account.is_deleted:
            return None
        url = f"{self.api_url}/users/{quote(account.login)}"
        return (
            ids(account.id)
            | urls(url, _USER_LINKS)
            | {
                "login": account.login,
                "type": account.type,
                "url": url,
                "html_url": f"{self.server_url}/{quote(account.login)}",
                "gravatar_id": None,
                "site_admin": False,
            }
        )

    def profile(self, account):
        now = stamp(self.hub.clock.now())
        return (
            self.user(account)
            | dict.fromkeys(
                ["bio", "blog", "company", "email", "hireable", "location", "name"]
            )
            | dict.fromkeys(
                ["followers", "following", "public_gists", "public_repos"], 0
            )
            | {"created_at": now, "updated_at": now}
        )

    def repo(self, repo):
        return (
            ids(repo.id)
            | urls(self.api(repo), _REPO_LINKS)
            | dict.fromkeys(_REPO_COUNTS, 0)
            | dict.fromkeys(_REPO_SWITCHES, False)
            | dict.fromkeys(
                ["description", "homepage", "language", "license", "mirror_url"]
            )
            | dict.fromkeys(
                ["created_at", "updated_at", "pushed_at"], stamp(repo.created_at)
            )
            | dict.fromkeys(
                ["clone_url", "git_url", "ssh_url"], f"{self.web(repo)}.git"
            )
            | dict.fromkeys(["html_url", "svn_url"], self.web(repo))
            | {
                "name": repo.name,
                "full_name": repo.full_name,
                "owner": self.user(repo.owner),
                "url": self.api(repo),
                "fork": repo.parent is not None,
                "has_issues": True,
                "default_branch": repo.default_branch,
            }
        )

    def label(self, repo, name):
        return ids(repo.labels[name]) | {
            "name": name,
            "url": self.api(repo, f"/labels/{quote(name, safe='')}"),
            "color": "ededed",
            "description": "",
            "default": False,
            "archived_at": None,
            "archived_by": None,
        }

    def _thread(self, repo, issue):
        return ids(issue.id) | {
            "number": issue.number,
            "title": issue.title,
            "body": issue.body,
            "user": self.user(issue.author),
            "state": "closed" if issue.closed_at else "open",
            "labels": [self.label(repo, name) for name in issue.labels],
            "html_url": self.web(repo, issue),
            "comments_url": self.api(repo, f"/issues/{issue.number}/comments"),
            "comments": len(issue.comments),
            "created_at": stamp(issue.created_at),
            "updated_at": stamp(issue.updated_at),
            "closed_at": stamp(issue.closed_at),
            "author_association": "CONTRIBUTOR",
            "assignee": None,
            "milestone": None,
            "locked": False,
        }

    def issue(self, repo, issue):
        url = self.api(repo, f"/issues/{issue.number}")
        shape = self._thread(repo, issue) | urls(url, ["events", "labels"])
        if isinstance(issue, Pull):
            web = self.web(repo, issue)
            shape["pull_request"] = urls(web, ["diff", "patch"]) | {
                "url": self.api(repo, f"/pulls/{issue.number}"),
                "html_url": web,
            }
        return shape | {"url": url, "repository_url": self.api(repo)}

    def _side(self, repo, branch, sha):
        return {
            "label": f"{repo.owner.login}:{branch}",
            "ref": branch,
            "sha": sha,
            "user": self.user(repo.owner),
            "repo": None if repo.is_deleted else self.repo(repo),
        }

    def pull(self, repo, pull):
        url, base = self.api(repo, f"/pulls/{pull.number}"), repo.base_of(pull)
        links = [
            "commits",
            "diff",
            "patch",
            "review_comment",
            "review_comments",
            "statuses",
        ]
        hrefs = (
            "comments commits statuses html issue review_comments review_comment self"
        )
        is_clean = repo.store.merged_tree(base, pull.head) is not None
        return (
            self._thread(repo, pull)
            | urls(url, links)
            | {
                "url": url,
                "issue_url": self.api(repo, f"/issues/{pull.number}"),
                "_links": {name: {"href": url} for name in hrefs.split()},
                "base": self._side(repo, pull.base, base),
                "head": self._side(pull.head_repo, pull.head_branch, pull.head),
                "draft": pull.is_draft,
                "maintainer_can_modify": pull.maintainer_can_modify,
                "mergeable": None if pull.closed_at else is_clean,
                "mergeable_state": "clean" if is_clean else "dirty",
                "merged": pull.merge_commit is not None,
                "merged_at": pull.merge_commit and stamp(pull.closed_at),
                "merged_by": self.user(pull.merged_by),
                "merge_commit_sha": pull.merge_commit,
                "auto_merge": None,
                "changed_files": len(repo.store.changes(base, pull.head)),
                "commits": len(repo.store.log(f"{base}..{pull.head}")),
                **dict.fromkeys(["additions", "deletions", "review_comments"], 0),
            }
        )

    def file(self, repo, status, path, former):
        return (
            {"filename": path, "status": status, "sha": None}
            | urls(self.api(repo), ["blob", "raw", "contents"])
            | dict.fromkeys(["additions", "deletions", "changes"], 0)
            | ({"previous_filename": former} if former else {})
        )

    def comment(self, repo, issue, comment):
        return ids(comment.id) | {
            "body": comment.body,
            "user": self.user(comment.author),
            "url": self.api(repo, f"/issues/comments/{comment.id}"),
            "html_url": f"{self.web(repo, issue)}#issuecomment-{comment.id}",
            "issue_url": self.api(repo, f"/issues/{issue.number}"),
            "created_at": stamp(comment.created_at),
            "updated_at": stamp(comment.edited_at or comment.created_at),
        }

    def review(self, repo, pull, review):
        html = f"{self.web(repo, pull)}#pullrequestreview-{review.id}"
        url = self.api(repo, f"/pulls/{pull.number}")
        return ids(review.id) | {
            "body": review.body,
            "user": self.user(review.author),
            "state": review.state,
            "commit_id": review.commit,
            "submitted_at": stamp(review.created_at),
            "html_url": html,
            "pull_request_url": url,
            "_links": {"html": {"href": html}, "pull_request": {"href": url}},
            "author_association": "CONTRIBUTOR",
        }
