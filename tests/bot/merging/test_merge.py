"""`merge`, at once or after a wait."""

from tests.bot.merging.conftest import WAITING
from tests.support.harness import is_merge
from tests.support.sandbox.server import Fault


def test_a_ready_pull_request_lands_at_once(repo):
    pr = repo.open_pr({"a.py": "a = 1\n"})
    reply = pr.comment("@bot merge")
    assert reply == f"Merged `{pr.head[:12]}` into `main` as {repo.tip()}."
    assert repo.read("a.py") == "a = 1\n"
    assert pr.landed.trailers("Pull-Request") == [pr.url]
    assert pr.landed.trailers("Approved-by") == ["maintainer"]
    assert len(pr.landed.parents.split()) == 1
    assert pr.sweep() == ""


def test_the_event_that_turns_the_last_check_green_lands_the_merge(waiting):
    assert waiting.sweep() == "" and not waiting.merged
    assert "Merged" in waiting.finish_check("test")
    assert waiting.merged and not waiting.is_waiting
    assert waiting.sweep() == ""


def test_a_commit_status_that_turns_green_lands_the_merge(repo):
    pr = repo.open_pr(checks={})
    pr.status("ci/external", "pending")
    pr.comment("@bot merge")
    pr.status("ci/external", "success")
    assert "Merged" in pr.settle()


def test_the_merge_method_can_be_a_merge_commit(repo):
    repo.configure("merge_method: merge")
    pr = repo.open_pr()
    pr.comment("@bot merge")
    assert pr.landed.parents.split()[1] == pr.head
    assert pr.landed.trailers("Pull-Request") == [pr.url]


def test_a_second_merge_replaces_the_first_and_lands_once(repo, waiting):
    second = waiting.write("@bot merge", by="maintainer")
    waiting.settle()
    assert waiting.finish_check("test").count("Merged") == 1
    assert waiting.landed.trailers("Merge-Command")[0].endswith(f"-{second.id}")


def test_a_refusal_gives_every_reason_and_is_not_reconsidered(repo):
    pr = repo.open_pr(
        {"README.md": "ours\n"},
        approved_by=None,
        checks={"lint": "failure", "test": "pending"},
        is_draft=True,
    )
    repo.commit({"README.md": "theirs\n"})
    freeze = repo.open_issue("Merge Blocking")
    reply = pr.comment("@bot merge")
    for reason in (
        "draft",
        "conflict",
        f"frozen while #{freeze.number}",
        "an approval",
    ):
        assert reason in reply
    assert "`CI / lint` failed" in reply and "waiting for `CI / test`" in reply
    assert not pr.is_waiting


def test_a_refused_command_does_not_land_once_all_is_well(repo):
    pr = repo.open_pr(approved_by=None)
    pr.comment("@bot merge")
    pr.approve()
    assert pr.sweep() == "" and not pr.merged


def test_a_freeze_ends_when_its_issue_closes(repo):
    freeze, pr = repo.open_issue("merge blocking"), repo.open_pr()
    assert "frozen" in pr.comment("@bot merge")
    freeze.close()
    assert "Merged" in pr.comment("@bot merge")


def test_a_merged_pull_request_is_not_merged_again(repo):
    pr = repo.open_pr()
    pr.write("@bot merge")
    reply = pr.comment("@bot merge", by="maintainer")
    assert reply.count("Merged") == 1 and "already merged" in reply


def test_a_merge_by_hand_ends_the_wait(repo, waiting):
    repo.hub.merge(repo.token("maintainer"), repo.state, waiting.issue)
    assert "already merged" in waiting.settle()
    assert not waiting.is_waiting


def test_a_ghstack_branch_in_another_layout_is_refused(repo):
    pr = repo.open_pr(branch="gh/author/1/head")
    assert "ghstack" in pr.comment("@bot merge") and not pr.merged


def test_a_pull_request_that_changes_nothing_is_refused(repo):
    pr = repo.open_pr({"a.py": ""})
    pr.push({"a.py": None})
    pr.set_check("test", "success")
    assert "changes no file" in pr.comment("@bot merge")


def test_a_push_just_before_the_merge_request_is_caught_by_the_sha_guard(repo):
    pr = repo.open_pr()
    repo.before(is_merge, lambda: pr.push({"late.py": ""}))
    assert "The head moved" in pr.comment("@bot merge")
    assert not pr.merged


def test_unknown_mergeability_is_left_to_github(repo):
    repo.hub.mergeable_is_unknown = True
    clean, conflicting = repo.open_pr(), repo.open_pr({"README.md": "ours\n"})
    repo.commit({"README.md": "theirs\n"})
    assert "Merged" in clean.comment("@bot merge")
    assert "still working out" in conflicting.comment("@bot merge")
    repo.hub.mergeable_is_unknown = False
    assert "conflict" in conflicting.sweep() and not conflicting.merged


def test_a_base_that_moves_during_the_merge_only_delays_it(repo):
    pr = repo.open_pr()
    busy = Fault(405, "Base branch was modified. Review and try the merge again.")
    repo.sandbox.interceptor = lambda request: busy if is_merge(request) else None
    assert "I'll merge" in pr.comment("@bot merge")
    repo.sandbox.interceptor = None
    assert "Merged" in pr.sweep()


def test_three_merges_in_one_group_all_land(repo):
    prs = [repo.open_pr(), repo.open_pr(approved_by=None), repo.open_pr()]
    for pr in prs:
        pr.write("@bot merge")
    del repo.hub.events[:-1]
    repo.deliver()
    assert [pr.merged for pr in prs] == [True, False, True]
    assert [len(pr.replies) for pr in prs] == [1, 1, 1]


def test_a_second_landing_in_one_run_is_judged_on_a_fresh_read(repo):
    first, second = repo.open_pr(), repo.open_pr()
    first.write("@bot merge")
    second.write("@bot merge")
    repo.before(is_merge, lambda: second.set_check("late", "failure"))
    repo.sweep()
    assert first.merged and not second.merged


def test_a_pending_merge_survives_the_loss_of_its_label(waiting):
    waiting.labels.clear()
    assert waiting.sweep() == "" and waiting.is_waiting


def test_a_second_pending_merge_in_one_run_is_judged_on_a_fresh_read(repo, waiting):
    second = repo.open_pr(checks=WAITING)
    second.comment("@bot merge")
    for pr in (waiting, second):
        pr.set_check("test", "success")
    repo.before(is_merge, lambda: second.review("REQUEST_CHANGES"))
    assert "requested changes" in second.sweep()
    assert waiting.merged and not second.merged
