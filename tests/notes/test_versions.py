"""`--package`, `--next-version` and `--changelog`."""

import re

import pytest

from tests.support.programs import GIT_ENV, write
from trunkwright._cli import main

PACKAGES = "packages:\n  core: {paths: [core], tag: 'core-v{version}'}\n  web: {paths: [web]}\n"


def run(history, *arguments, status=0):
    assert main(["notes", *arguments]) == status
    return history.capsys.readouterr()


def change(history, message, files):
    write(history.directory, files)
    history.git("add", "--all")
    history.git("commit", "--quiet", "--message", message)


@pytest.mark.parametrize(
    "last, titles, arguments, version",
    [
        ("1.3.9", ["fix: a", "Tidy"], [], "1.3.10"),
        ("1.3.9", ["FEAT(x): a", "fix: b"], [], "1.4.0"),
        ("1.3.9", ["refactor!: a"], [], "2.0.0"),
        ("1.3.9", ["fix: a\n\nBREAKING CHANGE: it is gone"], [], "2.0.0"),
        (
            "1.3.9",
            ["Mend\n\nLabel: topic: bc breaking\nTrunkwright-Format: 1"],
            [],
            "2.0.0",
        ),
        (
            "1.3.9",
            ["Add\n\nLabel: topic: new features\nTrunkwright-Format: 1"],
            [],
            "1.4.0",
        ),
        ("0.3.9", ["feat!: a"], [], "0.4.0"),
        ("0.3.9", ["feat: a"], [], "0.4.0"),
        ("2.0.0-rc.1", ["feat: a"], [], "2.0.0"),
        ("2.0.0rc1", [], [], "2.0.0"),
        ("1.4.0-rc.1", ["feat!: a"], [], "2.0.0"),
        ("1.3.9", ["feat: a"], ["--pre", "rc"], "1.4.0-rc.1"),
        ("1.4.0-rc.9", ["fix: a"], ["--pre", "rc"], "1.4.0-rc.10"),
        ("1.4.0b1", ["fix: a"], ["--pre", "rc"], "1.4.0rc1"),
    ],
)
def test_the_next_version(history, last, titles, arguments, version):
    history.git("tag", f"v{last}")
    for title in titles:
        history.commit(title)
    assert run(history, "--next-version", *arguments).out == f"{version}\n"


def test_with_nothing_to_release_it_says_so_and_prints_no_version(history):
    history.git("tag", "v1.0.0")
    history.revert(history.commit("feat: a"))
    out, err = run(history, "--next-version", status=1)
    assert out == "" and "nothing to release" in err


def test_a_package_has_the_changes_to_its_files_since_its_highest_tag(history):
    change(history, "Start two", {".github/trunkwright.yml": PACKAGES, "core/a": ""})
    history.git("tag", "core-v1.9.0")
    change(history, "feat: released", {"core/b": ""})
    history.git("tag", "core-v1.10.0"), history.git("tag", "core-vnext")
    change(history, "feat(core): not its files", {"web/a": ""})
    change(history, "fix(web): its files", {"core/c": "", "web/b": ""})
    assert history.texts("--package=core") == ["its files"]
    assert run(history, "--package=core", "--next-version").out == "1.10.1\n"
    assert "no package 'cor'" in run(history, "--package=cor", status=2).err
    assert "--package" in run(history, "--next-version", status=2).err


def test_an_older_line_counts_on_from_its_own_release(history):
    history.git("tag", "v1.0.0"), history.git("branch", "release/1.0")
    history.commit("feat!: a"), history.git("tag", "v2.0.0")
    history.git("switch", "--quiet", "release/1.0"), history.commit("fix: b")
    assert run(history, "--next-version").out == "1.0.1\n"


@pytest.mark.parametrize("newline", [b"\n", b"\r\n"])
@pytest.mark.parametrize(
    "above, below",
    [
        (b"# Changelog\n\n", b"## 1.0.0\n\n- caf\xe9  \n"),
        (
            b"\xef\xbb\xbfChanges\n=======\n\nWords.\n\n## Unreleased\n\n",
            b"## [v1.0.0] - 2020\nx",
        ),
        (b"# Log\n\n```\n## 1.1.0\n```\n\n", b"## 1.0.0\n"),
        (b"", b"## 1.0.0 (2020)\n"),
        (b"# Changelog\n\n", b""),
    ],
)
def test_a_changelog_gets_one_section_and_keeps_every_byte(
    history, above, below, newline
):
    history.git("tag", "v1.0.0"), history.commit("feat: read `a<b>` (#3)")
    above, below = above.replace(b"\n", newline), below.replace(b"\n", newline)
    file = history.directory / "CHANGES.md"
    file.write_bytes(above + below)
    run(history, "--changelog", str(file))
    after = file.read_bytes()
    assert after.startswith(above + b"## 1.1.0 (") and after.endswith(below)
    added = after[len(above) : len(after) - len(below)]
    assert b"read `a<b>`" in added and added.count(b"\n") == added.count(newline)
    assert "already" in run(history, "--changelog", str(file)).err
    assert file.read_bytes() == after


@pytest.mark.parametrize("title, warns", [("fix: tidy", True), ("fix!: tidy", False)])
def test_a_break_that_the_notes_do_not_declare_is_a_warning(history, title, warns):
    change(history, "Start", {"pkg/__init__.py": "def f(a): ..."})
    history.git("tag", "v1.0.0")
    change(history, title, {"pkg/__init__.py": "def f(): ..."})
    out, err = run(history, "--next-version")
    assert ("the code breaks pkg.f," in err) == warns
    assert out == ("1.0.1\n" if warns else "2.0.0\n")


def test_another_packages_break_is_no_warning(history):
    files = {
        ".github/trunkwright.yml": PACKAGES,
        "web/site/__init__.py": "def f(a): ...",
    }
    change(history, "Start", files), history.git("tag", "core-v1.0.0")
    change(history, "fix: both", {"web/site/__init__.py": "", "core/a": ""})
    assert run(history, "--package=core", "--next-version") == ("1.0.1\n", "")


def test_a_prerelease_of_the_next_line_does_not_move_this_one(history):
    history.git("tag", "v3.5.0"), history.git("switch", "--quiet", "--create", "minor")
    history.commit("feat: a"), history.git("tag", "v3.6.0-rc.1")
    history.git("switch", "--quiet", "main"), history.commit("fix: b")
    assert run(history, "--next-version").out == "3.5.1\n"


def tagged(history, monkeypatch, *tags):
    """Each tag is on a commit of 5 March 2030, and a fix follows them."""
    monkeypatch.setitem(GIT_ENV, "GIT_COMMITTER_DATE", "2030-03-05T12:00:00Z")
    history.git("tag", "--delete", "v1")
    for tag in tags:
        history.commit(f"fix: before {tag}"), history.git("tag", tag)
    history.commit("fix: after")


def as_package(history, settings):
    config = f"packages: {{shop: {{paths: [.], {settings}}}}}"
    change(history, "fix: name it", {".github/trunkwright.yml": config})


@pytest.mark.long(keep=3)
@pytest.mark.parametrize(
    "tags, after_a_fix, after_a_feature",
    [
        ("v1.2.0 v1.2.0.1", "1.2.1", "1.3.0"),
        ("1.2.0.7 1.2.0.8", "1.2.0.9", "1.3.0.0"),
        ("v1.1 v1.1.1 v1.2", "1.2.1", "1.3"),
        ("v1.2.0rc1 v1.2", "1.2.1", "1.3"),
        ("release-1.1.0 release-1.2.0", "1.2.1", "1.3.0"),
        ("1.1.0 v1.2.0", "1.2.1", "1.3.0"),
        ("chart-5.0.0 v1.2.0 chart-5.1.0", "1.2.1", "1.3.0"),
    ],
)
def test_the_projects_tags_are_followed(
    history, monkeypatch, tags, after_a_fix, after_a_feature
):
    tagged(history, monkeypatch, *tags.split())
    assert run(history, "--next-version").out == f"{after_a_fix}\n"
    history.commit("feat: more")
    assert run(history, "--next-version").out == f"{after_a_feature}\n"


@pytest.mark.long(keep=3)
@pytest.mark.parametrize(
    "tags, version",
    [
        ("2030.3.0 2030.3.1", "2030.3.2"),
        ("v2030.03.05", "2030.03.05.1"),
        ("2030-03-05", "2030-03-05.1"),
        ("20300305", "20300305.1"),
        ("30.1.0 30.2.0", "30.3.0"),
        ("2029.7", "2030.1"),
        ("v1.2.0 shop-2.0.0", "2.0.1"),
        ("shop-1.0.0 docs-3.0.0", "1.0.1"),
    ],
)
def test_a_refusal_names_a_setting_that_works(history, monkeypatch, tags, version):
    tagged(history, monkeypatch, *tags.split())
    said = run(history, "--next-version", status=1).err
    as_package(
        history, re.search(r"paths: \[\.\], (.*)\}\}`", said)[1].replace("docs", "shop")
    )
    assert run(history, "--next-version").out == f"{version}\n"


def test_a_new_form_of_tag_goes_on_from_the_old_one(history, monkeypatch):
    tagged(history, monkeypatch, "v1.2.0"), as_package(history, "tag: 'shop@{version}'")
    assert run(history, "--next-version").out == "1.2.1\n"


@pytest.mark.parametrize(
    "declared, version",
    [("1.4.0", "1.4.0"), ("2.0.0.dev0", "2.0.0"), ("1.0.0", "1.3.1")],
)
def test_the_version_is_not_below_the_declared_one(history, declared, version):
    history.git("tag", "v1.3.0")
    change(history, "fix: a", {"pyproject.toml": f'project.version = "{declared}"'})
    assert run(history, "--next-version").out == f"{version}\n"


def test_a_prerelease_below_the_declared_version_is_refused(history):
    history.git("tag", "v1.3.0")
    change(history, "fix: a", {"package.json": '{"version": "1.4.0"}'})
    assert (
        "declare 1.4.0-rc.1" in run(history, "--next-version", "--pre=rc", status=1).err
    )


def test_notes_makes_the_prerelease_that_release_would(history):
    history.git("tag", "v1.3.0")
    change(history, "fix: a", {".github/trunkwright.yml": "release: {prerelease: rc}"})
    assert run(history, "--next-version").out == "1.3.1-rc.1\n"


def test_a_final_release_lists_the_work_of_its_prereleases(history):
    history.git("tag", "v1.0.0"), history.commit("feat: early")
    history.git("tag", "v1.1.0-rc.1"), history.commit("fix: late")
    run(history, "--changelog=rc.md", "--pre=rc"), run(history, "--changelog=final.md")
    texts = [(history.directory / name).read_text() for name in ("rc.md", "final.md")]
    assert ["early" in text for text in (*texts, run(history).out)] == [
        False,
        True,
        True,
    ]


@pytest.mark.parametrize("is_configured", [False, True])
def test_a_package_that_moved_twice_keeps_its_changes(history, is_configured):
    def config(folder):
        return {".github/trunkwright.yml": f"packages: {{core: {{paths: [{folder}]}}}}"}

    change(
        history, "Begin", {"a/x": "x\n" * 9, **(config("a") if is_configured else {})}
    )
    history.git("tag", "core-v1.0.0")
    change(history, "feat!: first", {"a/y": "y\n" * 9})
    history.git("mv", "a", "b"), change(history, "fix: move", {})
    change(history, "fix: second", {"b/z": "z\n" * 9})
    history.git("mv", "b", "c"), change(history, "fix: move on", config("c"))
    change(history, "fix: not its own", {"a/new": ""})
    assert sorted(history.texts("--package=core")) == [
        "first",
        "move",
        "move on",
        "second",
    ]


def test_each_pull_request_of_a_bors_batch_is_a_change_of_its_own(history):
    change(history, "Begin", {".github/trunkwright.yml": PACKAGES})
    history.git("tag", "core-v1.0.0")
    for name in ("core", "web"):
        history.git("switch", "--quiet", "--create", name, "main")
        change(history, "wip", {f"{name}/a": ""})
    history.git("switch", "--quiet", "main")
    parts = "11: fix: tax r=a a=b\n\nWords\n\n12: feat!: cart r=a a=c\n"
    history.git("merge", "--no-ff", "-m", f"Merge #11 #12\n\n{parts}", "core", "web")
    assert history.texts("core-v1.0.0..") == ["cart", "tax"]
    assert history.texts("--package=core") == ["tax"]
    history.commit('Revert "feat!: cart (#12)"')
    assert history.texts("core-v1.0.0..") == ["tax"]


def test_a_rollup_is_listed_by_its_pull_requests(history):
    def roll_up():
        history.git("switch", "--quiet", "--create", "inner"), history.commit("wip")
        history.git("switch", "--quiet", "topic")
        history.git(
            "merge",
            "--no-ff",
            "-m",
            "Rollup merge of #5 - a:b, r=c\n\nfix: tax",
            "inner",
        )

    history.merge(
        "Auto merge of #6 - a:rollup, r=c\n\nRollup of 1 pull request", roll_up
    )
    assert [(e["number"], e["text"]) for e in history.entries()] == [(5, "tax")]
