"""HTTP through PyGithub, with no retries and no sleeping.

PyGithub would repeat a POST or a PUT after a 502, though the first may have taken
effect. Here a failure is raised, and the caller reads again before it writes again.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any
from urllib.parse import parse_qsl, urlsplit

import github
import requests

from trunkwright import __version__
from trunkwright._errors import TrunkwrightError

Json = dict[str, Any]
PAGE = 100
MAX_PAGES = 50


@dataclass(frozen=True)
class Access:
    repository: str
    api_url: str
    graphql_url: str | None
    server_url: str
    token: str = field(repr=False)

    def git_url(self, repository: str) -> str:
        return f"{self.server_url}/{repository}.git"


class ForgeError(TrunkwrightError):
    """No clear answer: the request may or may not have taken effect."""


class Rejected(ForgeError):
    """GitHub said no, and nothing changed."""

    def __init__(self, what: str, status: int, reason: str) -> None:
        super().__init__(f"GitHub refused {what} ({status}): {reason}")
        self.status = status
        self.reason = reason


class Client:
    def __init__(self, access: Access) -> None:
        self._github = github.Github(
            auth=github.Auth.Token(access.token),
            base_url=access.api_url,
            api_version="2022-11-28",
            user_agent=f"trunkwright/{__version__}",
            timeout=30,
            retry=None,
            seconds_between_requests=None,
            seconds_between_writes=None,
        )
        self._graphql_url = access.graphql_url or self._github.requester.graphql_url
        # The server's clock at its last answer, since the runner's may differ.
        self.now = datetime.now(UTC)

    def close(self) -> None:
        self._github.close()

    def request(
        self, verb: str, path: str, body: Json | None = None, query: Json | None = None
    ) -> Any:
        return self._send(verb, path, body, query)[1]

    def pages(self, path: str, query: Json | None = None) -> Iterator[Json]:
        """A REST list's entries. A page is fetched only once it is reached."""
        query = {"per_page": PAGE, **(query or {})}
        for _ in range(MAX_PAGES):
            headers, entries = self._send("GET", path, None, query)
            yield from entries
            following = re.search(r'<([^>]+)>; rel="next"', headers.get("link", ""))
            if not following:
                return
            query = dict(parse_qsl(urlsplit(following[1]).query))

    def download(self, path: str, most_bytes: int) -> bytes:
        """What GitHub redirects to, on a host that must not see the token."""
        headers, _ = self._send("GET", path, None, None)
        content = bytearray()
        try:
            with requests.get(
                headers.get("location", ""), stream=True, timeout=30
            ) as got:
                if got.status_code in (404, 410):
                    raise Rejected(f"GET {path}", got.status_code, "it is gone")
                got.raise_for_status()
                for chunk in got.iter_content(2**16):
                    content += chunk
                    if len(content) >= most_bytes:
                        break
        except requests.RequestException as error:
            # The error's own words hold the signed URL.
            raise ForgeError(
                f"could not download {path}: {type(error).__name__}"
            ) from None
        return bytes(content)

    def graphql(self, query: str, variables: Json) -> Json:
        body = {"query": query, "variables": variables}
        answer = self.request("POST", self._graphql_url, body) or {}
        errors = [e for e in answer.get("errors", ()) if not _is_harmless(e)]
        if errors or not answer.get("data"):
            reasons = "; ".join(dict.fromkeys(error["message"] for error in errors))
            raise ForgeError(f"GitHub refused a query: {reasons or 'no data'}")
        data: Json = answer["data"]
        return data

    def _send(
        self, verb: str, path: str, body: Json | None, query: Json | None
    ) -> tuple[Json, Any]:
        what = f"{verb} {urlsplit(path).path}"
        try:
            headers, data = self._github.requester.requestJsonAndCheck(
                verb, path, parameters=query, input=body
            )
        except github.GithubException as error:
            raise _translate(what, error) from None
        # PyGithub raises the last three for broken JSON, redirects and foreign URLs.
        except (
            requests.RequestException,
            ValueError,
            RuntimeError,
            AssertionError,
        ) as error:
            raise ForgeError(f"no answer from GitHub to {what}: {error}") from None
        if "date" in headers:
            self.now = parsedate_to_datetime(headers["date"])
        return headers, data


def _is_harmless(error: Json) -> bool:
    """A fork that its organisation hides, or a number that is no issue.

    Or a branch's protection that the token may not read: a push then finds out.
    """
    path = error.get("path") or []
    no_such_thread = error.get("type") == "NOT_FOUND" and len(path) == 2
    hidden = {
        "headRepository",
        "headRepositoryOwner",
        "refUpdateRule",
        "repositoryRuleset",
    }
    return no_such_thread or bool(hidden & set(path))


def _translate(what: str, error: github.GithubException) -> ForgeError:
    data = error.data if isinstance(error.data, dict) else {}
    reason = str(data.get("message") or "no reason given")
    # "Validation Failed" keeps its cause in a list.
    causes = (e.get("message") for e in data.get("errors") or () if isinstance(e, dict))
    reason = ": ".join([reason, *filter(None, causes)])
    is_throttled = error.status in (408, 429) or "rate limit" in reason.lower()
    if error.status >= 500 or error.status == 401 or is_throttled:
        return ForgeError(f"GitHub answered {what} with {error.status}: {reason}")
    return Rejected(what, error.status, reason)
