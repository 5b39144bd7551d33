"""A changelog's sections are told from its other headings, and no line of it is lost."""

import random
from collections import Counter

import pytest

from trunkwright._errors import TrunkwrightError
from trunkwright.notes.versions import Changelog, lines_of
from trunkwright.notes.versions._version import version_of

NEXT = version_of("1.4.0")
NOTES = "### Features\n\n- New (#7)\n\n### Bug fixes\n\n- Mended (#8)\n"
PIECES = [
    *("# Changelog", "## Unreleased", "## 1.4.0 (unreleased)", "## 2.0.0 (planned)"),
    *("## [1.3.0] - 2030-01-31", "# v1.2.0", "### 1.2.1", "1.1.0\n-----", "## 1.3.1"),
    *("### Python 3.12 support", "## Upgrading to 1.4.0", "### Bug fixes", "#### Core"),
    *(
        "- One",
        "- Two\n  more",
        "Words",
        "café \udce9",
        "",
        "",
        "  ",
        "---",
        "> ## 9.0.0",
    ),
    *(
        "```\n## 1.4.0\n```",
        "<!-- a\n\nb -->",
        "[1.3.0]: https://example.com/a",
        "a\x0cb",
    ),
]


def changelog(text):
    return Changelog("CHANGELOG.md", text.encode(errors="surrogateescape"), None)


def with_notes(before, takes_over=True):
    if NEXT not in before.versions:
        before = before.with_heading(NEXT, "2030-02-01", takes_over)
    return before.completed(NEXT, NOTES.replace("##", "#" * before.level_of(NEXT)))


def is_within(lines, content):
    rest = iter(lines_of(content))
    return all(line in rest for line in lines)


@pytest.mark.parametrize("seed", range(4))
def test_every_line_is_still_there_in_order(seed):
    draw = random.Random(seed)
    for _ in range(100):
        text = "\n".join(draw.choices(PIECES, k=draw.randrange(14)))
        text = draw.choice(["", "\ufeff"]) + text + draw.choice(["", "\n"])
        text = text.replace("\n", draw.choice(["\n", "\r\n"]))
        old = lines_of(text.encode(errors="surrogateescape"))
        after = with_notes(changelog(text))
        assert is_within(old, after.content), text
        assert "New (#7)" in after.section(NEXT) and "(#8)" in after.section(NEXT), text
        # Taking the section back moves what people wrote in it, and drops none of it.
        written = Counter(lines_of(after.content)) - Counter(old)
        back, carried = after.taken_back(NEXT, written)
        kept = Counter([*lines_of(back.content), *carried.split("\n")])
        assert not any(line.strip() for line in Counter(old) - kept), text
        assert b"(#7)" not in back.content and "(#7)" not in carried, text


@pytest.mark.parametrize(
    "heading",
    [
        *(
            "## [1.4.0] - 2030-02-01",
            "## v1.4.0",
            "## Version 1.4.0",
            "## Release v1.4",
        ),
        *("## 1.4.0 (in progress)", "## 1.4.0 unreleased", "## 1.4.0 Red Fox"),
        *(
            "## 2030-02-01, Version 1.4.0",
            "## shop 1.4.0 (2030-02-01)",
            "## Changes in 1.4.0",
        ),
        *(
            "## <small>1.4.0 (2030-02-01)</small>",
            "1.4.0\n=====",
            "## 1.4.0 (1st February 2030)",
        ),
    ],
)
def test_a_release_is_known_by_its_heading(heading):
    assert changelog(f"{heading}\n\n## 1.3.0\n").versions[0] == NEXT


@pytest.mark.parametrize(
    "heading",
    [
        *("### Python 3.12 support", "## Python 3.12 support", "## Python 3.12"),
        *("### Django 5.1.2", "### 2.0.0 migration guide", "## 2.0 migration guide"),
        *("### 3.12", "## Upgrading to 2.0.0", "### Version 2.0.0 of the protocol"),
    ],
)
def test_another_heading_with_a_number_is_no_release(heading):
    assert changelog(f"## 1.3.0\n\n{heading}\n").versions == [version_of("1.3.0")]


def test_notes_join_the_parts_that_people_began():
    after = with_notes(
        changelog("## 1.4.0\n\nIntro\n\n### Bug fixes\n\n- Ours\n\n## 1.3.0\n")
    )
    assert after.section(NEXT) == (
        "Intro\n\n### Bug fixes\n\n- Ours\n- Mended (#8)\n\n### Features\n\n- New (#7)"
    )


@pytest.mark.parametrize(
    "text, is_taken", [("- Ours", True), ("Nothing yet.", False), ("### Added", False)]
)
def test_unreleased_words_become_the_releases(text, is_taken):
    after = with_notes(changelog(f"# Log\n\n## [Unreleased]\n\n{text}\n\n## 1.3.0\n"))
    assert (text in after.section(NEXT)) == is_taken


def test_a_file_that_starts_with_the_oldest_release_goes_on_at_its_end():
    after = with_notes(changelog("## 1.2.0\n\n## 1.3.0\n\n- Old\n\n[a]: b\n"))
    assert list(map(str, after.versions)) == ["1.2.0", "1.3.0", "1.4.0"]
    assert after.content.endswith(b"(#8)\n\n[a]: b\n")


def test_a_code_block_that_would_swallow_the_section_is_named():
    with pytest.raises(TrunkwrightError, match="code block"):
        with_notes(changelog("# Log\n\n```\n"))
