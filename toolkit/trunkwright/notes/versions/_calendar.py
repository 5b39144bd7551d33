"""Versions that are made of a date, such as 2030.1.0."""

import re
from collections.abc import Sequence
from datetime import date

from trunkwright.notes.history import date_of
from trunkwright.notes.versions._tags import Tag
from trunkwright.notes.versions._version import Version, version_of

_COUNTER = ".MICRO"
# A smaller number is more likely to have been counted up to.
_FIRST_SHORT_YEAR = 10
_MOST_COMPARED = 4


def _fields(day: date) -> dict[str, str]:
    padded = {"YYYY": "%Y", "YY": "%y", "0M": "%m", "0D": "%d"}
    plain = {"MM": str(day.month), "DD": str(day.day)}
    return {name: day.strftime(form) for name, form in padded.items()} | plain


def _day_of(commit: str) -> date:
    return date.fromisoformat(date_of(commit))


def next_by_calendar(scheme: str, last: Version | None, commit: str) -> Version:
    """Name the commit's date. A further release for the same date counts up."""
    if scheme.endswith(".0"):
        counted = next_by_calendar(scheme.removesuffix(".0"), last, commit)
        return counted if last and counted == last.final else version_of(f"{counted}.0")
    fields = _fields(_day_of(commit))
    text = re.sub(
        "|".join(fields), lambda m: fields[m[0]], scheme.removesuffix(_COUNTER)
    )
    dated = version_of(text)
    width = dated.width
    if last and last.numbers[:width] >= dated.numbers[:width]:
        if last.is_prerelease:
            return last.final
        kept = re.match(rf"[0-9]+([.-][0-9]+){{0,{width - 1}}}", last.text)
        return version_of(f"{kept[0] if kept else text}.{last.numbers[width] + 1}")
    # Straight after the year, the counter numbers that year's releases.
    return (
        version_of(f"{text}.{int(width == 1)}") if scheme.endswith(_COUNTER) else dated
    )


def likely_scheme(tags: Sequence[Tag]) -> str | None:
    """Guess the calendar that the tags follow. Return None if they follow none."""
    last = tags[-1].version
    if not last.starts_with_year:
        firsts = {tag.version.numbers[0]: tag for tag in reversed(tags)}
        if last.numbers[0] < _FIRST_SHORT_YEAR or any(
            major != _day_of(firsts[major].ref).year % 100 for major in list(firsts)[:2]
        ):
            return None
    if len(str(last.numbers[0])) == len("YYYYMMDD"):
        return "YYYY0M0D"
    # One tag may have its month's number by chance.
    days = {tag.version: _day_of(tag.ref) for tag in tags[-_MOST_COMPARED:]}
    is_padded = any(re.search("[.-]0[0-9]", tag.version.text) for tag in tags)
    names = ["YYYY" if last.starts_with_year else "YY"]
    if all(version.numbers[1] == day.month for version, day in days.items()):
        names.append("0M" if is_padded else "MM")
        if all(abs(version.numbers[2] - day.day) <= 1 for version, day in days.items()):
            names.append("0D" if is_padded else "DD")
    dated = ("-" if "-" in last.final.text else ".").join(names)
    return dated + "".join([_COUNTER, ".0"][: last.width - len(names)])
