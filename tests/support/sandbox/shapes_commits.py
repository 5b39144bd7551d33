"""The part of the REST API's JSON that is about commits, checks and releases."""

from tests.support.sandbox.model import stamp
from tests.support.sandbox.steps import steps_of


def urls(url, names):
    return {f"{name}_url": f"{url}/{name}" for name in names}


def ids(number):
    return {"id": number, "node_id": f"node{number}"}


class CommitShapes:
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
            **urls(url, ["html", "comments"]),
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
            ids(status.id)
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
            ids(job.id)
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

    def run_job(self, repo, suite, job):
        steps = [
            {
                "name": name,
                "status": "completed",
                "conclusion": result,
                "number": number,
            }
            for number, (name, result) in enumerate(steps_of(repo, suite, job), 1)
        ]
        started_at = stamp(job.started_at or suite.created_at)
        return (
            ids(job.id)
            | urls(
                self.api(repo, f"/actions/jobs/{job.id}"), ["run", "html", "check_run"]
            )
            | dict.fromkeys(["runner_id", "runner_name", "runner_group_id"])
            | {
                "url": self.api(repo, f"/actions/jobs/{job.id}"),
                "run_id": suite.id,
                "run_attempt": job.attempt,
                "head_sha": suite.sha,
                "name": job.name,
                "status": job.status,
                "conclusion": job.conclusion,
                "created_at": stamp(job.created_at) or started_at,
                "started_at": started_at,
                "completed_at": stamp(job.completed_at),
                "steps": steps if job.conclusion == "failure" else [],
                "labels": list(job.labels),
                "runner_group_name": None,
                "workflow_name": suite.workflow,
                "head_branch": suite.branch,
            }
        )

    def artifact(self, repo, artifact):
        url = self.api(repo, f"/actions/artifacts/{artifact.id}")
        return ids(artifact.id) | {
            "name": artifact.name,
            "size_in_bytes": len(artifact.content),
            "url": url,
            "archive_download_url": f"{url}/zip",
            "expired": False,
            "created_at": stamp(artifact.created_at),
            "updated_at": stamp(artifact.created_at),
            "expires_at": None,
        }

    def workflow_run(self, repo, suite):
        url = self.api(repo, f"/actions/runs/{suite.id}")
        origin = suite.pull.head_repo if suite.pull else repo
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
            ids(suite.id)
            | urls(url, links)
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
                "run_attempt": suite.attempt,
                "head_branch": suite.pull.head_branch if suite.pull else suite.branch,
                "head_sha": suite.sha,
                "head_commit": None,
                "created_at": stamp(suite.created_at),
                "updated_at": stamp(suite.updated_at),
                "repository": self.repo(repo),
                "head_repository": None if origin.is_deleted else self.repo(origin),
                "pull_requests": [],
            }
        )

    def activity(self, entry):
        return ids(entry.id) | {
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

    def comparison(self, repo, base, head, page):
        store, url = repo.store, self.api(repo, f"/compare/{base}...{head}")
        ahead, behind = (
            len(store.log(r)) for r in (f"{base}..{head}", f"{head}..{base}")
        )
        states = ["identical", "ahead", "behind", "diverged"]
        start = store.commit(store.git("merge-base", base, head))
        return urls(url, ["html", "permalink", "diff", "patch"]) | {
            "url": url,
            "base_commit": self.commit(repo, store.commit(base)),
            "merge_base_commit": self.commit(repo, start),
            "status": states[bool(ahead) + 2 * bool(behind)],
            "ahead_by": ahead,
            "behind_by": behind,
            "total_commits": ahead,
            "commits": page(
                store.log(f"{base}..{head}")[::-1], lambda c: self.commit(repo, c)
            ),
        }

    def release(self, repo, release):
        url, at = self.api(repo, f"/releases/{release.id}"), stamp(release.created_at)
        return (
            vars(release)
            | ids(release.id)
            | urls(url, ["assets", "upload", "tarball", "zipball", "html"])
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
