"""The notes as JSON. docs/formats.md defines it."""

import json
from collections.abc import Sequence

from trunkwright.notes.output._groups import grouped, url_of
from trunkwright.notes.sections import Entry, Section

FORMAT_VERSION = 1
_LISTS = {
    Section.BREAKING: "breaking",
    Section.UNLABELLED: "unlabelled",
    Section.INTERNAL: "not_user_facing",
}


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
