"""The workflows that `init` writes, run by act against the sandbox. See test_act.py."""

import re

import pytest

from tests.adopt.test_own_lintrunner import OWN_CONFIG, OWN_WORKFLOW, THEIRS
from tests.support.act import Actions, loopback_only
from tests.support.adopt.files import CONFIG
from tests.support.programs import commit_and_push, git, write
from tests.support.sandbox.server import Fault
from trunkwright._cli import main

__all__ = ["loopback_only"]

PUBLISHED = "example/trunkwright/.github/actions/bot@v1"
PACKAGES = """\
packages:
  core: {paths: [core]}
  web: {paths: [web], depends_on: [core]}
  docs: {paths: [docs]}
"""
SHOWS_THE_UPLOAD = """\
inputs: {name: {}, path: {}}
runs:
  using: composite
  steps: [{run: 'grep -o "<title>[^<]*" "${{ inputs.path }}"', shell: bash}]
"""
MATRIX = """\
on: [pull_request, push]
jobs:
  plan:
    runs-on: ubuntu-latest
    outputs:
      packages: ${{ steps.affected.outputs.packages }}
      any: ${{ steps.affected.outputs.any }}
    steps:
      - {uses: actions/checkout@v7, with: {fetch-depth: 0}}
      - ACTION
  test:
    needs: plan
    if: needs.plan.outputs.any == 'true'
    runs-on: ubuntu-latest
    strategy:
      matrix:
        package: ${{ fromJSON(needs.plan.outputs.packages) }}
    steps:
      - run: echo "Testing $PACKAGE"
        env:
          PACKAGE: ${{ matrix.package }}
"""


def finished(name):
    return {"workflow_run": {"name": name, "conclusion": "success"}}


def test_a_pull_request_is_rebased_waited_for_and_landed(
    sandbox, tmp_path, monkeypatch
):
    actions = Actions(sandbox, tmp_path, monkeypatch)
    pr = actions.open_pr()
    actions.repo.commit({"trunk.py": ""})
    assert not actions.comment(pr, "No mention here.")
    assert not actions.comment(pr, "<!-- trunkwright:v1 {} -->\nTry `@bot merge`.")
    assert actions.comment(pr, "@BOT rebase") and "Rebased" in pr.replies[-1]
    assert actions.comment(pr, "@bot merge") and pr.is_waiting
    pr.set_check("test", "success")
    assert not actions.fire("status", {"state": "pending"})
    assert actions.fire("workflow_run", finished("CI")) and pr.merged


def test_only_the_end_of_a_freeze_starts_a_runner_for_an_issue(
    sandbox, tmp_path, monkeypatch
):
    def event(action, *labels, **more):
        # The number is of an issue that is gone, as after `deleted`.
        issue = {"number": 999, "labels": [{"name": name} for name in labels]}
        return actions.fire("issues", {"action": action, "issue": issue, **more})

    actions = Actions(sandbox, tmp_path, monkeypatch)
    assert not event("closed", "bug")
    assert not event("unlabeled", "merge blocking", label={"name": "bug"})
    pr = actions.open_pr()
    pr.write("@bot merge")
    assert event("deleted", "bug", "Merge Blocking") and pr.merged
    assert event("unlabeled", label={"name": "merge blocking"})


def test_a_review_reaches_the_published_action_by_the_relay(
    sandbox, tmp_path, monkeypatch
):
    actions = Actions(sandbox, tmp_path, monkeypatch, "--action", PUBLISHED)
    pr = actions.open_pr(approved_by=None)

    pr.review("APPROVE", body="@bot merge")
    for event in ("pull_request", "pull_request_review"):
        assert actions.fire(event, {}, "trunkwright-relay.yml")
    assert actions.fire("workflow_run", finished("trunkwright relay")) and pr.merged


@pytest.mark.parametrize("event", ["schedule", "status"])
def test_this_repositorys_own_set_up_lands_a_pull_request(
    sandbox, tmp_path, monkeypatch, event
):
    actions = Actions(sandbox, tmp_path, monkeypatch, own=True)
    pr = actions.open_pr()
    pr.write("@bot merge")
    assert actions.fire(event, {"state": "success"}) and pr.merged


def test_the_lint_workflow_annotates_a_pull_request(sandbox, tmp_path, monkeypatch):
    actions = Actions(sandbox, tmp_path, monkeypatch, "--lint")
    write(actions.work, {"greet.py": "__all__ = ()\n\n\ndef greet() -> None: ...\n"})
    commit_and_push(actions.work, "Forget a name", "topic")
    actions.fire("pull_request", {}, "trunkwright-lint.yml", status=1)
    assert "::error file=greet.py,line=4,title=PYFMT unlisted::" in actions.output
    assert main(["api", "--fix"]) == 0
    commit_and_push(actions.work, "List it", "topic")
    assert actions.fire("pull_request", {}, "trunkwright-lint.yml")


@pytest.mark.parametrize(
    "options", [(), ("--action", PUBLISHED)], ids=["stored", "published"]
)
def test_the_projects_own_lint_workflow_finds_the_command(
    sandbox, tmp_path, monkeypatch, options
):
    actions = Actions(sandbox, tmp_path, monkeypatch, *options)
    command = "ls $(command -v trunkwright) && trunkwright api && echo lintrunner"
    workflow = OWN_WORKFLOW.replace("COMMAND", command)
    write(actions.work, {".lintrunner.toml": OWN_CONFIG, THEIRS: workflow})
    assert main(["init", "--lint"]) == 0
    write(actions.work, {"greet.py": "__all__ = ()\ndef greet(): ...\n"})
    commit_and_push(actions.work, "Forget a name", "topic")
    actions.fire("pull_request", {}, "style.yml", status=1)
    assert "trunkwright-bin/trunkwright" in actions.output
    assert "greet.py:2: unlisted" in actions.output


@pytest.mark.parametrize(
    "action",
    [
        "{uses: ./.github/actions/trunkwright, with: {task: affected}, id: affected}",
        "{uses: example/trunkwright/.github/actions/affected@v1, id: affected}",
    ],
    ids=["stored", "published"],
)
def test_the_affected_action_fills_a_matrix(sandbox, tmp_path, monkeypatch, action):
    actions = Actions(sandbox, tmp_path, monkeypatch)
    workflow = MATRIX.replace("ACTION", action)
    write(actions.work, {CONFIG: PACKAGES, ".github/workflows/packages.yml": workflow})
    commit_and_push(actions.work, "Test each package")
    before = git(actions.work, "rev-parse", "HEAD")
    write(actions.work, {"core/a.py": ""})
    commit_and_push(actions.work, "Change the core", "topic")
    pull_request = {"base": {"ref": "main"}, "head": {"ref": "topic"}}
    # One kind of event for each, since a run takes seconds.
    if "task" in action:
        actions.fire("pull_request", {"pull_request": pull_request}, "packages.yml")
    else:
        actions.fire("push", {"before": before}, "packages.yml")
    assert sorted(re.findall(r"\| Testing (\w+)", actions.output)) == ["core", "web"]


def test_the_notes_workflow_drafts_a_release(sandbox, tmp_path, monkeypatch):
    actions = Actions(sandbox, tmp_path, monkeypatch, "--notes")
    assert actions.fire("workflow_dispatch", {}, "trunkwright-notes.yml")
    (release,) = actions.repo.state.releases
    assert release.draft and "Adopt the bot" in release.body


def test_the_doctor_is_started_from_the_bots_workflow(sandbox, tmp_path, monkeypatch):
    actions = Actions(sandbox, tmp_path, monkeypatch)
    pr = actions.open_pr()
    pr.write("@bot merge")
    assert actions.fire("workflow_dispatch", {"inputs": {"task": "doctor"}})
    assert "Problems: 0. Warnings: 0." in actions.output and not pr.merged


def test_the_wake_job_starts_the_bot_after_a_rate_limit(sandbox, tmp_path, monkeypatch):
    actions = Actions(sandbox, tmp_path, monkeypatch)
    # So that the time which the bot names has passed by this machine's clock.
    clock = sandbox.hub.clock
    clock.is_stopped, clock.last = True, clock.last - 3600
    busy = Fault(429, headers={"Retry-After": "600"})
    sandbox.interceptor = lambda request: None if "dispatches" in request.path else busy
    actions.fire("status", {"state": "success", "ref": "refs/heads/main"}, status=1)
    assert actions.repo.dispatched("trunkwright.yml") == [{"retries": "0"}]


@pytest.mark.parametrize("token", ["actions", "app"])
def test_the_queue_lands_with_each_kind_of_token(sandbox, tmp_path, monkeypatch, token):
    actions = Actions(sandbox, tmp_path, monkeypatch, "--queue")
    repo = actions.repo
    repo.use_app() if token == "app" else None
    pr = actions.open_pr()
    repo.commit({"trunk.py": ""})
    assert actions.comment(pr, "@bot merge") and "merge queue" in pr.replies[-1]
    (run,) = (s for s in repo.state.suites if s.event == "workflow_dispatch")
    repo.hub.events.clear()
    repo.hub.report_job(run, "test", "success")
    if token == "actions":
        assert repo.hub.events == []
        event = {
            "ref": f"refs/heads/{run.branch}",
            "repository": {"default_branch": "main"},
        }
        actions.fire("workflow_dispatch", event, "ci.yml")
        assert repo.dispatched("trunkwright.yml") == [{}]
        assert actions.fire("workflow_dispatch", {"inputs": {"task": "run"}})
    else:
        assert actions.fire("workflow_run", finished("CI"))
    assert pr.merged


def test_a_run_on_trunk_wakes_the_bot_if_it_was_dispatched(
    sandbox, tmp_path, monkeypatch
):
    actions = Actions(sandbox, tmp_path, monkeypatch, "--queue")
    for event, branch, wakes in (
        ("workflow_dispatch", "topic", 0),
        ("workflow_dispatch", "main", 1),
        ("workflow_dispatch", "trunkwright/search/a", 2),
        ("pull_request", "main", 2),
    ):
        payload = {
            "ref": f"refs/heads/{branch}",
            "repository": {"default_branch": "main"},
        }
        actions.fire(event, payload, "ci.yml")
        assert len(actions.repo.dispatched("trunkwright.yml")) == wakes


def test_the_health_workflow_keeps_an_issue_and_uploads_the_page(
    sandbox, tmp_path, monkeypatch
):
    actions = Actions(sandbox, tmp_path, monkeypatch, "--health")
    workflow = (actions.work / ".github/workflows/trunkwright-health.yml").read_text()
    write(tmp_path, {"upload/action.yml": SHOWS_THE_UPLOAD})
    actions.stand_ins[re.search(r"actions/upload-artifact@\w+", workflow)[0]] = (
        tmp_path / "upload"
    )
    assert actions.fire("schedule", {}, "trunkwright-health.yml")
    assert "Adopt the bot" in actions.repo.state.issues[1].body
    assert "<title>Health of example/project" in actions.output
