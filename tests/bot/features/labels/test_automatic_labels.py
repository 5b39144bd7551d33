"""Automatic labels, cc lists, the release label rule and `labels sync`."""

import pytest

from tests.support.programs import clone
from trunkwright._cli import main
from trunkwright.bot.features import FEATURES

CONFIG = """\
require_release_labels: true
labels:
  "module: onnx":
    paths: [torch/onnx, -torch/onnx/README.md]
    title: [ONNX]
    cc: ["@exporter", org/onnx, author]
    color: "#00ff00"
  "oncall: jit": {title: ["[jit]"], cc: [exporter, compiler]}
  "release notes: onnx": {title: "[ONNX]"}
  "topic: bug fixes":
"""


@pytest.fixture(autouse=True)
def turned_on(repo):
    repo.create_labels("Release Notes: jit", "topics: docs", "bug")
    repo.configure(CONFIG)


@pytest.mark.parametrize(
    "title, path, labels",
    [
        ("Fix", "torch/onnx/a.py", ["module: onnx"]),
        ("Fix onnx and jit", "torch/onnx/README.md", []),
        ("[JIT] Fix", "torch/onnx-other/a.py", ["oncall: jit"]),
        (
            "[onnx, jit] Fix",
            "a.py",
            ["module: onnx", "oncall: jit", "release notes: onnx"],
        ),
    ],
)
def test_labels_come_from_paths_and_the_title(repo, title, path, labels):
    pr = repo.open_pr({path: ""}, title=title)
    repo.sweep()
    assert pr.labels == labels


def test_a_removed_label_stays_removed(repo):
    pr = repo.open_pr({"torch/onnx/a.py": ""}, title="[jit] Fix")
    repo.sweep()
    pr.unlabel("module: onnx")
    pr.comment('@bot unlabel "oncall: jit"')
    pr.push({"torch/onnx/b.py": ""})
    assert pr.settle() == "" and pr.labels == []


def test_each_person_is_told_once_whoever_adds_the_label(repo):
    pr = repo.open_pr({"torch/onnx/a.py": ""})
    assert pr.sweep() == "cc @exporter @org/onnx, for `module: onnx`."
    pr.label("oncall: jit")
    assert pr.settle() == "cc @compiler, for `oncall: jit`." and pr.sweep() == ""


def test_the_reminder_lists_what_is_missing_once_and_is_withdrawn(repo):
    pr = repo.open_pr()
    repo.sweep()
    (first,) = pr.notices("labels")
    assert "`Release Notes: jit` or `release notes: onnx`" in first.body
    assert (
        "`topic: bug fixes`, `topic: not user facing` or `topics: docs`" in first.body
    )
    assert "It needs a `release notes: …` label and" in pr.comment("@bot merge -i")
    pr.comment("@bot label topics: docs", by="stranger")
    assert pr.notices("labels") == [first] and "bug fixes" not in first.body
    pr.comment('@bot label "release notes: jit"\n@bot merge')
    assert pr.landed.trailers("Label") == ["Release Notes: jit", "topics: docs"]
    assert not pr.notice("labels") and not pr.notice("labels after merge")


def test_not_user_facing_is_enough_until_it_is_taken_off(repo):
    pr = repo.open_pr(checks={"test": "pending"}, body="Label: topic: forged")
    pr.comment('@bot label "topic: not user facing"\n@bot merge')
    pr.unlabel("topic: not user facing")
    assert "cancelled" in pr.settle() and pr.notice("labels")
    pr.comment('@bot label "topic: not user facing"\n@bot merge')
    pr.finish_check("test")
    assert pr.landed.message.count("\nLabel: ") == 1
    assert pr.landed.trailers("Label") == ["topic: not user facing"]


def test_automatic_labels_come_before_the_reminder_and_the_merge(repo):
    pr = repo.open_pr(title="[ONNX] Fix")
    pr.label("topic: bug fixes")
    repo.hub.events.clear()
    assert "Merged" in pr.comment("@bot merge")
    assert not any(r.method == "DELETE" for r in repo.sandbox.traffic)


@pytest.mark.parametrize("way", ["forced", "by hand"])
def test_a_merge_without_release_labels_gets_the_reminder_afterwards(repo, way):
    pr = repo.open_pr()
    repo.sweep()
    if way == "forced":
        pr.comment('@bot merge -f "trunk is broken"')
    else:
        repo.hub.merge(repo.token("maintainer"), repo.state, pr.issue)
        pr.settle()
    assert pr.notice("labels after merge").startswith("@author This was merged without")
    assert not pr.notice("labels")
    repo.hub.clock.advance(days=30)
    pr.label("topic: not user facing")
    assert pr.settle() == "" and not pr.notice("labels after merge")


def test_closed_and_locked_pull_requests_are_left_in_peace(repo):
    closed, locked = repo.open_pr(), repo.open_pr()
    repo.sweep()
    closed.close()
    locked.issue.comments.clear()
    locked.issue.is_locked = True
    repo.sweep()
    assert closed.issue.comments == locked.issue.comments == []


def test_sync_creates_what_is_missing_and_deletes_none(
    repo, tmp_path, monkeypatch, capsys
):
    repo.create_labels("ONCALL: JIT")
    before = set(repo.state.labels)
    monkeypatch.chdir(clone(repo.sandbox, tmp_path))
    for name, value in repo.environment.items():
        monkeypatch.setenv(name, value)
    assert main(["labels", "sync"]) == main(["labels", "sync"]) == 0
    assert set(repo.state.labels) == before | {
        *("merge blocking", "module: onnx", "release notes: onnx"),
        *("topic: bug fixes", "topic: not user facing"),
    }
    assert "0 created, 6 there already" in capsys.readouterr().out
    assert any(b'"00ff00"' in request.body for request in repo.sandbox.traffic)


@pytest.mark.parametrize(
    "text, message",
    [
        ("labels: {a: {cc: [two people]}}", "not a login"),
        ("labels: {a: {color: green}}", "six hex digits"),
        ("labels: {a: {paths: ['{a,b}']}}", "not supported"),
        ("labels: {a: {titel: x}}", "did you mean `title`"),
        (f"labels: {{{'a' * 51}: }}", "up to 50"),
        ("require_release_labels: always", "true or false"),
        ("status_comment: {links: {a: 'javascript:x'}}", "http or https"),
        ("status_comment: {links: {a: 'http://x/{pr}'}}", "has no {pr}"),
        ("triage: {flaky: [{}]}", "piece of text"),
        ("cla: true", "needs document"),
        ("cla: {version: 2}", "`document` is missing"),
        ("cla: {document: 'http://x', version: ../a}", "letters, digits"),
        ("cla: {document: 'http://x', branch: 'a:b'}", "branch's name"),
    ],
)
def test_a_fault_in_the_settings_is_named(text, message):
    (problem,) = FEATURES.read_config(text.encode())[1]
    assert message in problem.message
