"""Shares out the hour's quota, and each run's time, by what matters most."""

import enum
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta

from trunkwright.forge import GitHub

# What one run does for all those who cannot write, counted in requests.
OUTSIDERS_ALLOWANCE = 25
# How many of them a run looks up, in case one is a writer whom GitHub does not flag.
_MOST_VAIN_LOOKUPS = 5
_SOON = timedelta(minutes=1)
# GitHub takes 500 new comments an hour, and no header counts them. Once this many
# requests are spent, outsiders get only so many replies in a while.
_MANY_REQUESTS, _MANY_REPLIES = 300, 20
# The while in which replies to outsiders are counted.
REPLY_WINDOW = timedelta(minutes=10)


class Priority(enum.Enum):
    """Each kind of work, with the share of the quota that it leaves for those above."""

    LANDING = 0.0
    ANSWER = 0.1
    OUTSIDER = 0.3
    COSMETIC = 0.4
    # Looking at a few more of the merges that wait for a person.
    IDLE = 0.7
    # Looking again where probably nothing is new.
    SPARE = 0.9


class Budget:
    """Decides which work a run can afford, and when the bot should run again."""

    def __init__(self, github: GitHub) -> None:
        self._github = github
        self._writers: dict[str, bool] = {}
        self._vain_lookups = 0
        self._members: set[str] = set()
        # Within REPLY_WINDOW, as far as the summaries show.
        self.replies_to_outsiders = 0
        self._spent: Counter[str | None] = Counter()
        self._payer: str | None = None
        self._requests_charged = 0
        # The kinds of work that had to be left, and until when.
        self.postponed: dict[Priority, datetime] = {}
        # When the bot should run again, though no event may come.
        self.wake_at: datetime | None = None
        self.wants_retry = False
        # What features have for the job's summary, by heading.
        self.reports: dict[str, str] = {}
        # How many runs in a row have now been started because the one before failed.
        self.retries = 0

    def can_write(self, login: str) -> bool:
        if login not in self._writers:
            self._writers[login] = self._github.can_write(login)
        return self._writers[login]

    def wake(self, at: datetime) -> None:
        self.wake_at = min(at, self.wake_at or at)

    def _short_until(self, priority: Priority) -> datetime | None:
        short = (q for q in self._github.quotas if q.share_left < priority.value)
        times = [quota.resets_at for quota in short]
        is_talkative = self.replies_to_outsiders >= _MANY_REPLIES and any(
            quota.resource == "core" and quota.limit - quota.remaining >= _MANY_REQUESTS
            for quota in self._github.quotas
        )
        if priority is Priority.OUTSIDER and is_talkative:
            times.append(self._github.now + REPLY_WINDOW)
        return max(times, default=None)

    def allows(self, priority: Priority) -> bool:
        return self._short_until(priority) is None

    def _postpone(self, priority: Priority, until: datetime) -> None:
        self.postponed[priority] = until
        if priority is not Priority.COSMETIC:
            self.wake(until)

    def stop_until(self, time: datetime) -> None:
        """Send nothing more before that time, because GitHub has refused."""
        self.postponed, self.wake_at = {Priority.LANDING: time}, time

    def claim(self, priority: Priority) -> bool:
        """Return whether such work may go ahead. If not, the run's summary says so."""
        if until := self._short_until(priority):
            self._postpone(priority, until)
        return until is None

    def claim_amounts(self, points: int, requests: int) -> bool:
        """Return whether so much is left for a landing. If not, the bot is woken when it is."""
        wanted = {"graphql": points, "core": requests}
        # What would never fit waits for a fresh hour, which is the most that it can get.
        short = [
            quota.resets_at
            for quota in self._github.quotas
            if quota.remaining < wanted.get(quota.resource, 0)
            and quota.share_left < Priority.SPARE.value
        ]
        if short:
            self._postpone(Priority.LANDING, max(short))
        return not short

    def add_work(self, requests: int) -> None:
        """Charge for time in git, or for requests that were sent before the payer was known."""
        self._spent[self._payer] += requests

    def _settle(self) -> None:
        self.add_work(self._github.requests - self._requests_charged)
        self._requests_charged = self._github.requests

    @contextmanager
    def charged_to(self, login: str | None) -> Iterator[None]:
        self._settle()
        earlier, self._payer = self._payer, login
        try:
            yield
        finally:
            self._settle()
            self._payer = earlier

    def renew_allowance(self) -> None:
        """Start the allowance afresh for a second pass, or a failing command would
        never be given up.
        """
        self._spent.clear()

    def _has_allowance(self) -> bool:
        self._settle()
        spent = (
            n for who, n in self._spent.items() if who and not self._writers.get(who)
        )
        return sum(spent) < OUTSIDERS_ALLOWANCE and self.allows(Priority.OUTSIDER)

    def turns_out_to_write(self, login: str, is_member: bool) -> bool:
        if login not in self._writers and (
            is_member or self._vain_lookups < _MOST_VAIN_LOOKUPS
        ):
            self._vain_lookups += not self.can_write(login)
        return self._writers.get(login, False)

    def admits(self, login: str, is_member: bool, priority: Priority) -> bool:
        """Return whether to work for this person now.

        Everyone counts as an outsider until the allowance is gone, so that an ordinary
        run looks nobody up.
        """
        if is_member:
            self._members.add(login)
        if not self.allows(priority):
            return False
        if self._has_allowance() or self.turns_out_to_write(login, is_member):
            return True
        # What was spent for writers is given back.
        for payer in sorted(self._members.intersection(self._spent)):
            self.can_write(payer)
        return self._has_allowance()

    def leave(self, priority: Priority, needs: Priority = Priority.OUTSIDER) -> None:
        """Notes work that was not admitted, and has the bot woken when `needs` is met."""
        if self.claim(priority) and priority is not Priority.COSMETIC:
            time = self._short_until(needs) or self._github.now + _SOON
            self._postpone(Priority.OUTSIDER, time)
