"""A head that left and came back is as new as its return."""

import pytest

from tests.support.bot.helpers import WORKFLOW
from tests.support.stacks import branch, landings, open_stack


class Fork:
    """An outsider's pull request whose `unseen` head has been tested, and has left."""

    def __init__(self, repo, has_log):
        self.repo, self.pr = repo, repo.open_pr(by="stranger", approved_by=None)
        self.pr.issue.head_repo.has_activity_log = has_log
        self.seen, self.unseen = self.pr.head, self.pr.push({"unseen.py": ""})
        self.pr.start_workflow("CI", {"test": "success"})
        self.move_to(self.seen)
        self.pr.approve()

    def move_to(self, head):
        pull = self.pr.issue
        self.repo.set_branch(pull.head_branch, head, "stranger", pull.head_repo)


@pytest.fixture(params=[True, False], ids=["log", "no log"])
def fork(repo, request):
    repo.commit({".github/workflows/cuda.yml": WORKFLOW})
    repo.configure("ciflow: {cuda: cuda.yml}")
    return Fork(repo, request.param)


@pytest.mark.parametrize("runs_again", [False, True])
@pytest.mark.parametrize("command", ["merge", 'merge -f "no time"', "merge -r"])
def test_a_head_that_returns_after_the_command_is_not_merged(fork, command, runs_again):
    fork.pr.write(f"@bot {command}", "maintainer")
    fork.move_to(fork.unseen)
    if runs_again:
        fork.pr.start_workflow("CI", {"test": "success"})
    assert "I can't merge" in fork.pr.settle() and not fork.pr.merged


def test_a_command_after_the_heads_return_merges_it(fork):
    fork.move_to(fork.unseen)
    fork.pr.start_workflow("CI", {"test": "success"})
    assert "Merged" in fork.pr.comment("@bot merge", "maintainer")


def test_a_waiting_merge_ends_though_no_run_saw_the_head_away(fork):
    fork.pr.start_workflow("Slow", {"job": "pending"})
    fork.pr.comment("@bot merge", "maintainer")
    fork.move_to(fork.unseen), fork.move_to(fork.seen)
    fork.pr.start_workflow("Slow", {"job": "success"})
    assert "arrived after" in fork.pr.settle() and not fork.pr.merged


@pytest.mark.parametrize("way", ["label", "comment"])
def test_ci_on_demand_does_not_run_a_head_that_returns_after_the_label(repo, fork, way):
    if way == "label":
        fork.pr.label("ciflow/cuda")
    else:
        fork.pr.write("@bot label ciflow/cuda", "maintainer")
    fork.move_to(fork.unseen)
    assert "a writer must look" in fork.pr.settle()
    assert repo.dispatched("cuda.yml") == []


def test_the_author_cannot_rerun_a_workflow_allowed_before_the_head_left(repo, fork):
    fork.pr.comment("@bot label ciflow/cuda", "maintainer")
    fork.pr.status("ciflow/cuda", "failure")
    fork.move_to(fork.unseen), fork.move_to(fork.seen)
    assert "a writer must look" in fork.pr.comment("@bot rerun", "stranger")
    assert len(repo.dispatched("cuda.yml")) == 1


@pytest.mark.parametrize("command", ["rerun", "rebase"])
def test_a_writers_rerun_or_rebase_does_not_act_on_a_returned_head(repo, fork, command):
    run = repo.state.suites[-1]
    repo.hub.report_job(run, "test", "failure")
    repo.commit({"trunk.py": ""})
    fork.pr.write(f"@bot {command}", "maintainer")
    fork.move_to(fork.unseen)
    reply = fork.pr.settle()
    assert "arrived after" in reply or "do not show that the head" in reply
    assert fork.pr.head == fork.unseen and run.attempt == 1


def test_a_run_for_another_branch_of_the_fork_dates_nothing(repo):
    pr = repo.open_pr(by="stranger")
    fork = pr.issue.head_repo
    fork.has_activity_log = False
    unseen = repo.commit(
        {"unseen.py": ""}, "other", by="stranger", parents=[pr.head], into=fork
    )
    repo.open_pr(by="stranger", branch="other").close()
    pr.write('@bot merge -f "no time"', "maintainer")
    repo.set_branch(pr.issue.head_branch, unseen, "stranger", fork)
    assert "--sha" in pr.settle() and not pr.merged


@pytest.mark.parametrize("has_log", [True, False])
def test_a_stack_does_not_land_with_a_returned_head_lower_down(repo, has_log):
    stack = bottom, top = open_stack(repo)
    repo.state.has_activity_log = has_log
    head = bottom.head
    repo.set_branch(branch(bottom, "head"), repo.tip(branch(bottom, "base")))
    top.write("@bot merge")
    repo.set_branch(branch(bottom, "head"), head)
    assert "#1: The head" in top.settle() and landings(repo, stack) == []
