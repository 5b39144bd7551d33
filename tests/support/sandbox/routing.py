"""Matches a request to its REST endpoint, and reads its parameters."""

import re
from dataclasses import dataclass, field
from urllib.parse import unquote, urlencode

from tests.support.sandbox.model import Pull, Refusal

REPO = "/repos/{owner}/{repo}"
ROUTES = []


def found(thing):
    if thing is None:
        raise Refusal(404, "Not Found")
    return thing


@dataclass
class Call:
    hub: object
    shapes: object
    token: object
    url: str
    query: dict
    body: object
    path: dict = field(default_factory=dict)
    headers: dict = field(default_factory=dict)

    @property
    def repo(self):
        return found(self.hub.repos.get("{owner}/{repo}".format(**self.path).lower()))

    @property
    def issue(self):
        number = self.path.get("issue_number") or self.path["pull_number"]
        return found(self.repo.issues.get(int(number)))

    @property
    def pull(self):
        return found(self.issue if isinstance(self.issue, Pull) else None)

    @property
    def issue_and_comment(self):
        pairs = ((i, c) for i in self.repo.issues.values() for c in i.comments)
        wanted = int(self.path["comment_id"])
        return found(next((pair for pair in pairs if pair[1].id == wanted), None))

    @property
    def sha(self):
        return found(self.repo.store.resolve(self.path.get("sha") or self.path["ref"]))

    def page(self, items, shape):
        size = min(int(self.query.get("per_page", 30)), 100)
        number = int(self.query.get("page", 1))
        if len(items) > number * size:
            query = urlencode(self.query | {"page": number + 1})
            self.headers["Link"] = f'<{self.url}?{query}>; rel="next"'
        return [shape(item) for item in items[(number - 1) * size : number * size]]

    def in_state(self, issues):
        state = self.query.get("state", "open")
        return [
            i for i in issues if state in ("all", "closed" if i.closed_at else "open")
        ]


def route(method, template, status=200):
    def parameter(match):
        if match[1].endswith("_number") or match[1] in ("comment_id", "review_id"):
            return f"(?P<{match[1]}>[0-9]+)"
        return f"(?P<{match[1]}>{'.+' if match[1] in ('ref', 'branch', 'name') else '[^/]+'})"

    pattern = re.compile(re.sub(r"\{(\w+)\}", parameter, template))

    def register(handler):
        ROUTES.append((method, template, pattern, status, handler))
        return handler

    return register


def find_route(method, path):
    """(template, status, handler, path parameters)"""
    for verb, template, pattern, status, handler in ROUTES:
        if verb == method and (match := pattern.fullmatch(path)):
            values = {key: unquote(value) for key, value in match.groupdict().items()}
            return template, status, handler, values
    raise Refusal(404, "Not Found")
