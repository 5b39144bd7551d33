"""What the queue lands, and that trunk ends up with a tree that was tested."""

import pytest

from tests.support.harness import is_merge
from tests.support.queue_ci import ERROR, QueueCi
from tests.support.sandbox.server import Fault
from tests.support.stacks import open_stack


@pytest.mark.long(keep=1)
@pytest.mark.parametrize("token", ["actions", "app"])
@pytest.mark.parametrize("method", ["squash", "merge"])
def test_members_land_in_order_with_their_usual_commits(repo, token, method):
    repo.use_app() if token == "app" else None
    ci = QueueCi(repo, config=f"merge_method: {method}")
    pulls = ci.line("a", "b", "c")
    assert "number 3 in the merge queue for `main`" in pulls[2].replies[0]
    assert ci.testing == [[1], [1, 2], [1, 2, 3]] and not pulls[0].merged
    ci.settle()
    assert ci.landed == [1, 2, 3] and ci.rounds == 1 and repo.wake_at is None
    assert ci.tree(repo.tip()) in ci.passed_trees
    for pr in pulls:
        assert pr.merged and pr.landed.trailers("Approved-by") == ["maintainer"]
        assert len(pr.replies) == 2 and pr.replies[1].startswith("Merged")
    ci.assert_at_rest()


def test_of_two_that_break_together_the_second_is_told_why(repo, ci):
    left, right, other = ci.line("left", "right", "other")
    ci.settle()
    assert ci.landed == [left.number, other.number]
    reply = right.replies[-1]
    assert reply.startswith("@author ") and f"`{ERROR}`" in reply
    assert f"[`CI / test`]({repo.sandbox.url}/example/project/runs/" in reply
    ci.assert_at_rest()


def test_a_green_candidate_lands_all_though_shorter_ones_are_red_or_running(repo, ci):
    pulls = ci.line("a", "b", "c")
    ci.finish(ci.run_of(pulls[0]), "failure")
    unneeded = ci.run_of(*pulls[:2])
    ci.finish(ci.run_of(*pulls))
    repo.deliver()
    assert ci.landed == [1, 2, 3] and unneeded.conclusion == "cancelled"
    ci.assert_at_rest()


def test_a_longer_candidate_still_counts_after_a_shorter_one_has_landed(repo, ci):
    first, second = ci.line("a", "b")
    ci.finish(ci.run_of(first))
    repo.deliver()
    assert ci.landed == [1] and ci.testing == [[1, 2]]
    ci.settle()
    assert ci.landed == [1, 2] and len(ci.all_runs) == 2


def test_a_merge_joins_once_its_own_checks_have_passed(repo, ci):
    (pr,) = ci.line("a", checks={"test": "pending"})
    assert ci.branches == []
    assert "number 1 in the merge queue" in pr.finish_check("test")
    repo.hub.clock.advance(hours=6)
    repo.sweep()
    repo.hub.clock.advance(hours=6)
    ci.settle()
    assert pr.merged and len(pr.replies) == 3


def test_an_auto_merge_joins_and_keeps_to_one_comment(repo, ci):
    (pr,) = ci.line("a", command="@bot merge --auto", approved_by=None)
    pr.approve()
    assert pr.settle() == "" and "merge queue" in pr.replies[0] and ci.testing == [[1]]
    pr.push({"b": ""})
    pr.finish_check("test")
    assert "b" in ci.files(ci.run_of(pr).sha)
    ci.settle()
    assert pr.merged and len(pr.replies) == 2
    ci.assert_at_rest()


def test_one_that_is_alone_and_up_to_date_needs_no_second_run(repo, ci):
    (pr,) = ci.ready("a")
    assert "Merged" in pr.comment("@bot merge") and ci.all_runs == []
    ci.assert_at_rest()


@pytest.mark.parametrize("checks", [{"test": "skipped"}, {"lint": "success"}])
def test_unless_it_has_not_passed_the_queues_checks(repo, ci, checks):
    (pr,) = ci.ready("a", checks=checks)
    pr.comment("@bot merge")
    assert ci.testing == [[1]] and not pr.merged


@pytest.mark.long(keep=1)
@pytest.mark.parametrize("by_force", [False, True])
def test_a_push_to_trunk_from_outside_voids_what_was_tested(repo, ci, by_force):
    (pr,) = ci.line("right")
    run = ci.run_of(pr)
    if by_force:
        (forced,) = ci.ready("left")
        reply = forced.comment('@bot merge -f "no time"')
        assert "around the merge queue" in reply
        assert forced.landed.trailers("Skipped-Queue") == ["main"]
        assert run.conclusion == "cancelled"
    else:
        ci.finish(run)
        repo.commit({"left": ""})
    ci.settle()
    assert not pr.merged and "did not pass" in pr.replies[-1]
    ci.assert_at_rest()


def nth_merge(number):
    merges = iter(range(1, 100))
    return lambda request: is_merge(request) and next(merges) == number


def test_if_trunk_moves_during_a_landing_it_stops_says_so_and_tests_again(repo, ci):
    pulls = ci.line("a", "b", "c")
    ci.finish(ci.run_of(*pulls))
    repo.before(nth_merge(2), lambda: repo.commit({"outside": ""}))
    repo.deliver()
    assert ci.landed == [1, 2] and ci.testing == [[3]]
    assert "has not been tested as a whole" in pulls[1].replies[-1]
    ci.settle()
    assert ci.landed == [1, 2, 3] and ci.tree(repo.tip()) in ci.passed_trees


def test_a_merge_that_github_put_off_is_not_repeated_on_another_trunk(repo, ci):
    (pr,) = ci.line("right")
    ci.finish(ci.run_of(pr))

    def move_trunk_and_refuse(request):
        if is_merge(request):
            repo.sandbox.interceptor = None
            repo.commit({"left": ""})
            return Fault(405, message="Base branch was modified. Review and try again.")

    repo.sandbox.interceptor = move_trunk_and_refuse
    repo.deliver()
    assert not pr.merged and ci.testing == [[1]]


def test_one_that_is_cancelled_during_a_landing_stays_out(repo, ci):
    pulls = ci.line("a", "b", "c")
    ci.finish(ci.run_of(*pulls))
    repo.before(nth_merge(1), lambda: pulls[1].write("@bot cancel"))
    ci.settle()
    assert ci.landed == [1, 3] and "#2, which was tested" in pulls[0].replies[-1]
    assert ci.tree(repo.tip()) in ci.passed_trees
    ci.assert_at_rest()


@pytest.mark.long(keep=1)
@pytest.mark.parametrize(
    "fault", [Fault(502), Fault(405, "Pull Request is not mergeable")], ids=str
)
def test_one_that_github_never_merges_does_not_hold_up_the_line(repo, ci, fault):
    stuck, other = ci.line("a", "b")
    repo.sandbox.interceptor = lambda r: fault if "/pulls/1/merge" in r.path else None
    ci.finish(ci.run_of(stuck, other))
    repo.run(*repo.hub.events.pop())
    while repo.wake_at:
        repo.wake()
    ci.settle()
    assert ci.landed == [2] and fault.message in stuck.replies[-1]
    ci.assert_at_rest()


def test_a_batch_starts_trunks_ci_once(repo):
    ci = QueueCi(repo, slots=1, config="trunk_workflows: [ci.yml]")
    ci.line("a")
    ci.line("b", "c")
    ci.settle()
    runs = [s for s in repo.state.suites if s.branch == "main"]
    assert [run.sha for run in runs] == [repo.tip()] and ci.landed == [1, 2, 3]


def test_a_stack_is_one_member(repo, ci):
    low, top = open_stack(repo)
    (other,) = ci.line("a")
    top.comment("@bot merge")
    assert ci.testing == [[3], [3, 2]]
    assert {"part_1.py", "part_2.py"} <= ci.files(ci.run_of(other, top).sha)
    ci.settle()
    assert ci.landed == [3, 1, 2] and low.issue.closed_at and top.issue.closed_at
    assert ci.tree(repo.tip()) in ci.passed_trees
    ci.assert_at_rest()


def test_each_base_branch_has_its_own_line(repo, ci):
    repo.set_branch("release", repo.tip())
    (backport,) = ci.ready("left", base="release")
    repo.commit({"version": ""}, "release")
    backport.write("@bot merge")
    (pr,) = ci.line("right")
    assert ci.testing == [[1], [2]] and "number 1 in" in pr.replies[0]
    ci.settle()
    assert pr.merged and backport.merged
    ci.assert_at_rest()


def test_a_renamed_base_keeps_its_merges(repo, ci):
    (pr,) = ci.line("a")
    repo.hub.rename_branch(repo.token("maintainer"), repo.state, "main", "trunk")
    ci.settle()
    assert pr.merged and ci.branches == []


def test_turning_the_queue_off_lands_its_members_as_before(repo, ci):
    pulls = ci.line("a", "b")
    repo.configure("version: 1")
    repo.run("workflow_run")
    assert all(pr.merged for pr in pulls)
    ci.assert_at_rest()
