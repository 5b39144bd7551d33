"""What GitHub's headers say of a token's rate limits."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from trunkwright._errors import TrunkwrightError

# What GitHub asks for where it names no time.
_UNTOLD_WAIT = timedelta(minutes=1)


@dataclass(frozen=True)
class Quota:
    """One hourly limit: `core` counts REST requests, and `graphql` points."""

    resource: str
    limit: int
    remaining: int
    resets_at: datetime

    @property
    def share_left(self) -> float:
        return self.remaining / max(self.limit, 1)


class RateLimited(TrunkwrightError):
    """Nothing changed, and nothing more may be sent for now.

    It is no `ForgeError`, so that nothing takes it for one thread's trouble.
    """

    def __init__(self, until: datetime, retry_after: int | None = None) -> None:
        super().__init__(
            f"GitHub's rate limit is reached until {until:%Y-%m-%d %H:%M:%S} UTC"
        )
        self.until = until
        self.retry_after = retry_after


def read_quota(headers: Mapping[str, str]) -> Quota | None:
    """Return the quota that the headers tell of, or None from a server that has no limits."""
    try:
        return Quota(
            headers["x-ratelimit-resource"],
            int(headers["x-ratelimit-limit"]),
            int(headers["x-ratelimit-remaining"]),
            datetime.fromtimestamp(int(headers["x-ratelimit-reset"]), UTC),
        )
    except (KeyError, ValueError):
        return None


def rate_limited(headers: Mapping[str, str], now: datetime) -> RateLimited:
    """Return the error for a refusal, with the wait that GitHub's documentation gives."""
    if (seconds := headers.get("retry-after", "")).isdecimal():
        return RateLimited(now + timedelta(seconds=int(seconds)), int(seconds))
    quota = read_quota(headers)
    is_spent = quota and not quota.remaining
    return RateLimited(quota.resets_at if quota and is_spent else now + _UNTOLD_WAIT)
