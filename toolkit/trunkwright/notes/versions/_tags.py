"""Finds the release that a commit follows."""

from collections.abc import Iterable
from typing import NamedTuple

from trunkwright.notes.history._commits import ask, trunk
from trunkwright.notes.versions._version import Version, read_version
from trunkwright.settings._packages import VERSION_MARK


class Tag(NamedTuple):
    version: Version
    name: str

    @property
    def ref(self) -> str:
        return f"refs/tags/{self.name}"


def tag_names(*conditions: str) -> list[str]:
    listing = ask(
        "for-each-ref", "--format=%(refname:strip=2)", *conditions, "refs/tags"
    )
    return listing.names.split()


def version_tags(form: str, names: Iterable[str]) -> list[Tag]:
    """Those of the form, in version order."""
    before, _, after = form.partition(VERSION_MARK)
    tags = sorted(
        Tag(version, name)
        for name in names
        if name.startswith(before)
        and name.endswith(after)
        and (version := read_version(name[len(before) : len(name) - len(after)]))
    )
    # Beside `v1.2.0`, a tag such as `v1` or `v1.2` follows the releases and is none.
    if all(tag.version.width == 1 for tag in tags):
        return tags
    whole = {tag.version for tag in tags if tag.version.width > 2}
    return [
        tag
        for tag in tags
        if tag.version.width > 2
        or (tag.version.width == 2 and tag.version not in whole)
    ]


def later_than(end: str) -> set[str]:
    """The tags that `end` cannot follow: those built on it, or on a later trunk."""
    later = set(tag_names("--contains", end))
    if tip := trunk():
        lacking = ask("rev-list", "--first-parent", f"{end}..{tip}", "--").names.split()
        if not lacking:
            return set()
        later.update(tag_names("--contains", lacking[-1]))
    return later - set(tag_names("--points-at", end)) if later else later


def last_release(tags: list[Tag], end: str) -> Tag | None:
    """It need not be in `end`'s history, since many projects tag a release branch.

    A pre-release has to be: on another branch, it is of a line that is yet to come.
    """
    later = later_than(end) if tags else set()
    if prereleases := {tag.name for tag in tags if tag.version.is_prerelease}:
        later |= prereleases - set(tag_names("--merged", end))
    return next((tag for tag in reversed(tags) if tag.name not in later), None)
