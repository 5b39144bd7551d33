"""HTTP through PyGithub, with no retries.

PyGithub would repeat a POST or a PUT after a 502, though the first may have taken
effect. Here a failure is raised, and the caller reads again before it writes again.
"""

import re
import time
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any
from urllib.parse import parse_qsl, urlsplit

import github
import requests

from trunkwright import __version__
from trunkwright.forge._access import Access
from trunkwright.forge._errors import ForgeError, Rejected, TooSlow
from trunkwright.forge._quota import Quota, RateLimited, rate_limited, read_quota

# A JSON object, as GitHub sends or takes it.
Json = dict[str, Any]
# The most entries that GitHub gives in one page.
PAGE = 100
MAX_PAGES = 50
_REFUSALS = ("UNPROCESSABLE", "FORBIDDEN")
_SAYS_LIMITED = re.compile("rate limit|abuse detection", re.IGNORECASE)


def pause(seconds: float) -> None:
    """Sleep. Every wait for GitHub goes through here."""
    time.sleep(seconds)


class Client:
    """Sends requests with one token, and notes the quota and the server's clock."""

    def __init__(self, access: Access, token: str) -> None:
        self._github = github.Github(
            auth=github.Auth.Token(token),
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
        self.requests = 0
        self.quotas: dict[str, Quota] = {}
        # Only a classic PAT has any.
        self.scopes: frozenset[str] | None = None

    def close(self) -> None:
        self._github.close()

    def request(
        self, verb: str, path: str, body: Json | None = None, query: Json | None = None
    ) -> Any:
        return self._send(verb, path, body, query)[1]

    def pages(
        self, path: str, query: Json | None = None, key: str | None = None
    ) -> Iterator[Json]:
        """Yield a REST list's entries. A page is fetched only once it is reached."""
        query = {"per_page": PAGE, **(query or {})}
        for _ in range(MAX_PAGES):
            headers, entries = self._send("GET", path, None, query)
            yield from entries[key] if key else entries
            following = re.search(r'<([^>]+)>; rel="next"', headers.get("link", ""))
            if not following:
                return
            query = dict(parse_qsl(urlsplit(following[1]).query))

    def download(self, path: str, most_bytes: int) -> bytes:
        """Download what GitHub redirects to, from a host that must not see the token."""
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

    def graphql(
        self, query: str, variables: Json, tolerates_gaps: bool = False
    ) -> Json:
        """Send a query.

        With `tolerates_gaps`, a thread that GitHub cannot describe comes back null.
        """
        body = {"query": query, "variables": variables}
        headers, answer = self._send("POST", self._graphql_url, body, None, "graphql")
        answer = answer or {}
        errors = [e for e in answer.get("errors", ()) if not _is_harmless(e)]
        if any(_SAYS_LIMITED.search(error["message"]) for error in errors):
            raise rate_limited(headers, self.now)
        if any("Resource limits" in error["message"] for error in errors):
            raise TooSlow("GitHub gave a query up, as it took too long")
        if tolerates_gaps:
            errors = [error for error in errors if not _is_about_one_thread(error)]
        if errors or not answer.get("data"):
            reasons = "; ".join(dict.fromkeys(error["message"] for error in errors))
            is_refusal = errors and all(e.get("type") in _REFUSALS for e in errors)
            if is_refusal and query.startswith("mutation"):
                raise Rejected("a change", 422, reasons)
            raise ForgeError(f"GitHub refused a query: {reasons or 'no data'}")
        data: Json = answer["data"]
        return data

    def _send(
        self,
        verb: str,
        path: str,
        body: Json | None,
        query: Json | None,
        resource: str = "core",
    ) -> tuple[Json, Any]:
        quota = self.quotas.get(resource)
        if quota and not quota.remaining and quota.resets_at > self.now:
            raise RateLimited(quota.resets_at)
        self.requests += 1
        what = f"{verb} {urlsplit(path).path}"
        try:
            headers, data = self._github.requester.requestJsonAndCheck(
                verb, path, parameters=query, input=body
            )
        except github.GithubException as error:
            self._note(error.headers or {})
            raise _translate(what, error, self.now) from None
        # PyGithub raises the last three for broken JSON, redirects and foreign URLs.
        except (
            requests.RequestException,
            ValueError,
            RuntimeError,
            AssertionError,
        ) as error:
            raise ForgeError(f"no answer from GitHub to {what}: {error}") from None
        self._note(headers)
        return headers, data

    def _note(self, headers: Mapping[str, str]) -> None:
        if "date" in headers:
            self.now = parsedate_to_datetime(headers["date"])
        if quota := read_quota(headers):
            self.quotas[quota.resource] = quota
        if "x-oauth-scopes" in headers:
            self.scopes = frozenset(re.findall(r"[\w:]+", headers["x-oauth-scopes"]))


def _is_about_one_thread(error: Json) -> bool:
    """Return whether the error concerns one thread.

    A missing permission concerns them all.
    """
    return len(error.get("path") or ()) > 2 and error.get("type") != "FORBIDDEN"


def _is_harmless(error: Json) -> bool:
    """Return whether the error leaves the answer usable.

    That is so for a fork that its organisation hides, a number that is no issue, and a
    branch's protection that the token may not read, where a push then finds out.
    """
    path = error.get("path") or []
    no_such_thread = error.get("type") == "NOT_FOUND" and len(path) == 2
    hidden = {
        "headRepository",
        "headRepositoryOwner",
        "refUpdateRule",
        "repositoryRuleset",
        "rules",
    }
    return no_such_thread or bool(hidden & set(path))


def _translate(what: str, error: github.GithubException, now: datetime) -> Exception:
    data = error.data if isinstance(error.data, dict) else {}
    reason = str(data.get("message") or "no reason given")
    # "Validation Failed" keeps its cause in a list.
    causes = (e.get("message") for e in data.get("errors") or () if isinstance(e, dict))
    reason = ": ".join([reason, *filter(None, causes)])
    headers = error.headers or {}
    says_limited = "retry-after" in headers or _SAYS_LIMITED.search(reason)
    if error.status == 429 or (error.status == 403 and says_limited):
        return rate_limited(headers, now)
    if error.status >= 500 or error.status in (401, 408):
        kind = TooSlow if error.status in (502, 504) else ForgeError
        return kind(f"GitHub answered {what} with {error.status}: {reason}")
    return Rejected(what, error.status, reason)
