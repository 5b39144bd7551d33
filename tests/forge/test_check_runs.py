"""Which check runs count: whose a run is, and what a later one replaces."""

import pytest

from tests.support.sandbox.model import Job
from tests.support.stacks import landings, open_stack
from trunkwright.bot.state import Marker, MergeIntent

RELAY = {"name": "trunkwright relay", "file": "trunkwright-relay.yml"}
RULE = "- {name: a, patterns: '*', approved_by: any writer, mandatory_checks_name: %s}"
FORCE = '@bot merge -f "no time"'


def another_from(repo, pr, branch=None, **options):
    """A second pull request with the same head, for an old release."""
    repo.set_branch("old", repo.log()[-1].sha)
    if branch:
        fork = repo.hub.fork(repo.state, repo.hub.account("stranger"))
        repo.set_branch(branch, pr.head, "stranger", fork)
    branch = branch or pr.issue.head_branch
    return repo.open_pr(
        by="stranger", approved_by=None, base="old", branch=branch, **options
    )


@pytest.mark.long(keep=4)
@pytest.mark.parametrize("holder", ["relay", "superseded", "manual", "another's"])
@pytest.mark.parametrize("result, says", [("failure", "failed"), (None, "waiting for")])
def test_a_test_report_counts_whichever_check_suite_holds_it(
    repo, holder, result, says
):
    pr = repo.open_pr(checks={})
    suite = {
        "relay": lambda: pr.start_workflow(jobs={"relay": "success"}, **RELAY),
        "superseded": lambda: pr.start_workflow("CI", {"test": "cancelled"}),
        "manual": lambda: pr.start_workflow(
            "Deploy", {"a": "failure"}, event="workflow_dispatch"
        ),
        "another's": lambda: another_from(repo, pr, "copy").start_workflow(
            "Old", {"a": "success"}
        ),
    }[holder]()
    pr.start_workflow("CI", {"test": "success"})
    pr.report("Test report", result, suite)
    reply = pr.comment("@bot merge")
    assert "`Test report`" in reply and says in reply and not pr.merged


def test_a_later_test_report_replaces_one_of_the_same_name_in_another_suite(repo):
    repo.configure(rules=RULE % "Test report")
    pr = repo.open_pr()
    pr.report(
        "Test report", "failure", pr.start_workflow(jobs={"relay": "success"}, **RELAY)
    )
    pr.report("Test report", "success")
    assert "Merged" in pr.comment("@bot merge")


def test_a_test_report_alone_does_not_show_that_ci_has_started(repo):
    pr = repo.open_pr(checks={})
    pr.start_workflow(jobs={"renamed": "success"}, **RELAY)
    assert "No CI has reported" in pr.comment("@bot merge")


@pytest.mark.parametrize(
    "newer, says",
    [
        ({"lint": "success", "test": "success"}, "Merged"),
        ({"lint": "success"}, "`CI / test` failed"),
        ({"lint": "success", "test": "skipped"}, "`CI / test` failed"),
        ({"lint": "pending"}, "I'll merge"),
    ],
)
def test_only_a_result_of_its_own_name_replaces_a_failure(repo, newer, says):
    pr = repo.open_pr(checks={"lint": "success", "test": "failure"})
    pr.start_workflow("CI", newer)
    assert says in pr.comment("@bot merge")


def test_a_cancelled_run_between_two_hides_no_failure(repo):
    pr = repo.open_pr(checks={"test": "failure"})
    pr.start_workflow("CI", {"test": "cancelled"})
    pr.start_workflow("CI", {"test": "skipped", "lint": "success"})
    assert "`CI / test` failed" in pr.comment("@bot merge")


@pytest.mark.parametrize("branch", [None, "copy"])
@pytest.mark.parametrize("afterwards", ["open", "closed", "moved"])
def test_another_pull_requests_green_run_hides_no_failure(repo, branch, afterwards):
    pr = repo.open_pr(by="stranger", checks={"test": "failure"})
    other = another_from(repo, pr, branch)
    if afterwards == "moved" and branch:
        other.push({"more.py": ""})
    if afterwards != "open":
        other.close()
    assert "`CI / test` failed" in pr.comment("@bot merge", "stranger")
    if afterwards != "open":
        repo.hub.clock.advance(minutes=2)
        pr.start_workflow("CI", {"test": "success"})
        assert "Merged" in pr.comment("@bot merge", "stranger")


@pytest.mark.parametrize("branch", [None, "copy"])
def test_another_pull_requests_green_run_is_not_this_ones_check(repo, branch):
    repo.configure(rules=RULE % "CI")
    pr = repo.open_pr(by="stranger", checks={})
    another_from(repo, pr, branch).close()
    assert "has not reported" in pr.comment("@bot merge", "stranger")


@pytest.mark.parametrize("result", ["failure", "action_required"])
def test_a_strangers_copy_of_the_head_cannot_end_or_stall_a_merge(repo, result):
    pr = repo.open_pr(checks={"test": "pending"})
    pr.comment("@bot merge")
    another_from(repo, pr, "copy", checks={"test": result})
    assert "Merged" in pr.finish_check("test")


def test_runs_of_an_earlier_closed_pull_request_do_not_count(repo):
    first = repo.open_pr(branch="work", checks={"only for that base": "failure"})
    first.close()
    assert "Merged" in repo.open_pr(branch="work").comment("@bot merge")


def test_a_green_run_under_a_temporary_base_hides_no_failure(repo):
    repo.set_branch("old", repo.tip())
    pr = repo.open_pr(checks={"test": "failure"})
    repo.hub.retarget(repo.token("author"), pr.issue, "old")
    pr.start_workflow("CI", {"test": "success"})
    repo.hub.retarget(repo.token("author"), pr.issue, "main")
    assert "`CI / test` failed" in pr.comment("@bot merge")


def test_a_named_check_must_have_run_for_this_base(repo):
    repo.configure(rules=RULE % "CI")
    repo.set_branch("old", repo.tip())
    pr = repo.open_pr(base="old")
    repo.hub.retarget(repo.token("author"), pr.issue, "main")
    assert "ran only for an earlier base" in pr.comment("@bot merge")
    pr.start_workflow("CI", {"test": "success"})
    assert "Merged" in pr.settle()


def test_a_push_to_another_branch_hides_no_failure(repo):
    pr = repo.open_pr(checks={})
    repo.set_branch("copy", pr.head)
    pr.start_workflow("CI", {"test": "failure"}, event="push")
    pr.start_workflow("CI", {"test": "success"}, event="push", branch="copy")
    assert "`CI / test` failed" in pr.comment("@bot merge")


@pytest.mark.long(keep=3)
@pytest.mark.parametrize("event", ["workflow_dispatch", "schedule", "workflow_run"])
@pytest.mark.parametrize("result", ["failure", "pending", "success"])
def test_a_run_that_github_does_not_show_is_no_check(repo, event, result):
    repo.configure(rules=RULE % "CI")
    pr = repo.open_pr(checks={})
    pr.start_workflow("CI", {"test": result}, event=event, file="manual.yml")
    assert "`CI`, which has not reported" in pr.comment("@bot merge")
    pr.start_workflow("CI", {"test": "success"})
    assert "Merged" in pr.settle()


def test_a_pull_requests_run_on_trunks_commit_does_not_make_it_stable(repo):
    repo.configure("stable_checks: [CI]")
    repo.set_branch("old", repo.log()[-1].sha)
    pr = repo.open_pr(branch="main", base="old")
    assert pr.head == repo.tip()
    repo.sweep()
    assert "viable/strict" not in repo.state.branches


def test_trunks_failure_excuses_only_the_same_workflows_job(repo):
    repo.configure("triage: true")
    repo.set_check(repo.tip(), "test", "failure", "KeyError: 'a'")
    pr = repo.open_pr(checks={})
    run = pr.start_workflow("CI", {"test": "failure"}, file="gpu.yml")
    run.jobs[0].log = b"KeyError: 'a'"
    assert "`CI / test` failed" in pr.comment("@bot merge")


@pytest.mark.parametrize("namesake", [{"file": "gpu.yml"}, {"event": "push"}])
@pytest.mark.parametrize("fails_again", ["excused", "namesake"])
def test_merge_ignore_tells_two_checks_of_one_name_apart(repo, namesake, fails_again):
    pr = repo.open_pr(checks={})
    first = pr.start_workflow("CI", {"build": "failure"})
    second = pr.start_workflow("CI", {"build": "pending"}, **namesake)
    pr.comment("@bot merge -i")
    repo.hub.rerun_failed_jobs(repo.token("author"), repo.state, first)
    for name, run in {"excused": first, "namesake": second}.items():
        repo.hub.report_job(
            run, "build", "failure" if name == fails_again else "success"
        )
    pr.settle()
    assert pr.merged == (fails_again == "excused") and not pr.is_waiting


@pytest.mark.parametrize("result", ["success", "failure"])
def test_two_jobs_of_one_name_in_one_workflow_are_two_checks(repo, result):
    pr = repo.open_pr(checks={"build": "failure", "other": "pending"})
    run = repo.state.suites[-1]
    run.jobs.append(twin := Job(next(repo.hub.ids), "build", "in_progress"))
    pr.comment("@bot merge -i")
    twin.status, twin.conclusion = "completed", result
    twin.completed_at = repo.hub.clock.tick()
    pr.finish_check("other")
    assert pr.merged == (result == "success") and not pr.is_waiting


def test_a_stored_merge_that_ignores_checks_by_name_alone_still_lands(repo):
    pr = repo.open_pr(checks={"flaky": "failure", "test": "pending"})
    key = f"issuecomment-{pr.write('@bot merge -i').id}"
    by_name = "1fd01e380c91d057"  # The SHA-256 of `CI / flaky`.
    marker = Marker((key,), intent=MergeIntent(key, pr.head, "main", excused=by_name))
    pr.write(f"{marker.render()}\nI'll merge.", by="bot")
    assert "Merged" in pr.finish_check("test")


@pytest.mark.parametrize("command", ["@bot merge", "@bot merge -i", FORCE])
@pytest.mark.parametrize("result", ["skipped", "neutral"])
def test_an_unforceable_check_that_was_skipped_has_not_passed(repo, command, result):
    repo.configure("unforceable_checks: [EasyCLA]")
    pr = repo.open_pr(checks={"test": "success", "EasyCLA": result})
    assert "must really pass" in pr.comment(command) and not pr.merged
    pr.status("EasyCLA", "success")
    assert "Merged" in pr.settle()


@pytest.mark.parametrize(
    "changed, job, fields, lands",
    [
        ("cla.yml", "EasyCLA", {}, False),
        ("called.yml", "call / EasyCLA", {}, False),
        ("trunkwright-relay.yml", "EasyCLA", {"file": "trunkwright-relay.yml"}, False),
        ("other.yml", "EasyCLA", {}, True),
        ("cla.yml", "EasyCLA", {"event": "pull_request_target"}, True),
    ],
)
def test_a_pull_request_cannot_define_its_own_unforceable_check(
    repo, changed, job, fields, lands
):
    repo.configure("unforceable_checks: [EasyCLA]")
    pr = repo.open_pr(
        {f".github/workflows/{changed}": "on: pull_request\n"}, by="stranger"
    )
    pr.start_workflow("CLA", {job: "success"}, **fields)
    reply = pr.comment(FORCE, "maintainer")
    assert pr.merged == lands and ("changes does not count" in reply) != lands


def test_a_stack_cannot_define_its_unforceable_check_lower_down(repo):
    repo.use_app()
    repo.configure("unforceable_checks: [EasyCLA]")
    stack = bottom, top = open_stack(
        repo, files=[{".github/workflows/cla.yml": ""}, None]
    )
    bottom.status("EasyCLA", "success")
    top.start_workflow("CLA", {"EasyCLA": "success"})
    assert (
        "changes does not count" in top.comment(FORCE) and landings(repo, stack) == []
    )


def test_a_failure_is_pending_under_its_own_name_until_the_newer_run_has_it(repo):
    repo.configure("unforceable_checks: [build]")
    pr = repo.open_pr(checks={"build (a)": "success", "build (b)": "failure"})
    newer = pr.start_workflow("CI")
    assert "waiting for `CI / build (b)`" in pr.comment(FORCE)
    repo.hub.report_job(newer, "build (b)", "success")
    assert "Merged" in pr.settle()


def test_a_queued_run_does_not_make_a_red_commit_stable(repo):
    repo.configure("stable_checks: [test]")
    for job, result in {"test (a)": "success", "test (b)": "failure"}.items():
        repo.set_check(repo.tip(), job, result)
    repo.hub.start_suite(repo.state, repo.tip(), "CI")
    repo.sweep()
    assert "viable/strict" not in repo.state.branches


def test_another_pull_requests_endless_run_holds_up_no_busy_run(repo):
    pr = repo.open_pr(checks={"test": "pending"})
    pr.comment("@bot merge")
    another_from(repo, pr, "copy", checks={"test": "pending"})
    repo.hub.limits.leave(repo.bot_token, "graphql", 350)
    assert "Merged" in pr.finish_check("test")
