import json

import pytest
from github import Auth, Github
from jsonschema import Draft4Validator, ValidationError

from tests.support.sandbox.rest import ROUTES


def allow_nulls(node):
    """Rewrite OpenAPI's `nullable` as JSON Schema says it."""
    if isinstance(node, list):
        return [allow_nulls(item) for item in node]
    if not isinstance(node, dict):
        return node
    plain = {key: allow_nulls(value) for key, value in node.items()}
    return (
        {"anyOf": [plain, {"type": "null"}]} if node.get("nullable") is True else plain
    )


class Contract:
    def __init__(self, openapi):
        self.paths, self.components = openapi["paths"], allow_nulls(
            openapi["components"]
        )

    def follow(self, node):
        if "$ref" not in node:
            return node
        section, name = node["$ref"].split("/")[-2:]
        return self.components[section][name]

    def validate(self, described, value):
        schema = allow_nulls(
            self.follow(described)["content"]["application/json"]["schema"]
        )
        Draft4Validator({"allOf": [schema], "components": self.components}).validate(
            value
        )

    def hold(self, request):
        # PyGithub uses an older alias, which the description mentions only in prose.
        route = request.route.replace("/statuses/{ref}", "/commits/{ref}/statuses")
        operation = self.paths[route][request.method.lower()]
        parameters = {self.follow(p)["name"] for p in operation.get("parameters", ())}
        assert set(request.query) <= parameters, request.path
        if request.body and request.method != "GET":
            self.validate(operation["requestBody"], json.loads(request.body))
        # With no status, the sandbox dropped the line after it had its answer ready.
        status = str(request.status or min(operation["responses"]))
        # The description leaves out that a hidden repository gives 404 everywhere.
        if status not in ("204", "302", "404"):
            self.validate(operation["responses"][status], request.answer)


@pytest.fixture(scope="module")
def contract(openapi):
    return Contract(openapi)


def use_every_route(repo):
    """As a person with PyGithub would."""
    options = {"seconds_between_requests": None, "seconds_between_writes": None}
    token = Auth.Token(repo.token("maintainer").secret)
    client = Github(base_url=repo.sandbox.url, auth=token, **options)
    assert client.get_user().login == client.get_user("maintainer").login
    project = client.get_repo("example/project")
    assert project.create_fork().full_name == "maintainer/project"
    sha = repo.commit({"by_hand.py": ""}, "by-hand")
    assert project.get_branch("by-hand").commit.sha == sha
    pull = project.create_pull("main", "by-hand", title="By hand")
    pull.edit(title="Renamed")
    assert [p.title for p in project.get_pulls()][0] == project.get_pull(
        pull.number
    ).title
    assert [commit.sha for commit in pull.get_commits()] == [sha]
    review = pull.create_review(body="Hm.", event="COMMENT")
    review.dismiss("Never mind.")
    assert [r.state for r in pull.get_reviews()] == ["DISMISSED"]
    commit = project.get_commit(sha)
    commit.create_status("success", context="ci")
    assert commit.get_statuses()[0].state == commit.get_combined_status().state
    assert client.requester.requestJsonAndCheck("GET", f"{commit.url}/statuses")[1]
    project.create_check_run("scan", sha).edit(conclusion="success")
    assert commit.get_check_runs()[0].conclusion == "success"
    assert project.compare("main", "by-hand").ahead_by == 1
    assert pull.merge().merged and pull.is_merged()
    assert project.get_commits()[0].sha == repo.tip()
    reference = project.get_git_ref("heads/by-hand")
    assert reference.object.sha == sha
    reference.delete()
    project.create_label("new", "ededed")
    issue = project.create_issue("Trouble", labels=[project.get_label("new")])
    assert project.get_issues(labels=["new"])[0].number == issue.number
    assert [label.name for label in project.get_labels()][-1] == issue.get_labels()[
        0
    ].name
    issue.get_comment(issue.create_comment("First").id).edit("Second")
    assert issue.get_comments()[0].body == "Second"
    issue.edit(state="closed")
    assert project.get_issue(issue.number).state == "closed"
    run = repo.hub.start_suite(repo.state, repo.tip(), "Reports")
    repo.hub.report_job(run, "test", "failure").steps = [("Run pytest", "failure")]
    repo.hub.upload_artifact(run, "junit", b"zip")
    (listed,) = project.get_workflow_runs(head_sha=repo.tip())
    request = client.requester.requestJsonAndCheck
    assert request("GET", f"{listed.url}/jobs")[1]["jobs"][0]["steps"]
    (artifact,) = request("GET", f"{listed.url}/artifacts")[1]["artifacts"]
    assert "location" in request("GET", artifact["archive_download_url"])[0]
    project.remove_from_collaborators("author")
    assert project.get_collaborator_permission("author") == "read"


def test_every_route_keeps_to_githubs_description_both_ways(
    repo, bot_traffic, contract
):
    traffic = bot_traffic + repo.requests_of(lambda: use_every_route(repo))
    rest = [request for request in traffic if request.route != "/graphql"]
    for request in rest:
        contract.hold(request)
    served = {(r.method, r.route) for r in rest if r.status != 404}
    assert served == {(method, template) for method, template, *_ in ROUTES}


def test_a_request_or_an_answer_that_breaks_the_description_is_noticed(repo, contract):
    issue = repo.open_issue()
    traffic = repo.requests_of(lambda: issue.comment("@bot help"))
    request = next(r for r in traffic if r.is_write and r.path.endswith("comments"))
    contract.hold(request)
    body, request.body = request.body, b'{"text": "misnamed"}'
    with pytest.raises(ValidationError):
        contract.hold(request)
    request.body, request.answer = body, request.answer | {"id": "text"}
    with pytest.raises(ValidationError):
        contract.hold(request)
