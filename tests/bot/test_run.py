"""`trunkwright run` and `trunkwright explain` as commands, and trunk's CI."""

import base64

import pytest

from tests.programs import clone
from tests.sandbox.server import Fault
from trunkwright._cli import main

DISPATCHABLE = "on: [push, workflow_dispatch]\n"


@pytest.fixture
def environment(repo, monkeypatch):
    for name, value in (repo.environment | {"GITHUB_EVENT_NAME": "schedule"}).items():
        monkeypatch.setenv(name, value)
    for name in ("GITHUB_EVENT_PATH", "GITHUB_GRAPHQL_URL"):
        monkeypatch.delenv(name, raising=False)
    return monkeypatch


def dispatches(repo):
    return [
        (s.file, s.sha) for s in repo.state.suites if s.event == "workflow_dispatch"
    ]


def test_a_landing_by_github_token_starts_trunks_ci(repo):
    repo.commit(
        {
            ".github/workflows/ci.yml": DISPATCHABLE,
            ".github/workflows/old.yml": "on: push",
        }
    )
    repo.configure("trunk_workflows: [old.yml, ci.yml]")
    reply = repo.open_pr().comment("@bot merge")
    assert dispatches(repo) == [("ci.yml", repo.tip())]
    assert (
        "could not start `old.yml`" in reply and "`workflow_dispatch` trigger" in reply
    )


def test_other_landings_start_their_own_ci_or_are_not_trunks(repo):
    repo.commit({".github/workflows/ci.yml": DISPATCHABLE})
    repo.configure("trunk_workflows: [ci.yml]")
    repo.set_branch("release", repo.tip())
    assert "Merged" in repo.open_pr(base="release").comment("@bot merge")
    repo.use_app()
    assert "Merged" in repo.open_pr().comment("@bot merge")
    assert dispatches(repo) == []


def test_enterprise_server_urls(repo):
    pr = repo.open_pr()
    pr.write("@bot merge")
    api = {"GITHUB_API_URL": f"{repo.sandbox.url}/api/v3/"}
    assert (
        repo.run(
            "schedule", **api, GITHUB_GRAPHQL_URL=f"{repo.sandbox.url}/api/graphql"
        )
        == 0
    )
    assert pr.merged and all(r.path.startswith("/api/") for r in repo.sandbox.traffic)


@pytest.mark.parametrize(
    "name, value, message",
    [
        ("GITHUB_TOKEN", "", "GITHUB_TOKEN is not set"),
        ("GITHUB_TOKEN", "two\nlines", "no token has"),
        ("GITHUB_REPOSITORY", "project", "OWNER/REPO"),
        ("GITHUB_EVENT_NAME", "", "GITHUB_EVENT_NAME is not set"),
        ("GITHUB_EVENT_PATH", "missing.json", "cannot read the event"),
        ("GITHUB_EVENT_PATH", __file__, "cannot read the event"),
        ("GITHUB_API_URL", "localhost", "must be an http"),
        ("GITHUB_API_URL", "", "GITHUB_API_URL is not set"),
    ],
)
def test_a_faulty_environment_is_named(environment, capsys, name, value, message):
    environment.setenv(name, value)
    assert main(["run"]) == 2
    assert message in capsys.readouterr().err


@pytest.mark.parametrize(
    "name, value, message",
    [
        ("GITHUB_TOKEN", "expired", "Bad credentials"),
        ("GITHUB_REPOSITORY", "example/other", "Could not resolve"),
    ],
)
def test_githubs_refusal_is_named(environment, capsys, name, value, message):
    environment.setenv(name, value)
    assert main(["run"]) == 1
    assert message in capsys.readouterr().err


def test_the_log_holds_no_token_and_no_workflow_command(repo, capfd):
    secret = repo.bot_token.secret
    pr = repo.open_pr()
    pr.comment("@bot ##[error]x")
    pr.write("@bot rebase")
    fault = Fault(500, f"oops\n::error::{secret}")
    repo.sandbox.interceptor = lambda request: fault if request.is_git else None
    assert repo.run("schedule") == 1
    log = "".join(capfd.readouterr())
    encoded = base64.b64encode(f"x-access-token:{secret}".encode()).decode()
    assert (
        "oops" in log and secret not in log and encoded not in log and "##[" not in log
    )
    assert all(line.startswith("trunkwright: ") for line in log.splitlines())


def test_one_broken_pull_request_does_not_hold_up_another(repo):
    locked, fine = repo.open_pr(approved_by=None), repo.open_pr()
    locked.write("@bot merge")
    fine.write("@bot merge")
    fault = Fault(403, "Unable to create comment because issue is locked.")
    repo.sandbox.interceptor = lambda r: (
        fault if r.path.endswith("/1/comments") else None
    )
    assert repo.run("schedule") == 1 and fine.merged


def test_a_missing_permission_is_answered(repo):
    repo.create_labels("bug")
    fault = Fault(403, "Resource not accessible by integration")
    repo.sandbox.interceptor = lambda r: fault if r.path.endswith("/labels") else None
    assert "permissions of the bot's token" in repo.open_pr().comment("@bot label bug")


def test_explain_prints_the_decision_and_changes_nothing(repo, environment, capsys):
    ready, refused = repo.open_pr(), repo.open_pr(approved_by=None)
    waiting = repo.open_pr(checks={"flaky": "failure", "test": "pending"})
    waiting.comment("@bot merge -i")
    ready.write("@bot merge")
    repo.sandbox.traffic.clear()
    for argument, expected in [
        ("1", "would land now.\nRule: `default`.\nApproved by `maintainer`."),
        (f"#{refused.number}", "needs an approval"),
        (f"{waiting.url}/files", "The waiting merge by `author` would wait"),
    ]:
        assert main(["explain", argument]) == 0
        assert expected in capsys.readouterr().out
    assert not any(request.is_write for request in repo.sandbox.traffic)


@pytest.mark.parametrize("argument, status", [("99", 1), ("1", 1), ("main", 2)])
def test_explain_names_what_is_no_pull_request(
    repo, environment, capsys, argument, status
):
    repo.open_issue()
    assert main(["explain", argument]) == status
    assert "pull request" in capsys.readouterr().err


def test_explain_finds_the_repository_from_the_checkout(
    repo, environment, capsys, tmp_path
):
    repo.open_pr()
    environment.chdir(clone(repo.sandbox, tmp_path))
    environment.delenv("GITHUB_REPOSITORY")
    environment.delenv("GITHUB_SERVER_URL")
    assert main(["explain", "1"]) == 0 and "would land" in capsys.readouterr().out


def test_explain_does_not_take_another_servers_url_for_this_ones(
    repo, environment, capsys
):
    repo.open_pr()
    assert main(["explain", "https://other.example/example/project/pull/1"]) == 2
    assert "not on 127.0.0.1" in capsys.readouterr().err


def test_an_answer_with_a_hole_merges_nothing(repo, monkeypatch, capsys):
    pr = repo.open_pr()
    pr.write("@bot merge")
    monkeypatch.setattr("tests.sandbox.graph._Graph.job", lambda self, job: None)
    assert repo.run("schedule") == 1 and not pr.merged
    assert "left a part of its answer out" in capsys.readouterr().err
