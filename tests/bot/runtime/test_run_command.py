"""`trunkwright run` as a command: its environment, its log and its exit status."""

import base64

import pytest

from tests.support.sandbox.server import Fault
from trunkwright._cli import main


def test_a_run_works_with_enterprise_server_urls(repo):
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


def test_the_job_log_holds_no_token_and_no_workflow_command(repo, capfd):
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


def test_an_incomplete_answer_from_github_merges_nothing(repo, monkeypatch, capsys):
    pr = repo.open_pr()
    pr.write("@bot merge")
    monkeypatch.setattr(
        "tests.support.sandbox.graph._Graph.job", lambda self, job: None
    )
    assert repo.run("schedule") == 1 and not pr.merged
    assert "left a part of its answer out" in capsys.readouterr().err
