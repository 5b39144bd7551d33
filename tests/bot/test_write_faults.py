"""Each write of the later features fails in turn, and a sweep puts everything right.

`test_faults` does this for every request of a merge, reads included.
"""

import itertools

import pytest

from tests.bot.test_faults import assert_each_command_has_one_answer
from tests.sandbox.server import Fault
from tests.workloads import EVERYTHING_ON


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


def fail_write(repo, position, after_effect):
    """The line drops at that write, and stays down for the rest of the run."""
    counter, hit = itertools.count(), []

    def intercept(request):
        if request.is_write and next(counter) == position:
            hit.append(request)
            return Fault(None, after_effect=after_effect)
        return Fault(None) if hit else None

    repo.sandbox.interceptor = intercept
    assert repo.run("schedule") == len(hit)
    repo.sandbox.interceptor = None
    return hit


@pytest.mark.parametrize("after_effect", [False, True], ids=["before", "after"])
@pytest.mark.parametrize("scenario", [a_new_pull_request, signing_and_a_forced_merge])
def test_the_run_dies_at_each_write_in_turn(repo, scenario, after_effect):
    for position in itertools.count():
        script = scenario(repo)
        pr = next(script)
        hit = fail_write(repo, position, after_effect)
        repo.sweep()
        assert not any(request.is_write for request in repo.requests_of(repo.sweep))
        next(script, None)
        assert_each_command_has_one_answer(pr)
        repo.hub.clock.advance(days=2)
        if not hit:
            break
    assert position > 1
