"""Where a branch requires GitHub's own merge queue, the bot hands its merges over."""

import pytest

from tests.support.queue_ci import CONFIG
from tests.support.sandbox.model import Ruleset


@pytest.fixture(params=["version: 1", CONFIG % 5], ids=["plain", "with our queue"])
def pr(repo, request):
    repo.configure(request.param)
    repo.use_app()
    repo.state.rulesets["main"] = Ruleset(requires_queue=True)
    return repo.open_pr()


def end_entry(pr, has_passed):
    pr.hub.end_queue_entry(pr.repo.state, pr.issue, has_passed)
    return pr.settle()


def test_our_rules_come_first(repo, pr):
    pr.set_check("test", "pending")
    pr.comment("@bot merge")
    assert not pr.issue.is_in_merge_queue
    assert "in GitHub's merge queue" in pr.finish_check("test")
    assert pr.issue.is_in_merge_queue and pr.sweep() == ""
    assert end_entry(pr, True).startswith("Merged") and pr.labels == []
    assert not any(name.startswith("trunkwright") for name in repo.state.branches)


@pytest.mark.parametrize("command", ["@bot merge", "@bot merge --auto"])
def test_a_removal_is_reported_and_ends_the_merge(pr, command):
    pr.comment(command)
    reply = end_entry(pr, False)
    assert reply.startswith("@author ") and "`failed_checks`" in reply
    assert not (pr.issue.is_in_merge_queue or pr.is_waiting)
    pr.comment(command)
    assert pr.issue.is_in_merge_queue


@pytest.mark.parametrize("way", ["cancel", "review"])
def test_a_merge_that_ends_here_is_taken_out_there(pr, way):
    pr.comment("@bot merge")
    pr.write("@bot cancel") if way == "cancel" else pr.review("REQUEST_CHANGES")
    assert "is cancelled" in pr.settle() and not pr.issue.is_in_merge_queue


def test_an_auto_merge_that_has_to_wait_again_leaves_and_comes_back(pr):
    pr.comment("@bot merge --auto")
    pr.review("REQUEST_CHANGES"), pr.settle()
    assert pr.is_waiting and not pr.issue.is_in_merge_queue
    pr.approve(), pr.settle()
    assert pr.issue.is_in_merge_queue


def test_github_token_does_not_join_as_its_entry_would_start_no_ci(repo, pr):
    repo.bot_token = repo.sandbox.tokens["bot"]
    assert "not with GITHUB_TOKEN" in pr.comment("@bot merge")
    assert not (pr.issue.is_in_merge_queue or pr.is_waiting)


def test_an_entry_that_a_person_made_is_left_alone(repo, pr):
    pr.set_check("test", "pending")
    pr.comment("@bot merge")
    repo.hub.enqueue(repo.token("maintainer"), repo.state, pr.issue)
    pr.comment("@bot cancel")
    assert pr.issue.is_in_merge_queue
