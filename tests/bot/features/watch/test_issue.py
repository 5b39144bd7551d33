"""When the bot retries a run on trunk, and when it opens and closes its issue."""

import pytest

from tests.support.harness import Thread
from tests.support.job_logs import failing
from tests.support.queue_ci import FILE
from tests.support.sandbox.model import Ruleset
from tests.support.trunk_ci import WORKFLOW, TrunkCi
from trunkwright._paths import WATCH_BRANCH, WATCH_FILE

PUBLISHING = WORKFLOW.replace("{runs-on: x}", "{steps: [run: npm publish]}")
ONE_AT_A_TIME = WORKFLOW + "concurrency: {group: 'ci-${{ github.ref }}'}\n"


@pytest.fixture
def ci(repo):
    return TrunkCi(repo)


def mend(ci):
    ci.repo.commit({"broken_sum": None})
    ci.start()
    ci.settle()


def test_a_green_trunk_costs_one_more_point(repo, ci):
    watched = repo.requests_of(repo.sweep)
    repo.configure("triage: true")
    unwatched = repo.requests_of(repo.sweep)
    assert len(watched) == len(unwatched) + 1
    assert sum(r.points for r in watched) == sum(r.points for r in unwatched) + 1


def test_a_run_that_passes_when_it_is_retried_leaves_no_trace(repo, ci):
    ci.chance = lambda run: ["sum"] * (run.attempt == 1)
    repo.commit({"a": ""})
    run = ci.start()
    ci.settle()
    assert run.attempt == 2 and ci.issues == [] and ci.branches == []
    assert not any(
        move.branch.startswith("trunkwright/") for move in repo.state.activity
    )


def test_two_different_flakes_are_no_breakage(repo, ci):
    ci.chance = lambda run: [f"flake{run.attempt}"]
    repo.commit({"a": ""})
    ci.start()
    ci.settle()
    assert ci.issues == [] and ci.probes == []
    ci.chance = lambda run: []
    repo.commit({"b": ""})
    ci.start()
    ci.settle()
    assert ci.branches == []


def test_the_issue_names_the_tests_the_last_green_commit_and_the_suspects(repo, ci):
    ci.break_trunk()
    (run,) = ci.running
    ci.round()
    assert run.attempt == 2 and ci.issues == []
    ci.round()
    body = ci.issue.body
    assert "`FAILED tests/test_sum.py::test_sum - assert 1 == 2`" in body
    assert f"The last green commit is {ci.green}" in body
    assert all(f"- {commit.sha} `" in body for commit in repo.log()[:5])
    assert ci.issue.labels == ["broken trunk"] and repo.wake_at is None


def test_one_issue_lasts_until_trunk_is_green_and_the_next_breakage_gets_another(
    repo, ci
):
    ci.break_trunk()
    ci.settle()
    searched = len(ci.probes)
    for name in "ab":
        repo.commit({name: ""})
        run = ci.start()
        ci.settle()
    assert not ci.issue.closed_at and len(ci.probes) == searched and run.attempt == 1
    mend(ci)
    assert (
        ci.issue.closed_at and "is green again" in ci.issue.body and ci.branches == []
    )
    ci.break_trunk()
    ci.settle()
    assert [bool(issue.closed_at) for issue in ci.issues] == [True, False]


def test_a_red_trunk_costs_no_log_and_no_write_again(repo, ci):
    ci.break_trunk()
    ci.settle()
    requests = repo.requests_of(lambda: repo.run("workflow_dispatch"))
    assert {request.route for request in requests} == {"/graphql"}


@pytest.mark.parametrize(
    "config",
    [
        "optional_checks: [CI / test]",
        "triage: {unstable: [CI / test]}",
        "triage: {flaky: [CI / test]}",
    ],
)
def test_an_optional_or_unstable_job_opens_nothing(repo, ci, config):
    repo.configure(f"trunk_workflows: [ci.yml]\nwatch_trunk: true\n{config}")
    ci.break_trunk()
    (run,) = ci.running
    ci.settle()
    assert ci.issues == [] and run.attempt == 1


@pytest.mark.long(keep=1)
@pytest.mark.parametrize(
    "title", ["UNSTABLE CI / test", "FLAKY tests/test_sum.py::test_sum"]
)
def test_a_writers_issue_on_the_job_or_the_test_ends_the_breakage(repo, ci, title):
    ci.break_trunk()
    ci.settle()
    repo.open_issue(title.split()[0].lower(), title=title)
    repo.sweep()
    assert ci.issue.closed_at


@pytest.mark.parametrize(
    "workflow, config, why",
    [
        (WORKFLOW, "", "is not listed under `trunk_workflows`"),
        (PUBLISHING, "trunk_workflows: [ci.yml]", "may publish"),
        (
            PUBLISHING,
            "trunk_workflows: ci.yml\nsafe_to_dispatch: ci.yml",
            "may publish",
        ),
    ],
)
def test_another_workflow_is_only_reported(repo, workflow, config, why):
    ci = TrunkCi(repo, workflow=workflow)
    repo.configure(f"watch_trunk: true\n{config}")
    ci.break_trunk()
    (run,) = ci.running
    ci.settle()
    assert run.attempt == 1 and repo.dispatched("ci.yml") == []
    assert why in ci.issue.body and "test_sum" in ci.issue.body
    mend(ci)
    assert ci.issue.closed_at


@pytest.mark.parametrize(
    "event", ["issue_comment", "schedule", "workflow_dispatch", "dynamic"]
)
def test_a_chore_that_fails_on_trunk_opens_nothing(repo, ci, event):
    repo.commit({".github/workflows/stale.yml": "on: schedule"})
    run = repo.hub.start_suite(
        repo.state, repo.tip(), "Stale", event=event, branch="main"
    )
    repo.hub.report_job(run, "stale", "failure")
    repo.sweep()
    assert ci.issues == []


def test_other_ci_counts_if_a_merge_needs_it(repo, ci):
    rules = "- {name: a, patterns: '*', approved_by: [], mandatory_checks_name: circle}"
    repo.configure(rules=rules)

    def post(context, state):
        repo.hub.post_status(
            repo.token("maintainer"), repo.state, repo.tip(), context, state
        )
        repo.deliver()

    post("codecov", "failure")
    assert ci.issues == []
    post("circle", "failure")
    assert "runs outside Actions" in ci.issue.body
    post("circle", "success")
    assert ci.issue.closed_at


def test_a_cancelled_run_is_neither_red_nor_green(repo):
    ci = TrunkCi(repo, workflow=WORKFLOW + "  gate: {needs: [test], if: always()}\n")

    def cancel():
        repo.commit({f"file{next(repo.hub.ids)}": ""})
        repo.hub.report_job(run := ci.start(), "test", "cancelled")
        repo.hub.report_job(run, "gate", "failure")
        repo.sweep()
        return run

    assert cancel().attempt == 1 and ci.issues == []
    ci.break_trunk()
    ci.settle()
    cancel()
    assert not ci.issue.closed_at


def test_a_job_that_runs_out_of_time_is_red(repo, ci):
    def report(run):
        job = repo.hub.report_job(
            run, "test", "cancelled" if ci.failures(run) else "success"
        )
        job.annotations = ["The job has exceeded the maximum execution time of 5m0s"]

    ci.report = report
    culprit = ci.break_trunk()
    ci.settle()
    assert ci.named == [culprit.issue.merge_commit]


def test_a_run_that_skips_the_broken_job_mends_nothing(repo, ci):
    ci.break_trunk()
    ci.settle()
    repo.commit({"docs": ""})
    repo.hub.report_job(run := ci.start(), "docs", "success")
    repo.hub.report_job(run, "test", "skipped")
    repo.sweep()
    assert not ci.issue.closed_at


def test_no_retry_cancels_the_run_of_a_later_commit(repo):
    ci = TrunkCi(repo, workflow=ONE_AT_A_TIME)
    ci.break_trunk()
    (first,) = ci.running
    repo.commit({"later": ""})
    ci.start()
    ci.finish(first)
    ci.run_the_bot()
    assert first.attempt == 1 and ci.issues == []
    ci.settle()
    assert len(ci.named) == 1


def test_an_issue_that_somebody_closed_stays_closed_until_something_else_breaks(
    repo, ci
):
    ci.break_trunk()
    ci.settle()
    Thread(repo, ci.issue).close()
    repo.sweep()
    assert ci.issue.closed_at
    repo.commit({"broken_sum": None, "broken_mean": ""})
    ci.start()
    ci.settle()
    assert not ci.issue.closed_at and "test_mean" in ci.issue.body


def test_somebody_elses_issue_is_left_alone(repo, ci):
    theirs = repo.open_issue("broken trunk", title="Trunk is red", by="stranger").issue
    ci.break_trunk()
    ci.settle()
    mend(ci)
    assert len(ci.issues) == 2 and (theirs.body, theirs.closed_at) == ("", None)


def test_a_deleted_workflow_is_no_longer_red(repo, ci):
    ci.break_trunk()
    ci.settle()
    repo.commit({FILE: None})
    repo.sweep()
    assert ci.issue.closed_at and ci.branches == []


@pytest.mark.parametrize("is_damaged", [True, False])
def test_without_its_branch_it_still_keeps_one_issue(repo, ci, is_damaged):
    if is_damaged:
        damaged = repo.commit({WATCH_FILE: '{"format": 2}'}, WATCH_BRANCH)
    else:
        repo.state.rulesets[WATCH_BRANCH] = Ruleset()
    ci.break_trunk()
    ci.settle()
    repo.sweep()
    assert "I cannot tell which commit" in ci.issue.body and ci.probes == []
    mend(ci)
    assert ci.issue.closed_at and (not is_damaged or repo.tip(WATCH_BRANCH) == damaged)


def test_turning_it_off_ends_the_search(repo, ci):
    ci.break_trunk()
    ci.round(), ci.round()
    repo.configure("version: 1")
    repo.sweep()
    assert ci.branches == [] and {run.conclusion for run in ci.probes} == {"cancelled"}


def test_titles_and_tests_stay_text(repo, ci):
    repo.commit({"broken_`@ada`": ""}, message="Ask @ada ` <b>, and close #1\n")
    ci.start()
    ci.settle()
    assert "`` Ask @ada ` <b>, and close #1 ``" in ci.issue.body
    assert "`` FAILED tests/test_`@ada`.py" in ci.issue.body


def test_a_pull_request_with_the_same_failure_links_to_the_issue(repo):
    ci = TrunkCi(repo, config="status_comment: true")
    ci.break_trunk()
    same, other = repo.open_pr(), repo.open_pr()
    same.set_check("test", "failure", failing("sum"))
    other.set_check("test", "failure", failing("mean"))
    repo.sweep()
    ci.settle()
    repo.run("workflow_run")
    link = f"#{ci.issue.number}"
    assert f"(trunk has it too: {link})" in same.notice("status")
    assert link not in other.notice("status")
    assert f"Trunk has the same failure: {link}" in same.comment("@bot merge")
