"""Release notes as Markdown and as JSON."""

import json

import pytest
from markdown_it import MarkdownIt

from tests.notes.conftest import SITE


def test_markdown_is_grouped_with_breaking_changes_first(history):
    history.land(1, "Mend it", "release notes: onnx", "topics: bug fixes")
    history.land(2, "Add it", "Release Notes: ONNX", "topic: new features")
    history.land(3, "Tidy", "topic: not user facing")
    history.land(4, "Drop it", "release notes: jit", "topic: bc breaking")
    history.land(5, "Speed it up", "topic: performance")
    sha = history.commit("Push straight to main\n\nLabel: topic: bc breaking")
    entry = f"- {{}} ([#{{n}}]({SITE}/pull/{{n}})) by author, Helper".format
    assert history.notes().split("\n\n") == [
        *("## Breaking changes", "### jit", entry("Drop it", n=4)),
        *("## onnx", "### New features", entry("Add it", n=2)),
        *("### Bug fixes", entry("Mend it", n=1)),
        *("## other", "### Performance", entry("Speed it up", n=5)),
        "## Unlabelled",
        f"- Push straight to main ([{sha[:12]}]({SITE}/commit/{sha})) by author",
        "Changes that are not user facing, and are left out: 1.\n",
    ]


def test_json_has_every_field_of_format_1(history):
    sha = history.land(
        7, "Mend it", "release notes: a", "topic: b", body="Release note: It works."
    )
    entry = {
        "text": "It works.",
        "title": "Mend it",
        "commit": sha,
        "number": 7,
        "url": f"{SITE}/pull/7",
        "authors": ["author", "Helper"],
        "login": None,
        "labels": ["release notes: a", "topic: b"],
    }
    assert json.loads(history.notes("v1", "--format", "json")) == {
        "version": 1,
        "breaking": [],
        "changes": [{"area": "a", "topic": "b", "entries": [entry]}],
        "unlabelled": [],
        "not_user_facing": [],
    }


@pytest.mark.parametrize(
    "title",
    [
        "<img src=x> *a* _b_ `c [d](e) ~~f~~ &amp; \\",
        "# Heading",
        "1. List",
        "- > nested",
        "Ping @everyone\x1b[2J",
    ],
)
def test_titles_stay_text(history, title):
    history.commit(f"{title} (#1)", user="*bold*")
    tokens = MarkdownIt("commonmark").enable("strikethrough").parse(history.notes())
    assert [t.type for t in tokens].count("list_item_open") == 1
    parts = [token for token in tokens if token.children][-1].children
    assert [part.type for part in parts] == [
        "text",
        "link_open",
        "text",
        "link_close",
        "text",
    ]
    assert parts[0].content == title.replace("@", "@\u200b").replace("\x1b", " ") + " ("
    assert parts[-1].content == ") by *bold*"


def test_an_empty_range_says_that_nothing_changed(history):
    assert history.notes() == "Nothing has changed.\n"
