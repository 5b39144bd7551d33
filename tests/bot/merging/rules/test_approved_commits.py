"""Which commit an approval was meant for."""

import pytest

CODE = "def f():\n    if a:\n        b()\n    c()\n" + "\n# filler\n" * 10 + "end = 1\n"


@pytest.fixture
def approved(repo):
    """A stranger's approved pull request, which trunk has since moved past."""
    repo.commit({"code.py": CODE})
    pr = repo.open_pr({"code.py": CODE.replace("c()", "d()")}, by="stranger")
    repo.commit({"code.py": CODE.replace("end = 1", "end = 2")})
    return pr


def rebase_by_hand(repo, pr, call="    d()"):
    text = CODE.replace("    c()", call).replace("end = 1", "end = 2")
    pr.push({"code.py": text}, parents=[repo.tip()])
    pr.set_check("test", "success")


def test_a_requester_without_write_access_can_land_the_approved_commit(approved):
    assert "Merged" in approved.comment("@bot merge", by="stranger")


@pytest.mark.parametrize("repoints", [False, True])
def test_a_pure_rebase_keeps_an_approval(repo, approved, repoints):
    repo.hub.repoints_reviews = repoints
    rebase_by_hand(repo, approved)
    assert "Merged" in approved.comment("@bot merge", by="stranger")


@pytest.mark.parametrize("has_log", [True, False])
@pytest.mark.parametrize("repoints", [False, True])
def test_a_rebase_that_changes_indentation_loses_the_approval(
    repo, approved, repoints, has_log
):
    repo.hub.repoints_reviews = repoints
    approved.issue.head_repo.has_activity_log = has_log
    rebase_by_hand(repo, approved, call="        d()")
    assert "patch has changed" in approved.comment("@bot merge", by="stranger")
    approved.approve()
    assert "Merged" in approved.comment("@bot merge", by="stranger")


@pytest.mark.parametrize("has_log", [True, False])
@pytest.mark.parametrize("approved_one", ["first", "second"])
def test_only_the_activity_log_tells_which_of_two_heads_was_approved(
    repo, approved_one, has_log
):
    repo.hub.repoints_reviews = True
    pr = repo.open_pr(by="stranger", approved_by=None)
    first, pull = pr.head, pr.issue
    pull.head_repo.has_activity_log = has_log
    if approved_one == "first":
        pr.approve()
    pr.push({"extra.py": ""})
    if approved_one == "second":
        pr.approve()
    repo.set_branch(pull.head_branch, first, "stranger", pull.head_repo)
    reply = pr.comment("@bot merge", by="stranger")
    assert pr.merged == (has_log and approved_one == "first")
    assert pr.merged or "patch has changed" in reply


def test_a_further_commit_needs_a_new_approval_or_a_writers_command(approved):
    approved.push({"extra.py": ""})
    approved.set_check("test", "success")
    assert "patch has changed" in approved.comment("@bot merge", by="stranger")
    assert "Merged" in approved.comment("@bot merge", by="maintainer")


def test_a_requester_who_loses_write_access_while_waiting_is_held_to_the_patch(repo):
    pr = repo.open_pr()
    pr.push({"extra.py": ""})
    pr.comment("@bot merge")
    repo.set_role("author", "read")
    assert "patch has changed" in pr.finish_check("test") and not pr.merged


def test_an_approval_for_another_base_is_of_another_patch(repo):
    repo.commit({"unreviewed.py": ""}, "scratch")
    pr = repo.open_pr(by="stranger", base="scratch")
    repo.hub.retarget(repo.token("stranger"), pr.issue, "main")
    assert "patch has changed" in pr.comment("@bot merge", by="stranger")
