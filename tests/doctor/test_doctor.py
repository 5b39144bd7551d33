"""`trunkwright doctor`."""

import json
import re

import pytest

from tests.support.programs import ROOT
from tests.support.queue_ci import WORKFLOW, QueueCi
from tests.support.sandbox.model import Ruleset
from tests.support.sandbox.server import Fault
from trunkwright._cli import main
from trunkwright.forge import _queries

BOT = ".github/workflows/trunkwright.yml"
RULE = "- {name: a, patterns: '*', approved_by: %s, mandatory_checks_name: %s}"


@pytest.fixture
def doctor(repo, monkeypatch, capsys, tmp_path):
    """Runs it on a repository that is set up well. Whatever it finds, it writes nothing."""
    files = (BOT, ".github/workflows/trunkwright-relay.yml")
    repo.commit({path: (ROOT / path).read_text() for path in files})
    repo.configure(rules=RULE % ("any writer", "CI / test"))
    repo.open_pr().write("@bot merge")
    monkeypatch.delenv("GITHUB_GRAPHQL_URL", raising=False)

    def run(**variables):
        summary = {"GITHUB_STEP_SUMMARY": str(tmp_path / "summary")}
        for name, value in (repo.environment | summary | variables).items():
            monkeypatch.setenv(name, value)
        status, output = main(["doctor"]), capsys.readouterr().out
        assert not any(request.is_write for request in repo.sandbox.traffic)
        assert repo.bot_token.secret not in output
        findings = re.findall(r"^  (problem|warning) +(.*)\n(.*)", output, re.MULTILINE)
        assert all("Remedy: " in remedy for _, _, remedy in findings)
        assert status == any(level == "problem" for level, _, _ in findings)
        run.output = output
        return "\n".join(
            f"{level}: {text} {remedy.strip()}" for level, text, remedy in findings
        )

    return run


def test_a_sound_set_up_has_no_finding_and_the_summary_has_the_report(doctor, tmp_path):
    assert doctor() == "" and "It is GITHUB_TOKEN" in doctor.output
    assert "    Problems: 0. Warnings: 0." in (tmp_path / "summary").read_text()


def test_every_query_is_tried_and_its_cost_is_githubs_own(repo, doctor, monkeypatch):
    monkeypatch.setattr("tests.support.sandbox.graph._price", lambda *query: (7, 0))
    doctor()
    bodies = (json.loads(r.body) for r in repo.sandbox.traffic if r.route == "/graphql")
    sent = [body["query"] for body in bodies]
    fixed = {text for text in vars(_queries).values() if str(text).startswith("query(")}
    assert all({query, _queries.with_cost(query)} & {*sent} for query in fixed)
    assert (
        doctor.output.count(": 7 points, ") == sum("rateLimit" in q for q in sent) > 15
    )


def test_a_query_that_the_server_refuses_is_named_and_the_rest_go_on(repo, doctor):
    fault = Fault(502, "We couldn't respond to your request in time.")
    repo.sandbox.interceptor = lambda r: fault if b"onBranch" in r.body else None
    assert doctor().startswith("problem: The overview") and "Teams" in doctor.output


def test_a_server_with_no_rate_limit_is_no_finding(repo, doctor):
    repo.hub.limits.is_on = False
    assert doctor() == "" and "no rate limit" in doctor.output


@pytest.mark.parametrize(
    "login, abilities, finding",
    [
        ("maintainer", {}, "^$"),
        (
            "maintainer",
            {"may_push_workflows": False},
            "warning: It lacks the `workflow` scope",
        ),
        (
            "stranger",
            {},
            "problem: Its owner has only read.*\nproblem: It may not push",
        ),
        ("maintainer", {"is_fine_grained": True}, "warning: It cannot read check runs"),
        ("lander[bot]", {"kind": "app"}, "warning: GitHub does not say what else"),
    ],
)
def test_each_kind_of_token_is_named_with_what_it_lacks(
    repo, doctor, login, abilities, finding
):
    repo.bot_token = repo.hub.issue_token(login, **abilities)
    assert re.search(finding, doctor()) and f"acts as {login}" in doctor.output


def test_a_fine_grained_pat_reads_checks_with_the_jobs_token(repo, doctor):
    job_token = repo.bot_token.secret
    repo.bot_token = repo.hub.issue_token("maintainer", is_fine_grained=True)
    assert "check runs" not in doctor(TRUNKWRIGHT_JOB_TOKEN=job_token)
    assert "`CI / test` has reported" in doctor.output


def test_a_permission_that_the_workflow_leaves_out_is_named(repo, doctor):
    repo.commit({BOT: repo.read(BOT).replace("issues: write", "issues: read")})
    assert "Add `issues: write`" in doctor()


def test_an_activity_log_that_cannot_be_read_is_a_problem(repo, doctor):
    repo.state.has_activity_log = False
    assert "problem: It cannot read the activity log" in doctor()


def test_a_merge_method_that_the_repository_forbids_is_a_problem(repo, doctor):
    repo.state.merge_methods = ("merge",)
    assert "problem: The repository forbids the squash method" in doctor()


@pytest.mark.parametrize(
    "rule, shown_as, finding",
    [
        *(
            (rule, shown_as, finding)
            for shown_as in ("ruleset", "classic")
            for rule, finding in [
                (
                    {"requires_queue": True},
                    "problem: main requires GitHub's merge queue",
                ),
                (
                    {"requires_signatures": True},
                    "warning: main requires signed commits",
                ),
                (
                    {"requires_linear_history": True},
                    "problem: main takes no merge commit",
                ),
                ({"required_checks": ("test",)}, "cannot pass: test"),
            ]
        ),
        ({"requires_last_push_approval": True}, "ruleset", "`merge -r` cannot land"),
        ({"merge_methods": ("squash",)}, "ruleset", "forbids the merge method"),
    ],
)
def test_a_branchs_rules_are_held_against_the_config(
    repo, doctor, rule, shown_as, finding
):
    repo.configure("merge_method: merge")
    repo.state.rulesets["main"] = Ruleset(shown_as=shown_as, **rule)
    assert finding in doctor()


def test_a_rule_that_the_token_may_bypass_is_no_finding(repo, doctor):
    repo.use_pat()
    repo.state.rulesets["main"] = Ruleset(bypass=("maintainer",), requires_queue=True)
    assert doctor() == ""


def test_a_stable_branch_that_the_token_may_not_move_is_reported(repo, doctor):
    repo.configure("stable_checks: [CI]")
    repo.set_branch("viable/strict", repo.tip())
    repo.state.rulesets["viable/strict"] = Ruleset()
    findings = doctor()
    assert (
        "has to push to viable/strict" in findings
        and "latest commits of main" in findings
    )


def test_a_check_that_has_not_reported_gets_the_nearest_name(repo, doctor):
    repo.configure(rules=RULE % ("any writer", "[CI / tests, '##[error]x']"))
    assert "problem: `CI / tests` has not reported" in doctor()
    assert "If you meant `CI / test`" in doctor.output and "##[" not in doctor.output


def test_a_team_is_read_or_named(repo, doctor):
    repo.configure(rules=RULE % ("example/core", "CI"))
    repo.hub.teams["example/core"] = [repo.hub.account("maintainer")]
    assert "problem: example/core cannot be read" in doctor()
    repo.use_pat()
    assert doctor() == ""


def test_faulty_settings_are_named_by_line(repo, doctor):
    repo.configure("version: 1\nmerge_metod: squash\n")
    assert "problem: .github/trunkwright.yml:2: unknown key" in doctor()


def test_a_token_that_github_does_not_know_fails_the_command(
    repo, doctor, monkeypatch, capsys
):
    doctor()
    monkeypatch.setenv("GITHUB_TOKEN", "expired")
    assert main(["doctor"]) == 1 and "Bad credentials" in capsys.readouterr().err


@pytest.mark.parametrize(
    "old, new, token, finding",
    [
        ("", "", "actions", ""),
        (", workflow_dispatch", "", "app", "problem: The queue cannot start ci.yml"),
        ("workflow_dispatch", "push", "app", ""),
        ("workflow_dispatch", "push", "actions", "problem: The queue cannot start"),
        ("wake-trunkwright", "other", "actions", "warning: The end of ci.yml will not"),
        ("wake-trunkwright", "other", "app", ""),
        ("test:", "check:", "actions", "warning: No workflow gives the queue"),
    ],
)
def test_it_says_what_the_queue_lacks_with_this_token(
    repo, doctor, old, new, token, finding
):
    repo.use_app() if token == "app" else None
    QueueCi(repo, workflow=WORKFLOW.replace(old, new))
    findings = doctor()
    assert finding in findings and ("queue" in findings) == bool(finding)


def test_a_rule_against_the_queues_branches_is_reported(repo, doctor):
    QueueCi(repo)
    repo.state.rulesets["trunkwright/line"] = Ruleset()
    assert "Rules apply to the queue's branch trunkwright/line" in doctor()


def test_a_listed_workflow_that_may_publish_is_found(repo, doctor):
    text = "on: [push, workflow_dispatch]\njobs: {a: {steps: [{run: npm publish}]}}"
    repo.commit({".github/workflows/package.yml": text})
    repo.configure("trunk_workflows: [package.yml]")
    assert "starts package.yml after each merge, and it may publish" in doctor()


def test_with_an_app_a_candidates_push_starts_more_than_the_queues_workflows(
    repo, doctor
):
    QueueCi(repo)
    text = "on: push\njobs: {a: {env: {A: '${{ secrets.CHAT }}'}}}"
    repo.commit({".github/workflows/tell.yml": text})
    assert "CHAT" not in doctor()
    repo.use_app()
    assert "tell.yml would give a fork's code secrets: CHAT" in doctor()


def test_a_plan_without_rulesets_has_no_rules(repo, doctor):
    QueueCi(repo)
    repo.state.has_rulesets = False
    assert doctor() == ""


@pytest.mark.parametrize("shown_as", ["ruleset", "classic"])
def test_the_demand_for_an_up_to_date_branch_is_found_in_either_form(
    repo, doctor, shown_as
):
    QueueCi(repo)
    repo.state.rulesets["main"] = Ruleset(
        ("test",), shown_as=shown_as, requires_up_to_date=True
    )
    assert "problem: main takes only a branch that is up to date" in doctor()


@pytest.mark.parametrize(
    "branch", ["trunkwright", "trunkwright/queue", "trunkwright/line/a"]
)
def test_a_branch_in_the_way_of_the_bots_own_is_found(repo, doctor, branch):
    repo.set_branch(branch, repo.tip())
    assert doctor() == ""
    QueueCi(repo)
    assert f"problem: The branch {branch} is in the bot's way" in doctor()
