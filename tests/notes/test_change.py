"""What one commit's message says."""

import pytest

from tests.notes.conftest import SITE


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


def test_squashes_pushes_and_merges_from_before_the_bot_are_read(history):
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
