"""`merge -r`, and what a separate rebase does to a pending merge."""

import pytest

from tests.bot.features.rebase.conftest import assert_refused


@pytest.mark.parametrize("by", ["author", "stranger"])
def test_merge_r_moves_to_the_rebased_head_and_waits_for_its_checks(repo, by):
    pr = repo.open_pr(by=by, checks={"test": "failure"})
    repo.commit({"trunk.py": ""})
    reply = pr.comment("@bot merge -r", by)
    assert "Rebased" in reply and f"I'll merge `{pr.head[:12]}`" in reply
    assert pr.sweep() == ""
    assert "Merged" in pr.finish_check("test")


def test_merge_r_waits_for_what_reported_on_the_old_head(repo, behind):
    repo.use_app()
    behind.comment("@bot merge -r")
    behind.status("quick", "success")
    assert behind.settle() == ""
    assert "Merged" in behind.finish_check("test")


def test_merge_r_with_nothing_to_rebase_lands_at_once(repo):
    assert "Merged" in repo.open_pr().comment("@bot merge -r")


def test_merge_r_with_force_lands_in_one_run(repo, behind):
    reply = behind.comment('@bot merge -r main -f "very urgent"')
    assert "Rebased" in reply and "Merged" in reply and len(behind.replies) == 1


def test_merge_r_with_ignore_excuses_the_old_heads_failures(repo, behind):
    behind.set_check("flaky", "failure")
    behind.comment("@bot merge -ir")
    behind.set_check("test", "pending")
    behind.set_check("flaky", "failure")
    assert "Merged" in behind.finish_check("test")


def test_merge_r_pushes_nothing_for_a_merge_that_would_be_refused(repo):
    pr = repo.open_pr(approved_by=None)
    repo.commit({"trunk.py": ""})
    assert_refused(pr, "@bot merge -r", "needs an approval")


def test_merge_r_does_not_bring_in_another_branchs_commits(repo, behind):
    repo.commit({"unreviewed.py": ""}, "other")
    assert_refused(behind, "@bot merge -r other", "would land unreviewed")


def test_merge_r_outlasts_githubs_delay_in_showing_the_push(repo, behind):
    repo.hub.pull_heads_lag = True
    assert "does not show the rebased commit" in behind.comment("@bot merge -r")
    assert behind.sweep() == ""
    repo.hub.update_pulls(repo.bot_token, repo.state)
    assert "Merged" in behind.finish_check("test")


def test_a_rebase_that_is_undone_is_not_taken_for_githubs_delay(repo, behind):
    old = behind.head
    behind.comment("@bot merge -r")
    repo.set_branch(behind.issue.head_branch, old, "author")
    assert "The head moved" in behind.settle()
    assert not (behind.merged or behind.is_waiting or repo.wake_at)


def test_a_merge_written_before_a_separate_rebase_does_not_cover_it(behind):
    reply = behind.comment("@bot rebase\n@bot merge")
    assert "Rebased" in reply and "arrived after" in reply and not behind.is_waiting


def test_the_owner_of_a_pat_cannot_pass_a_push_off_as_the_bots_rebase(repo, behind):
    repo.use_pat("author")
    behind.write("@bot merge -r", by="maintainer")
    behind.push({"extra.py": ""}, parents=[repo.tip()])
    assert "arrived after" in behind.settle() and not behind.is_waiting


def test_a_rebase_cancels_a_merge_that_waits_on_the_old_head(behind):
    behind.set_check("test", "pending")
    behind.comment("@bot merge")
    reply = behind.comment("@bot rebase")
    assert "Rebased" in reply and "is cancelled" in reply and not behind.is_waiting


def test_somebody_elses_rebase_does_not_carry_an_unseen_commit_into_merge_r(
    repo, behind
):
    seen = behind.head
    behind.push({"unseen.py": ""})
    behind.write("@bot rebase")
    repo.hub.review(
        repo.token("maintainer"), behind.issue, "APPROVE", "@bot merge -r", seen
    )
    assert "arrived after" in behind.settle() and not behind.is_waiting
