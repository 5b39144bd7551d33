"""Finds the release that a commit follows."""

import re
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from trunkwright.notes.history import ask, contains, find, trunk
from trunkwright.notes.versions._version import Version, read_version
from trunkwright.settings import VERSION_MARK

# To answer for all tags at once, git walks the whole history.
_ASKED_SINGLY = 12

# The form of a tag where nothing suggests another.
USUAL_FORM = f"v{VERSION_MARK}"
_VERSION_START = re.compile(r"(?<![0-9])(?<![0-9]\.)(?:[0-9]+\.[0-9]|20[0-9-]{6,8}$)")


class Tag(NamedTuple):
    """A release's tag, with its version."""

    version: Version
    name: str

    @property
    def ref(self) -> str:
        return f"refs/tags/{self.name}"


def tag_names(*conditions: str) -> list[str]:
    """Return the names of the checkout's tags that meet these conditions of git's."""
    listing = ask(
        "for-each-ref", "--format=%(refname:strip=2)", *conditions, "refs/tags"
    )
    return listing.names.split()


def version_tags(form: str, names: Iterable[str]) -> list[Tag]:
    """Return the tags of this form, in version order."""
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
    """Return the tags that `end` cannot follow: those built on it, or on a later trunk."""
    conditions = [f"--contains={mark}" for mark in _marks_of_later_tags(end)]
    later = set(tag_names(*conditions)) if conditions else set()
    return later - set(tag_names("--points-at", end)) if later else later


def last_release(tags: list[Tag], end: str) -> Tag | None:
    """Return the release that `end` follows.

    It need not be in `end`'s history, since many projects tag a release branch. A
    pre-release has to be: on another branch, it is of a line that is yet to come.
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


class TagForms(NamedTuple):
    # The form of new tags.
    own: str
    # The forms that earlier releases may have.
    former: tuple[str, ...] = ()
    # A tag that may be the last release, though it has another form.
    doubtful: str | None = None


def form_of(name: str) -> str | None:
    """Return the form of a tag that ends in a version, such as `v{version}`."""
    start = _VERSION_START.search(name)
    is_version = start and read_version(name[start.start() :])
    return name[: start.start()] + VERSION_MARK if start and is_version else None


def _series(names: Iterable[str]) -> dict[str, list[Tag]]:
    by_form = defaultdict(list)
    for name in names:
        if form := form_of(name):
            by_form[form].append(name)
    return {form: version_tags(form, names) for form, names in by_form.items()}


def forms_of_repository() -> TagForms:
    """Choose the tags' form: that of the highest release, with a `v` or without, or the
    only one in use.
    """
    names = tag_names()
    series = _series(names)
    usual = [
        form
        for form in (USUAL_FORM, VERSION_MARK)
        if form in series
        # Beside versions, a date marks a deployment.
        and (form == USUAL_FORM or not series[form][-1].version.starts_with_year)
    ]
    if not usual:
        if len(series) == 1:
            return TagForms(next(iter(series)))
        others = [tags[-1].name for tags in series.values()]
        others += (name for name in names if re.search("[0-9]_[0-9]", name))
        return TagForms(USUAL_FORM, doubtful=next(iter(others), None))
    own = max(usual, key=lambda form: series[form][-1].version)
    last = series[own][-1]
    higher = [
        t for f, t in series.items() if f not in usual and t[-1].version > last.version
    ]
    # A series that began after the last release may have taken its place.
    heirs = (
        tags[-1].name for tags in higher if all(contains(t.ref, last.ref) for t in tags)
    )
    return TagForms(own, tuple(f for f in usual if f != own), next(heirs, None))


def forms_of_package(name: str, given: str | None, is_whole: bool) -> TagForms:
    """Choose a package's form of tags.

    `given` is the config's, and `is_whole` says that it is all of the repository.
    """
    own, names = given or f"{name}-v{VERSION_MARK}", tag_names()
    if version_tags(own, names):
        return TagForms(own)
    named = re.compile(rf"(.*/)?{re.escape(name)}[-_@/]v?\{{version\}}", re.IGNORECASE)
    series = _series(names)
    found = sorted(filter(named.fullmatch, series), key=lambda form: series[form][-1])
    if found:
        return TagForms(given or found[-1], tuple(found))
    if not (is_whole and series):
        return TagForms(own)
    forms = forms_of_repository()
    return TagForms(given, (forms.own, *forms.former)) if given else forms
