"""Finds the release that a commit follows."""

from collections.abc import Iterable
from typing import NamedTuple

from trunkwright.notes.history import ask, contains, find, trunk
from trunkwright.notes.versions._version import Version, read_version
from trunkwright.settings import VERSION_MARK

# To answer for all tags at once, git walks the whole history.
_ASKED_SINGLY = 12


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


def _marks_of_later_tags(end: str) -> list[str]:
    """Return commits that no tag has which `end` follows: itself, and a later trunk."""
    if not (tip := trunk()):
        return [end]
    lacking = ask("rev-list", "--first-parent", f"{end}..{tip}", "--").names.split()
    return [end, lacking[-1]] if lacking else []


def later_than(end: str) -> set[str]:
    """The tags that `end` cannot follow: those built on it, or on a later trunk."""
    conditions = [f"--contains={mark}" for mark in _marks_of_later_tags(end)]
    later = set(tag_names(*conditions)) if conditions else set()
    return later - set(tag_names("--points-at", end)) if later else later


def last_release(tags: list[Tag], end: str) -> Tag | None:
    """It need not be in `end`'s history, since many projects tag a release branch.

    A pre-release has to be: on another branch, it is of a line that is yet to come.
    """
    marks = _marks_of_later_tags(end) if tags else []
    for tag in reversed(tags[-_ASKED_SINGLY:]):
        if tag.version.is_prerelease:
            if contains(end, tag.ref):
                return tag
        elif not any(contains(tag.ref, m) for m in marks) or find(tag.ref) == end:
            return tag
    if not (rest := tags[:-_ASKED_SINGLY]):
        return None
    later = later_than(end)
    if prereleases := {tag.name for tag in rest if tag.version.is_prerelease}:
        later |= prereleases - set(tag_names("--merged", end))
    return next((tag for tag in reversed(rest) if tag.name not in later), None)
