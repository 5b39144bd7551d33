"""`cancel`, and everything else that ends a pending merge."""

import pytest


def assert_cancelled(pr, reply, reason):
    assert "is cancelled" in reply and reason in reply
    assert not pr.is_waiting
    assert pr.finish_check("test") == "" and pr.sweep() == ""
    assert not pr.merged


def test_a_failed_check_cancels_the_merge(waiting):
    assert_cancelled(
        waiting, waiting.finish_check("test", "failure"), "`CI / test` failed"
    )


def test_a_new_head_cancels_the_merge_and_both_heads_are_named(waiting):
    old = waiting.head
    new = waiting.push({"more.py": ""})
    assert_cancelled(waiting, waiting.settle(), f"from `{old[:12]}` to `{new[:12]}`")


def test_a_change_request_cancels_the_merge(repo, waiting):
    repo.set_role("second", "write")
    waiting.review("REQUEST_CHANGES", by="second")
    assert_cancelled(waiting, waiting.settle(), "`second` requested changes")


def test_a_passer_by_cannot_block_with_a_change_request(waiting):
    waiting.review("REQUEST_CHANGES", by="stranger")
    assert "Merged" in waiting.finish_check("test")


def test_a_dismissed_approval_cancels_the_merge(repo, waiting):
    review = waiting.issue.reviews[0]
    repo.hub.dismiss(repo.token("maintainer"), repo.state, waiting.issue, review)
    assert_cancelled(waiting, waiting.settle(), "needs an approval")


def test_closing_the_pull_request_cancels_the_merge(waiting):
    waiting.close()
    assert_cancelled(waiting, waiting.settle(), "closed")


def test_changing_the_base_cancels_the_merge(repo, waiting):
    repo.set_branch("release", repo.tip())
    repo.hub.retarget(repo.token("author"), waiting.issue, "release")
    assert_cancelled(waiting, waiting.settle(), "base branch changed")


def test_the_time_limit_cancels_however_late_the_sweep(repo, waiting):
    repo.hub.clock.advance(minutes=390)
    assert waiting.sweep() == ""
    repo.hub.clock.advance(days=30)
    for _ in range(55):
        repo.hub.touch(repo.open_pr(approved_by=None, checks={}).issue)
    assert_cancelled(waiting, waiting.sweep(), "400 minutes ran out")


def test_a_check_that_passes_after_the_time_limit_lands_nothing(repo, waiting):
    repo.hub.clock.advance(minutes=401)
    assert_cancelled(waiting, waiting.finish_check("test"), "ran out")


@pytest.mark.parametrize("by", ["author", "maintainer"])
def test_cancel_ends_the_wait_and_names_who_asked(waiting, by):
    assert_cancelled(
        waiting, waiting.comment("@bot cancel", by), f"`{by}` cancelled it"
    )


def test_a_passer_by_can_neither_cancel_nor_take_the_merge_over(waiting):
    assert "still waiting" in waiting.comment("@bot cancel", by="stranger")
    assert "already waiting" in waiting.comment("@bot merge", by="stranger")
    assert "still waiting" in waiting.comment("@bot cancel", by="stranger")
    assert "Merged" in waiting.finish_check("test")


def test_cancel_says_so_when_nothing_is_waiting(repo):
    assert "nothing to cancel" in repo.open_pr().comment("@bot cancel")


def test_a_cancel_that_is_already_written_stops_a_merge_that_could_land(repo):
    pr = repo.open_pr()
    pr.write("@bot merge")
    assert "cancelled it" in pr.comment("@bot cancel")
    assert not pr.merged and len(pr.replies) == 1 and pr.sweep() == ""


def test_a_cancel_beats_a_green_check_that_the_bot_sees_with_it(waiting):
    waiting.set_check("test", "success")
    assert_cancelled(waiting, waiting.comment("@bot cancel"), "cancelled it")


def test_a_merge_can_be_asked_for_again_after_a_cancel(waiting):
    waiting.comment("@bot cancel")
    waiting.comment("@bot merge")
    assert "Merged" in waiting.finish_check("test")


def test_a_freeze_stops_a_waiting_merge(repo, waiting):
    repo.open_issue("merge blocking")
    assert_cancelled(waiting, waiting.finish_check("test"), "frozen")
