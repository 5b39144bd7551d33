"""Failures by test: retries, other attempts, trunk's failures, quarantine and history."""

import itertools
import json

import pytest

from tests.benchmarks.flaky_ci import FlakyCi
from tests.failures.test_reading import junit, zipped
from tests.support.job_logs import failing, pytest_lines, step
from tests.support.queue_ci import FILE, QueueCi
from tests.support.sandbox.server import Fault
from tests.support.stacks import open_stack
from trunkwright._paths import FLAKES_BRANCH, FLAKES_FILE

ONE = "tests/test_one.py::test_one"
LINT = step("ruff check .", "a.py:1:8: F401 `os` imported but unused")
RULE = (
    "- {name: a, patterns: '*', approved_by: any writer, ignore_flaky_failures: false}"
)


@pytest.fixture(autouse=True)
def turned_on(repo):
    repo.configure("triage: true\n")


def red(repo, log=None, jobs=("test",), files=None, **options):
    pr = repo.open_pr(files, checks=dict.fromkeys(jobs, "pending"), **options)
    for job in jobs:
        pr.set_check(job, "failure", log or failing("one"))
    return pr


def run_of(pr):
    return next(run for run in pr.repo.state.suites if run.sha == pr.head)


def running(pr):
    return [job.name for job in run_of(pr).jobs if not job.conclusion]


def fail_again(pr, *tests, log=None):
    pr.set_check("test", "failure", log or failing(*tests))
    return pr.settle()


def history(repo):
    tests = json.loads(repo.read(FLAKES_FILE, FLAKES_BRANCH))["tests"]
    return {test["id"]: test["count"] for test in tests}


def flake_on_trunk(repo, test="one", **fields):
    """Somebody runs trunk's failed job again, and it passes."""
    run = repo.hub.start_suite(
        repo.state, repo.commit({f"t{next(repo.hub.ids)}": ""}), "CI", **fields
    )
    repo.hub.report_job(run, "test", "failure").log = failing(test).encode()
    repo.hub.rerun_failed_jobs(repo.token("maintainer"), repo.state, run)
    repo.hub.report_job(run, "test", "success")
    repo.deliver()


def open_issues(repo):
    return [
        i
        for i in repo.state.issues.values()
        if i not in repo.state.pulls and not i.closed_at
    ]


# Retries


@pytest.mark.parametrize("command", ["@bot merge", "@bot merge --auto"])
def test_only_the_failed_job_is_retried_once_its_run_has_ended(repo, command):
    pr = repo.open_pr(checks={"test": "pending", "slow": "pending"})
    pr.comment(command)
    fail_again(pr, "one"), pr.sweep()
    assert pr.is_waiting and running(pr) == ["slow"]
    pr.finish_check("slow")
    assert running(pr) == ["test"] and "run the failed jobs again" in pr.replies[-1]
    pr.finish_check("test")
    assert pr.landed.trailers("Retried-Check") == [f"CI / test ({ONE})"]
    assert FLAKES_BRANCH not in repo.state.branches


@pytest.mark.parametrize("retries", [0, 1, 2])
def test_a_test_that_fails_each_time_ends_the_merge(repo, retries):
    repo.configure(f"triage: {{retries: {retries}}}\n")
    pr = red(repo)
    pr.comment("@bot merge")
    for _ in range(retries):
        assert pr.is_waiting
        fail_again(pr, "one")
    assert "Push a fix" in pr.replies[-1] and not (pr.is_waiting or pr.merged)
    assert (
        "Push a fix" in pr.comment("@bot merge") and run_of(pr).attempt == retries + 1
    )


@pytest.mark.parametrize(
    "options",
    [
        {"log": LINT},
        {"jobs": ["a", "b", "c"]},
        {"files": {"tests/test_one.py": ""}},
        {"approved_by": None},
    ],
)
@pytest.mark.parametrize("command", ["@bot merge", "@bot merge --auto"])
def test_what_is_no_accident_or_would_not_land_is_not_retried(repo, options, command):
    pr = red(repo, **options)
    pr.comment(command)
    assert run_of(pr).attempt == 1 and not pr.merged


def test_nothing_is_retried_without_a_merge_or_beside_a_finding(repo):
    repo.configure("triage: true\nstatus_comment: true\n")
    pr = red(repo)
    pr.sweep()
    pr.start_workflow("Lint", {"ruff": "failure"}).jobs[0].log = LINT.encode()
    assert "Push a fix" in pr.comment("@bot merge") and run_of(pr).attempt == 1


@pytest.mark.parametrize("command, attempts", [("pytest", 2), ("npm publish", 1)])
def test_a_run_for_a_push_is_retried_unless_it_may_publish(repo, command, attempts):
    repo.commit(
        {FILE: f"name: CI\non: push\njobs: {{test: {{steps: [run: {command}]}}}}"}
    )
    pr = repo.open_pr(checks={}, by="maintainer", approved_by=None)
    run = pr.start_workflow("CI", {"test": "failure"}, event="push")
    repo.set_role("other", "write"), pr.approve("other")
    pr.comment("@bot merge", by="maintainer")
    assert run.attempt == attempts


def test_a_run_too_old_to_retry_ends_the_merge(repo):
    pr = red(repo)
    repo.hub.clock.advance(days=31)
    assert "Push a fix" in pr.comment("@bot merge") and not pr.is_waiting


@pytest.mark.parametrize("after", [False, True])
def test_a_retry_whose_request_fails_is_made_once(repo, after):
    pr, faults = red(repo), [Fault(502, after)]
    repo.sandbox.interceptor = lambda r: (
        faults.pop() if faults and "rerun" in r.path else None
    )
    pr.comment("@bot merge")
    assert not faults and run_of(pr).attempt == 2
    pr.finish_check("test")
    assert len(pr.landed.trailers("Retried-Check")) == 1


def test_the_jobs_that_fail_with_a_flake_are_retried_with_it(repo):
    jobs = "{test: {}, other: {}, all: {needs: [test, other], if: always()}}"
    repo.commit({FILE: f"name: CI\non: pull_request\njobs: {jobs}"})
    pr = repo.open_pr(
        checks={"test": "pending", "other": "cancelled", "all": "failure"}
    )
    pr.set_check("test", "failure", failing("one"))
    pr.comment("@bot merge")
    assert running(pr) == ["test", "other"]
    # Both tests have passed by now, but the job that sums them up has not.
    pr.set_check("all", "failure"), pr.set_check("other", "success")
    fail_again(pr, "two")
    assert running(pr) == ["test"]
    pr.set_check("all", "success")
    pr.finish_check("test")
    assert pr.merged


def test_a_test_reporters_check_waits_for_the_retry_of_its_job(repo):
    pr = red(repo)
    pr.report("Test results", "failure")
    assert "test_one - assert 1 == 2" in pr.comment("@bot merge")
    pr.sweep()
    assert pr.is_waiting and running(pr) == ["test"]
    pr.report("Test results", "success")
    assert "Merged" in pr.finish_check("test")


def test_a_failure_lower_in_a_stack_is_retried(repo):
    bottom, top = open_stack(repo, 2)
    bottom.set_check("test", "failure", failing("one"))
    top.comment("@bot merge")
    assert top.is_waiting and running(bottom) == ["test"]
    bottom.finish_check("test")
    assert [len(c.trailers("Retried-Check")) for c in repo.log()[:2]] == [0, 1]


# Other attempts


def test_a_test_that_passed_in_another_attempt_has_passed(repo):
    pr = red(repo)
    pr.comment("@bot merge")
    fail_again(pr, "two")
    assert pr.landed.trailers("Excused-Failure") == [
        "CI / test (passed in another attempt)"
    ]


@pytest.mark.parametrize(
    "first, second",
    [
        (step("pytest", *pytest_lines("one")[:2]), failing("two")),
        (failing("one"), step("pytest", *pytest_lines("two")[:2])),
        (step("./set-up", "error: the mirror is down"), failing("two")),
        (failing("one"), failing("one", error="KeyError: 'a'")),
        (failing("one", "two"), failing("two", "three")),
    ],
)
def test_an_attempt_shows_nothing_of_a_test_that_it_may_not_have_passed(
    repo, first, second
):
    pr = red(repo, first)
    pr.comment("@bot merge")
    fail_again(pr, log=second)
    assert not pr.merged


@pytest.mark.parametrize(
    "settings",
    [("triage: true", RULE), ("triage: true\nunforceable_checks: [test]", None)],
)
def test_where_nothing_is_excused_the_job_itself_has_to_pass(repo, settings):
    repo.configure(*settings)
    pr = red(repo)
    pr.set_check("lint", "success")
    pr.comment("@bot merge")
    fail_again(pr, "two")
    assert not pr.merged
    assert "Merged" in pr.finish_check("test")


# Trunk


@pytest.mark.parametrize("shown_by", ["the log", "the workflow", None])
@pytest.mark.parametrize("red_at_the_base", [True, False])
def test_the_merge_base_counts_only_where_ci_takes_the_head(
    repo, shown_by, red_at_the_base
):
    checkout = "{uses: actions/checkout@v4, with: {ref: '${{ github.head_ref }}'}}"
    if shown_by == "the workflow":
        repo.commit(
            {
                FILE: f"name: CI\non: pull_request\njobs: {{test: {{steps: [{checkout}]}}}}"
            }
        )
    pr, base = repo.open_pr(checks={}), repo.tip()
    tip = repo.commit({"later.py": ""})
    repo.set_check(base if red_at_the_base else tip, "test", "failure", failing("one"))
    taken = f"HEAD is now at {pr.head[:7]} Mine\n" * (shown_by == "the log")
    pr.set_check("test", "failure", taken + failing("one"))
    pr.comment("@bot merge")
    assert pr.merged == (bool(shown_by) == red_at_the_base)


def test_the_log_says_which_commit_the_run_was_merged_with(repo):
    base = repo.tip()
    repo.set_check(repo.commit({"later.py": ""}), "test", "failure", failing("one"))
    pr = repo.open_pr(checks={})
    merge = f"HEAD is now at 1234567 Merge {pr.head} into {base}\n"
    pr.set_check("test", "failure", merge + failing("one"))
    assert "Merged" not in pr.comment("@bot merge")


@pytest.mark.parametrize(
    "jobs, tests, lands", [(40, 1, True), (1, 10, True), (1, 11, False), (2, 50, False)]
)
def test_the_cap_counts_different_failures(repo, jobs, tests, lands):
    names, log = [f"test ({n})" for n in range(jobs)], failing(*map(str, range(tests)))
    for name in names:
        repo.set_check(
            repo.tip(), name, "failure", failing("more", *map(str, range(tests)))
        )
    pr = red(repo, log, names)
    assert (f"{tests} different failures" in pr.comment("@bot merge")) != lands
    assert pr.merged == lands and run_of(pr).attempt == 1


@pytest.mark.parametrize(
    "later, lands",
    [
        ("run: mypy .", False),
        ("{name: Docs, run: make docs, if: matrix.docs}", False),
        ("uses: actions/upload-artifact@v4", True),
        ("{run: ./deploy, if: github.event_name == 'push'}", True),
    ],
)
def test_a_failure_that_kept_a_later_step_from_running_is_not_excused(
    repo, later, lands
):
    repo.configure("triage: true\nstatus_comment: true\n")
    repo.commit(
        {
            FILE: f"name: CI\non: pull_request\njobs: {{test: {{steps: [run: pytest, {later}]}}}}"
        }
    )
    repo.set_check(repo.tip(), "test", "failure", failing("one"))
    pr = red(repo)
    pr.comment("@bot merge")
    assert pr.merged == lands and run_of(pr).attempt == 1
    assert ("kept a later step from running" in pr.notice("status")) != lands


def test_when_trunk_is_mended_the_author_is_told_to_update(repo):
    log = step("pytest -x", *pytest_lines("one")[:2])
    repo.set_check(repo.tip(), "test", "failure", log)
    pr = red(repo, log)
    assert "Update the branch" not in pr.comment("@bot merge")
    repo.set_check(repo.commit({"fix.py": ""}), "test", "success")
    assert "Update the branch" in pr.comment("@bot merge") and run_of(pr).attempt == 1


@pytest.mark.parametrize("name, lands", [("junit-{id}", True), ("other-{id}", False)])
def test_a_junit_artifact_is_read_for_a_failed_job(repo, name, lands):
    repo.configure(f"triage: {{junit: '{name}', retries: 0}}\n")
    pr = repo.open_pr(checks={"lint": "success"})
    for sha, tests in {repo.tip(): ["adds", "sums"], pr.head: ["adds"]}.items():
        job = repo.set_check(sha, "test", "pending")
        run = next(run for run in repo.state.suites if job in run.jobs)
        repo.hub.upload_artifact(run, f"junit-{job.id}", zipped(junit(*tests)))
        repo.set_check(sha, "test", "failure", step("mvn verify", "BUILD FAILURE"))
    traffic = repo.requests_of(lambda: pr.comment("@bot merge"))
    assert (
        pr.merged == lands
        and sum(r.path.endswith("/zip") for r in traffic) == 2 * lands
    )


# Quarantine


@pytest.mark.parametrize(
    "title, body, label, lands",
    [
        ("FLAKY tests/test_a.py::TestOps::test_add", "", "flaky", True),
        ("Quarantine: “TestOps::test_add[1]”", "", "flaky", True),
        (
            "DISABLED test_add (__main__.TestOps)",
            "Platforms: linux, mac\r\n",
            "skipped",
            True,
        ),
        ("DISABLED test_add (__main__.TestOps)", "Platforms: win", "skipped", False),
        ("DISABLED test_add (__main__.TestOther)", "", "skipped", False),
        ("FLAKY tests/test_b.py::TestOps::test_add", "", "flaky", False),
        ("FLAKY add", "", "flaky", False),
        ("FLAKY test_add[2]", "", "flaky", False),
        ("Fails by chance: tests/test_a.py::TestOps::test_add[1]", "", "flaky", False),
    ],
)
def test_an_issue_puts_the_test_that_it_names_in_quarantine(
    repo, title, body, label, lands
):
    repo.open_issue(label, title=title).issue.body = body
    pr = red(
        repo, failing("tests/test_a.py::TestOps::test_add[1]"), ["test (ubuntu-24.04)"]
    )
    assert ("(quarantined)" in pr.comment("@bot merge")) == pr.merged == lands


@pytest.mark.parametrize(
    "by, options",
    [
        ("stranger", {}),
        ("maintainer", {"files": {"tests/test_one.py": ""}}),
        ("maintainer", {"log": failing("one", "two")}),
        ("maintainer", {"log": step("pytest", *pytest_lines("one")[:2])}),
    ],
)
def test_a_quarantine_covers_nothing_else(repo, by, options):
    repo.open_issue("flaky", title=f"FLAKY {ONE}", by=by)
    pr = red(repo, **options)
    pr.comment("@bot merge")
    assert not pr.merged


# The queue


def finish(ci, pr, *tests):
    run = ci.run_of(pr)
    ci.finish(run, "failure" if tests else "success")
    run.jobs[0].log = failing(*tests).encode()
    ci.repo.deliver()
    return run


@pytest.mark.long(keep=1)
@pytest.mark.parametrize("second", [(), ("two",)])
def test_a_candidate_is_retried_and_the_flake_is_counted(repo, second):
    ci = QueueCi(repo, config="triage: true\n")
    (pr,) = ci.line("feature")
    assert finish(ci, pr, "one").attempt == 2
    finish(ci, pr, *second)
    assert len(ci.all_runs) == 1 and pr.landed.trailers("Retried-Check") == [
        f"CI / test ({ONE})"
    ]
    assert len(history(repo)) == 1 + len(second) and history(repo)[ONE] == 1
    ci.assert_at_rest()


def test_a_candidates_log_is_read_once_while_its_run_goes_on(repo):
    ci = QueueCi(repo, config="triage: true\n")
    (pr,) = ci.line("feature")
    run = ci.run_of(pr)
    ci.hub.report_job(run, "test (slow)", None)
    ci.hub.report_job(run, "test", "failure").log = failing("one").encode()
    repo.sweep()
    assert not any("/actions/jobs" in r.path for r in repo.requests_of(repo.sweep))
    assert ci.all_runs == [run] and run.attempt == 1


@pytest.mark.long(keep=1)
@pytest.mark.parametrize(
    "file, lands", [("feature", True), ("tests/test_one.py", False)]
)
def test_a_candidate_passes_over_a_quarantined_test_unless_it_changes_it(
    repo, file, lands
):
    repo.open_issue("flaky", title=f"FLAKY {ONE}")
    ci = QueueCi(repo, config="triage: true\n")
    (pr,) = ci.line(file)
    assert finish(ci, pr, "one").attempt == 1 and pr.merged == lands
    assert not lands or pr.landed.trailers("Excused-Failure") == [
        "CI / test (quarantined)"
    ]


def test_a_rule_that_excuses_nothing_holds_on_a_candidate(repo):
    repo.open_issue("flaky", title=f"FLAKY {ONE}")
    ci = QueueCi(repo, config="triage: true\n")
    repo.configure(rules=RULE)
    (pr,) = ci.line("feature")
    assert finish(ci, pr, "one").attempt == 2 and not pr.merged
    finish(ci, pr)
    assert pr.merged


def test_a_job_listed_as_flaky_earns_a_candidate_only_retries(repo):
    ci = QueueCi(repo, config="triage: {flaky: [CI / test]}\n")
    (pr,) = ci.line("feature")
    repo.set_check(repo.tip(), "test", "failure", failing("one"))
    assert [finish(ci, pr, "one").attempt for _ in range(4)] == [2, 3, 4, 4]
    assert not pr.merged and len(ci.all_runs) > 1


def test_a_candidate_that_github_will_not_retry_is_red(repo):
    ci = QueueCi(repo, config="triage: true\n")
    (pr,) = ci.line("feature")
    repo.sandbox.interceptor = lambda r: Fault(403) if "rerun" in r.path else None
    finish(ci, pr, "one"), repo.wake()
    ci.settle()
    assert pr.merged and len(ci.all_runs) > 1


@pytest.mark.long
def test_a_flaky_matrix_lands_the_good_and_none_of_the_regressions(repo):
    outcome = FlakyCi(repo, jobs=12).play(8, regress_every=3)
    assert (outcome.good_landed, outcome.regressions_landed) == (6, 0)


@pytest.mark.long(keep=1)
@pytest.mark.parametrize("after", [False, True])
@pytest.mark.parametrize("place", range(60))
def test_a_flake_on_the_head_and_on_the_candidate_outlasts_any_failed_request(
    repo, place, after
):
    ci = QueueCi(repo, config="triage: true\nstatus_comment: true\n")
    pr, requests = red(repo), itertools.count()
    repo.commit({"later.py": ""})
    repo.sandbox.interceptor = lambda r: (
        Fault(502, after) if next(requests) == place else None
    )

    def look():
        repo.hub.events.clear()
        for _ in range(2):
            repo.run("schedule"), repo.hub.clock.advance(minutes=2)

    pr.write("@bot merge"), look()
    pr.set_check("test", "success"), look()
    (run,) = ci.running
    ci.finish(run, "failure"), look()
    ci.finish(run), look()
    assert (run_of(pr).attempt, run.attempt, ci.landed) == (2, 2, [pr.number])
    assert len(pr.landed.trailers("Retried-Check")) == 2
    ci.assert_at_rest()


# History


def test_a_known_flake_gets_more_retries_and_no_excuse(repo):
    flake_on_trunk(repo)
    # Trunk's own failure may be chance too.
    repo.set_check(repo.commit({"later.py": ""}), "test", "failure", failing("one"))
    pr = red(repo)
    pr.comment("@bot merge")
    for _ in range(3):
        assert pr.is_waiting
        fail_again(pr, "one")
    assert not (pr.is_waiting or pr.merged)


def test_a_forks_run_on_a_branch_called_main_teaches_nothing(repo):
    flake_on_trunk(repo, event="pull_request", branch="main"), repo.sweep()
    assert FLAKES_BRANCH not in repo.state.branches


@pytest.mark.long(keep=1)
@pytest.mark.parametrize("is_retitled", [False, True])
def test_a_test_that_keeps_flaking_gets_one_issue_until_it_is_quiet(repo, is_retitled):
    for count in range(1, 5):
        flake_on_trunk(repo), repo.sweep()
        assert history(repo) == {ONE: count} and len(open_issues(repo)) == (count >= 3)
    (issue,) = open_issues(repo)
    issue.title = f"FLAKY {ONE}" if is_retitled else issue.title
    assert ("Merged" in red(repo).comment("@bot merge")) == is_retitled
    for days, is_open in [(13, True), (2, is_retitled)]:
        repo.hub.clock.advance(days=days), repo.sweep()
        assert bool(open_issues(repo)) == is_open
    assert history(repo) == {}


def test_an_issue_whose_answer_was_lost_is_not_opened_again(repo):
    faults = [Fault(502, True)]
    repo.sandbox.interceptor = lambda r: (
        faults.pop() if faults and r.path.endswith("/issues") else None
    )
    for _ in range(4):
        flake_on_trunk(repo)
    assert not faults and len(open_issues(repo)) == 1 and history(repo) == {ONE: 4}


@pytest.mark.parametrize("text", ["{", '{"format": 2, "tests": [], "runs": []}'])
def test_a_history_that_cannot_be_read_is_left_alone(repo, text):
    tip = repo.commit({FLAKES_FILE: text}, FLAKES_BRANCH)
    flake_on_trunk(repo)
    assert repo.tip(FLAKES_BRANCH) == tip and repo.landed_pr()


def test_a_history_of_version_1_is_read(repo):
    at = repo.hub.clock.now().isoformat()
    test = {
        "id": ONE,
        "count": 7,
        "sightings": [{"run": 1, "job": 2, "at": at}],
        "issue": None,
    }
    repo.commit(
        {FLAKES_FILE: json.dumps({"format": 1, "tests": [test], "runs": [[1, 2]]})},
        FLAKES_BRANCH,
    )
    flake_on_trunk(repo)
    assert history(repo) == {ONE: 8}
