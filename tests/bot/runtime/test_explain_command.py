"""`trunkwright explain`."""

import json

import pytest

from tests.support.programs import clone
from tests.support.stacks import open_stack
from trunkwright._cli import main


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


def explained(pr, capsys):
    capsys.readouterr()
    assert main(["explain", str(pr.number), "--format", "json"]) == 0
    return json.loads(capsys.readouterr().out)


def test_explain_gives_each_reason_as_json_in_the_words_of_the_reply(
    repo, environment, capsys
):
    checks = {"lint": "failure", "test": "pending", "docs": "skipped"}
    pr = repo.open_pr(approved_by=None, checks=checks)
    result, reply = explained(pr, capsys), pr.comment("@bot merge")
    for reason in result["blockers"] + result["waits"] + result["notes"]:
        assert reason.pop("text") in reply
    assert result == {
        "format": 1,
        "pull_request": 1,
        "head": pr.head,
        "requester": None,
        "verdict": "refuse",
        "rule": "default",
        "rules": ["default"],
        "approvers": [],
        "blockers": [
            {
                "kind": "missing_approval",
                "who_acts": "reviewer",
                "rule": None,
                "approvers": ["any writer"],
                "unreadable_teams": [],
                "count": 1,
                "approved_by": [],
            },
            {"kind": "failed_checks", "who_acts": "author", "checks": ["CI / lint"]},
        ],
        "waits": [
            {"kind": "pending_checks", "who_acts": "nobody", "checks": ["CI / test"]}
        ],
        "notes": [
            {"kind": "skipped_checks", "who_acts": "nobody", "checks": ["CI / docs"]}
        ],
    }


def test_explain_nests_the_reason_of_a_pull_request_lower_in_the_stack(
    repo, environment, capsys
):
    bottom, top = open_stack(repo)
    bottom.set_check("test", "pending")
    top.comment("@bot merge")
    result = explained(top, capsys)
    assert (result["verdict"], result["requester"]) == ("wait", "author")
    (reason,) = result["waits"]
    assert (reason["kind"], reason["pull_request"]) == ("lower_in_stack", bottom.number)
    assert reason["reason"]["checks"] == ["CI / test"]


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
