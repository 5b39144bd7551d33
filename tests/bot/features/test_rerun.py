"""`rerun`."""

from tests.support.bot.helpers import WORKFLOW


def test_the_author_reruns_what_failed_up_to_the_limit(repo):
    repo.configure("rerun_limit: 2")
    pr = repo.open_pr(
        by="stranger", checks={"lint": "success", "a": "failure", "b": "cancelled"}
    )
    run = repo.state.suites[0]
    assert "author or a writer" in pr.comment("@bot rerun", by="passer-by")
    for by in ("stranger", "maintainer"):
        assert (
            pr.comment("@bot rerun", by=by)
            == "- The failed jobs of `CI` are running again."
        )
        assert [job.conclusion for job in run.jobs] == ["success", None, None]
        pr.set_check("a", "failure")
        pr.set_check("b", "failure")
    assert "has had the 2 re-runs" in pr.comment("@bot rerun") and run.attempt == 3
    pr.push({"fix.py": ""})
    pr.set_check("a", "failure")
    assert "running again" in pr.comment("@bot rerun")


def test_what_cannot_be_rerun_is_named_and_a_held_run_stays_held(repo):
    pr = repo.open_pr(by="stranger", checks={"a": "failure", "b": "pending"})
    held = pr.start_workflow("Deploy")
    held.status, held.conclusion = "completed", "action_required"
    pr.status("outside", "failure")
    reply = pr.comment("@bot rerun", by="stranger")
    assert "`CI` is still running" in reply and "`outside` is not a job" in reply
    assert [suite.attempt for suite in repo.state.suites] == [1, 1]


def test_a_failure_after_the_command_is_not_rerun(repo):
    pr = repo.open_pr(checks={"a": "pending"})
    pr.write("@bot rerun")
    assert "re-ran nothing" in pr.finish_check("a", "failure")


def test_ci_on_demand_is_started_again_only_for_a_head_that_a_writer_allowed(repo):
    repo.commit({".github/workflows/cuda.yml": WORKFLOW})
    repo.configure("ciflow: {cuda: cuda.yml}\nrerun_limit: 1")
    pr = repo.open_pr(by="stranger")
    pr.comment("@bot label ciflow/cuda", by="maintainer")
    for expected in ("running again", "has had the 1"):
        pr.status("ciflow/cuda", "failure")
        assert expected in pr.comment("@bot rerun", by="stranger")
    pr.push({"miner.py": ""})
    pr.status("ciflow/cuda", "failure")
    pr.comment("@bot rerun", by="stranger")
    assert len(repo.dispatched("cuda.yml")) == 2


def test_an_outsider_cannot_rerun_a_release_by_proposing_its_commit(repo):
    repo.commit({"version.txt": "1.0"}, "release")
    pr = repo.open_pr(by="stranger", branch="release", checks={})
    run = pr.start_workflow("Publish", {"upload": "cancelled"}, event="push")
    assert "only a writer" in pr.comment("@bot rerun", by="stranger")
    assert run.attempt == 1
    assert "running again" in pr.comment("@bot rerun", by="maintainer")
