"""Each write of the later features fails in turn, and a sweep puts everything right.

`test_merge_faults` does this for every request of a merge, reads included.
"""

import itertools
import random

import pytest

from tests.support.bot.helpers import (
    REVERT,
    assert_each_command_has_one_answer,
    run_two_at_once,
)
from tests.support.sandbox.model import Ruleset
from tests.support.sandbox.server import Fault
from tests.support.stacks import landings, open_stack
from tests.support.workloads import EVERYTHING_ON


def a_new_pull_request(repo):
    repo.configure(EVERYTHING_ON)
    repo.set_check(repo.tip(), "test", "failure", "KeyError: 'a'")
    pr = repo.open_pr()
    pr.set_check("test", "failure", "KeyError: 'a'")
    yield pr
    assert pr.labels == ["release notes: core"] and len(pr.replies) == 1
    assert "Broken on trunk" in pr.notice("status")
    assert pr.notice("cla") and pr.notice("labels")
    assert [status.state for status in repo.state.statuses[pr.head]] == ["failure"]


def signing_and_a_forced_merge(repo):
    repo.configure(EVERYTHING_ON)
    login = f"signer{len(repo.state.issues)}"
    repo.set_role(login, "write")
    pr = repo.open_pr(by=login)
    repo.sweep()
    pr.write("@bot sign-cla", by=login)
    pr.write('@bot merge -f "no time"')
    yield pr
    assert sum(login in c.message.split() for c in repo.log("cla-signatures")) == 1
    assert pr.notice("status").startswith("Merged") and pr.notice("labels after merge")
    assert not pr.notice("labels") and not pr.notice("cla")


def a_revert(repo):
    pr = repo.landed_pr()
    runs = len(repo.dispatched("ci.yml"))
    pr.write(REVERT)
    yield pr
    assert sum(pr.landed.sha in commit.message for commit in repo.log()) == 1
    assert pr.replies[-1].startswith("Reverted") and pr.labels == ["reverted"]
    assert len(repo.dispatched("ci.yml")) == runs + 1


def a_revert_by_pull_request(repo):
    repo.state.rulesets["main"] = Ruleset()
    pr = repo.landed_pr()
    pr.write(REVERT)
    yield pr
    assert f"the revert is #{pr.number + 1}" in pr.replies[-1]
    assert len(repo.state.issues) == pr.number + 1


def a_deferred_backport(repo):
    repo.set_branch("release", repo.tip())
    pr = repo.open_pr()
    pr.write("@bot cherry-pick --onto release")
    pr.write("@bot merge")
    yield pr
    assert sum(f"is #{pr.number + 1}" in reply for reply in pr.replies) == 1
    assert len(repo.state.issues) == pr.number + 1 and pr.labels == []


def a_stack_lands(repo):
    stack, runs = open_stack(repo), len(repo.dispatched("ci.yml"))
    numbers = [pr.number for pr in stack]
    stack[1].write("@bot merge")
    yield stack[1]
    assert (
        landings(repo, stack) == numbers and len(repo.dispatched("ci.yml")) == runs + 1
    )
    for pr in stack:
        assert pr.issue.closed_at and [r[:6] for r in pr.replies] == ["Merged"]


def a_stack_is_rebased(repo):
    stack = open_stack(repo)
    repo.commit({"trunk.py": str(stack[0].number)})
    stack[0].write("@bot rebase")
    yield stack[0]
    assert "Rebased" in stack[0].replies[0] and [len(pr.commits) for pr in stack] == [
        2,
        2,
    ]


def a_rerun(repo):
    pr = repo.open_pr(checks={"test": "failure"})
    run = repo.state.suites[-1]
    pr.write("@bot rerun")
    yield pr
    assert run.attempt == 2 and "running again" in pr.replies[0]


def the_stable_branch_moves(repo):
    repo.configure("stable_checks: [CI]")
    repo.set_check(repo.tip(), "test", "success")
    yield repo.open_pr()
    assert repo.tip("viable/strict") == repo.tip()


def an_auto_merge_begins_to_wait(repo):
    pr = repo.open_pr(approved_by=None)
    pr.write("@bot merge --auto")
    yield pr
    assert sorted(pr.labels) == ["merge idle", "merge pending"] and len(pr.replies) == 1
    pr.comment("@bot cancel")


def an_auto_merge_lands(repo):
    pr = repo.open_pr(approved_by=None)
    pr.comment("@bot merge --auto")
    pr.approve()
    yield pr
    waited, landed = pr.replies
    assert "no longer waiting" in waited and landed.startswith("Merged")
    assert pr.labels == []


SCENARIOS = [
    an_auto_merge_begins_to_wait,
    an_auto_merge_lands,
    *(
        a_new_pull_request,
        signing_and_a_forced_merge,
        a_revert,
        a_revert_by_pull_request,
    ),
    *(
        a_deferred_backport,
        a_stack_lands,
        a_stack_is_rebased,
        a_rerun,
        the_stable_branch_moves,
    ),
]


@pytest.fixture(autouse=True)
def trunk_ci(repo):
    repo.commit({".github/workflows/ci.yml": "on: workflow_dispatch\n"})
    repo.configure("trunk_workflows: [ci.yml]")


def fail_write(repo, position):
    """The write takes effect and the line drops for good: the next one never does."""
    counter, hit = itertools.count(), []

    def intercept(request):
        if request.is_write and next(counter) == position:
            hit.append(request)
            return Fault(None, after_effect=True)
        return Fault(None) if hit else None

    repo.sandbox.interceptor = intercept
    assert repo.run("schedule") == len(hit)
    repo.sandbox.interceptor = None
    return hit


@pytest.mark.parametrize("scenario", SCENARIOS)
@pytest.mark.long(keep=1)
def test_a_sweep_recovers_whichever_write_the_run_died_at(repo, scenario):
    for position in itertools.count():
        script = scenario(repo)
        pr = next(script)
        hit = fail_write(repo, position)
        repo.sweep()
        assert not any(request.is_write for request in repo.requests_of(repo.sweep))
        next(script, None)
        assert_each_command_has_one_answer(pr)
        repo.hub.clock.advance(days=2)
        if not hit:
            break
    assert position > 0


@pytest.mark.long(keep=1)
@pytest.mark.parametrize("scenario", [a_revert, a_deferred_backport, a_stack_lands])
def test_two_runs_at_once_leave_the_same_result_as_one(repo, scenario):
    repo.configure("version: 1")
    before, script = len(repo.log()), scenario(repo)
    pr = next(script)
    run_two_at_once(repo, random.Random(scenario.__name__))
    repo.sandbox.interceptor = None
    repo.sweep()
    assert_each_command_has_one_answer(pr)
    assert (len(repo.log()) - before, len(repo.state.pulls)) == {
        a_revert: (2, 1),
        a_deferred_backport: (1, 2),
        a_stack_lands: (2, 2),
    }[scenario]


def test_a_cancel_after_a_stacks_run_died_finds_that_it_has_landed(repo):
    stack = bottom, top = open_stack(repo)
    top.set_check("test", "pending")
    top.comment("@bot merge")
    top.set_check("test", "success")
    assert fail_write(repo, 0)
    assert landings(repo, stack) == [1, 2] and not bottom.issue.closed_at
    reply = top.comment("@bot cancel")
    assert "Merged" in reply and "nothing to cancel" in reply and bottom.issue.closed_at
