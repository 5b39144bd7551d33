"""Release pull requests: kept up to date, merged like any other, and published once."""

import itertools

import pytest

from tests.support.programs import clone, git
from tests.support.sandbox.server import Fault
from trunkwright._cli import main

CONFIG = """\
release: true
packages:
  core: {paths: [core]}
  web: {paths: [web], tag: "web@{version}"}
"""
PYPROJECT = '[project]\r\ndependencies = ["x==1.3.0"]\r\nversion = "{}"  # ours\r\n'
PACKAGE_JSON = '{{\n\t"config": {{"version": "0.2.0"}},\n\t"version": "{}"\n}}\n'


class Releasing:
    def __init__(self, repo, folder, capsys):
        self.repo, self.folder, self.capsys = repo, folder, capsys
        self._changes = itertools.count()

    def run(self, status=0, pulls=True):
        if pulls:
            git(self.folder, "pull", "--quiet", "--tags")
        self.capsys.readouterr()
        ended = main(["release"])
        said = "".join(self.capsys.readouterr())
        assert ended in ([0, 1] if status is None else [status]), said
        return said

    def change(self, title, package="core"):
        return self.repo.commit(
            {f"{package}/{next(self._changes)}.txt": title}, message=title
        )

    @property
    def pulls(self):
        issues = self.repo.state.issues.values()
        return [
            self.repo.pull(i.number) for i in issues if i.title.startswith("Release")
        ]

    def merge(self):
        pull = self.pulls[-1]
        pull.set_check("test", "success"), pull.approve()
        assert "Merged" in pull.comment("@bot merge", by="maintainer")
        return pull

    @property
    def tags(self):
        rows = git(self.folder, "ls-remote", "--tags", "origin").splitlines()
        return {row.split("refs/tags/")[1]: row.split()[0] for row in rows}

    @property
    def published(self):
        return [release.tag_name for release in self.repo.state.releases]


@pytest.fixture
def releasing(repo, tmp_path, monkeypatch, capsys):
    repo.configure(CONFIG)
    repo.commit(
        {
            "core/pyproject.toml": PYPROJECT.format("1.3.0"),
            "web/package.json": PACKAGE_JSON.format("0.2.0"),
        }
    )
    monkeypatch.chdir(clone(repo.sandbox, tmp_path))
    git(tmp_path, "tag", "core-v1.3.0"), git(tmp_path, "tag", "web@0.2.0")
    git(tmp_path, "push", "--quiet", "--tags")
    for name, value in repo.environment.items():
        monkeypatch.setenv(name, value)
    return Releasing(repo, tmp_path, capsys)


def test_only_the_package_that_changed_is_proposed_and_published(repo, releasing):
    assert releasing.run().count("nothing to release") == 2
    releasing.change("fix: read it whole")
    assert "Opened #1: Release core 1.3.1" in releasing.run()
    head = releasing.pulls[0].head
    repo.commit({"README.md": "Elsewhere"})
    assert "#1 is up to date" in releasing.run() and releasing.pulls[0].head == head
    releasing.change("feat: write it too")
    assert "Updated #1: Release core 1.4.0" in releasing.run()
    pull = releasing.merge()
    assert "Published core-v1.4.0" in releasing.run()
    assert releasing.tags["core-v1.4.0"] == pull.landed.sha
    assert repo.read("core/pyproject.toml") == PYPROJECT.format("1.4.0")
    (release,) = repo.state.releases
    assert "write it too" in release.body and release.body in repo.read(
        "core/CHANGELOG.md"
    )
    assert releasing.run().count("nothing to release") == 2
    assert len(releasing.pulls) == 1 and repo.read("web/CHANGELOG.md") is None


def test_a_package_json_gets_its_own_version_and_no_other(repo, releasing):
    releasing.change("feat!: drop the old page", "web")
    releasing.run(), releasing.merge(), releasing.run()
    assert repo.read("web/package.json") == PACKAGE_JSON.format("0.3.0")
    assert releasing.published == ["web@0.3.0"]


@pytest.mark.parametrize("after_effect", [False, True])
@pytest.mark.parametrize("failing", range(5))
@pytest.mark.long(keep=1)
def test_it_is_published_once_whichever_write_fails(
    repo, releasing, failing, after_effect
):
    """The writes are the new pull request, the tag, the release and the record."""
    writes = itertools.count()

    def interceptor(request):
        is_write = request.method != "GET" and request.path.startswith("/repos/")
        if is_write and next(writes) == failing:
            return Fault(502, after_effect=after_effect)

    def run_twice():
        repo.sandbox.interceptor = interceptor
        releasing.run(None)
        repo.sandbox.interceptor = None
        releasing.run()

    releasing.change("fix: it")
    run_twice()
    pull = releasing.merge()
    run_twice()
    assert releasing.published == ["core-v1.3.1"] and len(releasing.pulls) == 1
    assert releasing.tags["core-v1.3.1"] == pull.landed.sha


def test_the_tag_is_on_the_release_and_later_work_waits_for_the_next(releasing):
    releasing.change("fix: one"), releasing.run()
    pull = releasing.merge()
    releasing.change("feat: two")
    assert "Release core 1.4.0" in releasing.run()
    assert releasing.tags["core-v1.3.1"] == pull.landed.sha
    assert "two" not in releasing.repo.state.releases[0].body


def test_a_fix_that_slips_in_before_the_merge_is_in_the_notes(repo, releasing):
    releasing.change("fix: one"), releasing.run()
    releasing.change("fix: two")
    releasing.merge(), releasing.run()
    assert "two" in repo.state.releases[0].body


def test_a_break_that_slips_in_is_not_published_as_a_patch(repo, releasing):
    releasing.change("fix: one"), releasing.run()
    releasing.change("feat!: two")
    releasing.merge()
    said = releasing.run()
    assert "call for 2.0.0" in said and releasing.published == []
    releasing.merge(), releasing.run()
    assert releasing.published == ["core-v2.0.0"]
    assert "1.3.1" not in repo.read("core/CHANGELOG.md")


def test_a_maintainers_push_is_kept_and_its_version_is_published(repo, releasing):
    releasing.change("fix: one"), releasing.run()
    (pull,) = releasing.pulls
    changelog = repo.read("core/CHANGELOG.md", pull.issue.head_branch)
    files = {
        "core/CHANGELOG.md": changelog.replace("1.3.1", "1.5.0"),
        "core/pyproject.toml": PYPROJECT.format("1.5.0"),
    }
    head = pull.push(files, by="maintainer")
    releasing.change("fix: two")
    assert "Someone has pushed" in releasing.run() and pull.head == head
    releasing.merge(), releasing.run()
    assert releasing.published == ["core-v1.5.0"]


def test_a_closed_one_stays_closed_until_there_is_more(releasing):
    releasing.change("fix: one"), releasing.run()
    releasing.pulls[0].close()
    assert "was closed" in releasing.run()
    releasing.change("fix: two")
    assert "Opened #2" in releasing.run()


def test_it_is_withdrawn_when_its_only_change_is_reverted(repo, releasing):
    sha = releasing.change("fix: one")
    releasing.run()
    repo.commit(
        {"core/0.txt": None}, message=f'Revert "fix: one"\n\nThis reverts commit {sha}.'
    )
    assert "Closed #1" in releasing.run()


def test_a_strangers_look_alike_is_never_published(repo, releasing):
    files = {
        "core/CHANGELOG.md": "# Changelog\n\n## 9.0.0\n",
        "core/pyproject.toml": PYPROJECT.format("9.0.0"),
    }
    body = "<!-- trunkwright:release:v1 state=open through= digest= -->"
    pr = repo.open_pr(
        files, "stranger", title="Tidy", body=body, branch="trunkwright/release/core"
    )
    assert "Merged" in pr.comment("@bot merge", by="maintainer")
    releasing.run()
    assert releasing.published == [] and "core-v9.0.0" not in releasing.tags


def test_prereleases_count_up_and_are_marked(repo, releasing):
    repo.configure(CONFIG.replace("true", "{prerelease: rc}"))
    for title in ("feat: one", "fix: two"):
        releasing.change(title), releasing.run(), releasing.merge(), releasing.run()
    assert [(r.tag_name, r.prerelease) for r in repo.state.releases] == [
        ("core-v1.4.0-rc.1", True),
        ("core-v1.4.0-rc.2", True),
    ]


def test_it_is_off_unless_the_config_asks(repo, releasing):
    repo.configure("version: 1")
    assert "release: true" in releasing.run(2)


def test_a_stored_record_of_version_1_is_published(repo, releasing):
    files = {
        "core/CHANGELOG.md": "# Changelog\n\n## 1.3.1 (core, 2030-01-31)\n\n- It\n",
        "core/pyproject.toml": PYPROJECT.format("1.3.1"),
    }
    body = f"<!-- trunkwright:release:v1 state=open through={repo.tip()} digest=00 -->"
    pr = repo.landed_pr(
        files, title="Release core 1.3.1", body=body, branch="trunkwright/release/core"
    )
    releasing.run()
    assert (
        releasing.published == ["core-v1.3.1"] and "v1 state=published" in pr.issue.body
    )


def test_a_tag_that_github_token_may_not_make_is_left_to_a_person(repo, releasing):
    repo.commit({".github/workflows/ci.yml": "on: push\n"})
    releasing.change("fix: read it whole"), releasing.run()
    pull = releasing.merge()
    repo.set_branch(pull.issue.head_branch, "0" * 40)
    repo.commit({".github/workflows/ci.yml": "on: pull_request\n"})
    command = releasing.run(status=1).split("`git ")[1].partition("`")[0]
    git(releasing.folder, *command.split())
    releasing.run()
    assert releasing.published == ["core-v1.3.1"]
    assert releasing.tags["core-v1.3.1"] == pull.landed.sha
