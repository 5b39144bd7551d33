"""Which commit a command was meant for."""

from datetime import UTC, datetime

import pytest

from trunkwright.bot.state import Marker, MergeIntent

LONG_AGO = datetime(2020, 1, 1, tzinfo=UTC)


@pytest.mark.parametrize("has_log", [True, False])
@pytest.mark.parametrize("forced", [True, False])
@pytest.mark.parametrize("flags", ["", ' -f "very urgent"', " -r"])
def test_a_head_that_came_after_the_comment_is_never_merged(
    repo, has_log, forced, flags
):
    pr = repo.open_pr()
    repo.state.has_activity_log = has_log
    pr.write("@bot merge" + flags, by="maintainer")
    late = pr.push(
        {"x.py": ""}, when=LONG_AGO, parents=[repo.tip()] if forced else None
    )
    pr.set_check("test", "success")
    assert f"I can't merge `{late[:12]}`" in pr.settle()
    assert pr.sweep() == "" and not pr.merged


def test_a_head_from_before_the_comment_is_the_one_merged(repo):
    pr = repo.open_pr()
    head = pr.push({"x.py": ""}, parents=[repo.tip()])
    pr.set_check("test", "success")
    assert f"Merged `{head[:12]}`" in pr.comment("@bot merge")


@pytest.mark.parametrize("has_log", [True, False])
def test_a_commit_that_was_tested_on_another_branch_first_is_still_late(repo, has_log):
    pr = repo.open_pr()
    repo.state.has_activity_log = has_log
    prepared = repo.commit({"x.py": ""}, "elsewhere", parents=[pr.head])
    suite = repo.hub.start_suite(repo.state, prepared, "CI", branch="elsewhere")
    repo.hub.report_job(suite, "test", "success")
    pr.write("@bot merge", by="maintainer")
    repo.set_branch(pr.issue.head_branch, prepared)
    assert "I can't merge" in pr.settle() and not pr.merged


def test_without_an_activity_log_the_first_check_suite_dates_the_head(repo):
    pr = repo.open_pr(by="stranger")
    pr.issue.head_repo.has_activity_log = False
    assert "Merged" in pr.comment("@bot merge")


def test_with_no_server_time_the_bot_asks_for_the_full_sha(repo):
    pr = repo.open_pr(checks={})
    pr.status("ci", "success")
    repo.state.has_activity_log = False
    assert f"`@bot merge --sha {pr.head}`" in pr.comment("@bot merge")
    assert "name it in full" in pr.comment(f"@bot merge --sha {pr.head[:12]}")
    assert "Merged" in pr.comment(f"@bot merge --sha {pr.head.upper()}")


def test_a_sha_that_is_not_the_head_is_refused(repo):
    pr = repo.open_pr()
    assert f"not `{repo.tip()}`" in pr.comment(f"@bot merge --sha {repo.tip()}")
    assert "Merged" in pr.comment(f"@bot merge --sha {pr.head[:7]}")


def test_a_push_in_the_same_second_as_the_comment_is_not_before_it(repo):
    pr = repo.open_pr()
    repo.hub.clock.is_stopped = True
    pr.push({"x.py": ""})
    pr.set_check("test", "success")
    assert "--sha" in pr.comment("@bot merge") and not pr.merged


def test_an_activity_log_that_has_not_caught_up_dates_nothing(repo):
    pr = repo.open_pr()
    pr.write("@bot merge")
    pr.push({"x.py": ""})
    pr.set_check("test", "success")
    repo.state.activity.pop()
    assert "--sha" in pr.settle() and not pr.merged


def test_a_command_in_a_review_of_an_older_commit_is_refused(repo):
    pr = repo.open_pr(approved_by=None)
    seen = pr.head
    pr.push({"x.py": ""})
    pr.set_check("test", "success")
    repo.hub.review(repo.token("maintainer"), pr.issue, "APPROVE", "@bot merge", seen)
    assert "arrived after" in pr.settle() and not pr.merged


def test_a_base_that_changed_after_the_comment_is_refused(repo):
    repo.set_branch("scratch", repo.tip())
    pr = repo.open_pr(base="scratch")
    pr.write("@bot merge", by="maintainer")
    repo.hub.retarget(repo.token("author"), pr.issue, "main")
    assert "base branch changed" in pr.settle() and not pr.merged


@pytest.mark.parametrize("flags", ["", " -r"])
def test_another_workflow_cannot_forge_a_pending_merge_of_a_later_head(repo, flags):
    pr = repo.open_pr(by="stranger")
    seen, command = pr.head, pr.write("@bot merge" + flags, by="maintainer")
    key, late = f"issuecomment-{command.id}", pr.push({"x.py": ""})
    marker = Marker((key,), intent=MergeIntent(key, late, "main", rebased_from=seen))
    pr.write(marker.render() + "\nI'll merge.", by="bot")
    assert "arrived after" in pr.finish_check("test") and not pr.merged
