"""Completes the lists in a GraphQL answer, many of them in each request."""

from collections.abc import Iterator
from typing import Any

from trunkwright.forge import _queries
from trunkwright.forge._client import MAX_PAGES, PAGE, Client, Json
from trunkwright.forge._errors import ForgeError

MAX_ENTRIES = MAX_PAGES * PAGE
_LISTS_PER_REQUEST = 10


def is_whole(connection: Json | None) -> bool:
    return connection is not None and not connection["pageInfo"]["hasNextPage"]


def _unfinished(value: Any) -> Iterator[tuple[Json, _queries.Connection]]:
    if isinstance(value, dict):
        for connection in _queries.CONNECTIONS.get(value.get("__typename", ""), ()):
            page = value.get(connection.name)
            if page and not is_whole(page):
                yield value, connection
        value = list(value.values())
    if isinstance(value, list):
        for item in value:
            yield from _unfinished(item)


def complete(client: Client, data: Any, at_once: int = _LISTS_PER_REQUEST) -> None:
    """Extend each list in place, to its end or to MAX_ENTRIES."""
    queue = list(_unfinished(data))
    while queue:
        batch, queue = queue[:at_once], queue[at_once:]
        variables = {}
        for i, (owner, connection) in enumerate(batch):
            variables[f"id{i}"] = owner["id"]
            variables[f"after{i}"] = owner[connection.name]["pageInfo"]["endCursor"]
        query = _queries.next_pages([(o["__typename"], c) for o, c in batch])
        answer = client.graphql(query, variables)
        for i, (owner, connection) in enumerate(batch):
            node = answer[f"p{i}"]
            if not node or node.get("headRefOid") != owner.get("headRefOid"):
                raise ForgeError("a pull request changed while it was being read")
            page, whole = node[connection.name], owner[connection.name]
            whole["nodes"] += page["nodes"]
            whole["pageInfo"] = page["pageInfo"]
            queue += _unfinished(page["nodes"])
            if not is_whole(whole) and len(whole["nodes"]) < MAX_ENTRIES:
                queue.append((owner, connection))
