"""One definition of green: a pull request, its candidate and the stable branch agree."""

import pytest

from tests.support.queue_ci import FILE, QueueCi

RULE = "- {name: a, patterns: '*', approved_by: any writer, mandatory_checks_name: %s}"
WORKFLOW = """name: CI
on: [pull_request, workflow_dispatch]
jobs:
  lint: {}
  build: {}
  test: {needs: build}
  nightly: {}
  wake-trunkwright: {needs: [lint, test, nightly]}
"""
GREEN = dict.fromkeys(("lint", "build", "test", "nightly"), "success")
ERROR = "a.c:3:1: error: no such type\n##[error]Process completed with exit code 1.\n"


def report(repo, run, jobs):
    for results in (dict.fromkeys(jobs), jobs):
        for job, result in results.items():
            repo.hub.report_job(run, job, None if result == "pending" else result)


def on_a_pull_request(repo, config, names, jobs):
    repo.commit({FILE: WORKFLOW}), repo.configure(config, RULE % names)
    pr = repo.open_pr(checks=jobs)
    pr.comment("@bot merge")
    return pr.merged


def on_a_candidate(repo, config, names, jobs):
    ci = QueueCi(repo, workflow=WORKFLOW)
    repo.configure(f"{config}\nqueue: {{checks: {names}}}", RULE % names)
    (pr,) = ci.line("a", checks=GREEN)
    report(repo, ci.run_of(pr), jobs)
    repo.sweep()
    return pr.merged


def on_trunk(repo, config, names, jobs):
    repo.commit({FILE: WORKFLOW})
    repo.configure(f"{config}\nstable_checks: {names}", RULE % names)
    report(repo, repo.hub.start_suite(repo.state, repo.tip(), "CI"), jobs)
    repo.sweep()
    return "viable/strict" in repo.state.branches


@pytest.mark.parametrize("is_green", [on_a_pull_request, on_a_candidate, on_trunk])
@pytest.mark.parametrize(
    "how", ["optional_checks: [%s]", "triage: {unstable: [%s]}", "issue"]
)
@pytest.mark.parametrize(
    "job, names, results, expected",
    [
        ("nightly", "[CI]", {"nightly": "failure"}, True),
        ("nightly", "[CI]", {"nightly": "pending"}, True),
        ("nightly", "[CI, CI / nightly]", {"nightly": "failure"}, False),
        ("build", "[CI]", {"build": "failure", "test": "skipped"}, False),
        ("build", "[CI]", {"build": "pending", "test": None}, False),
    ],
    ids=["failed", "running", "named itself", "stopped a test", "holds up a test"],
)
@pytest.mark.long(keep=2)
def test_an_advisory_job_counts_alike_everywhere(
    repo, is_green, how, job, names, results, expected
):
    if how == "issue":
        repo.open_issue("unstable", title=f"UNSTABLE CI / {job}")
    config = "triage: true" if how == "issue" else how % job
    jobs = {name: result for name, result in (GREEN | results).items() if result}
    assert is_green(repo, config, names, jobs) == expected


@pytest.mark.parametrize("is_green", [on_a_pull_request, on_a_candidate, on_trunk])
def test_an_unforceable_job_is_never_advisory(repo, is_green):
    config = "triage: {unstable: [nightly]}\nunforceable_checks: [nightly]"
    assert not is_green(repo, config, "[CI]", GREEN | {"nightly": "failure"})


def test_a_rule_that_excuses_nothing_holds_on_the_candidate_too(repo):
    ci = QueueCi(repo, workflow=WORKFLOW)
    repo.configure(
        "triage: {unstable: [nightly]}\nqueue: {checks: [CI]}",
        RULE % "[CI], ignore_flaky_failures: false",
    )
    (pr,) = ci.line("a", checks=GREEN)
    report(repo, ci.run_of(pr), GREEN | {"nightly": "failure"})
    repo.sweep()
    assert not pr.merged


@pytest.mark.parametrize("command", ["@bot merge", "@bot merge -i"])
@pytest.mark.parametrize(
    "test, lands",
    [
        ("{needs: build}", False),
        ("{if: vars.SLOW}", True),
        ("{needs: build, if: \"github.event_name == 'push'\"}", True),
    ],
)
def test_an_excuse_covers_no_job_that_its_failure_stopped(repo, command, test, lands):
    repo.commit({FILE: WORKFLOW.replace("{needs: build}", test)})
    repo.configure("triage: true", RULE % "[CI]")
    repo.set_check(repo.tip(), "build", "failure", ERROR)
    pr = repo.open_pr(checks={"lint": "success", "test": "skipped"})
    pr.set_check("build", "failure", ERROR)
    reply = pr.comment(command)
    assert pr.merged == lands and ("`CI / test` did not run" in reply) != lands


@pytest.mark.parametrize("lint", ["skipped", "success"])
def test_what_a_draft_skipped_has_to_run(repo, lint):
    repo.commit(
        {
            FILE: WORKFLOW.replace(
                "needs: build", "if: '!github.event.pull_request.draft'"
            )
        }
    )
    pr = repo.open_pr(checks={"lint": lint, "test": "skipped"}, is_draft=True)
    pr.comment("@bot merge --auto")
    repo.hub.set_draft(repo.token("author"), pr.issue, False)
    pr.settle()
    assert not pr.merged and "skipped while this was a draft" in pr.replies[0]
    pr.start_workflow("CI", {"lint": "success", "test": "success"})
    assert "Merged" in pr.settle()


def test_a_job_that_a_draft_skips_for_another_reason_holds_nothing_up(repo):
    repo.commit({FILE: WORKFLOW.replace("needs: build", "if: vars.SLOW")})
    pr = repo.open_pr(checks={"lint": "success", "test": "skipped"}, is_draft=True)
    repo.hub.set_draft(repo.token("author"), pr.issue, False)
    assert "Merged" in pr.comment("@bot merge")


@pytest.mark.parametrize("result", ["success", "failure"])
def test_code_scanning_counts_though_its_end_may_send_no_event(repo, result):
    pr = repo.open_pr()
    scan = pr.start_workflow(
        "CodeQL",
        {"Analyze": "pending"},
        event="dynamic",
        file="github-code-scanning/codeql",
    )
    assert "CodeQL / Analyze" in pr.comment("@bot merge")
    repo.wake()
    repo.hub.report_job(scan, "Analyze", result)
    repo.wake()
    assert pr.merged == (result == "success") and not pr.is_waiting


@pytest.mark.parametrize(
    "file",
    [
        "copilot-pull-request-reviewer/copilot-pull-request-reviewer",
        "dependabot/dependabot-updates",
        "pages/pages-build-deployment",
    ],
)
def test_githubs_other_runs_are_no_ci(repo, file):
    pr = repo.open_pr()
    pr.start_workflow("Other", {"job": "failure"}, event="dynamic", file=file)
    assert "Merged" in pr.comment("@bot merge")


@pytest.mark.parametrize("command", ["@bot merge --auto", "@bot merge -r"])
def test_outside_ci_of_the_previous_head_is_waited_for(repo, command):
    repo.use_app()
    repo.configure("optional_checks: [coverage]", RULE % "[CI]")
    pr = repo.open_pr()
    pr.status("jenkins", "failure"), pr.status("coverage", "success")
    repo.commit({"trunk": ""})
    pr.comment(command)
    if "--auto" in command:
        pr.push({"a": ""}), pr.push({"b": ""})
    pr.finish_check("test")
    assert pr.is_waiting
    pr.status("jenkins", "success")
    assert "Merged" in pr.settle()


def test_a_failure_that_may_be_another_pull_requests_makes_a_merge_wait(repo):
    repo.set_branch("old", repo.tip())
    pr = repo.open_pr()
    other = repo.open_pr(
        base="old", branch=pr.issue.head_branch, checks={"test": "failure"}
    )
    assert "perhaps for another pull request" in pr.comment("@bot merge")
    other.close(), repo.hub.clock.advance(minutes=2)
    pr.start_workflow("CI", {"test": "success"})
    assert "Merged" in pr.settle()


def test_trunks_outside_ci_is_not_waited_for_where_the_branch_began(repo):
    repo.hub.post_status(
        repo.token("maintainer"), repo.state, repo.tip(), "deploy", "success"
    )
    repo.set_branch("early", repo.tip(), "author")
    repo.commit({"a": ""}, "early", by="author")
    assert "Merged" in repo.open_pr(branch="early").comment("@bot merge --auto")


def test_a_running_unstable_job_does_not_show_that_ci_has_started(repo):
    repo.configure("triage: {unstable: [nightly]}")
    pr = repo.open_pr(checks={"nightly": "pending"})
    assert "No CI has reported" in pr.comment("@bot merge")
