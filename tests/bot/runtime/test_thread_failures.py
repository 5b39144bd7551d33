"""A failure on one issue or pull request stays there."""

import pkgutil

import pytest

from tests.support.bot.helpers import REVERT, assert_each_command_has_one_answer
from tests.support.harness import is_merge
from tests.support.sandbox.graph import _Graph
from tests.support.sandbox.server import Fault


def fail(repo, matches, status=500):
    fault = Fault(status, f"It broke for {repo.bot_token.secret}")
    repo.sandbox.interceptor = lambda request: fault if matches(request) else None


def raise_for(number, real):
    def stand_in(context, *arguments):
        if context.thread.number == number:
            raise ZeroDivisionError("unforeseen")
        return real(context, *arguments)

    return stand_in


@pytest.mark.long(keep=1)
@pytest.mark.parametrize(
    "date", ["1700000000 +2400", "1700000000 -9959", "99999999999999 +0000"]
)
def test_a_commit_with_an_odd_date_is_reverted_and_backported(repo, date):
    repo.configure("merge_method: merge")
    repo.set_branch("release", repo.tip())
    pr, store = repo.open_pr(), repo.state.store
    who = f"author <author@example.com> {date}"
    text = f"tree {store.commit(pr.head).tree}\nparent {pr.head}\nauthor {who}\ncommitter {who}\n\nOdd\n"
    odd = store.git("hash-object", "-t", "commit", "-w", "--stdin", input=text.encode())
    repo.set_branch(pr.issue.head_branch, odd)
    pr.set_check("test", "success")
    assert "Merged" in pr.comment("@bot merge")
    assert "is #2" in pr.comment("@bot cherry-pick --onto release")
    assert pr.comment(REVERT).startswith("Reverted")


def test_a_path_that_git_refuses_gets_one_reply_with_the_cause(repo):
    pr = repo.open_pr({"a" * 300: ""}, by="stranger")
    repo.commit({"later.py": ""})
    pr.write("@bot rebase", "stranger"), pr.write("@bot help")
    assert repo.run("schedule") == 0 and pr.sweep() == ""
    assert pr.replies[0].startswith("@stranger I could not") and "git " in pr.replies[0]
    assert_each_command_has_one_answer(pr)


@pytest.mark.parametrize(
    "where", ["features.rerun._feature.unseen_fault", "runtime._reconcile.resume_merge"]
)
def test_an_unforeseen_exception_stops_no_other_thread_or_command(
    repo, monkeypatch, where
):
    broken, fine = (repo.open_pr(checks={"test": "pending"}) for _ in range(2))
    for pr in (broken, fine):
        pr.comment("@bot merge")
    for pr in (broken, fine):
        pr.set_check("test", "success")
    broken.write("@bot rerun\n@bot help")
    name = f"trunkwright.bot.{where}"
    monkeypatch.setattr(name, raise_for(broken.number, pkgutil.resolve_name(name)))
    assert repo.run("schedule") == 0 and fine.merged and not broken.is_waiting
    assert (
        sum("ZeroDivisionError: unforeseen" in reply for reply in broken.replies) == 1
    )
    assert (
        any("Start a line" in reply for reply in broken.replies)
        and broken.sweep() == ""
    )


def test_a_status_comment_that_cannot_be_made_holds_up_no_merge(
    repo, monkeypatch, capsys
):
    repo.configure("status_comment: true")

    def why_no_status(pull, config):
        if pull.number == 1:
            raise ZeroDivisionError("unforeseen")

    monkeypatch.setattr(
        "trunkwright.bot.features.status._feature._why_no_status", why_no_status
    )
    prs = [repo.open_pr(), repo.open_pr()]
    for pr in prs:
        pr.write("@bot merge")
    assert repo.run("schedule") == 1 and all(pr.merged for pr in prs)
    assert "#1: ZeroDivisionError" in capsys.readouterr().err


def test_a_command_that_fails_three_runs_is_answered_and_the_runs_are_green_again(repo):
    pr = repo.open_pr()
    pr.write("@bot rebase"), pr.write("@bot merge"), pr.write("@bot help")
    fail(repo, lambda request: request.is_git)
    assert repo.run("schedule") == 1 and repo.wake_at
    assert len(pr.replies) == 1 and "Start a line" in pr.replies[0] and not pr.merged
    assert "I'll try again" in pr.issue.comments[3].body
    assert [repo.run("schedule") for _ in range(3)] == [1, 0, 0]
    assert (
        "have stopped trying" in pr.replies[1] and "It broke for ***" in pr.replies[1]
    )
    assert pr.merged and len(pr.issue.comments) == 6
    assert_each_command_has_one_answer(pr)


def test_a_command_that_goes_through_later_leaves_no_notice(repo):
    pr = repo.open_pr()
    pr.write("@bot merge")
    fail(repo, is_merge)
    assert repo.run("issue_comment") == 1
    assert repo.wake() == 1
    repo.sandbox.interceptor = None
    assert repo.wake() == 0 and pr.merged and len(pr.issue.comments) == 2


@pytest.mark.parametrize("recovers", [True, False])
def test_a_waiting_merge_outlasts_an_outage_until_its_time_limit(repo, recovers):
    pr = repo.open_pr(checks={"test": "pending"})
    pr.comment("@bot merge")
    pr.set_check("test", "success")
    fail(repo, is_merge)
    assert [repo.run("schedule") for _ in range(4)] == [1, 1, 0, 0] and pr.is_waiting
    repo.hub.clock.advance(hours=8)
    if recovers:
        repo.sandbox.interceptor = None
    assert ("Merged" if recovers else "@author I could not") in pr.sweep()
    assert not pr.is_waiting and len(pr.issue.comments) == 3


def test_a_deferred_backport_that_keeps_failing_is_called_off(repo):
    repo.set_branch("release", repo.tip())
    pr = repo.open_pr()
    pr.comment("@bot cherry-pick --onto release", "maintainer")
    pr.write("@bot merge")
    fail(repo, lambda request: request.is_git)
    assert [repo.run("schedule") for _ in range(4)] == [1, 1, 0, 0]
    assert (
        pr.replies[-1].startswith("@maintainer A backport is called off")
        and not pr.labels
    )


def test_a_thread_that_cannot_be_read_is_answered_from_its_summary(repo, monkeypatch):
    odd, fine = repo.open_pr(checks={"odd": "success"}), repo.open_pr()
    odd.write("@bot merge"), fine.write("@bot merge")
    real = _Graph.job
    monkeypatch.setattr(
        _Graph, "job", lambda g, job: None if job.name == "odd" else real(g, job)
    )
    assert [repo.run("schedule") for _ in range(4)] == [1, 1, 0, 0]
    assert fine.merged and not odd.merged and "left a part" in odd.replies[0]
    assert_each_command_has_one_answer(odd)


def test_a_thread_that_github_cannot_describe_does_not_hide_the_others(
    repo, monkeypatch
):
    odd, fine = repo.open_pr(), repo.open_pr()
    fine.write("@bot merge")
    real = repo.state.store.log

    def log(*revisions):
        if odd.head in revisions[0]:
            raise RuntimeError("Something went wrong while executing your query.")
        return real(*revisions)

    monkeypatch.setattr(repo.state.store, "log", log)
    assert repo.run("schedule") == 0 and fine.merged


def test_outsiders_commands_that_keep_failing_are_all_given_up_in_the_end(repo):
    prs = [repo.open_pr({f"{n}" * 300: ""}, by="stranger") for n in range(6)]
    repo.commit({"later.py": ""})
    for pr in prs:
        pr.write("@bot rebase", "stranger")
    repo.run("status")
    for _ in prs:
        assert not repo.wake_at or repo.wake() == 0
    assert repo.wake_at is None and all(len(pr.replies) == 1 for pr in prs)
