"""Release notes from git alone."""

import json

import pytest
from markdown_it import MarkdownIt

from tests.programs import git, write
from trunkwright._cli import main

SITE = "https://example.com/org/project"


class History:
    def __init__(self, directory, capsys):
        self.directory, self.capsys = directory, capsys
        self.git("init", "--quiet", "--initial-branch=main")
        self.git(
            "remote", "add", "origin", "https://x:secret@example.com/org/project.git"
        )
        self.commit("Start")
        self.git("tag", "v1")

    def git(self, *arguments, **options):
        return git(self.directory, *arguments, **options)

    def commit(self, message, user="author"):
        write(self.directory, {f"{abs(hash(message))}.txt": message})
        self.git("add", "--all")
        self.git(
            "commit",
            "--quiet",
            "--allow-empty",
            "--cleanup=verbatim",
            "-m",
            message,
            user=user,
        )
        return self.git("rev-parse", "HEAD")

    def land(self, number, title, *labels, body=""):
        trailers = "".join(f"Label: {label}\n" for label in labels)
        return self.commit(
            f"{title} (#{number})\n\n{body}\n\nPull-Request: {SITE}/pull/{number}\n"
            f"{trailers}Trunkwright-Format: 1\nCo-authored-by: Helper <h@example.com>\n"
        )

    def revert(self, sha, *options):
        self.git("revert", "--no-edit", *options, sha)
        return self.git("rev-parse", "HEAD")

    def merge(self, message, *work):
        self.git("checkout", "--quiet", "-B", "topic")
        results = [step() if callable(step) else self.commit(step) for step in work]
        self.git("checkout", "--quiet", "main")
        self.git("merge", "--no-ff", "-m", message, "topic")
        return self.git("rev-parse", "HEAD"), *results

    def notes(self, *arguments):
        assert main(["notes", *(arguments or ["v1..main"])]) == 0
        return self.capsys.readouterr().out

    def entries(self, range="v1..main"):
        sections = json.loads(self.notes(range, "--format=json"))
        del sections["version"]
        return [e for groups in sections.values() for g in groups for e in g["entries"]]

    def texts(self, range="v1..main"):
        return [entry["text"] for entry in self.entries(range)]


@pytest.fixture
def history(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("GITHUB_TOKEN", raising=False)
    return History(tmp_path, capsys)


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


def test_json_format_1(history):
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
    "body, text",
    [
        (
            "Why.\r\n\r\nRELEASE NOTE: Two\r\nlines.\r\n\r\nTest plan: none",
            "Two lines.",
        ),
        ("## Release notes\n\n<!-- Say it. -->\nIt is new.\n## Tests", "It is new."),
        ("**Release note:** It is new.", "It is new."),
        ("```release-note\nIt is new.\n```", "It is new."),
        ("Release note: NONE", "Title"),
        ("Release note:", "Title"),
        ("## Release note\n\n## Test plan\nRan it all", "Title"),
        ("<!--\nRelease note: what users see\n-->", "Title"),
    ],
)
def test_a_release_note_section_replaces_the_title(history, body, text):
    history.land(1, "Title", "release notes: a b", body=body)
    assert history.texts() == [text]


def test_histories_from_before_the_bot(history):
    history.commit("Squashed (#12)")
    history.commit(
        f"Landed by a push\n\nPull Request resolved: {SITE}/pull/123\nApproved by: x"
    )
    history.merge("Merge pull request #14 from a/topic\n\nMerged whole", "WIP", "Typo")
    history.merge("Merge branch 'topic'", "On a side branch")
    history.merge(
        "Merge pull request #16 from org/develop\n\nRelease", "Inner (#15)", "Bump"
    )
    assert [(e["number"], e["text"], e["authors"]) for e in history.entries()] == [
        (number, text, ["author"])
        for number, text in [
            *((12, "Squashed"), (123, "Landed by a push"), (14, "Merged whole")),
            *((None, "On a side branch"), (15, "Inner"), (16, "Release")),
        ]
    ]


def test_row_20_a_revert_cancels_its_commit_and_a_reland_shows_once(history):
    history.revert(history.land(1, "Gone"))
    history.revert(history.revert(history.land(2, "Reapplied")))
    history.revert(history.land(3, "Same again"))
    history.land(3, "Same again")
    revert = history.revert(history.land(4, "First try"))
    history.land(5, "Second try", body=f"This reverts commit {revert}.")
    history.revert(history.revert(history.revert(history.land(6, "Gone twice"))))
    assert history.texts() == ["Reapplied", "Same again", "Second try"]


@pytest.mark.parametrize(
    "says",
    [
        "Reverts org/project#12",
        f"This reverts commit {'a' * 40}.\n\nReverted {SITE}/pull/12 on behalf of x",
    ],
)
def test_12_is_not_123(history, says):
    history.commit("Short (#12)")
    history.commit("Long (#123)")
    history.commit(f'Revert "Short (#12)"\n\n{says}')
    assert history.texts() == ["Long"]


def test_reverts_of_and_in_merge_commits(history):
    merge, *_ = history.merge("Merge pull request #1 from a/b\n\nWhole", "A", "B")
    history.merge(
        'Merge pull request #2 from a/c\n\nRevert "Whole"',
        lambda: history.revert(merge, "-m1"),
    )
    history.revert(history.merge("Merge pull request #3 from a/d\n\nOnly", "C")[1])
    history.revert(history.merge("Merge pull request #4 from a/e\n\nPart", "D", "E")[2])
    assert history.texts() == ["Part", 'Revert "E"']


def test_a_revert_of_what_was_released_is_news(history):
    sha = history.commit("Old")
    history.git("tag", "v2")
    history.commit(f"Revert the old thing\n\nThis reverts commit {sha[:9]}.")
    assert history.texts("v2..") == ["Revert the old thing"]
    assert history.texts() == []


def test_what_was_cherry_picked_into_the_release_is_left_out(history):
    shas = [
        history.commit(f"Fix {name}") for name in ("x", "plain", "undone", "taken back")
    ]
    history.commit("Fix squashed (#12)")
    history.commit("Fix new (#123)")
    history.revert(shas[3])
    history.git("checkout", "--quiet", "-b", "release", "v1")
    history.commit(f"Backport it\n\n(cherry picked from commit {shas[0]})")
    history.git("cherry-pick", shas[1], shas[3], shas[2])
    history.revert("HEAD")
    history.commit("[release] Fix squashed (#12) (#200)")
    assert history.texts("release..main") == [
        "Fix undone",
        "Fix new",
        'Revert "Fix taken back"',
    ]


@pytest.mark.parametrize(
    "title",
    [
        "<img src=x> *a* _b_ `c` [d](e) ~~f~~ &amp; \\",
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


@pytest.mark.parametrize(
    "arguments, message",
    [
        (["v9..main"], "no commit, branch or tag 'v9'"),
        (["v1..--output=x"], "no commit, branch or tag '--output=x'"),
        (["v1...main"], "two dots"),
        ([], "name a range"),
        (["--draft", "--format=json"], "Markdown"),
    ],
)
def test_a_bad_range_is_named(history, capsys, arguments, message):
    assert main(["notes", *arguments]) == 2 and message in capsys.readouterr().err


def test_a_shallow_clone_is_refused(history, tmp_path, monkeypatch, capsys):
    history.commit("More")
    history.git("clone", "--quiet", "--depth=1", f"file://{tmp_path}", "shallow")
    monkeypatch.chdir("shallow")
    assert main(["notes", "v1..main"]) == 1 and "--unshallow" in capsys.readouterr().err


def test_an_empty_range(history):
    assert history.notes() == "Nothing has changed.\n"


@pytest.mark.parametrize(
    "body",
    [
        f"Release notes:\n\nPull Request resolved: {SITE}/pull/1\nApproved by: x",
        "## Release note\n<!-- Say it. -->\n\nCo-authored-by: A B <a@example.com>",
        "**Release note:**\r\n\r\n**Test plan:** ran it all",
        "```release-note\n```\nSome more words",
    ],
)
def test_an_empty_note_does_not_take_what_follows_it(history, body):
    history.commit(f"Title (#1)\n\n{body}")
    assert history.texts() == ["Title"]


def test_a_note_may_open_like_a_trailer_and_a_co_author_in_any_case(history):
    history.commit(
        "Title (#1)\n\nRelease note: read-only: now kept\nco-authored-by: B <b@example.com>"
    )
    (entry,) = history.entries()
    assert (entry["text"], entry["authors"]) == ("read-only: now kept", ["author", "B"])


def test_a_partial_revert_cancels_nothing(history):
    says = f"This reverts commit {history.commit('Big (#1)')}, but for the parser."
    partial = history.commit(f'Partially revert "Big (#1)"\n\n{says}')
    assert history.texts() == ["Big", 'Partially revert "Big (#1)"']
    history.revert(partial)
    assert history.texts() == ["Big"]


@pytest.mark.parametrize("subject", ["Merge branch 'topic'", "Develop (#9)"])
def test_a_merge_commits_revert_cancels_all_that_it_brought(history, subject):
    history.commit("Before")
    merge, *_ = history.merge(subject, "Inner (#1)", "Bump")
    history.commit("After")
    revert = history.revert(merge, "-m1")
    assert history.texts() == ["Before", "After"]
    history.revert(revert)
    assert "Inner" in history.texts()
