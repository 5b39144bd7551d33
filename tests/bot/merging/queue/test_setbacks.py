"""Only a member's own fault ends its merge, and no stall is silent."""

import pytest

from tests.support.harness import is_merge
from tests.support.queue_ci import CONFIG, FILE, WORKFLOW, QueueCi
from tests.support.sandbox.model import Ruleset
from tests.support.sandbox.server import Fault
from tests.support.sandbox.store import ZERO


@pytest.mark.long(keep=1)
@pytest.mark.parametrize(
    "words",
    [
        "Unable to determine if workflow can be created or updated due to timeout",
        "fatal error in commit_refs",
        "Words that nobody has seen before",
    ],
)
def test_pushes_that_fail_for_a_while_end_no_merge(repo, ci, words):
    pulls = ci.ready("a", "b")
    repo.hub.push_failures += [words] * 5
    for pr in pulls:
        pr.write("@bot merge")
    repo.run("schedule")
    while repo.wake_at:
        repo.wake()
    ci.settle()
    assert sorted(ci.landed) == [1, 2]


def test_a_branch_in_the_way_is_named_and_its_merges_outlast_it(repo, ci):
    repo.set_branch("trunkwright", repo.tip())
    pulls = ci.line("a", "b")
    repo.hub.clock.advance(hours=9), repo.sweep()
    for pr in pulls:
        assert sum("branch `trunkwright` keeps" in reply for reply in pr.replies) == 1
    repo.set_branch("trunkwright", ZERO), repo.sweep(), ci.settle()
    assert sorted(ci.landed) == [1, 2]


LOSSES = {
    "`concurrency` group": lambda ci, run: ci.hub.cancel_run(
        ci.repo.bot_token, ci.repo.state, run
    ),
    "commits to its branch": lambda ci, run: (
        ci.repo.commit({"tidy": ""}, run.branch),
        ci.finish(run),
    ),
}


@pytest.mark.long(keep=1)
@pytest.mark.parametrize("remedy", LOSSES)
@pytest.mark.parametrize("times", [2, 9])
def test_a_lost_candidate_is_tried_again_but_not_without_end(repo, ci, remedy, times):
    (pr,) = ci.line("a")
    for _ in range(times):
        for run in ci.running:
            LOSSES[remedy](ci, run)
        repo.sweep()
    assert len(ci.all_runs) == 3 and (remedy in pr.replies[-1]) == (times > 2)
    if times > 2:
        repo.commit({FILE: f"{WORKFLOW}# Mended.\n"}), repo.sweep()
    ci.settle()
    assert pr.merged


def test_a_job_that_sums_up_cancelled_ones_is_no_failure(repo):
    ci = QueueCi(repo, workflow=f"{WORKFLOW}  all: {{needs: test}}\n")
    repo.configure("queue: {checks: [CI]}")
    (pr,) = ci.line("a")
    for _ in range(5):
        for run in ci.running:
            repo.hub.report_job(run, "all", "failure"), ci.finish(run, "cancelled")
        repo.deliver()
    assert pr.is_waiting and "was cancelled" in pr.replies[-1]


@pytest.mark.long(keep=1)
@pytest.mark.parametrize("cause", ["time-out", "failed leg"])
def test_a_cancellation_that_is_the_members_doing_ends_its_merge(repo, ci, cause):
    (pr,) = ci.line("broken")
    for _ in range(5):
        for run in ci.running:
            if not ci.members(run):
                ci.finish(run)
                continue
            if cause == "failed leg":
                repo.hub.report_job(run, "other", "failure")
            ci.finish(run, "cancelled")
            if cause == "time-out":
                run.jobs[0].annotations = (
                    "The job has exceeded the maximum execution time of 5m0s",
                )
        repo.deliver()
    assert "did not pass" in pr.replies[-1]


def test_a_short_check_holds_a_green_batch_and_a_long_one_steps_aside(repo, ci):
    pulls = ci.line("a", "b", "c")
    run = pulls[1].start_workflow("Labels", {"check": "pending"})
    ci.finish(ci.run_of(*pulls)), repo.deliver()
    assert ci.landed == [] and len(ci.all_runs) == 3
    repo.wake(), ci.settle()
    assert ci.landed == [1, 3] and pulls[1].is_waiting
    repo.hub.report_job(run, "check", "success"), ci.settle()
    assert ci.landed == [1, 3, 2]


@pytest.mark.long(keep=1)
@pytest.mark.parametrize("typo", ["queue: {check: [CI]}", "queue: [", "hold_label: a"])
def test_a_typo_in_the_config_ends_no_merge_in_line(repo, typo):
    config = "handles: [lander]\n"
    ci = QueueCi(repo, config=config)
    pulls = ci.line("a", "b", command="@lander merge")
    repo.configure(config + typo)
    assert repo.run("schedule") == repo.run("schedule") == 1
    for pr in pulls:
        assert (
            pr.is_waiting and sum("settings are faulty" in r for r in pr.replies) == 1
        )
    repo.configure(CONFIG % 5 + config), repo.sweep(), ci.settle()
    assert ci.landed == [1, 2]


@pytest.mark.long(keep=1)
@pytest.mark.parametrize("command", ["@bot merge", "@bot merge --auto"])
def test_a_conflict_that_github_has_yet_to_work_out_starts_no_loop(repo, ci, command):
    first, second = (repo.open_pr({"shared": text}) for text in ("one\n", "two\n"))
    first.write(command), second.comment(command)
    repo.hub.mergeable_is_unknown = True
    ci.settle(), repo.sweep()
    assert first.merged and second.is_waiting == ("auto" in command)
    assert "conflict" in second.replies[-1] and ci.branches == [] and not repo.wake_at


def test_a_passer_by_who_asked_first_cannot_cancel_the_authors_merge(repo, ci):
    (pr,) = ci.ready("a", by="stranger")
    repo.commit({"trunk": ""})
    pr.comment("@bot merge", "passer-by"), pr.comment("@bot merge", "stranger")
    assert "still waiting" in pr.comment("@bot cancel", "passer-by")
    ci.settle()
    assert pr.merged and len(ci.all_runs) == 1


@pytest.mark.long(keep=1)
@pytest.mark.parametrize(
    "resource, left", [("graphql", 8), ("graphql", 33), ("core", 25), ("core", 67)]
)
def test_a_batch_is_begun_only_with_the_quota_to_finish_it(repo, resource, left):
    ci = QueueCi(repo, slots=1, config="trunk_workflows: [ci.yml]")
    ci.finish(ci.run_of(*ci.line(*"abcdef")))
    repo.hub.limits.leave(repo.bot_token, resource, left)
    repo.run("workflow_dispatch")
    assert len(ci.landed) in (0, 6)
    ci.landed or repo.wake()
    assert len(ci.landed) == 6


@pytest.mark.long(keep=1)
@pytest.mark.parametrize("then", ["cancel", "freeze", "objection", "nothing"])
def test_a_landing_that_died_is_finished_or_made_known(repo, ci, then):
    first, second = ci.line("a", "b")
    ci.finish(ci.run_of(first, second))
    repo.sandbox.interceptor = lambda _: Fault(502) if first.merged else None
    repo.run("workflow_dispatch")
    repo.sandbox.interceptor = None
    {
        "cancel": lambda: second.write("@bot cancel"),
        "freeze": lambda: repo.open_issue("merge blocking"),
        "objection": lambda: second.review("REQUEST_CHANGES"),
        "nothing": lambda: None,
    }[then]()
    repo.run("schedule"), repo.run("schedule")
    runs = [run for run in repo.state.suites if run.sha == first.landed.sha]
    notices = [reply for reply in first.replies if "has not been tested" in reply]
    assert len(runs) == len(notices) == (then != "nothing") != second.merged


def test_a_check_that_starts_during_a_landing_only_delays_the_rest(repo, ci):
    first, second = ci.line("a", "b")
    ci.finish(ci.run_of(first, second))
    repo.before(is_merge, lambda: second.set_check("labels", "pending"))
    repo.deliver()
    assert ci.landed == [1] and "has not been tested" in first.replies[-1]
    assert "Merged" in second.finish_check("labels") and len(ci.all_runs) == 2


def test_no_batch_is_begun_where_each_branch_must_be_up_to_date(repo, ci):
    repo.state.rulesets["main"] = Ruleset(("test",), requires_up_to_date=True)
    pulls = ci.line("a", "b", moves_trunk=False)
    ci.finish(ci.run_of(*pulls)), repo.deliver()
    assert ci.landed == [] and "up to date" in pulls[0].replies[-1]
    del repo.state.rulesets["main"]
    repo.sweep()
    assert ci.landed == [1, 2]


def test_where_that_rule_is_hidden_an_auto_merge_does_not_go_round(repo, ci):
    repo.state.rulesets["main"] = Ruleset(
        ("test",), shown_as="classic", requires_up_to_date=True
    )
    (pr,) = ci.line("a", command="@bot merge --auto")
    ci.settle()
    assert len(ci.all_runs) == 1 and "up to date" in pr.replies[-1]
    ci.assert_at_rest()


@pytest.mark.long(keep=1)
@pytest.mark.parametrize(
    "failures", [["Internal Server Error"], ["", "Internal Server Error"]]
)
def test_a_restart_outlasts_a_push_that_fails(repo, ci, failures):
    (pr,) = ci.line("a")
    old = ci.run_of(pr)
    repo.hub.push_failures += failures
    pr.comment("@bot queue --restart")
    assert old.conclusion == "cancelled" and ci.run_of(pr) is not old
