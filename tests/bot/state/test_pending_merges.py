"""A merge that was accepted lands, or is called off aloud. None depends on the sweep."""

from datetime import timedelta

import pytest

from tests.support.harness import is_merge
from tests.support.sandbox.server import Fault
from tests.support.stacks import landings, open_stack

BUSY = Fault(405, "Base branch was modified. Review and try the merge again.")
RULE = "- {name: a, patterns: '*', approved_by: any writer, mandatory_checks_name: %s}"


@pytest.fixture
def waiting(repo):
    pr = repo.open_pr(checks={"test": "pending"})
    pr.comment("@bot merge", "maintainer")
    return pr


@pytest.mark.parametrize("hours", [8, 24 * 30])
def test_any_event_lands_a_merge_that_turned_green_in_time(repo, waiting, hours):
    repo.hub.clock.advance(minutes=399)
    waiting.set_check("test", "success")
    repo.hub.clock.advance(hours=hours)
    waiting.start_workflow("relay", {"relay": "success"}, file="trunkwright-relay.yml")
    assert repo.run("status") == 0 and waiting.merged


@pytest.mark.parametrize("bottom_is_late", [False, True])
def test_a_stack_is_in_time_only_if_all_of_it_is(repo, bottom_is_late):
    stack = bottom, top = open_stack(repo, green=False)
    top.comment("@bot merge")
    top.set_check("test", "success")
    repo.hub.clock.advance(hours=8 * bottom_is_late)
    bottom.set_check("test", "success")
    repo.hub.clock.advance(hours=8)
    repo.run("status")
    assert (
        landings(repo, stack) == ([] if bottom_is_late else [1, 2])
        and not top.is_waiting
    )


def test_a_forced_merge_is_timed_by_its_unforceable_checks_alone(repo):
    repo.configure("unforceable_checks: [EasyCLA]")
    pr = repo.open_pr(checks={"test": "pending"})
    pr.comment('@bot merge -f "no time"')
    pr.status("EasyCLA", "success")
    repo.hub.clock.advance(hours=8)
    assert "Merged" in pr.finish_check("test")


def test_a_busy_base_is_tried_again_within_the_run(repo, waiting):
    faults = [BUSY] * 6
    repo.sandbox.interceptor = lambda r: (
        faults.pop() if faults and is_merge(r) else None
    )
    waiting.set_check("test", "success")
    assert repo.run("status") == 0 and waiting.merged


def test_a_cancel_between_two_tries_is_heeded(repo, waiting):
    def cancel_and_refuse(request):
        if is_merge(request):
            waiting.write("@bot cancel")
            return BUSY

    repo.sandbox.interceptor = cancel_and_refuse
    waiting.set_check("test", "success")
    repo.run("status")
    assert sum(map(is_merge, repo.sandbox.traffic)) == 1 and not waiting.is_waiting
    assert "cancelled it" in waiting.replies[-1] and waiting.sweep() == ""


def test_a_base_that_stays_busy_makes_the_bot_schedule_another_run(repo, waiting):
    repo.sandbox.interceptor = lambda request: BUSY if is_merge(request) else None
    waiting.set_check("test", "success")
    assert repo.run("status") == 0 and waiting.is_waiting
    repo.sandbox.interceptor = None
    assert repo.wake() == 0 and waiting.merged and repo.wake_at is None
    assert len(waiting.issue.comments) == 3


def test_the_wait_for_ci_to_start_ends_with_no_event(repo):
    repo.configure(rules=RULE % "[]")
    repo.commit({".github/workflows/ci.yml": "on: pull_request\n"})
    pr = repo.open_pr(checks={})
    pr.comment("@bot merge")
    assert repo.wake_at - repo.hub.clock.now() < timedelta(minutes=5)
    assert repo.wake() == 0 and pr.merged


def test_an_ordinary_wait_keeps_no_runner(repo, waiting):
    assert waiting.is_waiting and repo.wake_at is None


def test_a_busy_run_lands_all_that_are_ready_behind_those_that_are_stuck(repo):
    repo.configure(rules=RULE % "gate")
    stuck = [repo.open_pr() for _ in range(4)]
    ready = [repo.open_pr(checks={"gate": "pending"}) for _ in range(8)]
    for pr in stuck + ready:
        pr.comment("@bot merge")
    for pr in ready:
        pr.set_check("gate", "success")
    repo.hub.limits.leave(repo.bot_token, "graphql", 700)
    repo.run("status")
    assert all(pr.merged for pr in ready) and all(pr.is_waiting for pr in stuck)


def test_trunks_own_ci_moves_the_stable_branch(repo):
    repo.configure("stable_checks: [CI]")
    repo.hub.limits.leave(repo.bot_token, "graphql", 700)
    green = repo.tip()
    repo.set_check(green, "test", "success")
    for n in range(6):
        repo.commit({f"{n}.py": ""})
    repo.deliver()
    assert repo.tip("viable/strict") == green


@pytest.mark.parametrize("cause", ["failure", "push", "time", "deleted command"])
def test_a_merge_that_fails_later_mentions_who_asked(repo, waiting, cause):
    {
        "failure": lambda: waiting.set_check("test", "failure"),
        "push": lambda: waiting.push({"more.py": ""}),
        "time": lambda: repo.hub.clock.advance(hours=8),
        "deleted command": lambda: waiting.delete(waiting.issue.comments[0], "author"),
    }[cause]()
    assert waiting.sweep().startswith("@maintainer The merge of")


@pytest.mark.parametrize("cause", ["conflict", "closed", "deleted command"])
def test_a_backport_that_fails_later_mentions_who_asked(repo, cause):
    repo.commit({"version.txt": "1.0"}, "release")
    pr = repo.open_pr({"version.txt": "2.0"})
    pr.comment("@bot cherry-pick --onto release", "maintainer")
    if cause == "deleted command":
        pr.delete(pr.issue.comments[0], "author")
    pr.close() if cause == "closed" else pr.write("@bot merge")
    pr.settle()
    assert pr.replies[-1].startswith("@maintainer ")


@pytest.mark.parametrize("later", ["status", "skipped", "pending"])
def test_a_check_that_begins_after_the_time_limit_does_not_cancel_the_merge(
    repo, waiting, later
):
    waiting.status("CLA", "success"), waiting.set_check("test", "success")
    repo.hub.clock.advance(hours=8)
    if later == "status":
        waiting.status("CLA", "success")
    else:
        run = waiting.start_workflow("Labeler", {"label": later})
    repo.run("status")
    if later == "pending":
        assert waiting.is_waiting
        repo.hub.report_job(run, "label", "success")
        repo.run("status")
    assert waiting.merged


@pytest.mark.parametrize("before", ["pending", None])
def test_a_named_status_that_passes_after_the_time_limit_is_late(repo, before):
    repo.configure(rules=RULE % "scan")
    pr = repo.open_pr()
    if before:
        pr.status("scan", before)
    pr.comment("@bot merge")
    repo.hub.clock.advance(hours=8)
    pr.status("scan", "success")
    assert "ran out" in pr.settle() and not pr.merged


def test_a_check_that_begins_late_and_never_ends_has_a_limit_too(repo, waiting):
    waiting.set_check("test", "success")
    repo.hub.clock.advance(hours=8)
    waiting.start_workflow("Labeler", {"label": "pending"})
    repo.hub.clock.advance(hours=8)
    assert "ran out" in waiting.sweep()


@pytest.mark.parametrize("minutes, lands", [(20, True), (600, False)])
def test_the_bot_schedules_more_runs_through_an_outage_but_not_for_ever(
    repo, waiting, minutes, lands
):
    waiting.set_check("test", "success")
    end = repo.hub.clock.now() + timedelta(minutes=minutes)
    repo.sandbox.interceptor = lambda r: (
        Fault(502) if repo.hub.clock.now() < end else None
    )
    runs = [repo.run("status")]
    while repo.wake_at:
        runs.append(repo.wake())
    assert waiting.merged == lands and len(runs) == (5 if lands else 7)


def test_a_busy_run_finds_a_ready_merge_among_stuck_ones_that_ended_with_it(repo):
    repo.configure(rules=RULE % "gate")
    ready = repo.open_pr(checks={"gate": "pending"})
    stuck = [repo.open_pr(checks={"test": "pending"}) for _ in range(4)]
    for pr in (ready, *stuck):
        pr.comment("@bot merge")
    ready.set_check("gate", "success")
    for pr in stuck:
        pr.set_check("test", "success")
    repo.hub.limits.leave(repo.bot_token, "graphql", 700)
    repo.run("status")
    assert ready.merged


def test_a_stacks_wait_for_ci_to_start_lower_down_ends_with_no_event(repo):
    repo.configure(rules=RULE % "[]")
    repo.commit({".github/workflows/ci.yml": "on: pull_request\n"})
    stack = open_stack(repo)
    del repo.state.suites[0]
    stack[1].comment("@bot merge")
    assert repo.wake() == 0 and landings(repo, stack) == [1, 2]
