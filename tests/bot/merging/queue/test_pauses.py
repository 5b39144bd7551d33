"""How CI gets started and heard, and what the queue does when it cannot go on."""

import pytest

from tests.support.queue_ci import FILE, WORKFLOW, QueueCi

NO_WAKE_JOB = WORKFLOW.rpartition("  wake")[0]


def on(triggers, workflow=WORKFLOW):
    return workflow.replace("[pull_request, workflow_dispatch]", triggers)


def test_a_red_trunk_pauses_it_and_a_push_resumes_it(repo, ci):
    pulls = ci.ready("a", "b", "c")
    repo.commit({"broken": ""})
    for pr in pulls:
        pr.write("@bot merge")
    ci.settle()
    for pr in pulls:
        assert pr.is_waiting and "failed twice on `main` itself" in pr.replies[-1]
        assert pr.replies[-1].startswith("@author ") and len(pr.replies) == 2
    repo.hub.clock.advance(hours=9)
    assert not any(request.is_write for request in repo.requests_of(repo.sweep))
    assert ci.running == []
    repo.commit({"broken": None})
    repo.run("workflow_run")
    ci.settle()
    assert sorted(ci.landed) == [1, 2, 3]
    ci.assert_at_rest()


@pytest.mark.long(keep=1)
@pytest.mark.parametrize("command", ["@bot merge", "@bot merge --priority"])
def test_a_fix_for_a_red_trunk_gets_through(repo, ci, command):
    repo.commit({"broken": ""})
    (pr,) = ci.line("a")
    ci.settle()
    fix = repo.open_pr({"broken": None})
    fix.comment(command)
    ci.settle()
    assert fix.merged and pr.merged
    ci.assert_at_rest()


def test_an_outage_of_ci_ejects_nobody_and_a_writer_can_restart(repo, ci):
    ci.line("a")
    ci.settle()
    pulls = ci.line("b", "c")
    while ci.running:
        for run in ci.running:
            ci.finish(run, "failure")
        repo.deliver()
    assert all("paused" in pr.replies[-1] for pr in pulls)
    assert "write access" in pulls[0].comment("@bot queue --restart", by="stranger")
    assert ci.running == []
    pulls[0].comment("@bot queue --restart")
    ci.settle()
    assert sorted(ci.landed) == [1, 2, 3]


def test_a_freeze_pauses_it_and_ends_no_merge_in_line(repo, ci):
    pulls = ci.line("a", "b")
    freeze = repo.open_issue("merge blocking")
    ci.settle()
    repo.sweep()
    for pr in pulls:
        assert pr.is_waiting and f"frozen while #{freeze.number}" in pr.replies[-1]
    freeze.close()
    repo.deliver()
    assert ci.landed == [1, 2] and len(ci.all_runs) == 2


def test_a_workflow_that_cannot_be_started_is_said_at_once(repo):
    ci = QueueCi(repo, workflow=on("[pull_request, push]"))
    (pr,) = ci.line("a")
    assert "cannot start `ci.yml`" in pr.replies[-1] and pr.is_waiting
    repo.commit({FILE: WORKFLOW})
    repo.run("workflow_run")
    ci.settle()
    assert pr.merged


def test_an_apps_push_starts_ci_by_itself(repo):
    repo.use_app()
    ci = QueueCi(repo, workflow=on("[pull_request, push, workflow_dispatch]"))
    (pr,) = ci.line("a")
    assert repo.dispatched("ci.yml") == []
    (branch,) = (b for b in ci.branches if "queue" in b)
    run = repo.hub.start_suite(repo.state, repo.tip(branch), "CI", event="push")
    repo.wake()
    assert repo.wake_at is None
    ci.finish(run)
    assert "Merged" in pr.settle()


@pytest.mark.parametrize("result", [None, "skipped"])
def test_ci_that_never_reports_pauses_it_with_no_sweep(repo, result):
    repo.use_app()
    ci = QueueCi(repo, workflow=WORKFLOW if result else on("push"))
    pulls = ci.line("a", "b")
    for run in ci.running:
        ci.finish(run, result)
    repo.deliver()
    for _ in range(3):
        repo.wake() if repo.wake_at else None
    assert repo.wake_at is None and len(ci.branches) == 3
    for pr in pulls:
        assert pr.is_waiting and "`CI / test` did not run" in pr.replies[-1]


def test_a_member_that_keeps_the_check_from_running_is_the_culprit(repo, ci):
    repo.use_app()
    editor = repo.open_pr({FILE: on("pull_request")})
    editor.write("@bot merge")
    (other,) = ci.line("a")
    for _ in range(12):
        ci.settle()
        repo.wake() if repo.wake_at else None
    assert other.merged and "`CI / test` did not pass" in editor.replies[-1]
    ci.assert_at_rest()


def test_without_the_job_that_wakes_it_the_bot_looks_by_itself(repo):
    ci = QueueCi(repo, workflow=NO_WAKE_JOB)
    (pr,) = ci.line("a")
    repo.wake()
    ci.finish(ci.run_of(pr))
    assert repo.hub.events == []
    repo.wake()
    assert pr.merged and repo.wake_at is None


def test_a_check_of_another_ci_system_counts(repo, ci):
    repo.configure("queue: {checks: [jenkins]}")
    (pr,) = ci.line("a")
    (branch,) = (b for b in ci.branches if "queue" in b)
    token = repo.token("maintainer")
    repo.hub.post_status(token, repo.state, repo.tip(branch), "jenkins/pr", "success")
    assert "Merged" in pr.settle() and ci.all_runs == []


def test_a_release_workflow_with_a_job_of_that_name_is_not_started(repo, ci):
    release = on("workflow_dispatch").replace("CI", "Release")
    repo.commit({".github/workflows/release.yml": release})
    repo.configure("queue: {checks: [test]}")
    ci.line("a")
    assert [run.file for run in ci.running] == ["ci.yml"]


def test_the_job_that_wakes_the_bot_is_no_check_of_a_pull_request(repo):
    pr = repo.open_pr(checks={"test": "success", "wake-trunkwright": "skipped"})
    repo.configure(
        rules="- {name: a, patterns: '*', approved_by: any writer, mandatory_checks_name: CI}"
    )
    reply = pr.comment("@bot merge")
    assert "Merged" in reply and "wake" not in reply
