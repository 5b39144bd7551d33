"""The bot within GitHub's rate limits. `scripts/bench bot` reports a whole busy hour."""

import json
from datetime import timedelta

import pytest

from tests.benchmarks.busy_hour import BusyHour
from tests.support.harness import is_merge
from tests.support.sandbox.server import Fault

RESOURCES = ["core", "graphql"]


def points_of(repo, action):
    return sum(request.points for request in repo.requests_of(action))


def test_a_fifth_of_the_busy_hour_keeps_to_a_fifth_of_its_requests(repo):
    spent = BusyHour(repo, count=10, opening=540, ci=300).play(900)
    assert spent.landed == 10 and spent.rest <= 140 and spent.points <= 140


def test_a_run_reads_no_waiting_merge_whose_checks_still_run(repo):
    repo.configure("status_comment: true")
    prs = [repo.open_pr(checks={"test": "pending"}) for _ in range(50)]
    for pr in prs:
        pr.write("@bot merge")
    repo.sweep()
    for pr in prs:
        pr.start_workflow("Lint", {"lint": "success"})
    assert points_of(repo, lambda: repo.run("workflow_run")) == 2


def test_the_status_comment_is_edited_only_when_there_is_news(repo):
    repo.configure("status_comment: true")
    pr = repo.open_pr(checks={})
    runs = [pr.start_workflow(f"W{n}", {"job": "pending"}) for n in range(20)]
    repo.sweep()
    edits = []
    for n, run in enumerate(runs):
        repo.hub.report_job(run, "job", "failure" if n == 7 else "success")
        edits += (n for request in repo.requests_of(repo.deliver) if request.is_write)
    assert edits == [7, 19] and "19 of 20 checks" in pr.notice("status")


def test_a_busy_run_sees_the_news_of_an_event_that_was_dropped(repo):
    repo.configure("status_comment: true")
    pr = repo.open_pr(checks={"test": "pending"})
    repo.sweep()
    pr.set_check("test", "failure")
    repo.hub.clock.advance(hours=3)
    repo.hub.limits.leave(repo.bot_token, "graphql", 700)
    repo.run("status")
    assert "New failures (1)" in pr.notice("status")
    assert points_of(repo, lambda: repo.run("status")) == 1


@pytest.mark.parametrize("resource", RESOURCES)
@pytest.mark.parametrize("left, done", [(380, 3), (250, 2), (80, 1)])
def test_a_low_quota_goes_to_landings_then_answers_then_cosmetics(
    repo, resource, left, done
):
    repo.configure("status_comment: true")
    merged, asked, outsiders, new = (repo.open_pr() for _ in range(4))
    outsiders.write("@bot help", "stranger"), asked.write("@bot help"), merged.write(
        "@bot merge"
    )
    repo.hub.limits.leave(repo.bot_token, resource, left)

    def results():
        answers = (bool(asked.replies), bool(outsiders.replies))
        return [merged.merged, *answers, bool(new.notice("status"))]

    assert repo.run("schedule") == 0 and results() == [True] * done + [False] * (
        4 - done
    )
    reset = repo.hub.limits.window(repo.bot_token, resource).resets_at
    assert f"can go on at {reset:%Y-%m-%d %H:%M:%S} UTC" in repo.summary
    assert repo.wake_at == (reset if done < 3 else None)
    repo.hub.clock.advance(hours=1)
    assert repo.run("workflow_dispatch") == 0 and all(results())


@pytest.mark.long(keep=1)
@pytest.mark.parametrize("resource", RESOURCES)
def test_wherever_the_quota_runs_out_nothing_is_lost(repo, resource):
    repo.configure("triage: true")
    for left in range(9):
        repo.set_check(repo.tip(), "red", "failure", "KeyError: 'a'")
        pr = repo.open_pr(checks={"test": "pending"})
        pr.comment("@bot merge")
        pr.set_check("red", "failure", "KeyError: 'a'"), pr.set_check("test", "success")
        repo.hub.limits.leave(repo.bot_token, resource, left)
        requests = repo.requests_of(lambda: repo.run("status"))
        refused = [r for r in requests if "rate limit" in json.dumps(r.answer)]
        assert refused in ([], requests[-1:])
        if pr.is_waiting:
            reset = repo.hub.limits.window(repo.bot_token, resource).resets_at
            assert repo.wake_at == reset and f"{reset:%H:%M:%S} UTC" in repo.summary
            assert repo.wake() == 0
        assert pr.merged and not pr.is_waiting and len(pr.issue.comments) == 3
        repo.hub.clock.advance(days=2)


@pytest.mark.parametrize("seconds, waits", [(30, True), (600, False)])
def test_retry_after_is_obeyed(repo, seconds, waits):
    pr, limits = repo.open_pr(), repo.hub.limits
    pr.write("@bot merge")
    repo.before(is_merge, lambda: limits.throttle(repo.bot_token, seconds))
    start = repo.hub.clock.now()
    assert repo.run("status") == (not waits) and pr.merged == waits
    if not waits:
        assert "can go on at" in repo.summary and repo.wake() == 0 and pr.merged
    assert sum(request.status == 403 for request in repo.sandbox.traffic) == 1
    assert repo.hub.clock.now() - start >= timedelta(seconds=seconds)


@pytest.mark.parametrize(
    "fault", [Fault(429), Fault(403, "You have exceeded a secondary rate limit")]
)
def test_a_limit_that_names_no_time_stops_the_run_for_a_minute(repo, fault):
    pr = repo.open_pr()
    pr.write("@bot merge")
    repo.sandbox.interceptor = lambda request: fault if is_merge(request) else None
    assert (
        repo.run("status") == 1
        and is_merge(repo.sandbox.traffic[-1])
        and not pr.replies
    )
    assert 50 < (repo.wake_at - repo.hub.clock.now()).total_seconds() <= 60


def test_a_long_series_of_writes_keeps_under_80_a_minute(repo):
    issue = repo.open_issue()
    for _ in range(100):
        issue.write("@bot help")
    repo.hub.clock.is_stopped = True
    repo.sweep()
    assert len(issue.replies) == 100
    assert not any(request.status == 403 for request in repo.sandbox.traffic)


def test_a_server_with_no_limits_needs_no_headers(repo):
    repo.hub.limits.is_on = False
    assert "Merged" in repo.open_pr().comment("@bot merge") and not repo.summary.strip()


def test_what_stays_stuck_does_not_cost_every_busy_run(repo):
    rule = "- {name: a, patterns: '*', approved_by: [], mandatory_checks_name: CI / no}"
    repo.configure(
        "status_comment: true\nciflow: {gpu: {workflow: a.yml, tags: gpu}}", rule
    )
    for _ in range(10):
        repo.open_pr().comment("@bot merge")
        held = repo.open_pr(by="stranger", title="gpu")
        held.sweep(), held.write("Any news?", "stranger")
    repo.hub.clock.advance(minutes=15)
    repo.hub.limits.leave(repo.bot_token, "graphql", 700)
    assert points_of(repo, lambda: repo.run("status")) == 2
