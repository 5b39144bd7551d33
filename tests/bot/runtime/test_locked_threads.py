"""Locked threads, where GITHUB_TOKEN cannot comment."""

import pytest

from tests.support.bot.helpers import WORKFLOW


@pytest.mark.parametrize("result", ["success", "failure"])
def test_a_merge_ends_though_its_thread_was_locked_meanwhile(repo, result):
    pr = repo.open_pr(checks={"test": "pending"})
    pr.comment("@bot merge")
    pr.issue.is_locked = True
    pr.finish_check("test", result)
    assert pr.merged == (result == "success") and not pr.is_waiting
    assert not any(request.is_write for request in repo.requests_of(repo.sweep))


def test_a_cancel_that_cannot_be_answered_still_holds(repo):
    pr = repo.open_pr(checks={"test": "pending"})
    pr.comment("@bot merge")
    pr.issue.is_locked = True
    pr.comment("@bot cancel")
    pr.finish_check("test")
    assert not pr.merged and not pr.is_waiting


def test_a_command_that_cannot_be_answered_waits_for_the_unlocking(repo):
    pr = repo.open_pr()
    pr.issue.is_locked = True
    assert pr.comment("@bot merge") == "" and not pr.merged
    pr.issue.is_locked = False
    assert "Merged" in pr.sweep()


def test_a_token_that_may_write_in_a_locked_thread_works_there(repo):
    repo.use_pat()
    pr = repo.open_pr()
    pr.issue.is_locked = True
    assert "Merged" in pr.comment("@bot merge") and len(pr.issue.comments) == 2


def test_a_merge_in_a_locked_thread_gets_its_ci_on_demand_started(repo):
    repo.use_app()
    repo.commit({".github/workflows/cuda.yml": WORKFLOW})
    repo.configure("ciflow: {cuda: cuda.yml}")
    pr = repo.open_pr()
    pr.issue.is_locked = True
    assert "Started `cuda.yml`" in pr.comment("@bot label ciflow/cuda\n@bot merge")
