"""Each command acts once, whatever is edited, deleted or pasted later."""

import pytest

from tests.support.harness import Repository
from trunkwright.bot.state import Marker, read_marker


def test_editing_or_deleting_an_answered_command_runs_nothing(repo):
    pr = repo.open_pr()
    typo = pr.write("@bot merg")
    assert "Try `@bot merge`" in pr.settle()
    pr.edit(typo, "@bot merge", by="author")
    assert "was edited" in pr.settle()
    pr.delete(typo)
    assert pr.sweep() == "" and not pr.merged


def test_a_command_edited_into_somebodys_comment_is_refused(repo):
    pr = repo.open_pr(checks={"test": "failure"})
    pr.edit(
        pr.write("Thanks.", by="maintainer"), '@bot merge -f "not mine"', by="author"
    )
    assert "was edited" in pr.settle()
    assert pr.sweep() == "" and not pr.merged


@pytest.mark.parametrize("change", ["edit", "delete"])
def test_editing_the_command_cancels_its_pending_merge(repo, change):
    pr = repo.open_pr(checks={"test": "pending"})
    command = pr.write("@bot merge")
    pr.settle()
    (
        pr.edit(command, '@bot merge -f "now then"')
        if change == "edit"
        else pr.delete(command)
    )
    assert "edited or deleted" in pr.sweep()
    assert pr.finish_check("test") == "" and not pr.merged


def test_a_pending_merge_whose_marker_was_edited_is_not_believed(repo):
    pr = repo.open_pr(checks={"test": "pending"})
    pr.comment("@bot merge", by="maintainer")
    (reply,), old = pr.bot_comments, pr.head
    pr.edit(reply, reply.body.replace(old, pr.push({"extra.py": ""})), by="author")
    assert "cannot be trusted" in pr.finish_check("test") and not pr.merged


@pytest.mark.parametrize("change", ["edit", "delete"])
def test_removing_the_bots_answer_does_not_run_a_command_again(repo, change):
    pr = repo.open_pr(approved_by=None)
    pr.comment("@bot merge")
    (reply,) = pr.bot_comments
    pr.edit(reply, "Tidied up.") if change == "edit" else pr.delete(reply)
    pr.approve()
    pr.sweep()
    assert "did not run it" in pr.replies[-1] and not pr.merged
    assert "Merged" in pr.comment("@bot merge")


def test_deleting_a_cancellation_does_not_revive_the_merge(repo):
    pr = repo.open_pr(checks={"test": "pending"})
    pr.comment("@bot merge")
    pr.comment("@bot cancel")
    pr.delete(pr.bot_comments[-1])
    pr.finish_check("test")
    assert not pr.merged and not pr.is_waiting


def test_a_pasted_marker_is_not_the_bots(repo):
    pr = repo.open_pr(checks={"test": "pending"})
    command = pr.write("@bot merge")
    pr.settle()
    copy = pr.write(pr.bot_comments[0].body, by="stranger")
    ending = (
        f'<!-- trunkwright:v1 {{"ends":"issuecomment-{command.id}"}} -->\nCancelled.'
    )
    pr.write(ending, by="stranger")
    assert "Merged" in pr.finish_check("test")
    assert copy in pr.issue.comments and copy.edited_at is None


def test_a_command_older_than_a_day_is_ignored(repo):
    old, fresh = repo.open_pr(), repo.open_pr()
    old.write("@bot merge")
    repo.hub.clock.advance(hours=2)
    fresh.write("@bot merge")
    repo.hub.clock.advance(hours=23)
    repo.deliver()
    assert (old.replies, old.merged, fresh.merged) == ([], False, True)


@pytest.mark.parametrize("has_log", [True, False])
def test_a_command_from_before_adoption_is_ignored(sandbox, has_log):
    repo = Repository(sandbox)
    repo.state.has_activity_log = has_log
    before, after = repo.open_pr(), repo.open_pr()
    before.write("@bot merge")
    repo.configure("version: 1\n")
    after.write("@bot merge")
    repo.configure("version: 1 # edited since\n")
    repo.deliver()
    repo.sweep()
    assert (before.replies, before.merged, after.merged) == ([], False, True)


def test_adoption_dates_from_the_push_not_the_commit(sandbox):
    repo = Repository(sandbox)
    pr = repo.open_pr()
    adoption = repo.commit({".github/trunkwright.yml": ""}, "adopt")
    pr.write("@bot merge")
    repo.set_branch("main", adoption)
    assert pr.settle() == ""


def test_a_change_of_token_repeats_no_command(repo):
    pr = repo.open_pr(checks={"test": "pending"})
    pr.comment("@bot help")
    repo.use_pat("maintainer")
    assert "I'll merge" in pr.comment("@bot merge") and len(pr.replies) == 1
    repo.configure("former_accounts: [maintainer]")
    repo.use_app()
    assert "Merged" in pr.finish_check("test") and len(pr.replies) == 1


@pytest.mark.parametrize("days", [0, 3])
def test_each_edit_gets_one_answer_however_old_the_comment(repo, days):
    pr = repo.open_pr()
    comment = pr.write("@bot mrege\n@bot hlep")
    pr.settle()
    repo.hub.clock.advance(days=days)
    for text in ("@bot merge\n@bot help", "@bot merge\n@bot help\n@bot rebase"):
        pr.edit(comment, text, "author")
        assert pr.settle().count("was edited") == 1 and pr.sweep() == ""
    edit = f"edited issuecomment-{comment.id} {int(comment.edited_at.timestamp())}"
    assert (
        read_marker(pr.bot_comments[-1].body).completed_actions == (edit,)
        and not pr.merged
    )


def test_an_edit_that_ends_a_wait_gets_that_one_reply(repo):
    pr = repo.open_pr(checks={"test": "pending"})
    comment = pr.write("@bot merge")
    pr.settle()
    pr.edit(comment, "@bot merge -i", "author")
    assert "is cancelled" in pr.settle() and len(pr.replies) == 2 and pr.sweep() == ""


def test_an_edit_that_an_older_reply_answered_is_not_answered_again(repo):
    pr = repo.open_pr()
    comment = pr.write("@bot mrege")
    pr.edit(comment, "@bot merge")
    marker = Marker(answers=(f"issuecomment-{comment.id}",)).render()
    pr.write(f"{marker}\nThis command was edited, so I did not run it.", "bot")
    repo.sweep()
    assert len(pr.replies) == 1


def test_an_app_that_keeps_editing_its_comment_is_answered_once(repo):
    repo.sandbox.tokens["helper[bot]"] = repo.hub.issue_token("helper[bot]", "app")
    pr = repo.open_pr()
    comment = pr.write("@bot help", "helper[bot]")
    pr.settle()
    pr.edit(comment, "@bot help\nUpdated.", "helper[bot]")
    assert pr.settle() == ""
