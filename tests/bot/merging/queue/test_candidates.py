"""What a candidate has to run, and what it may be given."""

import pytest

from tests.support.queue_ci import FILE, WORKFLOW, QueueCi

SECRET = f"{WORKFLOW}env: {{A: \"${{{{ secrets['KEY'] }}}}\"}}\n"


@pytest.mark.long(keep=1)
@pytest.mark.parametrize("exempt", ["", "unit"])
@pytest.mark.parametrize(
    "ran, skipped",
    [
        ("unit", "unit"),
        ("unit (3.12)", "unit"),
        ("unit / linux", "unit"),
        ("unit on linux", "unit on ${{ matrix.os }}"),
    ],
)
def test_a_job_that_ran_on_a_member_has_to_run_on_its_candidate(
    repo, ci, ran, skipped, exempt
):
    repo.configure(f"queue: {{checks: [CI], pull_request_only: [{exempt}]}}")
    (pr,) = ci.line("a", checks={"test": "success", ran: "success", "docs": "skipped"})
    run = ci.run_of(pr)
    for job in (skipped, "docs"):
        repo.hub.report_job(run, job, "skipped")
    ci.finish(run), repo.deliver()
    assert pr.merged == bool(exempt) != ("`queue.pull_request_only`" in pr.replies[-1])


def test_no_exemption_lets_a_candidate_pass_that_tested_nothing(repo, ci):
    repo.configure("queue: {checks: [CI / test], pull_request_only: [test]}")
    (pr,) = ci.line("a")
    ci.finish(ci.run_of(pr), "skipped"), repo.deliver()
    assert not pr.merged


@pytest.mark.parametrize(
    "slow, result, needs_a_candidate",
    [
        ("{if: \"github.event_name != 'pull_request'\"}", "skipped", True),
        ("{steps: [{if: \"github.event_name != 'pull_request'\"}]}", "success", True),
        ("{if: \"github.ref == 'refs/heads/main'\"}", "skipped", False),
    ],
)
def test_a_lone_member_is_let_off_nothing(repo, slow, result, needs_a_candidate):
    ci = QueueCi(repo, workflow=f"{WORKFLOW}  slow: {slow}\n")
    repo.configure("queue: {checks: [CI]}")
    (pr,) = ci.line("a", moves_trunk=False, checks={"test": "success", "slow": result})
    assert bool(ci.running) == needs_a_candidate != pr.merged


@pytest.mark.parametrize("on", [None, "{pull_request: {branches: [main]}}"])
def test_a_release_branch_waits_only_for_the_workflows_that_run_there(repo, ci, on):
    scan = "name: Scan\non: %s\njobs: {scan: {}}\n"
    if on:
        repo.commit({".github/workflows/scan.yml": scan % on})
    repo.set_branch("release", repo.tip())
    repo.commit(
        {".github/workflows/scan.yml": scan % "[pull_request, workflow_dispatch]"}
    )
    repo.configure("queue: {checks: [CI / test, Scan]}")
    (pr,) = ci.ready("a", base="release")
    repo.commit({"version": ""}, "release")
    pr.comment("@bot merge")
    assert [run.file for run in ci.running] == ["ci.yml"]
    ci.settle()
    assert pr.merged


@pytest.mark.parametrize(
    "by, accepted, joins",
    [
        ("stranger", "", False),
        ("stranger", "OTHER", False),
        ("stranger", "key", True),
        ("stranger", "'*'", True),
        ("author", "", True),
    ],
)
def test_a_forks_code_gets_only_the_secrets_that_were_accepted(
    repo, by, accepted, joins
):
    ci = QueueCi(repo, workflow=SECRET)
    repo.configure(f"queue: {{checks: [CI], secrets: [{accepted}]}}")
    (pr,) = ci.line("a", by=by)
    assert bool(ci.running) == joins != ("the secrets `KEY`" in pr.replies[-1])


@pytest.mark.parametrize(
    "files",
    [
        {FILE: SECRET},
        {".github/workflows/new.yml": "on: push\nenv: {A: '${{ secrets.KEY }}'}"},
    ],
    ids=["edited", "added"],
)
def test_nor_can_it_bring_its_own_use_of_one(repo, ci, files):
    repo.use_app()
    pr = repo.open_pr(files, by="stranger")
    assert "the secrets `KEY`" in pr.comment("@bot merge") and ci.branches == []
