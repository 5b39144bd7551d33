"""The notes as Markdown."""

import functools
import re
from collections.abc import Iterator, Sequence

from trunkwright.notes.history import Change
from trunkwright.notes.output import _text
from trunkwright.notes.output._groups import grouped, url_of
from trunkwright.notes.sections import FENCE, Entry, Place, Section, updated_dependency

_OTHER = "other"
_CUT = (
    "\n\nThe rest is more than a release can hold. `trunkwright notes` prints it all.\n"
)
_names = functools.cache(_text.plain)


def reference(change: Change) -> str:
    return f"#{change.number}" if change.number else change.commit.sha[:12]


def is_mentioned(change: Change, text: str) -> bool:
    """Return whether the text names its pull request or its commit."""
    number = change.number and re.search(rf"(?:#|/pull/){change.number}\b", text)
    return bool(number) or change.commit.sha[:7] in text


def _link(change: Change, site: str | None) -> str:
    url = url_of(change, site)
    return f"[{reference(change)}]({url})" if url else reference(change)


def item(entry: Entry, site: str | None, lead: str = "") -> str:
    change, text, rest = entry.change, entry.text, ""
    if "\n" in text:
        # A list or a piece of code cannot be the entry's own line.
        if text.startswith("- ") or FENCE.match(text.partition("\n")[0]):
            text = f"{change.title}\n{text}"
        text, _, more = text.partition("\n")
        rest = "".join(f"\n{row}" for row in _text.later_lines(more))
    login = f" (@{change.login})" if change.login else ""
    authors = _names(", ".join(change.authors))
    return (
        f"- {lead}{_text.line(text)} ({_link(change, site)}) by {authors}{login}{rest}"
    )


def _folded(updates: Sequence[Entry], site: str | None) -> str:
    """Each dependency once, at its last version, with all its pull requests."""
    words: dict[str, str] = {}
    links: dict[str, list[str]] = {}
    for entry in updates:
        name, version = updated_dependency(entry.text) or (entry.text, None)
        words[name] = (
            f"`{name}` to {_text.plain(version)}" if version else _text.line(name)
        )
        links.setdefault(name, []).append(_link(entry.change, site))
    parts = (f"{words[name]} ({', '.join(links[name])})" for name in words)
    return f"- {len(updates)} dependency updates: {'; '.join(parts)}"


def _headings(place: Place) -> tuple[str, str]:
    """The section's, and the one under it."""
    match place.section:
        case Section.BREAKING:
            return "Breaking changes", place.area or _OTHER
        case Section.BY_AREA:
            return place.area or _OTHER, (place.topic or _OTHER).capitalize()
        case Section.BY_CATEGORY | Section.CATCH_ALL:
            return place.topic, ""
        case Section.BY_TAG:
            return place.area, ""
        case Section.UNLABELLED:
            return "Unlabelled", ""
    return place.topic.capitalize(), ""


def _items(entries: Sequence[Entry], site: str | None) -> Iterator[str]:
    updates = [entry for entry in entries if entry.is_dependency_update]
    for entry in entries:
        if not (entry.is_dependency_update and len(updates) > 1):
            place = entry.place
            has_scope = place.area and place.section is Section.BY_KIND
            yield item(entry, site, f"**{_names(place.area)}:** " if has_scope else "")
    if len(updates) > 1:
        yield _folded(updates, site)


def _lines(entries: Sequence[Entry], site: str | None, mark: str) -> Iterator[str]:
    # Two sources may call a section the same.
    sections: dict[str, tuple[str, dict[str, list[Entry]]]] = {}
    internal = 0
    for place, members in grouped(entries):
        if place.section is Section.INTERNAL:
            internal += len(members)
        else:
            top, under = _headings(place)
            parts = sections.setdefault(top.lower(), (top, {"": []}))[1]
            parts.setdefault(under, []).extend(members)
    for top, parts in sections.values():
        yield f"{mark} {_text.line(top)}\n"
        for under, members in parts.items():
            if under and parts.keys() != {"", _OTHER}:
                yield f"{mark}# {_text.line(under)}\n"
            if members:
                yield from _items(members, site)
                yield ""
    if firsts := [e.change for e in entries if e.change.is_first_contribution]:
        yield f"{mark} New contributors\n"
        for change in firsts:
            yield f"- @{change.login} made their first contribution in {_link(change, site)}"
        yield ""
    if internal:
        yield f"Changes that are not user facing, and are left out: {internal}.\n"


def markdown(entries: Sequence[Entry], site: str | None, level: int = 2) -> str:
    return "\n".join(_lines(entries, site, "#" * level)) or "Nothing has changed.\n"


def cut_to(length: int, notes: str) -> str:
    if len(notes) <= length:
        return notes
    return notes[: length - len(_CUT)].rpartition("\n")[0] + _CUT
