"""The promises of the bot, its set-up and its release notes."""

import json
from string import Template

import pytest

from tests.support.programs import clone, git, write
from tests.support.promises.offers import (
    assert_holds,
    assert_takes_inputs,
    usage,
    words,
)
from tests.support.queue_ci import QueueCi
from tests.support.sandbox.model import Release
from tests.support.stacks import open_stack
from trunkwright._cli import main

COMMANDS = {
    "init": "--action --lint --notes --upgrade --queue --pre-commit",
    "queue": "",
    "affected": "--since --format text json",
    "labels": "sync",
    "notes": "--format markdown json --draft --package --next-version --changelog --pre",
    "release": "",
    "check": "",
    "owners": "PATH",
    "explain": "PR",
    "run": "",
}
COMMENT_COMMANDS = """
    merge -f --force -i --ignore-current -r --rebase --sha --auto --priority
    queue --restart
    rebase -b --branch -s --stable
    revert -m --message -c --classification
        nosignal ignoredsignal landrace weird ghfirst autorevert
    cherry-pick --onto --into --fixes regression critical fixnewfeature docs release
    rerun cancel label unlabel drci sign-cla help
"""

CONFIG_FROM_INIT = """\
version: 1
handles: ["@bot"]
stable_branch: viable/strict
stable_checks: []
merge_method: squash
merge_timeout_minutes: 400
freeze_label: merge blocking
unforceable_checks: []
restricted_labels: []
trunk_workflows: []
status_comment: true
triage:
  flaky: []
  unstable: []
require_release_labels: true
labels:
  "release notes: general":
  "topic: bc breaking":
  "topic: deprecation":
  "topic: new features":
  "topic: improvements":
  "topic: bug fixes":
  "topic: performance":
  "topic: documentation":
"""
RULES_FROM_INIT = """\
- name: Maintainers
  patterns:
    - "*"
  approved_by:
    - any writer
  mandatory_checks_name:
    - "Lint"
"""
CONFIG_WITH_EVERY_KEY = """\
version: 1
handles: ["@bot", "@pytorchbot"]
stable_branch: null
stable_checks: [CI]
merge_method: merge
merge_timeout_minutes: 60
freeze_label: null
unforceable_checks: [EasyCLA]
restricted_labels: ["priority: *"]
trunk_workflows: [ci.yml]
former_accounts: [old-bot]
rerun_limit: 5
ciflow:
  cuda:
    workflow: cuda.yml
    tags: ["[cuda ci]"]
  slow: slow.yml
status_comment:
  opt_out_label: no status comment
  links:
    Docs preview: https://docs.example.com/{number}/
    Test reports: https://ci.example.com/{sha}?branch={branch}
triage:
  unstable: [CI / nightly]
  flaky:
    - CI / browser
    - {check: CI / test, error: Connection reset}
require_release_labels: true
labels:
  "module: onnx":
    paths: [torch/onnx, -torch/onnx/README.md]
    title: ["[ONNX]"]
    cc: [a-login, an-org/a-team]
    color: "0e8a16"
    description: The ONNX exporter
cla:
  document: https://example.com/cla
  version: 1
  branch: cla-signatures
  exempt: ["dependabot[bot]", robot@example.com]
"""
MONOREPO_CONFIG = """\
combine_rules: true
code_owners: true
optional_checks: [coverage]
hold_labels: [do not merge]
auto_merge_days: 14
labeler: false
packages:
  core: {paths: [core], label: "area: core"}
  web: {paths: [web, -web/docs], depends_on: [core]}
affects_all_packages: [uv.lock]
queue: {checks: [CI / test], slots: 3, lanes: true}
"""
MONOREPO_RULES = "- {name: Core, patterns: [core], approved_by: [a, b], approvals: 2}"
RULES_WITH_EVERY_KEY = """\
- name: Docs
  patterns: [docs/**, -docs/conf.py]
  approved_by: [a-login, an-org/a-team]
  mandatory_checks_name: [Lint]
  ignore_flaky_failures: false
- name: Maintainers
  patterns: ["*"]
  approved_by: [any writer]
  mandatory_checks_name: [Lint, CI / test]
"""

ANSWERED = '{"answers":["$command"]}'
WAITING = (
    '{"answers":["$command"],"intent":{"command":"$command","head":"$head",'
    '"base":"main","rebased_from":null,"excused":"","expected":[]}}'
)
WAITING_WITH_LINT_EXCUSED = (
    '{"answers":["$command"],"intent":{"command":"$command","head":"$head",'
    '"base":"main","rebased_from":null,"excused":"59f7720a67c0aa23","expected":[]}}'
)
WAITING_AUTOMATICALLY = (
    '{"answers":["$command"],"intent":{"command":"$command","head":"$head",'
    '"base":"main","rebased_from":null,"excused":"","expected":[],"auto":true},'
    '"state":"checks","seen":"2015e4807215f48e e881c2b0b9c6126c","asked_by":"maintainer"}'
)
WAITING_AFTER_REBASE = (
    '{"answers":["$command"],"intent":{"command":"$command","head":"$head",'
    '"base":"main","rebased_from":"$old_head","excused":"","expected":["CI"]}}'
)
WAITING_STACK = (
    '{"answers":["$command"],"intent":{"command":"$command","head":"$head",'
    '"base":"gh/author/2/base","rebased_from":null,"excused":"","expected":[],'
    '"below":[1]}}'
)
QUEUE_STATE = """\
{"format":1,"members":[
 {"number":2,"head":"$second","base":"main","is_stack":false,"has_priority":true,
  "packages":null,"minutes":30,"seen":"0","suspicion":"none","waits_for":[]},
 {"number":1,"head":"$first","base":"main","is_stack":false,"has_priority":false,
  "packages":null,"minutes":null,"seen":"0","suspicion":"none","waits_for":[]}],
 "candidates":[{"commit":"$first","base":"main","started_at":"2026-12-29T05:00:00+00:00",
  "members":[],"trees":["$first"],"number":1,"is_carried":false,
  "ci":{"workflows":["ci.yml"],"dispatched":["ci.yml"],"excused":[],
   "ends_silently":false,"is_edited":false}}],
 "pauses":[{"base":"main","cause":"frozen","names":["7"],"detail":"","only":[]}]}
"""
CANCELLED = '{"answers":["$command"],"ends":"$merge"}'
DEFERRED = '{"answers":["$command"],"defers":"$command"}'
FLOW_STARTED = '{"deeds":["started ciflow/cuda $head"]}'
PEOPLE_MENTIONED = '{"deeds":["cc a-login"]}'
NOTICES = {
    "cla": '{"notice":"cla"}',
    "labels": '{"notice":"labels","state":"release notes, topic"}',
    "status": '{"notice":"status","state":"554008cf017eaf0b","logs":[{"job":$job,'
    '"line":"ValueError: no luck","signature":"8928f8522171d8c1","others":0,'
    '"on_trunk":false}]}',
}

SIGNATURE = """\
{
  "format": 1,
  "account_id": $account,
  "login": "author",
  "signed_at": "2026-12-26T16:47:13+00:00",
  "document": "https://example.com/cla",
  "document_version": "1",
  "comment": "$site/pull/1#issuecomment-1025"
}
"""

FORCED_COMMIT = """\
Read large files (#1)

Why.

Release note: Large files are read whole.

Pull-Request: $site/pull/1
Approved-by: maintainer
Merge-Command: $site/pull/1#$command
Forced-by: maintainer
Force-Reason: the runner is down
Skipped-Check: CI / test (failed)
Label: release notes: io
Label: topic: bug fixes
Trunkwright-Format: 1
"""
PLAIN_COMMIT = """\
Add a cache (#2)

Pull-Request: $site/pull/2
Approved-by: maintainer
Merge-Command: $site/pull/2#issuecomment-1024
Trunkwright-Format: 1
"""
REVERT_COMMIT = """\
Revert "Add a cache (#2)"

This reverts commit $sha.

Reverted-Pull-Request: $site/pull/2
Reverted-by: maintainer
Revert-Reason: it broke trunk
Revert-Class: nosignal
Revert-Command: $site/pull/2#issuecomment-1027
Trunkwright-Format: 1
"""
NOTES_AS_JSON = """
{"version": 1, "breaking": [], "changes": [{"area": "io", "topic": "bug fixes",
 "entries": [{"text": "Large files are read whole.", "title": "Read large files",
 "commit": "$sha", "number": 1, "url": "$site/pull/1", "authors": ["author"],
 "login": null, "labels": ["release notes: io", "topic: bug fixes"]}]}],
 "unlabelled": [], "not_user_facing": []}
"""
DRAFT_RELEASE = (
    "<!-- trunkwright:notes:v1 The text below this line is rewritten. -->\n\n"
    "## io\n\n### Bug fixes\n\n- Large files are read whole."
)


def fill(repo, literal, **values):
    site = f"{repo.sandbox.url}/example/project"
    return Template(literal).substitute(values, site=site)


def say(pr, text):
    """Writes a command that no run has seen; the name that markers give it."""
    return f"issuecomment-{pr.write(f'@bot {text}', by='maintainer').id}"


def old_reply(pr, marker, **values):
    marker = fill(pr.repo, marker, head=pr.head, **values)
    return pr.write(f"<!-- trunkwright:v1 {marker} -->\nAn old reply.", by="bot")


def old_waiting_merge(pr, text, marker, **values):
    command = say(pr, text)
    old_reply(pr, marker, command=command, **values)
    pr.label("merge pending", by="bot")
    return command


@pytest.mark.parametrize("command", COMMANDS)
def test_each_command_keeps_its_flags(capsys, command):
    assert words(COMMANDS[command]) <= usage(main, capsys, command)


def test_the_actions_keep_their_inputs():
    assert_takes_inputs("bot", {"token": "${{ github.token }}", "task": "run"})
    assert_takes_inputs("lint", {})
    assert_takes_inputs("affected", {"since": ""})


def test_help_still_lists_each_comment_command_and_flag(repo):
    assert words(COMMENT_COMMANDS) <= words(repo.open_pr().comment("@bot help"))


@pytest.mark.parametrize(
    "text, result",
    [
        ("merge --rebase main --sha $head", "success"),
        ('merge --force "the runner is down"', "pending"),
        ("merge --ignore-current", "failure"),
    ],
)
def test_merge_keeps_its_flags(repo, text, result):
    pr = repo.open_pr(checks={"lint": "success", "test": result})
    say(pr, fill(repo, text, head=pr.head))
    pr.sweep()
    assert pr.merged


def test_the_other_comment_commands_keep_their_effects(repo):
    repo.create_labels("bug", "docs")
    repo.commit({"version.txt": "1.0"}, "release/1.0")
    pr = repo.open_pr(checks={"test": "pending"})
    pr.comment("@bot label bug docs\n@bot unlabel docs\n@bot merge\n@bot cancel")
    assert pr.labels == ["bug"]
    trunk = repo.commit({"trunk.py": ""})
    pr.comment("@bot rebase --branch main")
    assert repo.log(pr.issue.head_branch)[1].sha == trunk
    landed = repo.landed_pr()
    landed.comment("@bot cherry-pick --into release/1.0 -c critical", by="maintainer")
    assert repo.pull(3).issue.base == "release/1.0"
    landed.comment('@bot revert --message "it broke" -c weird', by="maintainer")
    assert "reverted" in landed.labels


@pytest.mark.parametrize(
    "config, rules",
    [
        (CONFIG_FROM_INIT, RULES_FROM_INIT),
        (CONFIG_WITH_EVERY_KEY, RULES_WITH_EVERY_KEY),
        (MONOREPO_CONFIG, MONOREPO_RULES),
    ],
    ids=["from init", "every key", "monorepo"],
)
def test_stored_settings_are_valid(tmp_path, monkeypatch, capsys, config, rules):
    files = {".github/trunkwright.yml": config, ".github/merge_rules.yaml": rules}
    write(tmp_path, files)
    monkeypatch.chdir(tmp_path)
    assert main(["check"]) == 0
    output = capsys.readouterr().out
    assert all(f"{path}: ok" in output for path in files)


def test_stored_settings_still_decide_a_merge(repo):
    repo.configure(CONFIG_FROM_INIT, RULES_FROM_INIT)
    pr = repo.open_pr()
    pr.start_workflow("Lint", {"lintrunner": "pending"})
    pr.comment("@bot merge")
    assert not pr.is_waiting, "the config asks for release labels"
    pr.comment('@bot label "release notes: general" "topic: bug fixes"\n@bot merge')
    assert pr.is_waiting
    pr.start_workflow("Lint", {"lintrunner": "success"})
    pr.sweep()
    assert pr.merged


def test_an_answered_command_does_not_run_again(repo):
    pr = repo.open_pr()
    old_reply(pr, ANSWERED, command=say(pr, "merge"))
    assert pr.sweep() == "" and not pr.merged


@pytest.mark.parametrize(
    "text, marker, lint",
    [
        ("merge", WAITING, "success"),
        ('merge -i "lint is broken"', WAITING_WITH_LINT_EXCUSED, "failure"),
        ("merge --auto", WAITING_AUTOMATICALLY, "success"),
    ],
    ids=["plain", "excused", "auto"],
)
def test_a_waiting_merge_lands(repo, text, marker, lint):
    pr = repo.open_pr(checks={"lint": lint, "test": "pending"})
    old_waiting_merge(pr, text, marker)
    assert pr.sweep() == "" and pr.is_waiting
    pr.finish_check("test")
    assert pr.merged


def test_a_merge_that_waits_after_a_rebase_lands(repo):
    pr = repo.open_pr()
    trunk, old_head = repo.commit({"trunk.py": ""}), pr.head
    command = say(pr, "merge -r")
    pr.push({"feature_1.py": "value = 1\n"}, parents=[trunk], by="bot")
    old_reply(pr, WAITING_AFTER_REBASE, command=command, old_head=old_head)
    pr.label("merge pending", by="bot")
    assert pr.sweep() == "" and pr.is_waiting
    pr.finish_check("test")
    assert pr.merged


def test_a_waiting_stack_lands(repo):
    _, top = open_stack(repo)
    old_waiting_merge(top, "merge", WAITING_STACK)
    top.sweep()
    assert repo.read("part_1.py") and repo.read("part_2.py")


def test_a_stored_line_keeps_its_order(repo):
    ci = QueueCi(repo)
    first, second = ci.ready("a", "b")
    for pr in (first, second):
        old_waiting_merge(pr, "merge", WAITING)
    state = fill(repo, QUEUE_STATE, first=first.head, second=second.head)
    author, now = ("bot", "bot@example.com"), repo.hub.clock.now()
    commit = repo.state.store.write_commit(
        [], {"queue.json": state}, "-\n", author, now
    )
    repo.set_branch("trunkwright/line", commit, by="bot")
    repo.sweep()
    ci.settle()
    assert ci.landed == [2, 1]


def test_a_cancelled_merge_stays_cancelled(repo):
    pr = repo.open_pr()
    merge = old_waiting_merge(pr, "merge", WAITING)
    old_reply(pr, CANCELLED, command=say(pr, "cancel"), merge=merge)
    assert pr.sweep() == "" and not pr.merged


def test_a_deferred_backport_is_opened_after_the_merge(repo):
    repo.commit({"version.txt": "1.0"}, "release/1.0")
    pr = repo.open_pr()
    old_reply(pr, DEFERRED, command=say(pr, "cherry-pick --onto release/1.0"))
    pr.label("backport pending", by="bot")
    pr.comment("@bot merge")
    assert repo.pull(2).issue.base == "release/1.0"


def test_what_was_done_once_is_not_done_again(repo):
    inputs = "on: {workflow_dispatch: {inputs: {sha: {}, pull_request: {}}}}"
    repo.commit({".github/workflows/cuda.yml": inputs})
    repo.configure("ciflow: {cuda: cuda.yml}\nlabels: {io: {cc: [a-login]}}")
    told, untold = repo.open_pr(), repo.open_pr()
    for pr in (told, untold):
        pr.label("ciflow/cuda", "io")
    old_reply(told, FLOW_STARTED), old_reply(told, PEOPLE_MENTIONED)
    assert told.sweep() == "" and "@a-login" in "".join(untold.replies)
    assert [inputs["sha"] for inputs in repo.dispatched("cuda.yml")] == [untold.head]


def test_old_notices_are_edited_and_not_repeated(repo):
    repo.configure(CONFIG_FROM_INIT + "cla: {document: 'https://example.com/cla'}")
    pr = repo.open_pr()
    job = pr.set_check("test", "failure", "ValueError: no luck")
    old = {kind: old_reply(pr, marker, job=job.id) for kind, marker in NOTICES.items()}
    pr.comment("@bot drci")
    assert {kind: pr.notices(kind) for kind in old} == {k: [old[k]] for k in old}
    assert "ValueError: no luck" in pr.notice("status")


def test_a_stored_signature_counts(repo):
    repo.configure("cla: {document: 'https://example.com/cla', version: 1}")
    account = repo.token("author").account.id
    signature = fill(repo, SIGNATURE, account=account)
    repo.commit({f"signatures/1/{account}.json": signature}, "cla-signatures")
    signed, unsigned = repo.open_pr(), repo.open_pr(by="stranger")
    for pr in (signed, unsigned):
        pr.comment("@bot merge", by="maintainer")
    assert signed.merged and not unsigned.merged


def test_a_landed_commit_keeps_its_trailers(repo):
    body = "Why.\n\nRelease note: Large files are read whole."
    pr = repo.open_pr(title="Read large files", body=body, checks={"test": "failure"})
    pr.label("release notes: io", "topic: bug fixes")
    command = say(pr, 'merge -f "the runner is down"')
    pr.sweep()
    stored = fill(repo, FORCED_COMMIT, command=command).splitlines()
    assert [line for line in pr.landed.message.splitlines() if line in stored] == stored


@pytest.fixture
def old_history(repo, tmp_path, monkeypatch):
    """Two landings and a revert of the second, after the tag v1; the first's commit."""
    start = repo.tip()
    message = fill(repo, FORCED_COMMIT, command="issuecomment-1016")
    first = repo.commit({"io.py": ""}, message=message, by="author")
    second = repo.commit({"cache.py": ""}, message=fill(repo, PLAIN_COMMIT))
    repo.commit({"cache.py": None}, message=fill(repo, REVERT_COMMIT, sha=second))
    monkeypatch.chdir(clone(repo.sandbox, tmp_path))
    monkeypatch.delenv("GITHUB_TOKEN", raising=False)
    git(tmp_path, "tag", "v1", start)
    return first


def test_old_trailers_give_the_same_notes_as_json(repo, old_history, capsys):
    assert main(["notes", "v1..main", "--format", "json"]) == 0
    stored = json.loads(fill(repo, NOTES_AS_JSON, sha=old_history))
    assert_holds(json.loads(capsys.readouterr().out), stored)


def test_an_old_draft_release_is_updated_in_place(repo, old_history, monkeypatch):
    author, now = repo.bot_token.account, repo.hub.clock.tick()
    body = f"Highlights\n{DRAFT_RELEASE}"
    repo.state.releases.append(
        Release(1, author, now, "unreleased", body=body, draft=True)
    )
    for name, value in repo.environment.items():
        monkeypatch.setenv(name, value)
    assert main(["notes", "v1..main", "--draft"]) == 0
    (draft,) = repo.state.releases
    assert draft.body.startswith(body) and "/pull/1" in draft.body
