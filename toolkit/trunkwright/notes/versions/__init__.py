"""Versions, and the tags and files that hold them."""

from typing import TYPE_CHECKING

from trunkwright._on_demand import import_on_demand

if TYPE_CHECKING:
    from trunkwright.notes.versions._changelog import Changelog, changelogs_of, lines_of
    from trunkwright.notes.versions._package import ReleasedPackage, released_package
    from trunkwright.notes.versions._tag_forms import form_of
    from trunkwright.notes.versions._tags import (
        Tag,
        last_release,
        later_than,
        tag_names,
    )
    from trunkwright.notes.versions._undeclared import undeclared_breaks
    from trunkwright.notes.versions._upcoming import Upcoming
    from trunkwright.notes.versions._version import PATTERN, Step, Version, read_version
else:
    __getattr__ = import_on_demand(__name__)

__all__ = [
    "Changelog",
    "PATTERN",
    "ReleasedPackage",
    "Step",
    "Tag",
    "Upcoming",
    "Version",
    "changelogs_of",
    "form_of",
    "last_release",
    "later_than",
    "lines_of",
    "read_version",
    "released_package",
    "tag_names",
    "undeclared_breaks",
]
