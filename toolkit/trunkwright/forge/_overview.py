"""The first reads of a run: the settings, and which threads may need attention."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import datetime
from urllib.parse import urlsplit

from trunkwright._errors import TrunkwrightError
from trunkwright.forge import _decode, _queries
from trunkwright.forge._client import PAGE, Json
from trunkwright.forge._github import GitHub
from trunkwright.forge._model import Person, Repository, ThreadSummary

_WITHHELD = b"\xff"


def _content(blob: Json | None) -> bytes | None:
    if blob is None:
        return None
    text: str | None = blob.get("text")
    if text is None or blob["isTruncated"]:
        # What GitHub withholds must read as a faulty file, not as a shorter one.
        return _WITHHELD * min(int(blob.get("byteSize", 1)), 2**20)
    return text.encode()


def is_withheld(content: bytes | None) -> bool:
    return content is not None and content.startswith(_WITHHELD)


def _repository(data: Json, server_url: str) -> Repository:
    node, viewer = data["repository"], data["viewer"]
    if not node["defaultBranchRef"]:
        raise TrunkwrightError("the repository has no default branch yet")
    login, host = viewer["login"], urlsplit(server_url).hostname
    email = f"{viewer['databaseId']}+{login}@users.noreply.{host}"
    return Repository(
        default_branch=node["defaultBranchRef"]["name"],
        config=_content(node["config"]),
        rules=_content(node["rules"]),
        workflows=_decode.workflow_files(node["workflows"]),
        viewer=Person(login, email, login),
        queue_commit=node["queue"]["target"]["oid"] if node["queue"] else "",
        queue_file=_content(node["queueFile"]),
    )


def read_repository(github: GitHub) -> Repository:
    return _repository(github.query(_queries.SETTINGS, {}), github.access.server_url)


def read_files(github: GitHub, branch: str, paths: Sequence[str]) -> list[bytes | None]:
    contents: list[bytes | None] = []
    for start in range(0, len(paths), PAGE):
        batch = enumerate(paths[start : start + PAGE])
        files = {f"f{i}": f"refs/heads/{branch}:{path}" for i, path in batch}
        data = github.query(_queries.file_texts(len(files)), files)["repository"]
        contents += (_content(data[name]) for name in files)
    return contents


class Overview:
    """It starts with one request of one point, and reads more only when asked."""

    def __init__(
        self, github: GitHub, pending: str, idle: str, branch: str = ""
    ) -> None:
        self._github = github
        self.summaries: dict[int, ThreadSummary] = {}
        # The threads that GitHub could not describe.
        self.unreadable: list[int] = []
        # Where each list of recently updated threads goes on, and how far back it is.
        self._rest: dict[str, tuple[str, datetime]] = {}
        variables = {
            "pending": pending,
            "idle": idle,
            "branch": branch,
            "hasBranch": bool(branch),
        }
        data = github.query_checks(_queries.OVERVIEW, variables, tolerates_gaps=True)
        node = data["repository"]
        self.repository = (
            # The viewer above is then the job's, and not the account that the bot acts as.
            read_repository(github)
            if github.reads_with_another_token
            else _repository(data, github.access.server_url)
        )
        self._take_pages(node)
        on_branch = filter(None, node["onBranch"]["nodes"] if branch else ())
        # The head of each pull request from `branch`, by number.
        self.heads: dict[int, str] = {n["number"]: n["headRefOid"] for n in on_branch}
        self.labelled = self._all_labelled(pending, node["pending"], node["pendingEnd"])
        self.idle = set(self._all_labelled(idle, node["idle"], node["idleEnd"]))

    def _all_labelled(self, label: str, page: Json, end: Json) -> list[int]:
        numbers: list[int] = []
        last = [node["number"] for node in end["nodes"] if node]
        while True:
            numbers += (node["number"] for node in page["nodes"] if node)
            if not page["pageInfo"]["hasNextPage"] or set(numbers) & set(last):
                return list(dict.fromkeys((*numbers, *last)))
            variables = {"label": label, "after": page["pageInfo"]["endCursor"]}
            data = self._github.query(_queries.MORE_LABELLED, variables)
            page = data["repository"]["labelled"]

    def _take(self, nodes: Iterable[Json | None]) -> None:
        for node in filter(None, nodes):
            with suppress(TypeError, KeyError):
                self.summaries[node["number"]] = _decode.thread_summary(node)
            if "number" in node and node["number"] not in self.summaries:
                self.unreadable.append(node["number"])

    def _take_pages(self, repository: Json) -> None:
        for name in ("pullRequests", "issues"):
            if page := repository.get(name):
                self._take(page["nodes"])
                self._rest.pop(name, None)
                times = [node["updatedAt"] for node in page["nodes"] if node]
                if page["pageInfo"]["hasNextPage"] and times:
                    oldest = datetime.fromisoformat(times[-1])
                    self._rest[name] = (page["pageInfo"]["endCursor"], oldest)

    def has_more(self, since: datetime) -> bool:
        """Whether threads that were updated since then may be left to read."""
        return any(oldest >= since for _, oldest in self._rest.values())

    def read_on(self) -> None:
        """One more page, of the list that has got least far back."""
        name = max(self._rest, key=lambda name: self._rest[name][1])
        query, variables = _queries.more_recent(name), {"after": self._rest[name][0]}
        data = self._github.query_checks(query, variables, tolerates_gaps=True)
        self._take_pages(data["repository"])

    def unread(self, numbers: Iterable[int]) -> list[int]:
        seen = {*self.summaries, *self.unreadable}
        return [number for number in dict.fromkeys(numbers) if number not in seen]

    def include(self, numbers: Iterable[int]) -> None:
        """Threads that may not have been updated lately."""
        wanted = self.unread(numbers)
        for start in range(0, len(wanted), _queries.PULLS_FOR_A_POINT):
            batch = wanted[start : start + _queries.PULLS_FOR_A_POINT]
            query = _queries.thread_summaries(len(batch))
            variables = _queries.numbered(batch)
            data = self._github.query_checks(query, variables, tolerates_gaps=True)
            self._take(data["repository"].values())
