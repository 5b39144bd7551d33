"""Whatever fails, a sweep leaves each command answered once and nothing landed wrongly."""

import itertools
import random

import pytest

from tests.support.bot.helpers import (
    WORKFLOW,
    assert_each_command_has_one_answer,
    run_two_at_once,
)
from tests.support.sandbox.server import Fault

pytestmark = pytest.mark.usefixtures("trunk_ci")


@pytest.fixture
def trunk_ci(repo):
    repo.commit({".github/workflows/ci.yml": "on: workflow_dispatch\n"})
    repo.commit({".github/workflows/cuda.yml": WORKFLOW})
    repo.configure("trunk_workflows: [ci.yml]\nciflow: {cuda: cuda.yml}")


def landings(repo, pr):
    return [c for c in repo.log() if c.trailers("Pull-Request") == [pr.url]]


def dispatch_count(repo):
    return len(repo.dispatched("ci.yml"))


def assert_landed_once(repo, pr):
    assert len(landings(repo, pr)) == 1
    assert sum("Merged" in reply for reply in pr.replies) == 1
    assert not any("can't" in reply or "cancelled" in reply for reply in pr.replies)
    assert not pr.is_waiting


def assert_rebased_once(pr):
    moves = [
        a.type for a in pr.issue.head_repo.activity if a.branch == pr.issue.head_branch
    ]
    assert moves == ["branch_creation", "force_push"]
    assert sum("Rebased" in reply for reply in pr.replies) == 1


# Each scenario sets the scene and yields; the bot runs, failing; then it checks.


def merge_at_once(repo):
    pr = repo.open_pr()
    pr.write("@bot merge")
    yield pr
    assert_landed_once(repo, pr)


def merge_that_waits(repo):
    pr = repo.open_pr(checks={"test": "pending"})
    pr.write("@bot merge")
    yield pr
    assert pr.is_waiting and not pr.merged
    pr.finish_check("test")
    assert_landed_once(repo, pr)


def landing_after_a_wait(repo):
    pr = repo.open_pr(checks={"test": "pending"})
    pr.comment("@bot merge")
    pr.set_check("test", "success")
    yield pr
    assert_landed_once(repo, pr)


def red_after_a_wait(repo):
    pr = repo.open_pr(checks={"test": "pending"})
    pr.comment("@bot merge")
    pr.set_check("test", "failure")
    yield pr
    assert not pr.merged and not pr.is_waiting
    assert sum("cancelled" in reply for reply in pr.replies) == 1


def unapproved_patch(repo):
    pr = repo.open_pr(by="stranger")
    pr.push({"unapproved.py": ""})
    pr.set_check("test", "success")
    pr.write("@bot merge", by="stranger")
    yield pr
    assert not pr.merged and "patch has changed" in pr.replies[0]


def rebase(repo):
    pr = repo.open_pr()
    repo.commit({"trunk.py": str(pr.number)})
    pr.write("@bot rebase")
    yield pr
    assert_rebased_once(pr)


def merge_with_rebase(repo):
    pr = repo.open_pr()
    repo.commit({"trunk.py": str(pr.number)})
    pr.write("@bot merge -r")
    yield pr
    assert_rebased_once(pr)
    assert not pr.merged
    pr.finish_check("test")
    assert_landed_once(repo, pr)


def ci_on_demand(repo):
    pr = repo.open_pr(by="stranger")
    pr.label("ciflow/cuda")
    yield pr
    runs = [run for run in repo.dispatched("cuda.yml") if run["sha"] == pr.head]
    assert len(runs) == 1 and sum("Started" in reply for reply in pr.replies) == 1


SCENARIOS = [
    *(merge_at_once, merge_that_waits, landing_after_a_wait, red_after_a_wait),
    *(unapproved_patch, rebase, merge_with_rebase),
]


def play(repo, scenario, disturb):
    script, dispatched = scenario(repo), dispatch_count(repo)
    pr = next(script)
    result = disturb()
    repo.sandbox.interceptor = None
    repo.sweep()
    next(script, None)
    assert_each_command_has_one_answer(pr)
    assert not any(request.is_write for request in repo.requests_of(repo.sweep))
    # Out of the bot's reach, so that the next round starts clean.
    repo.hub.clock.advance(days=2)
    return result, dispatch_count(repo) - dispatched, pr.merged


def fail_request(repo, position, fault, lasting):
    """Run the bot with one request failing, or with that and all that follow."""
    counter, hit = itertools.count(), []

    def intercept(request):
        # A read has no effect, so to fail it afterwards is to fail it before.
        counts = request.is_write or not fault.after_effect
        if counts and next(counter) == position:
            hit.append(request)
            return fault
        return Fault(fault.status, fault.message) if lasting and hit else None

    repo.sandbox.interceptor = intercept
    status = repo.run(*repo.hub.events.pop())
    assert status == (1 if hit and lasting else 0)
    return hit


@pytest.mark.parametrize("scenario", [*SCENARIOS, ci_on_demand])
@pytest.mark.parametrize(
    "fault, lasting",
    [
        (Fault(502), False),
        (Fault(502, after_effect=True), False),
        (Fault(None), True),
        (Fault(None, after_effect=True), True),
    ],
    ids=["502 before", "502 after", "dies before", "dies after"],
)
@pytest.mark.long(keep=1)
def test_a_sweep_recovers_whichever_request_or_push_failed(
    repo, scenario, fault, lasting
):
    failed = []
    for position in itertools.count():
        hit, dispatched, merged = play(
            repo, scenario, lambda p=position: fail_request(repo, p, fault, lasting)
        )
        assert dispatched == merged
        if not hit:
            break
        failed += hit
    assert any(request.is_write for request in failed)


def test_a_rate_limit_is_not_taken_for_an_answer(repo):
    fault = Fault(403, "API rate limit exceeded for installation")
    for position in itertools.count():
        if not play(
            repo, merge_at_once, lambda p=position: fail_request(repo, p, fault, True)
        )[0]:
            break
    assert position > 5


@pytest.mark.parametrize("scenario", SCENARIOS)
@pytest.mark.long(keep=1)
def test_two_runs_at_once_answer_and_land_once(repo, scenario):
    rng = random.Random(scenario.__name__)
    for _ in range(6):
        _, dispatched, merged = play(repo, scenario, lambda: run_two_at_once(repo, rng))
        assert bool(dispatched) == merged


@pytest.mark.long(keep=2)
@pytest.mark.parametrize("seed", range(8))
def test_dropped_repeated_and_reordered_events_change_no_outcome(repo, seed):
    rng, held = random.Random(seed), []

    def deliver_badly():
        held.extend(e for e in repo.hub.events for _ in range(rng.choice([0, 1, 2])))
        repo.hub.events.clear()
        rng.shuffle(held)
        for _ in range(rng.randint(0, len(held))):
            assert repo.run(*held.pop()) == 0

    def story(approved, result, twist):
        pr = repo.open_pr(approved_by=approved, checks={"test": "pending"})
        outcomes.append((pr, bool(approved) and result == "success" and twist is None))
        yield pr.write("@bot merge")
        if twist == "push":
            yield pr.push({"late.py": ""})
        elif twist:
            yield pr.write(twist)
        yield pr.set_check("test", result)

    outcomes = []
    stories = [
        story("maintainer", "success", None),
        story("maintainer", "success", None),
        story("maintainer", "failure", None),
        story(None, "success", None),
        story("maintainer", "success", "push"),
        story("maintainer", "success", "@bot cancel"),
    ]
    while stories:
        if next(current := rng.choice(stories), "over") == "over":
            stories.remove(current)
        deliver_badly()
    repo.sweep()
    for pr, should_land in outcomes:
        assert_each_command_has_one_answer(pr)
        assert len(landings(repo, pr)) == should_land and not pr.is_waiting
