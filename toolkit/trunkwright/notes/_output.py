"""Writes the notes as Markdown or JSON, with users' text kept as text."""

import functools
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from urllib.parse import urlsplit

from trunkwright.notes.history import Change
from trunkwright.notes.sections import FENCE, Entry, Place, Section, updated_dependency

_AREA_FIRST = (Section.BREAKING, Section.BY_AREA, Section.INTERNAL)

_SPECIAL = re.compile(r"[\\`*_\[\]<>&~|$@#\x00-\x1f\x7f-\x9f\u2028\u2029]")
_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f-\x9f\u2028\u2029]")
_CODE = re.compile(r"((?<!`)(`++).+?(?<!`)\2(?!`))")
# Most titles match this, and need no escaping.
_NEEDS_NOTHING = re.compile(
    r"(?!.*(?i:www)\.)[A-Za-z](?:[A-Za-z0-9 ,.'()/-]++|`[\w .()-]++`(?!`))*+"
)
_BLOCK_START = re.compile(r"[0-9]{0,9}(?=[-+=]|(?<=[0-9])[.)])")

_OTHER = "other"
_CUT = (
    "\n\nThe rest is more than a release can hold. `trunkwright notes` prints it all.\n"
)

FORMAT_VERSION = 1
_LISTS = {
    Section.BREAKING: "breaking",
    Section.UNLABELLED: "unlabelled",
    Section.INTERNAL: "not_user_facing",
}


def _order(place: Place) -> tuple[object, ...]:
    area = place.area.lower()
    if place.section in _AREA_FIRST:
        return place.section, not area, area, place.rank, place.topic
    return place.section, place.rank, area


def grouped(entries: Iterable[Entry]) -> list[tuple[Place, list[Entry]]]:
    """Group the entries by place.

    An area that is spelled in several ways has one group, under the first.
    """
    spellings: dict[Place, list[Entry]] = {}
    groups: dict[tuple[object, ...], tuple[Place, list[Entry]]] = {}
    for entry in entries:
        if (members := spellings.get(place := entry.place)) is None:
            members = spellings[place] = groups.setdefault(_order(place), (place, []))[
                1
            ]
        members.append(entry)
    ordered = (groups[key] for key in sorted(groups))
    return [group for group in ordered if group[0].section is not Section.EXCLUDED]


def url_of(change: Change, site: str | None) -> str | None:
    if change.url and (
        not site or change.url.startswith(site) or _is_near(change.url, site)
    ):
        return change.url
    path = f"pull/{change.number}" if change.number else f"commit/{change.commit.sha}"
    return site and f"{site}/{path}"


def _is_near(url: str, site: str) -> bool:
    """Return whether a link stays on this host.

    A fork's history links to its parent, but no commit gets to link elsewhere.
    """
    host = urlsplit(site).hostname or ""
    # A host with no dot is an alias in somebody's SSH settings.
    return "." not in host or url.split("/")[2].partition(":")[0].lower() == host


def _escape(match: re.Match[str]) -> str:
    # No backslash stops a mention; a space of no width does.
    char = match[0]
    return "@&#8203;" if char == "@" else f"\\{char}" if char.isprintable() else " "


def _escaped(text: str) -> str:
    return _SPECIAL.sub(_escape, text)


def _escaped_line(text: str) -> str:
    """Escape one line, and keep its code spans."""
    if _NEEDS_NOTHING.fullmatch(text):
        return text
    if "`" in text:
        *pieces, rest = _CODE.split(text)
        result = ""
        for before, span in zip(pieces[::3], pieces[1::3], strict=True):
            # GitHub would take the opening backtick for part of a link that touches it.
            word = (result[-200:] + before).rpartition(" ")[2].lower()
            gap = " " if "://" in word or "www." in word else ""
            result += _escaped(before) + gap + _CONTROL.sub(" ", span)
        result += _escaped(rest)
    else:
        result = _escaped(text)
    if not result[:1].isalpha() and (start := _BLOCK_START.match(result)):
        return f"{start[0]}\\{result[start.end():]}"
    return result


def _later_lines(text: str) -> list[str]:
    """Return the lines of a note after its first, as they stand inside a list's item."""
    lines, fence, code = [], "", list[str]()
    for row in text.split("\n"):
        if fence and row.strip().startswith(fence) and not row.strip().strip(fence[0]):
            longest = max(map(len, re.findall("`+", "\n".join(code))), default=0)
            mark = "`" * max(3, longest + 1)
            lines += [mark, *code, mark]
            fence, code = "", []
        elif fence:
            code.append(_CONTROL.sub(" ", row))
        elif opening := FENCE.match(row):
            fence = opening[1]
        else:
            lines.append(
                f"- {_escaped_line(row[2:])}" if row[:2] == "- " else _escaped_line(row)
            )
    return [row and f"  {row}" for row in lines]


_names = functools.cache(_escaped)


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
        rest = "".join(f"\n{row}" for row in _later_lines(more))
    login = f" (@{change.login})" if change.login else ""
    authors = _names(", ".join(change.authors))
    return f"- {lead}{_escaped_line(text)} ({_link(change, site)}) by {authors}{login}{rest}"


def _folded(updates: Sequence[Entry], site: str | None) -> str:
    """List each updated dependency once, at its last version, with all its pull requests."""
    words: dict[str, str] = {}
    links: dict[str, list[str]] = {}
    for entry in updates:
        name, version = updated_dependency(entry.text) or (entry.text, None)
        words[name] = (
            f"`{name}` to {_escaped(version)}" if version else _escaped_line(name)
        )
        links.setdefault(name, []).append(_link(entry.change, site))
    parts = (f"{words[name]} ({', '.join(links[name])})" for name in words)
    return f"- {len(updates)} dependency updates: {'; '.join(parts)}"


def _headings(place: Place) -> tuple[str, str]:
    """Return the section's heading, and the one under it."""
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
        yield f"{mark} {_escaped_line(top)}\n"
        for under, members in parts.items():
            if under and parts.keys() != {"", _OTHER}:
                yield f"{mark}# {_escaped_line(under)}\n"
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


def _fields(entry: Entry, site: str | None) -> dict[str, object]:
    change = entry.change
    fields: dict[str, object] = {
        "text": entry.text,
        "title": change.title,
        "commit": change.commit.sha,
        "number": change.number,
        "url": url_of(change, site),
        "authors": change.authors,
        "login": change.login,
        "labels": change.labels or (),
    }
    if change.is_first_contribution:
        fields["first_contribution"] = True
    return fields


def as_json(entries: Sequence[Entry], site: str | None) -> str:
    names = ("breaking", "changes", "unlabelled", "not_user_facing")
    lists: dict[str, list[object]] = {name: [] for name in names}
    for place, members in grouped(entries):
        lists[_LISTS.get(place.section, "changes")].append(
            {
                "area": place.area or None,
                "topic": place.topic or None,
                "entries": [_fields(entry, site) for entry in members],
            }
        )
    return json.dumps({"version": FORMAT_VERSION, **lists}, check_circular=False) + "\n"
