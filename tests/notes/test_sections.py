"""Sections from what a project already has, and the words of an entry."""

import re

import pytest

from tests.support.programs import write

RELEASE_YML = """\
changelog:
  exclude: {labels: [skip], authors: [robot]}
  categories:
    - {title: Exciting, labels: [Feature]}
    - {title: The rest, labels: ["*"]}
"""


def headings(history):
    return re.findall(r"(?m)^#+ (.*)", history.notes())


@pytest.mark.parametrize(
    "title, heading, text",
    [
        ("feat: add it", "Features", "add it"),
        ("FIX(core): mend it", "Bug fixes", "mend it"),
        ("Perf: hurry", "Performance", "hurry"),
        ("chore!: drop it", "Breaking changes", "drop it"),
        ("[ONNX] Export it", "ONNX", "Export it"),
        ("[1/2][ONNX] Export it", "ONNX", "[1/2]Export it"),
        ("🐛 Mend it", "Bug fixes", "Mend it"),
        ("Note: this is no type", "Unlabelled", "Note: this is no type"),
    ],
)
def test_a_title_gives_the_section(history, title, heading, text):
    history.commit(title)
    assert (headings(history), history.texts()) == ([heading], [text])


def test_labels_come_before_release_yml_and_that_before_the_title(history):
    write(history.directory, {".github/release.yml": RELEASE_YML})
    history.land(1, "fix: a", "release notes: io", "topic: docs", "feature")
    history.land(2, "fix: b", "feature")
    history.land(3, "fix: c", "other")
    history.land(4, "feat: left out", "skip")
    history.commit("feat: left out too", user="robot")
    history.commit("perf: its labels are not known")
    assert headings(history) == ["io", "Docs", "Exciting", "The rest", "Performance"]
    assert "left out" not in history.notes()


def test_dependency_updates_share_a_line_and_stay_apart_in_json(history):
    for number, title in enumerate(
        [
            "Bump a from 1.0 to 1.1",
            "chore(deps): update dependency b to v2",
            "Bump a from 1.1 to 1.2",
        ],
        1,
    ):
        history.commit(f"{title} (#{number})")
    (line,) = [row for row in history.notes().splitlines() if row.startswith("- ")]
    assert (
        line.startswith("- 3 dependency updates: `a` to 1.2 ([#1]")
        and "`b` to v2" in line
    )
    assert len(history.entries()) == 3


def test_code_stays_code_and_the_rest_stays_text(history):
    history.commit("Return `list<int>` to @all as <b>it</b> (#3)")
    assert "Return `list<int>` to @&#8203;all as \\<b\\>it" in history.notes()


def test_a_note_keeps_its_paragraphs_lists_and_code(history):
    note = "It has a new name.\n\nUse:\n- one\n- two\n\n~~~\nf(<x>)\n~~~"
    history.commit(f"Rename it (#3)\n\n```release-note\n{note}\n```\nNot this.")
    rest = history.notes().partition("by author\n")[2]
    assert rest.split() == ["Use:", "-", "one", "-", "two", "```", "f(<x>)", "```"]


def test_with_a_token_a_first_contribution_is_named(repo, notes):
    repo.landed_pr(title="One"), repo.landed_pr(
        title="Two", by="maintainer", approved_by="author"
    )
    repo.landed_pr(title="Three")
    firsts = notes("v1..").partition("## New contributors")[2]
    assert re.findall(r"@(\w+) made their first contribution in \[(#\d)", firsts) == [
        ("author", "#1")
    ]
