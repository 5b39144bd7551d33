"""`--package`, `--next-version` and `--changelog`."""

import pytest

from tests.programs import write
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
