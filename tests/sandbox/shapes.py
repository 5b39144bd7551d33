"""The JSON of GitHub's REST API, with every field that its schema requires."""

from urllib.parse import quote

from tests.sandbox.model import Pull, stamp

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


def _links(url, names):
    return {f"{name}_url": f"{url}/{name}" for name in names}


def _ids(number):
    return {"id": number, "node_id": f"node{number}"}


class Shapes:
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
            _ids(account.id)
            | _links(url, _USER_LINKS)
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
            _ids(repo.id)
            | _links(self.api(repo), _REPO_LINKS)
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
        return _ids(repo.labels[name]) | {
            "name": name,
            "url": self.api(repo, f"/labels/{quote(name, safe='')}"),
            "color": "ededed",
            "description": "",
            "default": False,
            "archived_at": None,
            "archived_by": None,
        }

    def _thread(self, repo, issue):
        return _ids(issue.id) | {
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
        shape = self._thread(repo, issue) | _links(url, ["events", "labels"])
        if isinstance(issue, Pull):
            web = self.web(repo, issue)
            shape["pull_request"] = _links(web, ["diff", "patch"]) | {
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
            | _links(url, links)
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
            | _links(self.api(repo), ["blob", "raw", "contents"])
            | dict.fromkeys(["additions", "deletions", "changes"], 0)
            | ({"previous_filename": former} if former else {})
        )

    def comment(self, repo, issue, comment):
        return _ids(comment.id) | {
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
        return _ids(review.id) | {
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

    def commit(self, repo, commit):
        url = self.api(repo, f"/commits/{commit.sha}")
        people = {
            role: {
                key: getattr(commit, f"{role}_{key}")
                for key in ("name", "email", "date")
            }
            for role in ("author", "committer")
        }
        return {
            "sha": commit.sha,
            "node_id": commit.sha,
            "url": url,
            **_links(url, ["html", "comments"]),
            "author": None,
            "committer": None,
            "parents": [
                {"sha": sha, "url": self.api(repo, f"/commits/{sha}")}
                for sha in commit.parents.split()
            ],
            "commit": people
            | {
                "message": commit.message.rstrip("\n"),
                "tree": {"sha": commit.tree, "url": url},
                "url": url,
                "comment_count": 0,
            },
        }

    def status(self, repo, status):
        return (
            _ids(status.id)
            | {
                "avatar_url": None,
                "description": status.description,
                "target_url": status.url,
            }
            | dict.fromkeys(["created_at", "updated_at"], stamp(status.created_at))
            | {
                "context": status.context,
                "state": status.state,
                "creator": self.user(status.creator),
                "url": self.api(repo, f"/statuses/{status.id}"),
            }
        )

    def job(self, repo, suite, job):
        url = self.api(repo, f"/check-runs/{job.id}")
        output = {"annotations_count": 0, "annotations_url": f"{url}/annotations"}
        return (
            _ids(job.id)
            | dict.fromkeys(
                ["html_url", "details_url", "started_at", "external_id", "app"]
            )
            | {
                "name": job.name,
                "head_sha": suite.sha,
                "url": url,
                "status": job.status,
                "conclusion": job.conclusion,
                "completed_at": stamp(job.completed_at),
                "check_suite": {"id": suite.id},
                "output": output | dict.fromkeys(["title", "summary", "text"]),
                "pull_requests": [],
            }
        )

    def workflow_run(self, repo, suite):
        url = self.api(repo, f"/actions/runs/{suite.id}")
        links = [
            "html",
            "jobs",
            "logs",
            "check_suite",
            "cancel",
            "rerun",
            "artifacts",
            "workflow",
        ]
        return (
            _ids(suite.id)
            | _links(url, links)
            | {
                "url": url,
                "name": suite.workflow,
                "display_title": suite.title or suite.workflow,
                "path": f".github/workflows/{suite.file}",
                "workflow_id": 1,
                "run_number": suite.id,
                "event": suite.event,
                "status": suite.status,
                "conclusion": suite.conclusion,
                "head_branch": suite.branch,
                "head_sha": suite.sha,
                "head_commit": None,
                "created_at": stamp(suite.created_at),
                "updated_at": stamp(suite.updated_at),
                "repository": self.repo(repo),
                "head_repository": self.repo(repo),
                "pull_requests": [],
            }
        )

    def activity(self, entry):
        return _ids(entry.id) | {
            "ref": f"refs/heads/{entry.branch}",
            "before": entry.before,
            "after": entry.after,
            "timestamp": stamp(entry.at),
            "activity_type": entry.type,
            "actor": self.user(entry.actor),
        }

    def annotation(self, message):
        return dict.fromkeys(["start_column", "end_column", "title", "raw_details"]) | {
            "path": ".github",
            "blob_href": self.server_url,
            "start_line": 1,
            "end_line": 1,
            "annotation_level": "failure",
            "message": message,
        }

    def comparison(self, repo, base, head):
        store, url = repo.store, self.api(repo, f"/compare/{base}...{head}")
        ahead, behind = (
            len(store.log(r)) for r in (f"{base}..{head}", f"{head}..{base}")
        )
        states = ["identical", "ahead", "behind", "diverged"]
        start = store.commit(store.git("merge-base", base, head))
        return _links(url, ["html", "permalink", "diff", "patch"]) | {
            "url": url,
            "base_commit": self.commit(repo, store.commit(base)),
            "merge_base_commit": self.commit(repo, start),
            "status": states[bool(ahead) + 2 * bool(behind)],
            "ahead_by": ahead,
            "behind_by": behind,
            "total_commits": ahead,
            "commits": [],
        }

    def release(self, repo, release):
        url, at = self.api(repo, f"/releases/{release.id}"), stamp(release.created_at)
        return (
            vars(release)
            | _ids(release.id)
            | _links(url, ["assets", "upload", "tarball", "zipball", "html"])
            | {
                "url": url,
                "author": self.user(release.author),
                "created_at": at,
                "published_at": None if release.draft else at,
                "target_commitish": repo.default_branch,
                "assets": [],
            }
        )

    def ref(self, repo, ref, sha):
        url = self.api(repo, f"/git/{ref}")
        target = {"type": "commit", "sha": sha, "url": url}
        return {"ref": ref, "node_id": ref, "url": url, "object": target}
