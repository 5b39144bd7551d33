"""Filtered workflows, optional checks and holds, from the comment to the merge."""

import pytest

WEB = """name: Web
on: {pull_request: {paths: ["web/**"]}, push: {branches: [main]}}
jobs: {build: {runs-on: x}}
"""
FILE = ".github/workflows/web.yml"


def require(repo, *names, config=None):
    repo.commit({FILE: WEB})
    rule = f"{{name: all, patterns: '*', approved_by: any writer, mandatory_checks_name: {[*names]}}}"
    repo.configure(config, f"- {rule}")


@pytest.mark.parametrize("name", ["Web", "Web / build", "build"])
def test_a_workflow_that_its_filter_rules_out_is_not_waited_for(repo, name):
    require(repo, "CI", name)
    pr = repo.open_pr(checks={"test": "pending"})
    assert f"rule this pull request out: `{name}`" in pr.comment("@bot merge")
    assert "Merged" in pr.finish_check("test")
    web = repo.open_pr({"web/a.js": ""})
    assert f"`{name}`, which has not reported" in web.comment("@bot merge")


def test_it_lands_when_its_last_event_was_dropped_in_a_busy_hour(repo):
    require(repo, "CI", "Web")
    pr = repo.open_pr(checks={"test": "pending"})
    pr.comment("@bot merge")
    pr.set_check("test", "success")
    repo.hub.limits.leave(repo.bot_token, "graphql", 500)
    assert "Merged" in pr.replies_to(lambda: repo.run("workflow_run"))


def test_the_filter_is_the_bases_and_not_the_pull_requests(repo):
    require(repo, "Web")
    pr = repo.open_pr({FILE: WEB.replace("web/**", "none"), "web/a.js": ""})
    assert "this pull request edits it" in pr.comment("@bot merge") and pr.is_waiting
    repo.commit({FILE: WEB.replace("web/**", "**")}, "release")
    assert "has not reported" in repo.open_pr(base="release").comment("@bot merge")


def test_a_name_that_outside_ci_reports_too_is_waited_for(repo):
    require(repo, "build")
    repo.open_pr().status("jenkins/build", "success")
    pr = repo.open_pr()
    assert "`build`, which has not reported" in pr.comment("@bot merge")


def test_a_name_that_nothing_has_is_said_at_once_with_the_nearest(repo):
    require(repo, "Web / biuld")
    reply = repo.open_pr().comment("@bot merge")
    assert "has `Web / biuld` in its name" in reply
    assert "The nearest name is `Web / build`" in reply


def test_a_status_that_another_pull_request_had_is_no_unknown_name(repo):
    require(repo, "jenkins")
    repo.open_pr().status("jenkins/build", "success")
    assert "may never report" not in repo.open_pr().comment("@bot merge")


@pytest.mark.parametrize("result", ["failure", "pending"])
def test_an_optional_check_is_shown_but_neither_blocks_nor_delays(repo, result):
    repo.configure("optional_checks: [coverage]\nstatus_comment: true")
    pr = repo.open_pr(checks={"test": "pending"})
    pr.start_workflow("Extras", {"coverage": result})
    pr.comment("@bot merge")
    assert "### Optional (1)" in pr.notice("status")
    pr.set_check("test", "success")
    repo.hub.limits.leave(repo.bot_token, "graphql", 500)
    reply = pr.replies_to(lambda: repo.run("workflow_run"))
    assert "Merged" in reply and "optional: `Extras / coverage`" in reply


def test_a_job_that_has_yet_to_appear_beside_an_optional_one_is_waited_for(repo):
    jobs = "{test: {}, coverage: {}, deploy: {needs: [test]}}"
    repo.commit(
        {".github/workflows/ci.yml": f"name: CI\non: pull_request\njobs: {jobs}"}
    )
    repo.configure("optional_checks: [coverage]")
    pr = repo.open_pr(checks={"test": "success", "coverage": "pending"})
    assert "waiting for `CI / deploy`" in pr.comment("@bot merge")
    pr.set_check("deploy", "success")
    assert "Merged" in pr.sweep()


@pytest.mark.parametrize("command", ["merge", 'merge -f "no time"'])
def test_a_hold_blocks_while_it_is_on(repo, command):
    repo.configure("hold_labels: [Do Not Merge]")
    pr = repo.open_pr()
    pr.label("do not merge")
    assert "on hold" in pr.comment(f"@bot {command}") and not pr.merged
    pr.unlabel("do not merge")
    assert "Merged" in pr.comment(f"@bot {command}")


@pytest.mark.parametrize("by, ends_it", [("maintainer", True), ("triager", False)])
def test_a_hold_stops_a_waiting_merge_and_ends_it_for_one_who_may_cancel(
    repo, by, ends_it
):
    repo.configure("hold_labels: [hold]")
    repo.set_role("triager", "triage")
    pr = repo.open_pr(checks={"test": "pending"})
    pr.comment("@bot merge")
    pr.label("hold", by=by)
    assert ("cancelled" in pr.finish_check("test")) == ends_it and not pr.merged
    pr.unlabel("hold", by)
    pr.settle()
    assert pr.merged != ends_it
