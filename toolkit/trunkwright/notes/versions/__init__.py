"""Reads and orders versions, and the tags and changelogs that hold them."""

from typing import TYPE_CHECKING

from trunkwright._on_demand import import_on_demand

if TYPE_CHECKING:
    from trunkwright.notes.versions._calendar import likely_scheme, next_by_calendar
    from trunkwright.notes.versions._changelog import Changelog, changelogs_of, lines_of
    from trunkwright.notes.versions._package import ReleasedPackage, released_package
    from trunkwright.notes.versions._tags import (
        USUAL_FORM,
        Tag,
        form_of,
        last_release,
        later_than,
        tag_names,
    )
    from trunkwright.notes.versions._version import (
        FIRST_VERSION,
        PATTERN,
        Step,
        Version,
        next_prerelease,
        next_release,
        read_version,
        spelled_like,
    )
else:
    __getattr__ = import_on_demand(__name__)

__all__ = [
    "Changelog",
    "FIRST_VERSION",
    "PATTERN",
    "ReleasedPackage",
    "Step",
    "Tag",
    "USUAL_FORM",
    "Version",
    "changelogs_of",
    "form_of",
    "last_release",
    "later_than",
    "likely_scheme",
    "lines_of",
    "next_by_calendar",
    "next_prerelease",
    "next_release",
    "read_version",
    "released_package",
    "spelled_like",
    "tag_names",
]
