"""What a token adds to the page, and what that costs."""

import json

import pytest

from tests.benchmarks.health import cost
from tests.support.busy_month import BusyMonth
from tests.support.harness import Thread
from tests.support.programs import clone
from tests.support.queue_ci import QueueCi
from tests.support.sandbox.server import Fault
from tests.support.trunk_ci import TrunkCi
from trunkwright._paths import FLAKES_BRANCH, FLAKES_FILE
from trunkwright.bot.state import FlakeHistory, Sighting
from trunkwright.health import health


@pytest.fixture
def report(repo, tmp_path, monkeypatch):
    def read(**options):
        if not (tmp_path / "clone").exists():
            monkeypatch.chdir(clone(repo.sandbox, tmp_path / "clone"))
        file = tmp_path / "health.json"
        assert health(repo.environment, format="json", output=file, **options) == 0
        return json.loads(file.read_text())

    return read


def test_the_grid_shows_a_breakage_with_its_tests_and_the_runs_of_its_search(
    repo, report
):
    ci = TrunkCi(repo)
    culprit = ci.break_trunk(1, 1).issue.merge_commit
    ci.settle()
    found = report()["ci"]
    tip, named, before = found["commits"][:3]
    cell = tip["jobs"]["CI / test"]
    assert cell["failures"] == ["FAILED tests/test_sum.py::test_sum - assert 1 == 2"]
    assert (
        "/runs/" in cell["url"] and not cell["is_advisory"] and tip["is_green"] is False
    )
    assert (named["commit"], named["jobs"]["CI / test"]["result"]) == (
        culprit,
        "failed",
    )
    assert before["jobs"]["CI / test"]["result"] == "passed" and before["is_green"]
    assert list(tip["jobs"]) == ["CI / test"] and found["issue"] == ci.issue.number


def test_the_share_of_green_goes_by_time_and_not_by_commits(repo, report):
    repo.hub.clock.is_stopped = True
    ci = TrunkCi(repo, config="optional_checks: [CI / docs]")
    for hours, files in (
        (6, {"broken_sum": ""}),
        (1, {"a": ""}),
        (1, {"broken_sum": None}),
    ):
        repo.hub.clock.advance(hours=hours)
        repo.commit(files)
        repo.hub.report_job(run := ci.start(), "docs", "failure")
        ci.finish(run)
    repo.hub.clock.advance(hours=2)
    found = report()["ci"]
    assert (
        found["green_share"] == 0.8
        and found["commits"][0]["jobs"]["CI / docs"]["is_advisory"]
    )


def test_times_of_jobs_runners_and_merges_and_the_stable_branch(repo, report):
    BusyMonth(repo, commits=12, jobs=6)
    found = report()["ci"]
    slowest, wait = found["slowest_jobs"][0], found["waits_for_runners"][0]
    assert (
        slowest["name"] == "CI / test (3.10, windows)"
        and wait["name"] == "windows-latest"
    )
    assert all(16 * 60 <= s <= 26 * 60 for s in slowest["seconds"])
    assert all(80 <= s <= 280 for s in wait["seconds"])
    assert all(25 * 60 - 1 <= s <= 70 * 60 for s in found["merge_to_landed"]["seconds"])
    stable = found["stable_branch"]
    assert stable["commits_behind"] == 3 and stable["seconds_behind"] > 3600


def test_the_queue_and_the_bots_history_of_flaky_tests(repo, report):
    pulls = QueueCi(repo).line("a", "b")
    now = repo.hub.clock.now()
    history = FlakeHistory().noting(("test_pool", Sighting(n, n, now)) for n in (1, 2))
    repo.commit({FLAKES_FILE: history.render()}, FLAKES_BRANCH)
    found = report()
    assert found["ci"]["queue"] == [
        {"base": "main", "pull_requests": [p.number for p in pulls], "pause": None}
    ]
    assert found["flaky_tests"] == [
        {"test": "test_pool", "days": {str(now.date()): 2}, "issue": None}
    ]


def test_the_bots_own_runs_cost_nothing_and_hide_no_job(repo, report):
    TrunkCi(repo)
    quiet = len(repo.requests_of(report))
    for _ in range(250):
        repo.hub.start_suite(repo.state, repo.tip(), "trunkwright", event="schedule")
    assert len(repo.requests_of(report)) == quiet
    assert list(report()["ci"]["commits"][0]["jobs"]) == ["CI / test"]


@pytest.mark.long(keep=1)
@pytest.mark.parametrize("workflows", [1, 50])
def test_100_commits_by_50_jobs_cost_100_points_and_100_requests_at_most(
    repo, tmp_path, workflows
):
    assert max(cost(repo, tmp_path, 100, 50, workflows)) <= 100
    assert "link to theirs" in (tmp_path / "page.md").read_text()


@pytest.mark.parametrize(
    "resource, remaining, left_out",
    [
        ("graphql", 0, "CI is left"),
        ("graphql", 300, "CI on trunk is left"),
        ("core", 401, "Some failing tests"),
    ],
)
def test_with_a_low_quota_it_says_what_it_left_out(
    repo, report, resource, remaining, left_out
):
    BusyMonth(repo, commits=12, jobs=6)
    repo.hub.limits.leave(repo.bot_token, resource, remaining)
    found = report()
    assert left_out in " ".join(found["left_out"]) and found["history"]["forced"]
    assert repo.hub.limits.spent[repo.bot_token.account.login, resource] <= 3


def test_a_part_that_fails_takes_no_other_with_it(repo, report):
    BusyMonth(repo, commits=12, jobs=6)
    repo.sandbox.interceptor = lambda request: (
        Fault(502) if "/compare/" in request.path else None
    )
    found = report()
    assert (
        found["left_out"][0].startswith("The stable branch is left out")
        and found["ci"]["waits_for_runners"]
    )


def test_it_says_so_if_the_checkout_is_behind(repo, report):
    report()
    repo.commit({"new": ""})
    assert "Run git fetch" in report()["left_out"][-1]


def test_one_issue_is_kept_even_if_it_is_closed(repo, report):
    theirs = repo.open_issue("repository health", by="stranger").issue
    theirs.body = "<!-- trunkwright:health:v1 -->"
    report(keeps_issue=True)
    Thread(repo, ours := repo.state.issues[2]).close()
    repo.commit({"new": ""}, message="Something new\n")
    report(keeps_issue=True)
    assert (
        len(repo.state.issues) == 2 and "Something new" in ours.body and ours.closed_at
    )


def test_the_issue_fits_however_much_was_forced(repo, report):
    skipped = "".join(f"Skipped-Check: {n}{'x' * 400}\n" for n in range(30))
    for n in range(12):
        repo.commit(
            {"a": str(n)},
            message=f"A (#1)\n\nForced-by: a\n{skipped}Trunkwright-Format: 1\n",
        )
    report(keeps_issue=True)
    body = repo.state.issues[1].body
    assert (
        len(body) <= 65_536
        and "Forced merges: **12**" in body
        and "The JSON has 7 more" in body
    )
