"""How the bot finds the commit that broke trunk, and what it does about it."""

import itertools
import random
import re

import pytest

from tests.benchmarks.watch import Life, search
from tests.support.job_logs import step
from tests.support.queue_ci import FILE, QueueCi
from tests.support.sandbox.model import Ruleset
from tests.support.trunk_ci import WORKFLOW, TrunkCi
from trunkwright._paths import WATCH_BRANCH
from trunkwright.bot.features.watch._planner import Answer, next_round
from trunkwright.bot.state import ProbeResult

REVERT = "{revert: true}"
DEPLOY = "name: Deploy\non: %s\njobs: {deploy: {environment: live}}\n"


@pytest.fixture
def ci(repo):
    return TrunkCi(repo)


def sha(pr):
    return pr.issue.merge_commit


def test_the_culprit_is_told_once_with_a_command_that_works(repo, ci):
    culprit = ci.break_trunk(17, 12)
    ci.settle()
    assert ci.named == [sha(culprit)] and (ci.rounds, ci.most_at_once) == (3, 5)
    assert ci.probes[0].sha == ci.green and ci.branches == [WATCH_BRANCH]
    repo.sweep()
    (told,) = culprit.replies
    assert (
        told.startswith("@author This pull request broke `CI`") and "test_sum" in told
    )
    assert told.count("[failed](") >= 5 and told.count("[passed](") >= 2
    assert ci.reverts == []
    assert "Reverted" in culprit.comment(
        re.search("```\n(.*)\n", told)[1], "maintainer"
    )
    ci.settle()
    assert ci.issue.closed_at and ci.branches == []


def test_a_lone_suspect_takes_one_round(ci):
    culprit = ci.break_trunk(0, 0)
    ci.settle()
    assert ci.named == [sha(culprit)] and ci.rounds == 1


def test_the_last_green_commit_may_be_far_back(ci):
    culprit = ci.break_trunk(3, 60)
    ci.settle()
    assert ci.named == [sha(culprit)]


def test_a_merged_branchs_own_commits_are_no_suspects(repo, ci):
    pr = repo.open_pr({"broken_sum": ""})
    pr.push({"more": ""})
    repo.hub.merge(repo.token("maintainer"), repo.state, pr.issue)
    ci.start()
    ci.settle()
    assert ci.named == [sha(pr)] and "@bot revert" in pr.replies[0]


@pytest.mark.long(keep=1)
@pytest.mark.parametrize("suspects", [0, 1, 8])
def test_a_new_release_of_a_dependency_is_blamed_on_nobody(repo, suspects):
    ci = TrunkCi(repo, REVERT)
    ci.chance = lambda run: ["dependency"]
    for number in range(suspects):
        repo.commit({f"good_{number}": ""})
    ci.start().event = "schedule"
    ci.settle()
    assert (
        "No commit is to blame" in ci.issue.body and ci.reverts == [] and ci.rounds <= 2
    )


def test_a_flake_that_came_twice_is_blamed_on_nobody_and_retried_once_more(repo, ci):
    ci.chance = lambda run: ["sum"] * (run.branch == "main" and run.attempt < 3)
    repo.commit({"a": ""})
    ci.start()
    ci.settle()
    assert "does not always fail" in ci.issue.body and ci.issue.closed_at


def test_output_that_names_no_test_goes_by_the_job(repo, ci):
    def report(run):
        job = repo.hub.report_job(
            run, "test", "failure" if ci.failures(run) else "success"
        )
        job.log = step("make", f"error: no luck in run {run.id}").encode()

    ci.report = report
    culprit = ci.break_trunk()
    ci.settle()
    assert ci.named == [sha(culprit)]


def test_a_second_culprit_is_found_once_the_first_is_mended(repo, ci):
    first = ci.land("broken_sum")
    repo.commit({"good": ""})
    second = ci.land("broken_mean")
    ci.start()
    ci.settle()
    assert ci.named == [sha(first)] and second.replies == []
    first.comment('@bot revert -m "it broke"', "maintainer")
    ci.settle()
    assert ci.named == [sha(second)] and len(second.replies) == 1


@pytest.mark.long(keep=1)
@pytest.mark.parametrize("slots", [1, 2])
def test_it_keeps_to_the_queues_slots(repo, slots):
    ci = TrunkCi(repo, config=f"queue: {{checks: [CI / test], slots: {slots}}}")
    culprit = ci.break_trunk(5, 5)
    ci.settle()
    assert ci.named == [sha(culprit)] and ci.most_at_once == slots


@pytest.mark.long
def test_the_queue_and_the_search_share_the_slots_and_a_fix_gets_through(repo):
    ci = TrunkCi(repo, config="queue: {checks: [CI / test], slots: 3}")
    waiting = [repo.open_pr() for _ in range(3)]
    culprit = ci.break_trunk(5, 5)
    for pr in waiting:
        pr.write("@bot merge")
    ci.run_the_bot()
    while ci.running:
        on_branches = [run for run in ci.running if run.branch != "main"]
        probes = [run for run in on_branches if run in ci.probes]
        assert len(on_branches) <= max(3, len(probes) + 1)
        ci.round()
    assert ci.named == [sha(culprit)] and not any(pr.merged for pr in waiting)
    culprit.comment('@bot revert -m "it broke"', "maintainer")
    ci.settle()
    assert all(pr.merged for pr in waiting) and ci.issue.closed_at


def test_trunk_turning_green_ends_the_search(repo, ci):
    ci.break_trunk()
    ci.round(), ci.round()
    repo.commit({"broken_sum": None})
    ci.finish(ci.start())
    ci.run_the_bot()
    assert ci.issue.closed_at and ci.branches == [] and ci.running == []


def test_a_workflow_is_not_run_on_a_commit_where_it_may_publish(repo):
    repo.use_app()
    ci = TrunkCi(repo)
    publishing = repo.commit(
        {FILE: WORKFLOW.replace("{runs-on: x}", "{environment: live}")}
    )
    repo.commit({FILE: WORKFLOW})
    culprit = ci.break_trunk(0, 1)
    ci.settle()
    trees = {repo.state.store.entry(f"{run.sha}^{{tree}}")[0] for run in ci.probes}
    assert repo.state.store.entry(f"{publishing}^{{tree}}")[0] not in trees
    assert ci.named == [sha(culprit)]


def test_an_apps_branches_start_no_other_workflow(repo):
    repo.use_app()
    ci = TrunkCi(repo)
    culprit = ci.break_trunk()
    ci.settle()
    messages = [repo.state.store.commit(run.sha).message for run in ci.probes]
    assert ci.named == [sha(culprit)] and all("[skip ci]" in text for text in messages)


@pytest.mark.long(keep=1)
@pytest.mark.parametrize(
    "trigger, is_searched",
    [
        ("{workflow_run: {workflows: [CI]}}", False),
        ("{workflow_run: {workflows: [CI], branches: [main]}}", True),
        ("create", False),
    ],
)
def test_an_apps_search_sets_off_no_deployment(repo, trigger, is_searched):
    repo.use_app()
    repo.commit({".github/workflows/deploy.yml": DEPLOY % trigger})
    ci = TrunkCi(repo)
    ci.break_trunk()
    ci.settle()
    assert (
        bool(ci.probes) == is_searched != ("also start `deploy.yml`" in ci.issue.body)
    )


@pytest.mark.long(keep=1)
@pytest.mark.parametrize("is_after_the_edit", [True, False])
def test_github_token_cannot_go_back_past_an_edit_of_a_workflow(
    repo, ci, is_after_the_edit
):
    if not is_after_the_edit:
        culprit = ci.land("broken_sum")
    repo.commit({"good": ""})
    repo.commit({FILE: f"{WORKFLOW}# edited\n"})
    culprit = ci.break_trunk() if is_after_the_edit else (ci.start() and culprit)
    for branch in [b for b in repo.state.branches if b.startswith("feature")]:
        repo.set_branch(branch, "0" * 40)
    ci.settle()
    assert ci.named == [sha(culprit)] * is_after_the_edit
    assert is_after_the_edit or f"- {sha(culprit)}" in ci.issue.body


def test_runs_that_would_cancel_each_other_are_not_started_so(repo):
    ci = TrunkCi(repo, workflow=WORKFLOW + "concurrency: ci-${{ github.sha }}\n")
    culprit = ci.break_trunk(0, 0)
    ci.settle()
    assert ci.named == [sha(culprit)] and len({run.sha for run in ci.probes}) == 5
    repo.commit({FILE: WORKFLOW + "concurrency: ci\n", "broken_sum": None})
    ci.start()
    ci.settle()
    ci.break_trunk()
    ci.settle()
    assert "concurrency group `ci`" in ci.issues[-1].body and len(ci.probes) == 5


def test_a_branch_that_somebody_moved_is_no_evidence(repo, ci):
    culprit = ci.break_trunk()
    ci.round(), ci.round()
    for run in ci.running:
        repo.set_branch(run.branch, repo.tip())
    ci.settle()
    assert ci.named == [sha(culprit)]


def test_runs_that_never_end_are_given_up(repo, ci):
    ci.break_trunk()
    ci.round(), ci.round()
    for _ in range(6):
        repo.hub.clock.advance(minutes=401)
        repo.sweep()
    assert "I cannot tell which commit" in ci.issue.body
    assert ci.running == [] and ci.branches == [WATCH_BRANCH]


def test_without_the_wake_job_the_sweep_goes_on_and_no_runner_waits(repo):
    ci = TrunkCi(repo, workflow=WORKFLOW.rpartition("  wake")[0])
    culprit = ci.break_trunk()
    while ci.running:
        ci.round()
        repo.sweep()
        assert repo.wake_at is None
    assert ci.named == [sha(culprit)]


def test_it_reverts_after_two_failures_and_two_passes_and_once_an_hour(repo):
    ci = TrunkCi(repo, REVERT)
    first = ci.break_trunk(0, 0)
    ci.settle()
    (revert,) = ci.reverts
    assert (
        revert.trailers("Revert-Class") == ["autorevert"] and "reverted" in first.labels
    )
    assert [run.jobs[0].conclusion for run in ci.probes if run.sha == ci.green] == [
        "success"
    ] * 2
    assert "Reverted" in first.replies[0] and ci.issue.closed_at and ci.branches == []
    second = ci.break_trunk(0, 0)
    ci.settle()
    assert "within the last hour" in second.replies[0] and len(ci.reverts) == 1
    second.comment('@bot revert -m "it broke"', "maintainer")
    ci.settle()
    repo.hub.clock.advance(hours=1)
    ci.break_trunk(0, 0)
    ci.settle()
    assert len(ci.reverts) == 3


def test_it_never_reverts_a_revert(repo):
    ci = TrunkCi(repo, REVERT)
    culprit = repo.commit({"broken_sum": ""}, message='Revert "Mend the sum"\n')
    ci.start()
    ci.settle()
    assert ci.named == [culprit] == [repo.tip()] and "itself a revert" in ci.issue.body


def test_it_does_not_revert_what_may_have_been_mended(repo):
    ci = TrunkCi(repo, REVERT)
    culprit = ci.break_trunk(0, 0)
    ci.round(), ci.round()
    repo.commit({"broken_sum": "A fix.\n"})
    ci.settle()
    assert "may be the fix" in culprit.replies[0] and ci.reverts == []


def test_it_does_not_revert_on_top_of_another_failure(repo):
    ci = TrunkCi(repo, REVERT)
    culprit = ci.break_trunk(0, 0)
    ci.chance = lambda run: ["other"] * (run.sha == ci.green)
    ci.settle()
    assert "has other failures" in culprit.replies[0] and ci.reverts == []


def test_a_pushed_commit_is_reverted_and_no_pull_request_that_it_names_is_told(repo):
    ci = TrunkCi(repo, REVERT)
    innocent = ci.land("good")
    repo.commit({"broken_sum": ""}, message=f"Follow up (#{innocent.number})\n")
    ci.start()
    ci.settle()
    assert innocent.replies == [] and len(ci.reverts) == 1 and repo.read("good")
    assert ci.issue.closed_at and "Reverted" in ci.issue.body


def test_on_a_protected_trunk_it_opens_a_pull_request(repo):
    ci = TrunkCi(repo, REVERT)
    culprit = ci.break_trunk(0, 0)
    repo.state.rulesets["main"] = Ruleset()
    ci.settle()
    repo.sweep()
    (proposal,) = (pull for pull in repo.state.pulls if not pull.closed_at)
    assert (
        f"the revert is #{proposal.number}" in culprit.replies[0] and ci.reverts == []
    )


def test_the_planner_is_quick_and_blames_no_innocent_commit():
    """Here a flake cannot be told from the breakage."""
    dice, in_time = random.Random(0), 0
    for _ in range(2000):
        culprit, rounds = dice.randint(1, 30), 0
        results = [*([] for _ in range(30)), [ProbeResult.FAILED] * 2]
        while not isinstance(plan := next_round(results, (), 5, False), Answer):
            rounds += 1
            for commit in plan:
                fails = commit >= culprit or dice.random() < 0.1
                results[commit].append(
                    ProbeResult.FAILED if fails else ProbeResult.PASSED
                )
        assert plan.culprit in (culprit, None)
        in_time += rounds <= 4 and plan.culprit == culprit
    assert in_time >= 1800


@pytest.mark.long(keep=1)
@pytest.mark.parametrize("seed", range(5))
def test_the_real_bot_finds_the_culprit_among_flakes(repo, seed):
    assert search(repo, seed, "sum")[:2] == (True, False)


@pytest.mark.long(keep=1)
@pytest.mark.parametrize(
    "position, after_effect, is_lasting",
    list(itertools.product(range(2, 70, 6), [False, True], [False, True])),
)
def test_a_failed_request_makes_no_second_issue_or_revert(
    repo, position, after_effect, is_lasting
):
    assert Life(repo, position, after_effect, is_lasting).play()


def test_a_fault_in_the_watch_does_not_hold_up_the_queue(repo, monkeypatch):
    queue = QueueCi(repo, config="watch_trunk: true")
    monkeypatch.setattr("trunkwright.bot.reader._subjects.read_trunk", lambda *_: None)
    (pr,) = queue.ready("a")
    pr.write("@bot merge")
    assert repo.run("schedule") == 1 and pr.merged


def test_in_a_busy_hour_any_event_moves_a_search_on(repo, ci):
    repo.hub.limits.leave(repo.bot_token, "graphql", 800)
    culprit = ci.break_trunk()
    assert len(repo.requests_of(lambda: repo.run("issue_comment"))) == 1
    ci.round(), ci.round()
    while ci.running:
        for run in ci.running:
            ci.finish(run)
        repo.sandbox.pause(1)
        repo.run("issue_comment")
    assert ci.named == [sha(culprit)]
