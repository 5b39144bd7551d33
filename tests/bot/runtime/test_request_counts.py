"""GITHUB_TOKEN has 1,000 requests an hour. scripts/bench reports the figures."""

from tests.support.workloads import (
    EVERYTHING_ON,
    idle_pull_requests,
    sized_pull_request,
)


def test_a_merge_from_comment_to_landed_takes_15_requests_at_most(repo):
    pr = sized_pull_request(repo, 100, green=False)
    requests = repo.requests_of(
        lambda: (pr.comment("@bot merge"), pr.finish_check("last"))
    )
    assert pr.merged and len(requests) <= 15


def test_a_run_that_changes_nothing_takes_6_requests_at_most(repo):
    for pr in [sized_pull_request(repo, 100, green=False)] + [
        sized_pull_request(repo, 3, green=False) for _ in range(19)
    ]:
        pr.write("@bot merge")
    repo.sweep()
    assert all(pull.labels for pull in repo.state.pulls)
    assert len(repo.requests_of(lambda: repo.run("workflow_run"))) <= 6


def test_a_sweep_does_not_pay_for_idle_pull_requests(repo):
    idle_pull_requests(repo, 300)
    assert len(repo.requests_of(repo.sweep)) == 1


def test_a_sweep_reads_on_while_threads_are_recent(repo):
    pr = repo.open_pr()
    pr.write("@bot merge")
    repo.hub.clock.advance(hours=20)
    for _ in range(120):
        repo.open_issue()
    idle_pull_requests(repo, 120, days=0)
    assert "Merged" in pr.sweep()


def test_with_every_feature_on_such_a_run_still_takes_6_requests_at_most(repo):
    repo.configure(EVERYTHING_ON)
    repo.open_issue("flaky", title="FLAKY CI / red").write("@bot sign-cla")
    prs = [sized_pull_request(repo, 3, green=False) for _ in range(24)]
    for pr in prs:
        pr.label("topic: bug fixes")
        pr.set_check("red", "failure", "KeyError: 'a'")
    for pr in prs[:12]:
        pr.write("@bot merge")
    repo.sweep()
    for pr in prs[12:]:
        pr.write("Any news?")
    requests = repo.requests_of(lambda: repo.run("workflow_run"))
    assert sum(pr.is_waiting for pr in prs) == 12 and len(requests) <= 6
    assert not any(request.is_write for request in requests)
