"""Which checks count, and what each result means."""

import pytest

RULE = (
    "- {name: all, patterns: '*', approved_by: maintainer, mandatory_checks_name: %s}"
)


def test_a_job_that_vanishes_during_its_rerun_is_waited_for(repo):
    pr = repo.open_pr(checks={})
    suite = pr.start_workflow("CI", {"lint": "success", "test": "failure"})
    suite.jobs.pop()
    suite.status, suite.conclusion = "queued", None
    assert "waiting for `CI`" in pr.comment("@bot merge")
    assert "Merged" in pr.finish_check("test")


def test_named_checks_are_waited_for_when_only_the_cla_has_reported(repo):
    repo.configure(rules=RULE % "[EasyCLA, CI / te]")
    pr = repo.open_pr(checks={})
    pr.status("EasyCLA", "success")
    assert "`CI / te`, which has not reported" in pr.comment("@bot merge")
    assert pr.finish_check("lint") == ""
    assert "Merged" in pr.finish_check("test")


def test_with_no_rules_the_absence_of_failures_is_not_enough(repo):
    repo.configure("unforceable_checks: EasyCLA")
    pr = repo.open_pr(checks={})
    pr.status("EasyCLA", "success")
    assert "No CI has reported" in pr.comment("@bot merge")
    assert "Merged" in pr.finish_check("test")


def test_a_rule_that_demands_no_check_lands_without_one(repo):
    repo.configure(rules=RULE % "[]")
    assert "Merged" in repo.open_pr(checks={}).comment("@bot merge")


def test_a_rule_that_demands_no_check_still_gives_ci_time_to_start(repo):
    repo.configure(rules=RULE % "null")
    repo.commit({".github/workflows/ci.yml": "on: pull_request\n"})
    pr = repo.open_pr(checks={})
    assert "No CI has reported" in pr.comment("@bot merge")
    assert pr.sweep() == ""
    repo.hub.clock.advance(minutes=5)
    assert "Merged" in pr.sweep()


def test_a_check_that_no_rule_names_counts_too(repo):
    repo.configure(rules=RULE % "test")
    pr = repo.open_pr()
    pr.status("coverage", "error")
    assert "`coverage` failed" in pr.comment("@bot merge")


@pytest.mark.parametrize("result", ["skipped", "neutral"])
def test_skipped_and_neutral_checks_pass_and_the_reply_says_so(repo, result):
    repo.configure(rules=RULE % "test")
    pr = repo.open_pr(checks={"lint": "success", "test": result})
    assert "passes as it does on GitHub: `CI / test`" in pr.comment("@bot merge")
    assert pr.merged


@pytest.mark.parametrize("result", ["cancelled", "timed_out", "stale"])
def test_a_cancelled_timed_out_or_stale_check_fails(repo, result):
    assert "`CI / test` failed" in repo.open_pr(checks={"test": result}).comment(
        "@bot merge"
    )


def test_a_workflow_that_failed_to_start_fails(repo):
    pr = repo.open_pr()
    pr.start_workflow("Docs", status="completed", conclusion="startup_failure")
    assert "`Docs` failed" in pr.comment("@bot merge")


def test_a_workflow_that_awaits_approval_is_waited_for(repo):
    pr = repo.open_pr()
    pr.start_workflow("Docs", status="completed", conclusion="action_required")
    assert "`Docs`, which a writer must approve" in pr.comment("@bot merge")


def test_a_newer_run_of_a_workflow_replaces_the_older(repo):
    pr = repo.open_pr(checks={"test (${{ matrix.os }})": "cancelled"})
    pr.start_workflow("CI", {"test (linux)": "success"})
    assert "Merged" in pr.comment("@bot merge")


@pytest.mark.parametrize(
    "newer",
    [
        {"jobs": {"test": "skipped"}},
        {"jobs": {"test": "success"}, "event": "push"},
        {"jobs": {"test": "success"}, "file": "same-name.yml"},
    ],
)
def test_a_failure_is_not_hidden_by_a_run_that_tested_something_else(repo, newer):
    pr = repo.open_pr(checks={"test": "failure"})
    pr.start_workflow("CI", **newer)
    assert "`CI / test` failed" in pr.comment("@bot merge")


def test_another_apps_empty_suite_is_ignored_and_its_jobs_count(repo):
    pr = repo.open_pr()
    pr.start_workflow(None)
    suite = pr.start_workflow(None, {"scan": "pending"})
    assert "waiting for `scan`" in pr.comment("@bot merge")
    repo.hub.report_job(suite, "scan", "success")
    assert "Merged" in pr.settle()


def test_the_bots_own_jobs_neither_block_nor_count_as_ci(repo):
    pr = repo.open_pr(checks={})
    pr.start_workflow("renamed", {"relay": "success"}, file="trunkwright-relay.yml")
    pr.start_workflow("trunkwright", {"bot": "cancelled"})
    assert "No CI has reported" in pr.comment("@bot merge")
    assert "Merged" in pr.finish_check("test")


def test_ci_cannot_hide_behind_the_bots_name(repo):
    pr = repo.open_pr()
    pr.start_workflow("trunkwright", {"bot": "failure"}, file="other.yml")
    assert "failed" in pr.comment("@bot merge")
