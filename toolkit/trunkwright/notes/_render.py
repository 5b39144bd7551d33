"""Groups changes by area and topic, and writes them as Markdown or JSON."""

import functools
import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from trunkwright._release_labels import NOT_USER_FACING, place_of
from trunkwright.notes._change import Change

FORMAT_VERSION = 1
BREAKING, BY_AREA, UNLABELLED, INTERNAL = range(4)
_SECTIONS = ("breaking", "changes", "unlabelled", "not_user_facing")
_OTHER = "other"
# PyTorch's order. Other topics follow by name.
_TOPICS = (
    "deprecat",
    "new feature",
    "feature",
    "improvement",
    "bug",
    "fix",
    "perf",
    "doc",
)
_IS_BREAKING = re.compile(r"(?<!non-)(?<!non )(?<!not )breaking")
_SPECIAL = re.compile(r"[\\`*_\[\]<>&~|$@#\x00-\x1f\x7f-\x9f]")
_BLOCK_START = re.compile(r"[0-9]{0,9}(?=[-+=]|(?<=[0-9])[.)])")


class Group(NamedTuple):
    """Sorts in the order that the notes are read in."""

    section: int
    has_no_area: bool
    area: str
    rank: int
    topic: str


def _rank(topic: str) -> int:
    return next((i for i, t in enumerate(_TOPICS) if topic.startswith(t)), len(_TOPICS))


@functools.cache
def _group(labels: tuple[str, ...]) -> Group:
    place = place_of(labels)
    breaking = [topic for topic in place.topics if _IS_BREAKING.search(topic)]
    section = BY_AREA if place.areas or place.topics else UNLABELLED
    section = INTERNAL if NOT_USER_FACING in place.topics else section
    topic = min(breaking or place.topics, key=_rank, default="")
    return Group(
        BREAKING if breaking else section,
        not place.areas,
        min(place.areas, default=""),
        _rank(topic) + (not topic),
        topic,
    )


def _grouped(changes: Sequence[Change]) -> list[tuple[Group, list[Change]]]:
    groups = defaultdict(list)
    for change in changes:
        groups[_group(change.labels)].append(change)
    return sorted(groups.items(), key=lambda item: item[0])


def _escape(match: re.Match[str]) -> str:
    # No backslash stops a mention; a space of no width does.
    char = match[0]
    return "@&#8203;" if char == "@" else f"\\{char}" if char.isprintable() else " "


def _plain(text: str) -> str:
    return _SPECIAL.sub(_escape, text)


def _url(change: Change, site: str | None) -> str | None:
    if change.url:
        return change.url
    path = f"pull/{change.number}" if change.number else f"commit/{change.commit.sha}"
    return site and f"{site}/{path}"


_plain_names = functools.cache(_plain)


def _entry(change: Change, site: str | None) -> str:
    text = _plain(change.text)
    if not text[:1].isalpha() and (start := _BLOCK_START.match(text)):
        text = f"{start[0]}\\{text[start.end():]}"
    name = f"#{change.number}" if change.number else change.commit.sha[:12]
    if url := change.url or _url(change, site):
        name = f"[{name}]({url})"
    login = f" (@{change.login})" if change.login else ""
    return f"- {text} ({name}) by {_plain_names(', '.join(change.authors))}{login}"


def _markdown_lines(changes: Sequence[Change], site: str | None) -> Iterator[str]:
    heading, internal = None, 0
    for group, members in _grouped(changes):
        area, topic = (_plain(name or _OTHER) for name in (group.area, group.topic))
        if group.section == INTERNAL:
            internal += len(members)
            continue
        top, under = {
            BREAKING: ("Breaking changes", area),
            BY_AREA: (area, topic.capitalize()),
            UNLABELLED: ("Unlabelled", None),
        }[group.section]
        if top != heading:
            yield f"## {(heading := top)}\n"
        if under:
            yield f"### {under}\n"
        yield from (_entry(change, site) for change in members)
        yield ""
    if internal:
        yield f"Changes that are not user facing, and are left out: {internal}.\n"


def markdown(changes: Sequence[Change], site: str | None) -> str:
    return "\n".join(_markdown_lines(changes, site)) or "Nothing has changed.\n"


def as_json(changes: Sequence[Change], site: str | None) -> str:
    sections: dict[str, list[object]] = {name: [] for name in _SECTIONS}
    for group, members in _grouped(changes):
        entries = [
            {
                "text": change.text,
                "title": change.title,
                "commit": change.commit.sha,
                "number": change.number,
                "url": _url(change, site),
                "authors": change.authors,
                "login": change.login,
                "labels": change.labels,
            }
            for change in members
        ]
        sections[_SECTIONS[group.section]].append(
            {
                "area": group.area or None,
                "topic": group.topic or None,
                "entries": entries,
            }
        )
    return json.dumps({"version": FORMAT_VERSION, **sections}) + "\n"
