"""Reads the standard GITHUB_* variables and the event that they point to."""

import json
import re
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import urlsplit

from trunkwright import _checkout
from trunkwright._errors import UsageError
from trunkwright.forge._access import Access
from trunkwright.forge._github import GitHub
from trunkwright.forge._model import Event

_GITHUB_COM = "https://github.com"
_REPOSITORY = r"[\w.-]+/[\w.-]+"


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


def _urls(environ: Mapping[str, str]) -> tuple[str, str]:
    """Return the API's URL and the server's.

    One set alone must not leave the other at github.com.
    """
    api, server = _url(environ, "GITHUB_API_URL"), _url(environ, "GITHUB_SERVER_URL")
    if api and not server:
        server = api.removesuffix("/api/v3").replace("://api.", "://")
    if not api and server not in (None, _GITHUB_COM):
        raise UsageError("GITHUB_API_URL is not set, though GITHUB_SERVER_URL is")
    return api or "https://api.github.com", server or _GITHUB_COM


def repository_at(url: str, environ: Mapping[str, str]) -> str:
    """Return the repository in a web or git URL, which must be on the configured server."""
    server = urlsplit(_urls(environ)[1]).hostname
    form = rf"(?:\w+://)?(?:[^@/]+@)?([\w.-]+)(?::\d+/|[:/])({_REPOSITORY})"
    match = re.match(form, url)
    if not match or match[1].lower() != server:
        raise UsageError(
            f"the repository is not on {server}; set GITHUB_API_URL and GITHUB_REPOSITORY"
        )
    return match[2].removesuffix(".git")


def repository_here(environ: Mapping[str, str]) -> str | None:
    """Return the checkout's repository, unless GITHUB_REPOSITORY is to name it."""
    origin = None if environ.get("GITHUB_REPOSITORY") else _checkout.origin_url()
    return origin and repository_at(origin, environ)


def connect(environ: Mapping[str, str], repository: str | None = None) -> GitHub:
    """Return a `GitHub` for the repository and the token that the environment names."""
    repository = repository or _required(environ, "GITHUB_REPOSITORY", "OWNER/REPO")
    if not re.fullmatch(_REPOSITORY, repository, re.ASCII):
        raise UsageError(f"the repository must be OWNER/REPO, not {repository!r}")
    token = _required(environ, "GITHUB_TOKEN", "a token for the repository")
    job_token = environ.get("TRUNKWRIGHT_JOB_TOKEN", "").strip()
    for name, value in {
        "GITHUB_TOKEN": token,
        "TRUNKWRIGHT_JOB_TOKEN": job_token,
    }.items():
        if not re.fullmatch("[!-~]*", value):
            raise UsageError(f"{name} holds a space or a character that no token has")
    api_url, server_url = _urls(environ)
    graphql_url = _url(environ, "GITHUB_GRAPHQL_URL")
    return GitHub(
        Access(repository, api_url, graphql_url, server_url, token, job_token)
    )


def read_event(environ: Mapping[str, str]) -> Event:
    """Read the event that started this job."""
    name = _required(environ, "GITHUB_EVENT_NAME", "an event's name, such as schedule")
    if not (path := environ.get("GITHUB_EVENT_PATH")):
        return Event(name, None)
    try:
        payload = json.loads(Path(path).read_bytes())
    except (OSError, ValueError, RecursionError) as error:
        raise UsageError(f"cannot read the event in {path}: {error}") from None
    match payload:
        case {"issue": {"number": int(n)}} | {"pull_request": {"number": int(n)}}:
            return Event(name, n if 0 < n < 2**31 else None)
        case {"workflow_run": dict(run)} | {"check_suite": dict(run)}:
            commit, branch = (
                str(run.get(k) or "") for k in ("head_sha", "head_branch")
            )
            return Event(
                name, None, commit, branch, is_rerun=run.get("run_attempt", 1) != 1
            )
        case {"sha": str(commit)}:
            return Event(name, None, commit)
        case {"inputs": {"retries": str(count)}} if re.fullmatch("[0-9]{1,3}", count):
            return Event(name, retries=int(count))
        case dict():
            return Event(name, None)
    raise UsageError(f"the event in {path} is not a JSON object")
