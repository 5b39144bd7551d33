"""The labels that come from packages and from labeler.yml."""

import pytest

from tests.support.programs import clone, write
from trunkwright._cli import main

LABELER = ".github/labeler.yml"
PACKAGES = """\
packages:
  core: {paths: [core], label: "area: core"}
  web: {paths: [web], depends_on: [core], label: "area: web"}
  tools: {paths: [tools]}
"""


def use_labeler(repo, text, config=""):
    repo.commit({LABELER: text})
    repo.configure(f"labeler: true\n{config}")


def test_a_package_gets_its_label_for_its_own_files_only(repo):
    repo.configure(PACKAGES)
    pr = repo.open_pr({"core/a.py": "", "tools/a.py": ""})
    repo.sweep()
    assert pr.labels == ["area: core"]
    pr.unlabel("area: core")
    pr.push({"web/a.js": "", "core/b.py": ""})
    repo.sweep()
    assert pr.labels == ["area: web"]


def test_a_file_that_moves_labels_both_packages(repo):
    repo.configure(PACKAGES)
    repo.commit({"core/a.py": "value = 1\n"})
    pr = repo.open_pr({"core/a.py": None, "web/a.py": "value = 1\n"})
    repo.sweep()
    assert sorted(pr.labels) == ["area: core", "area: web"]


def test_labeler_yml_labels_by_paths_and_branches_beside_the_config(repo):
    text = "Docs: docs/**\nfix: [head-branch: ^fix/]\nold: [base-branch: ^release]\n"
    use_labeler(repo, text, "labels: {docs: {paths: [docs]}}")
    pr = repo.open_pr({"docs/a.md": ""}, by="stranger", branch="fix/a")
    repo.sweep()
    assert pr.labels == ["docs", "fix"]


def test_labeler_yml_is_ignored_until_the_config_names_it(repo):
    repo.commit({LABELER: "any: '**'"})
    pr = repo.open_pr()
    pr.comment("@bot help")
    assert pr.labels == []


def test_labeler_yml_comes_from_the_default_branch(repo):
    use_labeler(repo, "trunk: '*.py'")
    repo.commit({LABELER: "base: '*.py'"}, "release")
    pr = repo.open_pr({LABELER: "head: '*.py'", "a.py": ""}, base="release")
    repo.sweep()
    assert pr.labels == ["trunk"]


def test_a_run_reads_labeler_yml_once(repo):
    use_labeler(repo, "python: '*.py'")
    pulls = [repo.open_pr() for _ in range(3)]
    requests = repo.requests_of(repo.sweep)
    assert [pr.labels for pr in pulls] == [["python"]] * 3
    assert sum(LABELER.encode() in request.body for request in requests) == 1


@pytest.mark.parametrize("text", [None, "a: [", b"\xff\0"])
def test_a_missing_or_broken_labeler_yml_stops_no_merge(repo, text):
    use_labeler(repo, text)
    assert "Merged" in repo.open_pr().comment("@bot merge")


@pytest.mark.parametrize(
    "by, labels",
    [
        ("author", ["hold", "ciflow/gpu", "python"]),
        ("stranger", ["hold", "python"]),
    ],
)
def test_labeler_yml_gives_an_outsider_no_restricted_label_but_a_hold(repo, by, labels):
    text = "ciflow/gpu: '*.py'\npython: '*.py'\nhold: '*.py'"
    use_labeler(repo, text, "hold_labels: [hold]")
    pr = repo.open_pr(by=by)
    assert "on hold" in pr.comment("@bot merge", by="maintainer")
    assert pr.labels == labels and not pr.merged


def test_automatic_labels_leave_room_for_others(repo):
    use_labeler(repo, "\n".join(f"label{number}: '*.py'" for number in range(120)))
    pr = repo.open_pr(checks={"test": "pending"})
    pr.comment("@bot merge")
    repo.sweep()
    assert len(pr.labels) == 91 and pr.is_waiting


def test_sync_creates_the_labels_of_packages_holds_and_labeler_yml(
    repo, tmp_path, monkeypatch, capsys
):
    use_labeler(repo, "docs: docs/**", f"hold_labels: [hold]\n{PACKAGES}")
    monkeypatch.chdir(clone(repo.sandbox, tmp_path))
    for name, value in repo.environment.items():
        monkeypatch.setenv(name, value)
    assert main(["labels", "sync"]) == 0
    assert {"area: core", "area: web", "hold", "docs"} <= set(repo.state.labels)
    write(tmp_path, {LABELER: "docs:"})
    assert main(["labels", "sync"]) == 1
    assert f"{LABELER}:1: " in capsys.readouterr().err
