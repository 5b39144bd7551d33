"""What the bot reads from and writes to one repository on GitHub."""

from collections.abc import Collection, Iterator, Sequence
from datetime import datetime, timedelta
from typing import Any
from urllib.parse import quote

from trunkwright.forge import _decode, _paging, _queries
from trunkwright.forge._client import Access, Client, ForgeError, Json, Rejected
from trunkwright.forge._model import Comment, PullRequest, Push, Thread

_HIDDEN = (403, 404)


def _segment(text: str) -> str:
    return quote(text, safe="")


class GitHub:
    def __init__(self, access: Access, own_workflows: Collection[str]) -> None:
        self.access = access
        self.own_workflows = own_workflows
        # Counts the writes sent, so that a reader can tell when its view is old.
        self.writes = 0
        self._client = Client(access)
        self._root = f"/repos/{access.repository}"

    @property
    def now(self) -> datetime:
        return self._client.now

    def close(self) -> None:
        self._client.close()

    def query(self, query: str, variables: Json) -> Json:
        owner, name = self.access.repository.split("/")
        data = self._client.graphql(query, {"owner": owner, "name": name, **variables})
        _paging.complete(self._client, data)
        return data

    def threads(self, numbers: Sequence[int], freeze_label: str | None) -> list[Thread]:
        """Whole snapshots, in one request where no list runs over a page."""
        variables: Json = {f"n{i}": number for i, number in enumerate(numbers)}
        variables |= {"freeze": freeze_label or "", "canFreeze": bool(freeze_label)}
        data = self.query(_queries.threads(len(numbers)), variables)["repository"]
        issues = data["freezes"]["nodes"] if freeze_label else []
        freezes = tuple(issue["number"] for issue in issues)
        nodes = filter(None, (data[f"t{i}"] for i in range(len(numbers))))
        try:
            return [self._thread(node, freezes) for node in nodes]
        except TypeError:
            # The schema lets GitHub put null for nearly any list or entry.
            raise ForgeError("GitHub left a part of its answer out") from None

    def _thread(self, node: Json, freezes: tuple[int, ...]) -> Thread:
        if node["__typename"] == "Issue":
            return _decode.thread(node)
        oid = node["headRefOid"]
        head = next((entry["commit"] for entry in node["tip"]["nodes"]), None)
        # The last commit listed is not the head of an empty or a very long branch.
        if head is None or head["oid"] != oid:
            data = self.query(_queries.COMMIT_CHECKS, {"oid": oid})
            head = data["repository"]["object"]
        if head is None:
            raise ForgeError(f"GitHub has no commit {oid} for #{node['number']}")
        return _decode.pull_request(node, head, freezes, self.own_workflows)

    def rename_sources(self, pull: PullRequest) -> tuple[str, ...]:
        """Where the renamed files came from, which GraphQL does not say."""
        files = self._client.pages(f"{self._root}/pulls/{pull.number}/files")
        sources = {
            file["filename"]: file["previous_filename"]
            for file in files
            if file["status"] == "renamed"
        }
        if set(sources) != set(pull.renamed_paths):
            raise ForgeError(f"#{pull.number} changed while it was being read")
        return tuple(sources.values())

    def can_write(self, login: str) -> bool:
        path = f"{self._root}/collaborators/{_segment(login)}/permission"
        try:
            return self._client.request("GET", path)["permission"] in ("admin", "write")
        except Rejected as error:
            if error.status == 404:
                return False
            raise

    def team_members(self, team: str) -> frozenset[str] | None:
        """Lower-case logins, or None if the token cannot see the team."""
        organisation, slug = map(_segment, team.lower().split("/"))
        try:
            members = self._client.pages(f"/orgs/{organisation}/teams/{slug}/members")
            return frozenset(member["login"].lower() for member in members)
        except Rejected as error:
            if error.status in _HIDDEN:
                return None
            raise

    def pushes(self, repository: str, branch: str) -> Iterator[Push]:
        """A branch's moves, newest first. None show where the log is out of reach."""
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
        path = f"{self._root}/actions/workflows/{_segment(workflow)}/runs"
        query = {"event": "workflow_dispatch", "branch": branch, "per_page": most}
        runs: list[Json] = self._client.request("GET", path, query=query)[
            "workflow_runs"
        ]
        return runs

    def was_dispatched(self, workflow: str, branch: str, since: datetime) -> bool:
        runs = self._dispatched_runs(workflow, branch, 1)
        return any(datetime.fromisoformat(run["created_at"]) >= since for run in runs)

    def was_dispatched_for(self, workflow: str, branch: str, commit: str) -> bool:
        """GitHub does not tell a run's inputs, but its `run-name` can."""
        runs = self._dispatched_runs(workflow, branch, 30)
        return any(commit in run["display_title"] for run in runs)

    def _write(self, verb: str, path: str, body: Json | None = None) -> Any:
        self.writes += 1
        return self._client.request(verb, self._root + path, body)

    def _delete(self, path: str) -> None:
        try:
            self._write("DELETE", path)
        except Rejected as error:
            if error.status != 404:
                raise

    def comment(self, number: int, body: str) -> Comment:
        data = self._write("POST", f"/issues/{number}/comments", {"body": body})
        at = datetime.fromisoformat(data["created_at"])
        return Comment(data["html_url"], data["user"]["login"], body, at)

    def delete_comment(self, comment: Comment) -> None:
        self._delete(f"/issues/comments/{comment.key.rpartition('-')[2]}")

    def add_labels(self, number: int, labels: Sequence[str]) -> None:
        self._write("POST", f"/issues/{number}/labels", {"labels": list(labels)})

    def remove_label(self, number: int, label: str) -> None:
        self._delete(f"/issues/{number}/labels/{_segment(label)}")

    def merge(self, pull: PullRequest, method: str, title: str, message: str) -> str:
        """The new commit. GitHub refuses unless the head is still the snapshot's."""
        body = {
            "sha": pull.head,
            "merge_method": method,
            "commit_title": title,
            "commit_message": message,
        }
        commit: str = self._write("PUT", f"/pulls/{pull.number}/merge", body)["sha"]
        return commit

    def dispatch(self, workflow: str, branch: str, **inputs: str) -> None:
        path = f"/actions/workflows/{_segment(workflow)}/dispatches"
        self._write("POST", path, {"ref": branch, "inputs": inputs})
