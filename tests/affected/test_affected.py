"""`trunkwright affected`, on real repositories."""

import os

import pytest

from tests.support.programs import git, write
from trunkwright._cli import main
from trunkwright._paths import CONFIG
from trunkwright.bot.features import FEATURES

PACKAGES = """\
packages:
  core: {paths: [core, -core/README.md]}
  web: {paths: [web], depends_on: [core]}
  "@shop/app": {paths: [app], depends_on: [web]}
  tools: {paths: [tools]}
affects_all_packages: ["*.lock"]
"""
ALL = ["@shop/app", "core", "tools", "web"]


def commit(root, files=None):
    write(root, files or {})
    git(root, "add", "--all")
    git(root, "commit", "--quiet", "--allow-empty", "--message", "Change")


@pytest.fixture
def root(tmp_path, monkeypatch):
    """On the branch `work`, which has not left `main` yet."""
    root = tmp_path / "project"
    git(None, "init", "--quiet", "--initial-branch=main", root)
    files = {f"{name}/a.py": name * 50 for name in ("core", "web", "app", "tools")}
    commit(root, {CONFIG: PACKAGES, ".gitignore": "*.log\n", **files})
    git(root, "switch", "--quiet", "--create", "work")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    monkeypatch.chdir(root)
    return root


@pytest.fixture
def affected(root, capsys):
    def run(since="main"):
        assert main(["affected", "--since", since]) == 0
        return capsys.readouterr().out.splitlines()

    return run


@pytest.fixture
def error(root, capsys):
    def run(since="main", status=2):
        assert main(["affected", f"--since={since}"]) == status
        printed = capsys.readouterr()
        # A workflow must not take a failure for an empty list.
        assert printed.out == ""
        return printed.err

    return run


@pytest.mark.parametrize(
    "path, expected",
    [
        ("core/deep/b.py", ["@shop/app", "core", "web"]),
        ("web/b.py", ["@shop/app", "web"]),
        ('tools/ä "b"\n.py', ["tools"]),
        ("uv.lock", ALL),
        ("core/README.md", []),
        ("core-other/b.py", []),
    ],
)
def test_a_change_reaches_its_package_and_all_that_depend_on_it(
    root, affected, path, expected
):
    commit(root, {path: ""})
    assert affected() == expected


@pytest.mark.parametrize("is_committed", [True, False])
def test_both_ends_of_a_rename_count(root, affected, is_committed):
    git(root, "mv", "tools/a.py", "app/b.py")
    if is_committed:
        commit(root)
    assert affected() == ["@shop/app", "tools"]


def test_what_the_base_gained_since_does_not_count(root, affected):
    commit(root, {"tools/b.py": ""})
    git(root, "switch", "--quiet", "main")
    commit(root, {"core/b.py": ""})
    git(root, "switch", "--quiet", "work")
    assert affected() == ["tools"]
    git(root, "merge", "--quiet", "--no-edit", "main")
    assert affected() == ["tools"]


def test_edited_and_untracked_files_count_and_ignored_ones_do_not(root, affected):
    write(root, {"app/a.py": "edited", "tools/new/b.py": "", "core/b.log": ""})
    assert affected() == ["@shop/app", "tools"]


def test_it_gives_the_same_in_a_subfolder_whatever_gits_settings(
    root, affected, monkeypatch
):
    commit(root, {"tools/b.py": ""})
    write(root, {"app/b.py": ""})
    git(root, "config", "diff.relative", "true")
    git(root, "config", "status.showUntrackedFiles", "no")
    monkeypatch.chdir(root / "web")
    assert affected() == ["@shop/app", "tools"]


def test_a_submodule_that_moves_counts(root, affected):
    git(root, "config", "diff.ignoreSubmodules", "all")
    (root / "tools/lib").mkdir()
    git(root, "update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},tools/lib")
    git(root, "commit", "--quiet", "--allow-empty", "--message", "Add a library")
    assert affected() == ["tools"]


def test_json_is_one_line_even_with_nothing_affected(root, capsys):
    arguments = ["affected", "--since", "main", "--format", "json"]
    assert main(arguments) == 0
    commit(root, {"web/b.py": ""})
    assert main(arguments) == 0
    assert capsys.readouterr().out == '[]\n["@shop/app","web"]\n'


@pytest.mark.parametrize(
    "since, message",
    [
        ("mian", "`mian` is not a branch, a tag or a commit here; check its spelling"),
        ("", "--since is empty"),
        ("0" * 40, "when a push creates a branch"),
        ("1" * 40, "a force push may have replaced it"),
        ("main..work", "is not a branch"),
        ("^main", "is not a branch"),
        ("main:core", "is not a branch"),
        ("--all", "is not a branch"),
    ],
)
def test_a_ref_that_names_no_commit_is_explained(error, since, message):
    assert message in error(since)


def test_a_clone_is_told_what_it_lacks(root, affected, error, monkeypatch):
    commit(root, {"tools/b.py": ""})
    clone = root.parent / "clone"
    git(None, "clone", "--quiet", "--depth=1", root.as_uri(), clone)
    monkeypatch.chdir(clone)
    assert "this clone is shallow" in error("origin/main")
    git(
        clone,
        "fetch",
        "--quiet",
        "--depth=1",
        "origin",
        "main:refs/remotes/origin/main",
    )
    assert "did you mean `origin/main`?" in error("main")
    assert "`fetch-depth: 0`" in error("origin/main", status=1)
    git(clone, "fetch", "--quiet", "--unshallow")
    assert affected("origin/main") == ["tools"]


def test_a_branch_with_no_commit_or_no_common_history_is_explained(root, error):
    git(root, "checkout", "--quiet", "--orphan", "other")
    assert "no commit yet" in error()
    commit(root, {"other.txt": ""})
    assert "have no merge base" in error(status=1)


@pytest.mark.parametrize(
    "config, message",
    [
        ("version: 1\n", "lists no `packages`"),
        (PACKAGES.replace("[core]", "[coer]"), f"{CONFIG}:3: `web` depends on `coer`"),
        (PACKAGES.replace("affects_", "affect_"), f"{CONFIG}:6: unknown key"),
        (f"version: 2\n{PACKAGES}", "needs a later Trunkwright"),
    ],
    ids=["no packages", "an unknown name", "a mistyped key", "a later version"],
)
def test_a_config_that_cannot_be_trusted_gives_no_list(root, error, config, message):
    commit(root, {CONFIG: config})
    assert message in error(status=1)


def test_a_fault_in_the_bots_own_settings_does_not_stop_it(root, affected):
    keys = [s.key for feature in FEATURES.features for s in feature.settings]
    faults = "".join(f"{key}: [[]]\n" for key in ("handles", *keys))
    commit(root, {CONFIG: PACKAGES + faults, "tools/b.py": ""})
    assert affected() == ["tools"]
