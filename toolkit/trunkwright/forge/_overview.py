"""The first reads of a run: the settings, and which threads may need attention."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from urllib.parse import urlsplit

from trunkwright._errors import TrunkwrightError
from trunkwright.forge import _decode, _queries
from trunkwright.forge._client import PAGE, Json
from trunkwright.forge._errors import TooSlow
from trunkwright.forge._github import GitHub
from trunkwright.forge._model import Person, Repository, ThreadSummary

_WITHHELD = b"\xff"
# A page of 25 pull requests becomes one of 8, and then one of 2.
_SHRINK_STEP, _MOST_SHRINK = 3, 9


def _content(blob: Json | None) -> bytes | None:
    if blob is None:
        return None
    text: str | None = blob.get("text")
    if text is None or blob["isTruncated"]:
        # What GitHub withholds must read as a faulty file, not as a shorter one.
        return _WITHHELD * min(int(blob.get("byteSize", 1)), 2**20)
    return text.encode()


def is_withheld(content: bytes | None) -> bool:
    """Return whether GitHub kept a file's content back, as too large or not text."""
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
        flakes_commit=node["flakes"]["target"]["oid"] if node["flakes"] else "",
        flakes_file=_content(node["flakesFile"]),
        watch_commit=node["watch"]["target"]["oid"] if node["watch"] else "",
        watch_file=_content(node["watchFile"]),
    )


def read_repository(github: GitHub) -> Repository:
    """Read the repository's settings and stored files, in one request."""
    return _repository(github.query(_queries.SETTINGS, {}), github.access.server_url)


def _objects(
    github: GitHub, revision: str, paths: Sequence[str], with_text: bool
) -> Iterator[Json | None]:
    for start in range(0, len(paths), PAGE):
        batch = enumerate(paths[start : start + PAGE])
        files = {f"f{i}": f"{revision}:{path}" for i, path in batch}
        data = github.query(_queries.files(len(files), with_text), files)["repository"]
        yield from (data[name] for name in files)


def read_files(
    github: GitHub, revision: str, paths: Sequence[str]
) -> list[bytes | None]:
    """Return the content of these files at a ref or a commit, with None for one that is not there."""
    return list(map(_content, _objects(github, revision, paths, True)))


def has_files(github: GitHub, commit: str, paths: Sequence[str]) -> bool:
    """Return whether a commit has all of these files."""
    return all(_objects(github, commit, paths, with_text=False))


class Overview:
    """The settings and the summaries of recent threads.

    It starts with one request of one point, and reads more only when asked.
    """

    def __init__(
        self, github: GitHub, pending: str, idle: str, branch: str = ""
    ) -> None:
        self._github = github
        self.summaries: dict[int, ThreadSummary] = {}
        # The threads that GitHub could not describe.
        self.unreadable: list[int] = []
        # Where each list of recently updated threads goes on, and how far back it is.
        self._rest: dict[str, tuple[str, datetime]] = {}
        self._shrink = 1
        variables = {
            "pending": pending,
            "idle": idle,
            "branch": branch,
            "hasBranch": bool(branch),
        }
        data = self._in_time(lambda: (_queries.overview(self._shrink), variables))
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

    def _in_time(self, request: Callable[[], tuple[str, Json]]) -> Json:
        """Send a query, with smaller pages each time that GitHub gives it up."""
        while True:
            try:
                return self._github.query_checks(*request(), tolerates_gaps=True)
            except TooSlow:
                if self._shrink >= _MOST_SHRINK:
                    raise
                self._shrink *= _SHRINK_STEP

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
        """Return whether threads that were updated since then may be left to read."""
        return any(oldest >= since for _, oldest in self._rest.values())

    def _next_page(self) -> tuple[str, Json]:
        name = max(self._rest, key=lambda name: self._rest[name][1])
        return _queries.more_recent(name, self._shrink), {"after": self._rest[name][0]}

    def read_on(self, since: datetime) -> None:
        """Read a full page's worth more, of the lists that have got least far back."""
        for _ in range(self._shrink):
            if self.has_more(since):
                self._take_pages(self._in_time(self._next_page)["repository"])

    def unread(self, numbers: Iterable[int]) -> list[int]:
        seen = {*self.summaries, *self.unreadable}
        return [number for number in dict.fromkeys(numbers) if number not in seen]

    def include(self, numbers: Iterable[int]) -> None:
        """Read the summaries of these threads, which may not have been updated lately."""
        wanted = self.unread(numbers)

        def next_batch() -> tuple[str, Json]:
            batch = wanted[: _queries.PULLS_FOR_A_POINT // self._shrink]
            return _queries.thread_summaries(len(batch)), _queries.numbered(batch)

        while wanted:
            nodes = self._in_time(next_batch)["repository"]
            self._take(nodes.values())
            del wanted[: len(nodes)]
