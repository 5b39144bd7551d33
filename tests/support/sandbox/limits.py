"""What GitHub charges for a request, and how it refuses once a limit is spent."""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import datetime, timedelta

import graphql

from tests.support.sandbox.model import Refusal

MOST_NODES = 500_000
HOUR = timedelta(hours=1)
_CREATIONS = {timedelta(minutes=1): 80, HOUR: 500}
_SECONDARY = "You have exceeded a secondary rate limit. Please wait a few minutes."


def price(document, variables):
    """(points, nodes) of a query, from its text alone, as GitHub works them out."""
    parts = document.definitions
    fragments = {d.name.value: d for d in parts if d.kind == "fragment_definition"}

    def arguments(node):
        return {
            a.name.value: graphql.value_from_ast_untyped(a.value, variables or {})
            for a in getattr(node, "arguments", None) or ()
        }

    def walk(owner, repeats):
        """Yields (requests, nodes) for each connection."""
        for node in owner.selection_set.selections if owner.selection_set else ():
            directives = {
                d.name.value: arguments(d)["if"] for d in node.directives or ()
            }
            if directives.get("skip") or not directives.get("include", True):
                continue
            given = arguments(node)
            if size := given.get("first") or given.get("last"):
                yield repeats, repeats * size
            is_spread = node.kind == "fragment_spread"
            inside = fragments[node.name.value] if is_spread else node
            yield from walk(inside, repeats * (size or 1))

    operation = next(d for d in parts if d.kind == "operation_definition")
    connections = list(walk(operation, 1))
    requests = sum(count for count, _ in connections)
    return max(1, math.floor(requests / 100 + 0.5)), sum(n for _, n in connections)


@dataclass
class Window:
    resets_at: datetime
    used: int = 0


class Limits:
    """Each account's hour, for `core` (REST) and for `graphql` apart."""

    def __init__(self, clock):
        self.clock = clock
        # Enterprise Server has no limit by default, and then sends no headers.
        self.is_on = True
        self.hourly = {"actions": 1000, "app": 5000, "pat": 5000}
        # Over all hours, by (login, resource).
        self.spent = Counter()
        self._windows = {}
        self._creations = defaultdict(list)
        self._throttled_until = {}

    def window(self, token, resource):
        key, now = (token.account, resource), self.clock.now()
        if key not in self._windows or self._windows[key].resets_at <= now:
            self._windows[key] = Window(now + HOUR)
        return self._windows[key]

    def leave(self, token, resource, remaining):
        """As if other workflows had used the rest."""
        self.window(token, resource).used = self.hourly[token.kind] - remaining

    def throttle(self, token, seconds):
        until = self.clock.now() + timedelta(seconds=seconds)
        self._throttled_until[token.account] = until

    def headers(self, token, resource):
        if token is None or not self.is_on:
            return {}
        window, limit = self.window(token, resource), self.hourly[token.kind]
        return {
            "X-RateLimit-Limit": str(limit),
            "X-RateLimit-Remaining": str(max(limit - window.used, 0)),
            "X-RateLimit-Used": str(window.used),
            "X-RateLimit-Reset": str(int(window.resets_at.timestamp())),
            "X-RateLimit-Resource": resource,
        }

    def charge(self, token, resource, amount=1):
        """False if the primary limit is spent. A secondary one raises."""
        if token is None:
            return True
        now = self.clock.now()
        self._refuse_until(self._throttled_until.get(token.account, now))
        window = self.window(token, resource)
        if self.is_on and window.used >= self.hourly[token.kind]:
            return False
        window.used += amount
        self.spent[token.account.login, resource] += amount
        return True

    def note_creation(self, token):
        times = self._creations[token.account]
        for span, most in _CREATIONS.items():
            if self.is_on and len(times) >= most:
                self._refuse_until(times[-most] + span)
        times.append(self.clock.now())

    def _refuse_until(self, time):
        if (seconds := int((time - self.clock.now()).total_seconds())) > 0:
            raise Refusal(403, _SECONDARY, {"Retry-After": str(seconds)})
