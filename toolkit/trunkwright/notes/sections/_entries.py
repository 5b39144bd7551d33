"""Gives each change its words and its place, from the first source that has one.

The sources are our release labels, `.github/release.yml`, and then the title.
"""

import enum
import functools
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from trunkwright._release_labels import (
    NOT_USER_FACING,
    is_breaking_label,
    place_of,
    says_breaking,
)
from trunkwright.notes.history import Change, bare_title, has_backport_title
from trunkwright.notes.sections._note import breaking_footer, release_note
from trunkwright.notes.sections._titles import (
    Kind,
    Title,
    is_dependency_update,
    read_title,
)
from trunkwright.notes.versions import Step
from trunkwright.settings import Categories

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
_KINDS = list(Kind)
_IS_FEATURE = re.compile(r"feature|enhancement|semver\W+minor", re.IGNORECASE)


class Section(enum.IntEnum):
    """The sections of the notes, in their order."""

    BREAKING = enum.auto()
    BY_AREA = enum.auto()
    BY_CATEGORY = enum.auto()
    BY_KIND = enum.auto()
    BY_TAG = enum.auto()
    DEPENDENCIES = enum.auto()
    # The `*` of release.yml, for a change whose labels are not known.
    CATCH_ALL = enum.auto()
    UNLABELLED = enum.auto()
    INTERNAL = enum.auto()
    EXCLUDED = enum.auto()


class Place(NamedTuple):
    """Where an entry stands in the notes."""

    section: Section
    area: str = ""
    topic: str = ""
    # Among its neighbours: the topics of an area, or the categories, or the kinds.
    rank: int = 0


@dataclass(slots=True)
class Entry:
    """One change as the notes show it: its words, its place, and how far it moves the version."""

    change: Change
    text: str
    place: Place
    step: Step
    # It can share a line with others of its kind.
    is_dependency_update: bool = False

    @property
    def is_listed(self) -> bool:
        return self.place.section < Section.INTERNAL


def step_of(entries: Iterable[Entry]) -> Step:
    """Return how far these entries move the version."""
    return max((entry.step for entry in entries), default=Step.NONE)


def _rank(topic: str) -> int:
    known = (i for i, start in enumerate(_TOPICS) if topic.startswith(start))
    return next(known, len(_TOPICS) + (not topic))


@functools.cache
def _by_labels(labels: tuple[str, ...], kind: Kind | None) -> tuple[Place, Step] | None:
    place = place_of(labels)
    if not (place.areas or place.topics):
        return None
    breaking = list(filter(says_breaking, place.topics))
    topics = place.topics or ([kind.value] if kind else [])
    topic = min(breaking or topics, key=_rank, default="")
    section = Section.INTERNAL if NOT_USER_FACING in place.topics else Section.BY_AREA
    is_feature = section is Section.BY_AREA and any(map(_IS_FEATURE.search, topics))
    area = min(place.areas, default="")
    if breaking:
        return Place(Section.BREAKING, area, topic, _rank(topic)), Step.MAJOR
    step = Step.MINOR if is_feature else Step.PATCH
    return Place(section, area, topic, _rank(topic)), step


_has_breaking_label = functools.cache(
    lambda labels: any(map(is_breaking_label, labels))
)


def _by_category(change: Change, categories: Categories) -> Place | None:
    labels = {label.lower() for label in change.labels or ()}
    author = change.login or change.authors[0]
    if categories.exclude.covers(labels, author):
        return Place(Section.EXCLUDED)
    if category := categories.first_for(labels, author):
        section = Section.CATCH_ALL if change.labels is None else Section.BY_CATEGORY
        return Place(section, "", category.title, categories.categories.index(category))
    # Each category that would have taken it has excluded it.
    is_wanted = any({"*", *labels} & c.labels for c in categories.categories)
    return Place(Section.EXCLUDED) if is_wanted else None


def _by_title(title: Title, is_update: bool) -> Place:
    kind = title.kind
    if is_update and kind in (None, Kind.INTERNAL, Kind.DEPENDENCY):
        return Place(Section.DEPENDENCIES, "", Kind.DEPENDENCY.value)
    if kind in (Kind.INTERNAL, Kind.RELEASE):
        return Place(Section.INTERNAL, title.scope, NOT_USER_FACING)
    if kind:
        return Place(Section.BY_KIND, title.scope, kind.value, _KINDS.index(kind))
    return Place(Section.BY_TAG if title.scope else Section.UNLABELLED, title.scope)


def _with_branch(title: Title, change: Change) -> Title:
    """Give a merge whose own title says nothing the weightiest kind in its branch."""
    kinds, is_breaking = [], title.is_breaking
    for commit in change.inner:
        subject, _, body = commit.message.partition("\n")
        inner = read_title(subject)
        is_breaking |= inner.is_breaking or bool(
            inner.kind and breaking_footer(body, True)
        )
        kinds += [inner.kind] if inner.kind in (Kind.FEATURE, Kind.FIX) else []
    kind = min(kinds, key=_KINDS.index, default=None)
    return title._replace(kind=kind, is_breaking=is_breaking)


def _lineage(change: Change | None) -> Iterator[Change]:
    while change:
        yield change
        change = change.original


def _words(change: Change) -> tuple[Title, str | None, str | None]:
    """Return its title, its note and its breaking footer. A backport has its original's."""
    is_backport = change.original or has_backport_title(change.title)
    title = read_title(bare_title(change.title) if is_backport else change.title)
    note = footer = None
    for source in _lineage(change) if change.original else (change,):
        note = note or release_note(source.description)
        footer = footer or breaking_footer(source.description, title.kind is not None)
        if source is not change and not (title.kind or title.scope):
            title = read_title(bare_title(source.title))._replace(text=title.text)
    return title, note, footer


def _entry(change: Change, categories: Categories | None) -> Entry:
    title, note, footer = _words(change)
    labels = change.labels or ()
    if change.inner and change.number and not (title.kind or labels):
        title = _with_branch(title, change)
    is_update = not note and is_dependency_update(title, change.authors[0])
    # An update's description quotes the notes of the dependency.
    footer = None if is_update and not title.is_breaking else footer
    is_breaking = title.is_breaking or bool(footer) or _has_breaking_label(labels)
    step = Step.MINOR if title.kind is Kind.FEATURE else Step.PATCH
    labelled = _by_labels(labels, title.kind)
    category = _by_category(change, categories) if categories and not labelled else None
    if labelled:
        place, step = labelled
    elif category and category.section is not Section.CATCH_ALL:
        place = category
        is_breaking |= says_breaking(place.topic)
        step = Step.MINOR if _IS_FEATURE.search(place.topic) else step
    else:
        place = _by_title(title, is_update)
        place = category if category and place.section is Section.UNLABELLED else place
    # A scope that no heading shows stays in the text.
    is_shown = not title.scope or title.scope.lower() == place.area.lower() or is_update
    text = note or (title.text if is_shown else f"{title.scope}: {title.text}")
    if footer and footer not in text:
        text += f"\n\n{footer}"
    if is_breaking and place.section is not Section.EXCLUDED:
        place = place._replace(section=Section.BREAKING)
    if is_breaking:
        step = Step.MAJOR
    elif title.kind is Kind.RELEASE:
        step = Step.NONE
    return Entry(change, text, place, step, is_update and not is_breaking)


def entries_of(changes: Iterable[Change], categories: Categories | None) -> list[Entry]:
    """Return an entry for each change."""
    entries = []
    for change in changes:
        if change.original:
            _inherit(change)
        entries.append(_entry(change, categories))
    return entries


def _inherit(backport: Change) -> None:
    """Give a backport its original's authors and labels."""
    sources = list(_lineage(backport))
    backport.labels = next((c.labels for c in sources if c.labels), backport.labels)
    if len(sources[-1].commit.parents) < 2:
        backport.authors = sources[-1].authors
        backport.login = sources[-1].login
