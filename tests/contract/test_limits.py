"""The sandbox charges and refuses as GitHub's documentation says."""

import graphql
import pytest
import requests

from tests.support.sandbox.limits import price

NESTED = "{ a(first: %d) { b(first: %d) { c(first: %d) { id } } } }"


@pytest.mark.parametrize(
    "query, expected",
    [
        # The sizes of the documentation's example, which costs 51.
        (NESTED % (100, 50, 60), (51, 305_100)),
        ("{ viewer { login } }", (1, 0)),
        (
            "{ a(last: 50) { ...F } } fragment F on T { b(first: 1) c(first: $n) }",
            (1, 550),
        ),
        ("{ a(last: 100) { b(first: 1) c(first: 1) @include(if: false) } }", (1, 200)),
        ("{ a(last: 50) { b(first: 1) c(first: 1) d(first: 1) } }", (2, 200)),
    ],
)
def test_a_query_is_priced_in_points_and_nodes_as_github_documents(query, expected):
    assert price(graphql.parse(query), {"n": 9}) == expected


def send(repo, path, **body):
    headers = {"Authorization": f"Bearer {repo.bot_token.secret}"}
    method = "POST" if body else "GET"
    return requests.request(
        method, repo.sandbox.url + path, json=body or None, headers=headers
    )


def test_each_limit_is_counted_apart_and_refuses_in_its_own_way(repo):
    query, project = "{ viewer { login } }", "/repos/example/project"
    repo.hub.limits.leave(repo.bot_token, "graphql", 1)
    assert "data" in send(repo, "/graphql", query=query).json()
    spent = send(repo, "/graphql", query=query)
    assert (spent.status_code, spent.headers["x-ratelimit-remaining"]) == (200, "0")
    assert spent.json()["errors"][0]["type"] == "RATE_LIMITED"
    assert send(repo, project).headers["x-ratelimit-remaining"] == "999"
    repo.hub.limits.leave(repo.bot_token, "core", 0)
    assert send(repo, project).status_code == 403
    repo.hub.clock.advance(hours=1)
    assert (
        send(repo, project).ok and "data" in send(repo, "/graphql", query=query).json()
    )


def test_a_query_of_too_many_nodes_is_refused(repo):
    query = """{ repository(owner: "example", name: "project") { pullRequests(first: 100) {
        nodes { commits(first: 100) { nodes { commit { authors(first: 100) {
        nodes { name } } } } } } } } }"""
    (error,) = send(repo, "/graphql", query=query).json()["errors"]
    assert error["type"] == "MAX_NODE_LIMIT_EXCEEDED"


def test_the_81st_comment_in_a_minute_is_told_to_wait(repo):
    path = f"/repos/example/project/issues/{repo.open_issue().number}/comments"
    repo.hub.clock.is_stopped = True
    answers = [send(repo, path, body="Hello") for _ in range(81)]
    assert answers[-2].ok and answers[-1].headers["retry-after"] == "60"
