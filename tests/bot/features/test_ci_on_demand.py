"""CI on demand."""

import pytest

from tests.support.bot.helpers import CIFLOW_CONFIG, WORKFLOW
from trunkwright.bot.features import FEATURES


@pytest.fixture(autouse=True)
def cuda(repo):
    repo.commit({".github/workflows/cuda.yml": WORKFLOW})
    repo.configure(CIFLOW_CONFIG)


def commits_run(repo):
    return [inputs["sha"] for inputs in repo.dispatched("cuda.yml")]


def test_a_label_starts_the_default_branchs_workflow_once_for_each_head(repo):
    pr = repo.open_pr()
    pr.label("CIFlow/CUDA")
    assert "Started `cuda.yml`" in pr.settle()
    first = pr.head
    assert repo.dispatched("cuda.yml") == [{"sha": first, "pull_request": "1"}]
    assert repo.state.suites[-1].branch == "main"
    assert len(repo.requests_of(repo.sweep)) == 1
    pr.push({"more.py": ""})
    pr.settle()
    assert commits_run(repo) == [first, pr.head]


def test_the_merge_waits_for_the_status_and_a_dispatch_wakes_it(repo):
    pr = repo.open_pr()
    assert "waiting for `ciflow/cuda`" in pr.comment(
        "@bot label ciflow/cuda\n@bot merge"
    )
    assert commits_run(repo) == [pr.head]
    pr.start_workflow("ciflow/cuda", {"forged": "success"})
    pr.status("ciflow/cuda-lookalike", "success")
    assert pr.settle() == ""
    pr.status("ciflow/cuda", "success", by="bot")
    assert not repo.hub.events
    assert repo.run("workflow_dispatch") == 0 and pr.merged


@pytest.mark.parametrize("state", ["not reported", "pending", "failed"])
def test_a_forced_merge_skips_the_workflow_and_records_that(repo, state):
    pr = repo.open_pr(title="Faster kernels [cuda ci]")
    pr.sweep()
    if state != "not reported":
        pr.status("ciflow/cuda", state.replace("failed", "failure"), by="bot")
    pr.comment("@bot merge")
    assert not pr.merged
    pr.comment('@bot merge -f "the runner is down"')
    assert pr.landed.trailers("Skipped-Check") == [f"ciflow/cuda ({state})"]


def test_nothing_starts_for_what_has_landed(repo):
    pr = repo.open_pr(title="[cuda ci]")
    pr.comment('@bot merge -f "no time to wait"')
    assert pr.merged and commits_run(repo) == []


def test_the_workflows_status_alone_does_not_count_as_ci(repo):
    pr = repo.open_pr(title="[cuda ci]", checks={})
    pr.status("ciflow/cuda", "success")
    assert "No CI has reported" in pr.comment("@bot merge")


@pytest.mark.parametrize(
    "body, starts",
    [
        ("Please.\r\n\r\n[CUDA\u00a0CI]", True),
        ("<!-- Write [cuda ci] to test on a GPU. -->", False),
        ("Use `[cuda ci]`.\n\n> [cuda ci]", False),
    ],
)
def test_a_tag_in_the_description_starts_the_workflow(repo, body, starts):
    repo.open_pr(body=body).sweep()
    assert bool(commits_run(repo)) == starts


def test_each_head_of_an_outsider_needs_a_writer(repo):
    pr = repo.open_pr(by="stranger", title="[cuda ci]")
    assert "a writer must look" in pr.sweep() and pr.sweep() == ""
    pr.comment("@bot label ciflow/cuda", by="stranger")
    assert commits_run(repo) == []
    pr.label("ciflow/cuda")
    pr.settle()
    first = pr.head
    pr.push({"miner.py": ""})
    assert "a writer must look" in pr.settle() and commits_run(repo) == [first]
    pr.comment("@bot label ciflow/cuda", by="maintainer")
    assert commits_run(repo) == [first, pr.head]


@pytest.mark.parametrize("has_log", [True, False])
@pytest.mark.parametrize("way", ["label", "comment", "comment under a PAT"])
def test_a_push_after_the_writer_asked_starts_nothing(repo, way, has_log):
    pr = repo.open_pr(by="stranger")
    pr.issue.head_repo.has_activity_log = has_log
    if way.endswith("PAT"):
        repo.use_pat()
    if way == "label":
        pr.label("ciflow/cuda")
    else:
        pr.write("@bot label ciflow/cuda", by="maintainer")
    pr.push({"miner.py": ""})
    pr.set_check("test", "success")
    assert "a writer must look" in pr.settle() and commits_run(repo) == []


@pytest.mark.parametrize("author", ["author", "stranger"])
def test_triage_access_is_not_enough_to_start_a_workflow(repo, author):
    repo.set_role("triager", "triage")
    pr = repo.open_pr(by=author)
    pr.label("ciflow/cuda", by="triager")
    assert "a writer must look" in pr.settle() and commits_run(repo) == []


def test_a_writers_pull_request_from_an_outsiders_fork_is_an_outsiders(repo):
    fork = repo.hub.fork(repo.state, repo.hub.account("stranger"))
    repo.commit({"a.py": ""}, "theirs", by="stranger", into=fork)
    pr = repo.open_pr(title="[cuda ci]", branch="theirs", fork_owner=fork.owner)
    assert "a writer must look" in pr.sweep() and commits_run(repo) == []


def test_a_workflow_that_cannot_start_is_reported_once_and_tried_when_asked(repo):
    pr = repo.open_pr()
    assert "could not start `slow.yml`" in pr.comment("@bot label ciflow/slow")
    repo.commit({".github/workflows/slow.yml": WORKFLOW})
    assert pr.sweep() == ""
    assert "Started `slow.yml`" in pr.comment("@bot label ciflow/slow")


def test_taking_the_label_off_ends_the_wait(repo):
    pr = repo.open_pr()
    pr.comment("@bot label ciflow/cuda\n@bot merge")
    assert "Merged" in pr.comment("@bot unlabel ciflow/cuda")


@pytest.mark.parametrize(
    "section, message",
    [
        ("[cuda]", "`name: value` lines"),
        ("{cuda: CUDA}", "a file name"),
        ("{cuda: {tags: x}}", "`workflow` is missing"),
        ("{a: a.yml, A: b.yml}", "given twice"),
        ("{a b: a.yml}", "letters, digits"),
    ],
)
def test_a_faulty_ciflow_setting_is_named(section, message):
    config, problems = FEATURES.read_config(f"ciflow: {section}".encode())
    assert not config.ciflow and message in problems[0].message


def test_the_status_comment_tells_a_held_workflow_from_a_running_one(repo):
    repo.configure(CIFLOW_CONFIG + "status_comment: true")
    pr = repo.open_pr(by="stranger", title="[cuda ci]")
    repo.sweep()
    assert "Awaiting approval (1)\n- `ciflow/cuda`" in pr.notice("status")
    pr.comment("@bot label ciflow/cuda", by="maintainer")
    assert "Pending (1)\n- `ciflow/cuda`" in pr.notice("status")
