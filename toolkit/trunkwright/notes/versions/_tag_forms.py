"""Works out the form of a package's tags from those that the repository has."""

import re
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from trunkwright.notes.history import contains
from trunkwright.notes.versions._tags import Tag, tag_names, version_tags
from trunkwright.notes.versions._version import read_version
from trunkwright.settings import VERSION_MARK

USUAL = f"v{VERSION_MARK}"
_VERSION_START = re.compile(r"(?<![0-9])(?<![0-9]\.)(?:[0-9]+\.[0-9]|20[0-9-]{6,8}$)")


class TagForms(NamedTuple):
    # That of new tags.
    own: str
    # Those that earlier releases may have.
    former: tuple[str, ...] = ()
    # A tag that may be the last release, though it has another form.
    doubtful: str | None = None


def form_of(name: str) -> str | None:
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
    """Go on as the highest release did, with a `v` or without, or by the only form in use."""
    names = tag_names()
    series = _series(names)
    usual = [
        form
        for form in (USUAL, VERSION_MARK)
        if form in series
        # Beside versions, a date marks a deployment.
        and (form == USUAL or not series[form][-1].version.starts_with_year)
    ]
    if not usual:
        if len(series) == 1:
            return TagForms(next(iter(series)))
        others = [tags[-1].name for tags in series.values()]
        others += (name for name in names if re.search("[0-9]_[0-9]", name))
        return TagForms(USUAL, doubtful=next(iter(others), None))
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
    """`given` is the config's form, and `is_whole` says that it is all of the repository."""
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
