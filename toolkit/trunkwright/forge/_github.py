"""What the bot reads from and writes to one repository on GitHub."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from typing import Any
from urllib.parse import quote

from trunkwright._errors import UsageError
from trunkwright.forge import _client, _decode, _paging, _queries
from trunkwright.forge._access import Access
from trunkwright.forge._client import PAGE, Client, Json
from trunkwright.forge._errors import ForgeError, Rejected, TooSlow
from trunkwright.forge._model import (
    BranchPull,
    Check,
    Comment,
    Issue,
    Person,
    PullRequest,
    Push,
    Release,
    Suggestion,
    Summary,
    WorkflowRun,
)
from trunkwright.forge._quota import Quota

_HIDDEN = (403, 404)
# GitHub lets 80 things be created in a minute: these, and then one a second.
_POSTS_WITHOUT_PAUSE = 19


def segment(text: str) -> str:
    return quote(text, safe="")


def _comment_path(comment: Comment) -> str:
    return f"/issues/comments/{comment.key.rpartition('-')[2]}"


def _time(text: str | None) -> datetime | None:
    return datetime.fromisoformat(text) if text else None


class GitHub:
    """One repository on GitHub, as a token can read and write it."""

    def __init__(self, access: Access) -> None:
        self.access = access
        # Counts the writes sent, so that a reader can tell when its view is old.
        self.writes = self._posts = 0
        # A fine-grained PAT cannot read check runs, but the job's own token can.
        self.reads_with_another_token = access.is_fine_grained and bool(
            access.job_token
        )
        self.can_read_checks = not access.is_fine_grained or bool(access.job_token)
        self._client = self._checks_client = Client(access, access.token)
        if self.reads_with_another_token:
            self._checks_client = Client(access, access.job_token)
        self._clients = {self._client, self._checks_client}
        owner, name = access.repository.split("/")
        self._name: Json = {"owner": owner, "name": name}
        self._root = f"/repos/{access.repository}"

    @property
    def now(self) -> datetime:
        heard = [client.now for client in self._clients if client.requests]
        return max(heard, default=self._client.now)

    @property
    def requests(self) -> int:
        return sum(client.requests for client in self._clients)

    @property
    def quotas(self) -> list[Quota]:
        """The limits that GitHub has told of, for the hour that is running."""
        quotas = (quota for client in self._clients for quota in client.quotas.values())
        return [quota for quota in quotas if quota.resets_at > self.now]

    @property
    def scopes(self) -> frozenset[str] | None:
        return self._client.scopes

    def close(self) -> None:
        for client in self._clients:
            client.close()

    def _query(
        self, client: Client, query: str, variables: Json, tolerates_gaps: bool = False
    ) -> Json:
        data = client.graphql(query, self._name | variables, tolerates_gaps)
        _paging.complete(client, data)
        return data

    def query(self, query: str, variables: Json) -> Json:
        return self._query(self._client, query, variables)

    def query_checks(
        self, query: str, variables: Json, tolerates_gaps: bool = False
    ) -> Json:
        """Send a query that reads check suites, with a token that can."""
        # It is not tried: a check that GitHub left out would look like none.
        if not self.can_read_checks:
            raise UsageError(
                "a fine-grained PAT cannot read check runs; use a classic PAT, or set"
                " TRUNKWRIGHT_JOB_TOKEN to a token that can, as the action does"
            )
        return self._query(self._checks_client, query, variables, tolerates_gaps)

    def read_jobs(self, suites: Sequence[Json]) -> None:
        """Put their check runs into these suites, which were read without them."""
        for suite in suites:
            first_page = {"hasNextPage": True, "endCursor": None}
            suite["checkRuns"] = {"nodes": [], "pageInfo": first_page}
        try:
            _paging.complete(self._checks_client, list(suites), PAGE)
        except TooSlow:
            _paging.complete(self._checks_client, list(suites))

    def cost_of(self, query: str, variables: Json, reads_checks: bool) -> int | None:
        """Return the points that GitHub charges for its first page.

        None where it has no limit.
        """
        client = self._checks_client if reads_checks else self._client
        data = client.graphql(_queries.with_cost(query), self._name | variables)
        return data["rateLimit"]["cost"] if data["rateLimit"] else None

    def get(self, path: str, **query: object) -> Any:
        return self._client.request("GET", self._root + path, query=query)

    def pages(
        self, path: str, key: str | None = None, **query: object
    ) -> Iterator[Json]:
        return self._client.pages(self._root + path, query, key)

    def workflow_runs(self, commit: str) -> dict[int, WorkflowRun]:
        return {
            run["id"]: WorkflowRun(
                run.get("run_attempt", 1),
                (run["head_repository"] or {}).get("full_name"),
                run["head_branch"],
            )
            for run in self.pages("/actions/runs", "workflow_runs", head_sha=commit)
        }

    def statuses_passed_at(self, commit: str, time: datetime) -> dict[str, bool]:
        """Return for each status that had been posted by then, whether it was a success."""
        newest_last = reversed(list(self.pages(f"/commits/{commit}/statuses")))
        return {
            status["context"]: status["state"] == "success"
            for status in newest_last
            if datetime.fromisoformat(status["created_at"]) <= time
        }

    def pulls_from(self, branch: str, owner: str | None = None) -> list[BranchPull]:
        """Return the pull requests from a branch, open or not, newest first.

        The branch may be gone, or be `owner`'s.
        """
        owner = owner or self.access.repository.partition("/")[0]
        return [
            BranchPull(
                number=pull["number"],
                author=pull["user"] and pull["user"]["login"],
                body=pull["body"] or "",
                base=pull["base"]["ref"],
                opened_at=datetime.fromisoformat(pull["created_at"]),
                closed_at=_time(pull["closed_at"]),
                is_merged=bool(pull["merged_at"]),
                merge_commit=pull["merge_commit_sha"],
                head=pull["head"]["sha"],
                branch=branch,
                labels=tuple(label["name"] for label in pull["labels"]),
                has_auto_merge=bool(pull.get("auto_merge")),
            )
            for pull in self.pages("/pulls", head=f"{owner}:{branch}", state="all")
        ]

    def lately_merged_branches(self) -> set[str]:
        """Return the branches of the hundred merged pull requests that were updated last."""
        pulls = self.query(_queries.LATELY_MERGED, {})["repository"]["pullRequests"]
        return {node["headRefName"] for node in pulls["nodes"] if node}

    def pulls_with(self, commit: str) -> list[int]:
        """Return the merged pull requests that GitHub associates with a commit."""
        pulls = self.get(f"/commits/{commit}/pulls")
        return [pull["number"] for pull in pulls if pull["merged_at"]]

    def has_reviews(self, number: int) -> bool:
        return bool(self.get(f"/pulls/{number}/reviews", per_page=1))

    def comment_texts(self, number: int) -> Iterator[str]:
        return (c["body"] or "" for c in self.pages(f"/issues/{number}/comments"))

    def merge_base(self, branch: str, head: str) -> str:
        comparison = self.get(f"/compare/{segment(branch)}...{head}", per_page=1)
        commit: str = comparison["merge_base_commit"]["sha"]
        return commit

    def commit_authors(self, commit: str) -> tuple[Person, ...]:
        data = self.query(_queries.COMMIT_AUTHORS, {"oid": commit})
        return _decode.authors(data["repository"]["object"])

    def job_log(self, job: int, most_bytes: int) -> bytes:
        return self._client.download(
            f"{self._root}/actions/jobs/{job}/logs", most_bytes
        )

    def artifact(self, artifact: int, most_bytes: int) -> bytes:
        path = f"{self._root}/actions/artifacts/{artifact}/zip"
        return self._client.download(path, most_bytes)

    def issue(self, number: int) -> Issue:
        data = self.get(f"/issues/{number}")
        author = data["user"] and data["user"]["login"]
        return Issue(data["html_url"], data["title"], author, data.get("body") or "")

    def diffs(self, pull: PullRequest) -> dict[str, str]:
        """Return each changed file's diff. GitHub gives none for a large or binary one."""
        files = self.pages(f"/pulls/{pull.number}/files")
        return {file["filename"]: file.get("patch", "") for file in files}

    def failure_annotations(self, job: int) -> list[str]:
        notes = self._checks_client.pages(f"{self._root}/check-runs/{job}/annotations")
        return [
            f"{note['path']}: {note['message']}".removeprefix(".github: ")
            for note in notes
            if note["annotation_level"] == "failure" and note["message"]
        ]

    def summaries(self, numbers: Sequence[int]) -> Iterator[tuple[int, Summary]]:
        """Yield a summary for each of the numbers that is a pull request, a hundred a request."""
        for start in range(0, len(numbers), PAGE):
            batch = numbers[start : start + PAGE]
            variables = _queries.numbered(batch)
            data = self.query(_queries.summaries(len(batch)), variables)["repository"]
            for i, number in enumerate(batch):
                if (node := data[f"t{i}"]) and node["__typename"] == "PullRequest":
                    yield number, _decode.summary(node)

    def is_new_author(self, login: str, commit: str) -> bool:
        """Return whether GitHub knows the commit, and nothing by this account up to it."""
        try:
            return not self.get("/commits", author=login, sha=commit, per_page=1)
        except Rejected as error:
            if error.status in (404, 422):
                return False
            raise

    def releases(self) -> list[Release]:
        return [
            Release(
                entry["id"],
                entry["tag_name"],
                entry.get("body") or "",
                entry["draft"],
                entry["prerelease"],
                entry["published_at"],
            )
            for entry in self.pages("/releases")
        ]

    def rename_sources(self, pull: PullRequest) -> tuple[str, ...]:
        """Return where the renamed files came from, which GraphQL does not say."""
        files = self.pages(f"/pulls/{pull.number}/files")
        sources = {
            file["filename"]: file["previous_filename"]
            for file in files
            if file["status"] == "renamed"
        }
        if set(sources) != set(pull.renamed_paths):
            raise ForgeError(f"#{pull.number} changed while it was being read")
        return tuple(sources.values())

    def can_write(self, login: str) -> bool:
        path = f"{self._root}/collaborators/{segment(login)}/permission"
        try:
            return self._client.request("GET", path)["permission"] in ("admin", "write")
        except Rejected as error:
            if error.status == 404:
                return False
            raise

    def team_members(self, team: str) -> frozenset[str] | None:
        """Return the team's lower-case logins, or None if the token cannot see it."""
        organisation, slug = map(segment, team.lower().split("/"))
        try:
            members = self._client.pages(f"/orgs/{organisation}/teams/{slug}/members")
            return frozenset(member["login"].lower() for member in members)
        except Rejected as error:
            if error.status in _HIDDEN:
                return None
            raise

    def pushes(self, repository: str, branch: str) -> Iterator[Push]:
        """Yield a branch's moves, newest first.

        There are none where the log is out of reach.
        """
        query = {"ref": f"refs/heads/{branch}", "direction": "desc"}
        try:
            for entry in self._client.pages(f"/repos/{repository}/activity", query):
                at = datetime.fromisoformat(entry["timestamp"])
                actor = entry["actor"]["login"] if entry["actor"] else None
                yield Push(at, entry["before"], entry["after"], actor)
        except Rejected as error:
            if error.status not in _HIDDEN:
                raise

    def has_file(self, commit: str, path: str) -> bool:
        data = self.query(_queries.FILE, {"file": f"{commit}:{path}"})
        return data["repository"]["object"] is not None

    def has_file_commit_before(self, path: str, time: datetime) -> bool:
        variables = {"path": path, "until": (time - timedelta(seconds=1)).isoformat()}
        data = self.query(_queries.FILE_HISTORY, variables)["repository"]
        return bool(data["defaultBranchRef"]["target"]["history"]["nodes"])

    def labels(self) -> list[str]:
        data = self.query(_queries.LABELS, {})
        return [label["name"] for label in data["repository"]["labels"]["nodes"]]

    def _dispatched_runs(self, workflow: str, branch: str, most: int) -> list[Json]:
        path = f"{self._root}/actions/workflows/{segment(workflow)}/runs"
        query = {"event": "workflow_dispatch", "branch": branch, "per_page": most}
        runs: list[Json] = self._client.request("GET", path, query=query)[
            "workflow_runs"
        ]
        return runs

    def was_dispatched(self, workflow: str, branch: str, since: datetime) -> bool:
        runs = self._dispatched_runs(workflow, branch, 1)
        return any(datetime.fromisoformat(run["created_at"]) >= since for run in runs)

    def dispatches_for(self, workflow: str, branch: str, commit: str) -> list[datetime]:
        """Return when the workflow was dispatched for a commit.

        GitHub does not tell a run's inputs, but its `run-name` can.
        """
        runs = self._dispatched_runs(workflow, branch, 30)
        ours = (run for run in runs if commit in run["display_title"])
        return [datetime.fromisoformat(run["created_at"]) for run in ours]

    def write(self, verb: str, path: str, body: Json | None = None) -> Any:
        self._posts += verb == "POST"
        if verb == "POST" and self._posts > _POSTS_WITHOUT_PAUSE:
            _client.pause(1)
        self.writes += 1
        return self._client.request(verb, self._root + path, body)

    def _delete(self, path: str) -> None:
        try:
            self.write("DELETE", path)
        except Rejected as error:
            if error.status != 404:
                raise

    def comment(self, number: int, body: str) -> Comment:
        data = self.write("POST", f"/issues/{number}/comments", {"body": body})
        at = datetime.fromisoformat(data["created_at"])
        return Comment(data["html_url"], data["user"]["login"], body, at)

    def suggest(
        self, pull: PullRequest, body: str, suggestions: Sequence[Suggestion]
    ) -> Comment:
        """Post a review that neither approves nor objects."""
        comments = [
            {"path": s.path, "line": s.last_line, "side": "RIGHT", "body": s.body}
            | (
                {"start_line": s.first_line, "start_side": "RIGHT"}
                if s.first_line < s.last_line
                else {}
            )
            for s in suggestions
        ]
        review = {"commit_id": pull.head, "event": "COMMENT", "body": body}
        data = self.write(
            "POST", f"/pulls/{pull.number}/reviews", review | {"comments": comments}
        )
        return Comment(data["html_url"], data["user"]["login"], body, self.now)

    def open_issue(self, title: str, body: str, labels: Sequence[str]) -> int:
        issue = {"title": title, "body": body, "labels": list(labels)}
        number: int = self.write("POST", "/issues", issue)["number"]
        return number

    def edit_issue(self, number: int, **changes: str) -> None:
        self.write("PATCH", f"/issues/{number}", changes)

    def edit_comment(self, comment: Comment, body: str) -> None:
        self.write("PATCH", _comment_path(comment), {"body": body})

    def delete_comment(self, comment: Comment) -> None:
        self._delete(_comment_path(comment))

    def create_label(self, name: str, color: str, description: str) -> None:
        label = {"name": name, "color": color, "description": description}
        self.write("POST", "/labels", label)

    def post_status(self, commit: str, status: Check) -> None:
        body = {
            "state": "success" if status.passes else "failure",
            "context": status.name,
            "description": status.description,
            "target_url": status.url,
        }
        self.write("POST", f"/statuses/{commit}", body)

    def draft_release(self, tag: str, body: str) -> None:
        release = {"tag_name": tag, "name": "Next release", "body": body, "draft": True}
        self.write("POST", "/releases", release)

    def create_tag(self, tag: str, commit: str) -> None:
        self.write("POST", "/git/refs", {"ref": f"refs/tags/{tag}", "sha": commit})

    def publish_release(self, tag: str, body: str, is_prerelease: bool) -> None:
        release = {
            "tag_name": tag,
            "name": tag,
            "body": body,
            "prerelease": is_prerelease,
        }
        # By date and version, so that one package's patch hides no other's release.
        self.write("POST", "/releases", release | {"make_latest": "legacy"})

    def edit_release(self, release: Release, body: str) -> None:
        # A draft whose edit names no tag loses the one it had.
        change = {"tag_name": release.tag, "body": body}
        self.write("PATCH", f"/releases/{release.id}", change)

    def add_labels(self, number: int, labels: Sequence[str]) -> None:
        self.write("POST", f"/issues/{number}/labels", {"labels": list(labels)})

    def remove_label(self, number: int, label: str) -> None:
        self._delete(f"/issues/{number}/labels/{segment(label)}")

    def merge(self, pull: PullRequest, method: str, title: str, message: str) -> str:
        """Merge a pull request, and return the new commit.

        GitHub refuses unless the head is still the snapshot's.
        """
        body = {
            "sha": pull.head,
            "merge_method": method,
            "commit_title": title,
            "commit_message": message,
        }
        commit: str = self.write("PUT", f"/pulls/{pull.number}/merge", body)["sha"]
        return commit

    def enqueue(self, pull: PullRequest) -> None:
        self.writes += 1
        self._client.graphql(_queries.ENQUEUE, {"id": pull.node_id, "head": pull.head})

    def dequeue(self, pull: PullRequest) -> None:
        self.writes += 1
        self._client.graphql(_queries.DEQUEUE, {"id": pull.node_id})

    def cancel_run(self, run: int) -> None:
        self.write("POST", f"/actions/runs/{run}/cancel")

    def edit_pull(self, number: int, **changes: str) -> None:
        self.write("PATCH", f"/pulls/{number}", changes)

    def close_pull(self, number: int) -> None:
        self.edit_pull(number, state="closed")

    def rerun_failed_jobs(self, run: int) -> None:
        self.write("POST", f"/actions/runs/{run}/rerun-failed-jobs")

    def dispatch(self, workflow: str, branch: str, **inputs: str) -> None:
        path = f"/actions/workflows/{segment(workflow)}/dispatches"
        self.write("POST", path, {"ref": branch, "inputs": inputs})
