"""The sweep moves the stable branch."""

import pytest

from tests.support.sandbox.model import Ruleset

STABLE = "viable/strict"


@pytest.fixture(autouse=True)
def turned_on(repo):
    repo.configure(
        "stable_checks: [CI, scan]\ntriage: {unstable: [nightly]}\nciflow: {gpu: gpu.yml}"
    )


def commit(repo, test="success", scan="success", **options):
    sha = repo.commit({f"{next(repo.hub.ids)}.py": ""}, **options)
    repo.set_check(sha, "test", test)
    if scan:
        repo.hub.post_status(repo.token("maintainer"), repo.state, sha, "scan", scan)
    return sha


def test_the_stable_branch_goes_to_the_newest_commit_whose_checks_all_passed(repo):
    first = commit(repo)
    repo.run("workflow_run")
    assert STABLE not in repo.state.branches
    repo.sweep()
    assert repo.tip(STABLE) == first
    commit(repo)
    commit(repo, test="failure")
    green = commit(repo)
    repo.set_check(green, "nightly", "failure")
    repo.set_check(green, "optional", "skipped")
    flow = repo.hub.start_suite(repo.state, green, "CI on a GPU", file="gpu.yml")
    repo.hub.report_job(flow, "another commit's", "failure")
    for results in (
        {"test": "pending"},
        {"test": "skipped"},
        {"scan": None},
        {"scan": "error"},
    ):
        commit(repo, **results)
    repo.sweep()
    assert repo.tip(STABLE) == green


def test_the_stable_branch_never_goes_back(repo):
    commit(repo)
    repo.set_branch(STABLE, tip := commit(repo, test="failure"))
    # The third is `triage` looking for trunk's re-runs.
    assert len(repo.requests_of(repo.sweep)) == 3 and repo.tip(STABLE) == tip


def test_a_merged_branchs_green_commit_is_not_trunks(repo):
    repo.set_branch(STABLE, start := repo.tip())
    side = commit(repo, branch="side")
    commit(repo, test="failure", parents=[start, side])
    repo.sweep()
    assert repo.tip(STABLE) == start


@pytest.mark.parametrize("cause", ["not a fast forward", "rule violations"])
def test_a_move_that_is_refused_is_reported_and_holds_nothing_up(repo, capsys, cause):
    repo.set_branch(STABLE, repo.tip())
    if cause == "rule violations":
        repo.state.rulesets[STABLE] = Ruleset()
    else:
        repo.commit({"own.py": ""}, STABLE)
    tip, pr = repo.tip(STABLE), repo.open_pr()
    commit(repo)
    pr.write("@bot merge")
    assert repo.run("schedule") == 1 and cause in capsys.readouterr().err
    assert repo.tip(STABLE) == tip and pr.merged


def test_without_stable_checks_the_branch_is_left_alone(repo):
    repo.configure("version: 1")
    repo.set_branch(STABLE, tip := repo.tip())
    commit(repo)
    repo.sweep()
    assert repo.tip(STABLE) == tip
