"""Reads the standard GITHUB_* variables and the event that they point to."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from trunkwright import _paths
from trunkwright._errors import UsageError
from trunkwright.forge._client import Access
from trunkwright.forge._github import GitHub

REPOSITORY = r"[\w.-]+/[\w.-]+"
_SWEEPS = ("schedule", "workflow_dispatch")


@dataclass(frozen=True)
class Event:
    """A hint of where to look. Nothing else in a payload is believed."""

    is_sweep: bool
    number: int | None


def _required(environ: Mapping[str, str], name: str, what: str) -> str:
    if not (value := environ.get(name, "").strip()):
        raise UsageError(f"{name} is not set; it must hold {what}")
    return value


def _url(environ: Mapping[str, str], name: str) -> str | None:
    url = environ.get(name, "").strip().rstrip("/")
    if url and not re.fullmatch(
        r"https?://([\w.-]+|\[[\w:]+\])(:\d{1,5})?(/\S*)?", url
    ):
        raise UsageError(f"{name} must be an http or https URL")
    return url or None


def connect(environ: Mapping[str, str], repository: str | None = None) -> GitHub:
    repository = repository or _required(environ, "GITHUB_REPOSITORY", "OWNER/REPO")
    if not re.fullmatch(REPOSITORY, repository, re.ASCII):
        raise UsageError(f"the repository must be OWNER/REPO, not {repository!r}")
    token = _required(environ, "GITHUB_TOKEN", "a token for the repository")
    if not re.fullmatch("[!-~]+", token):
        raise UsageError("GITHUB_TOKEN holds a space or a character that no token has")
    api_url = _url(environ, "GITHUB_API_URL")
    server_url = _url(environ, "GITHUB_SERVER_URL")
    # With one of the two left to its default, a private token would go to github.com.
    if bool(api_url) != bool(server_url):
        raise UsageError("set both GITHUB_API_URL and GITHUB_SERVER_URL, or neither")
    access = Access(
        repository,
        api_url or "https://api.github.com",
        _url(environ, "GITHUB_GRAPHQL_URL"),
        server_url or "https://github.com",
        token,
    )
    return GitHub(access, _paths.OWN_WORKFLOWS)


def parse_pull_request(text: str) -> tuple[str | None, int]:
    """The repository, if named, and the number in `12`, `#12` or a URL."""
    if match := re.fullmatch("#?([0-9]{1,9})", text):
        return None, int(match[1])
    if match := re.match(
        rf"/({REPOSITORY})/pull/([0-9]{{1,9}})\b", urlsplit(text).path
    ):
        return match[1], int(match[2])
    raise UsageError(f"{text!r} is not a pull request's number or URL")


def read_event(environ: Mapping[str, str]) -> Event:
    name = _required(environ, "GITHUB_EVENT_NAME", "an event's name, such as schedule")
    if not (path := environ.get("GITHUB_EVENT_PATH")):
        return Event(name in _SWEEPS, None)
    try:
        payload = json.loads(Path(path).read_bytes())
    except (OSError, ValueError, RecursionError) as error:
        raise UsageError(f"cannot read the event in {path}: {error}") from None
    match payload:
        case {"issue": {"number": int(n)}} | {"pull_request": {"number": int(n)}}:
            return Event(name in _SWEEPS, n if 0 < n < 2**31 else None)
        case dict():
            return Event(name in _SWEEPS, None)
    raise UsageError(f"the event in {path} is not a JSON object")
