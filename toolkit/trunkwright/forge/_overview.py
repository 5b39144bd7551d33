"""The first read of a run: the settings, and which threads may need attention."""

from dataclasses import dataclass
from datetime import timedelta
from urllib.parse import urlsplit

from trunkwright._errors import TrunkwrightError
from trunkwright.forge import _decode, _queries
from trunkwright.forge._client import Json
from trunkwright.forge._github import GitHub
from trunkwright.forge._model import Glimpse, Person, Repository

_RECENT = ("pullRequests", "issues")


@dataclass(frozen=True)
class Overview:
    repository: Repository
    labelled: tuple[int, ...]
    recent: tuple[Glimpse, ...]
    # The head of each pull request seen, by number.
    heads: dict[int, str]


def _content(blob: Json | None) -> bytes | None:
    if blob is None:
        return None
    text: str | None = blob.get("text")
    if text is None or blob["isTruncated"]:
        # What GitHub withholds must read as a faulty file, not as a shorter one.
        return b"\xff" * min(int(blob.get("byteSize", 1)), 2**20)
    return text.encode()


def _repository(data: Json, server_url: str) -> Repository:
    node, viewer = data["repository"], data["viewer"]
    if not node["defaultBranchRef"]:
        raise TrunkwrightError("the repository has no default branch yet")
    login, host = viewer["login"], urlsplit(server_url).hostname
    email = f"{viewer['databaseId']}+{login}@users.noreply.{host}"
    entries = (node["workflows"] or {}).get("entries") or ()
    return Repository(
        default_branch=node["defaultBranchRef"]["name"],
        config=_content(node["config"]),
        rules=_content(node["rules"]),
        workflows=tuple(
            entry["name"]
            for entry in entries
            if entry["name"].endswith((".yml", ".yaml"))
        ),
        viewer=Person(login, email, login),
    )


def read_overview(
    github: GitHub, label: str, reach: timedelta, branch: str = ""
) -> Overview:
    """Every pull request with `label`, and or from `branch`; all updated within `reach`."""
    variables: Json = {"label": label, "files": True, "labelled": True}
    variables |= dict.fromkeys(_RECENT, True)
    variables |= {"branch": branch, "hasBranch": bool(branch)}
    data = github.query(_queries.OVERVIEW, variables)
    on_branch = data["repository"]["onBranch"]["nodes"] if branch else []
    heads = {node["number"]: node["headRefOid"] for node in on_branch}
    variables |= {"files": False, "hasBranch": False}
    repository = _repository(data, github.access.server_url)
    labelled: list[int] = []
    recent: list[Glimpse] = []
    while True:
        for name in ("labelled", *_RECENT):
            if not (page := data["repository"].get(name)):
                continue
            more = page["pageInfo"]["hasNextPage"]
            if name == "labelled":
                labelled += (node["number"] for node in page["nodes"])
            else:
                recent += map(_decode.glimpse, page["nodes"])
                more = more and github.now - recent[-1].updated_at <= reach
            variables |= {name: more, f"{name}After": page["pageInfo"]["endCursor"]}
        if not any(variables[name] for name in ("labelled", *_RECENT)):
            heads |= {g.number: g.cover.head for g in recent if g.cover}
            return Overview(repository, tuple(labelled), tuple(recent), heads)
        data = github.query(_queries.OVERVIEW, variables)
