"""The entries in the order that the notes are read in, and where each one links to."""

from collections.abc import Iterable
from urllib.parse import urlsplit

from trunkwright.notes.history import Change
from trunkwright.notes.sections import Entry, Place, Section

_AREA_FIRST = (Section.BREAKING, Section.BY_AREA, Section.INTERNAL)


def _order(place: Place) -> tuple[object, ...]:
    area = place.area.lower()
    if place.section in _AREA_FIRST:
        return place.section, not area, area, place.rank, place.topic
    return place.section, place.rank, area


def grouped(entries: Iterable[Entry]) -> list[tuple[Place, list[Entry]]]:
    """An area that is spelled in several ways has one group, under the first."""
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
    """A fork's history links to its parent, but no commit gets to link to another host."""
    host = urlsplit(site).hostname or ""
    # A host with no dot is an alias in somebody's SSH settings.
    return "." not in host or url.split("/")[2].partition(":")[0].lower() == host
