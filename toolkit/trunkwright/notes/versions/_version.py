"""Versions as SemVer and as Python spell them, their order, and the next one."""

import enum
import re
from collections.abc import Sequence
from dataclasses import dataclass, field

_NUMBER = "[0-9]{1,18}"
# Python's `1.0rc1` and `1.0.post1`, or whatever SemVer allows after a hyphen.
_SUFFIX = (
    rf"(?:[._]?(?:alpha|beta|preview|pre|rc|dev|post|a|b|c)\.?(?:{_NUMBER})?)+"
    r"|-[0-9a-z][0-9a-z.-]*"
)
# A regular expression for a version.
PATTERN = rf"({_NUMBER}(?:\.{_NUMBER}){{0,3}})({_SUFFIX})?(?:\+[0-9a-z.-]+)?"
_VERSION = re.compile(PATTERN, re.IGNORECASE)
_DATE = re.compile(r"(20[0-9]{2}-[01][0-9]-[0-3][0-9](?:\.[0-9]{1,18})?)()")
_PARTS = re.compile("[0-9]{1,18}|[a-z]+")
# A development release comes before an alpha.
_SPELLINGS = {"dev": "", "alpha": "a", "beta": "b", "c": "rc"}


class Step(enum.IntEnum):
    """How far a change moves the version."""

    NONE = 0
    PATCH = 1
    MINOR = 2
    MAJOR = 3


@dataclass(frozen=True, order=True)
class Version:
    """A version, which sorts as SemVer and Python sort it."""

    numbers: tuple[int, int, int, int]
    # -1 before the release of those numbers, and 1 after it.
    stage: int
    parts: tuple[tuple[bool, int, str], ...]
    text: str = field(compare=False)
    # How many numbers the text has, and what follows them.
    width: int = field(compare=False)
    suffix: str = field(compare=False)

    def __str__(self) -> str:
        return self.text

    @property
    def is_prerelease(self) -> bool:
        return self.stage < 0

    @property
    def final(self) -> "Version":
        """The release that a pre-release leads to."""
        return (
            version_of(self.text.removesuffix(self.suffix))
            if self.is_prerelease
            else self
        )

    @property
    def starts_with_year(self) -> bool:
        return bool(
            re.fullmatch("20[0-9]{2}([01][0-9]([0-3][0-9])?)?", str(self.numbers[0]))
        )


def read_version(text: str) -> Version | None:
    """Parse a version, or return None if the text is none."""
    if not (match := _DATE.fullmatch(text) or _VERSION.fullmatch(text)):
        return None
    numbers = list(map(int, re.split("[.-]", match[1])))
    major, minor, patch, fourth, *_ = (*numbers, 0, 0, 0)
    words = _PARTS.findall((match[2] or "").lower())
    parts = tuple(
        (False, int(w), "") if w.isdigit() else (True, 0, _SPELLINGS.get(w, w))
        for w in words
    )
    stage = 0 if not words else 1 if words[0] == "post" else -1
    suffix = text[match.end(1) :]
    return Version(
        (major, minor, patch, fourth), stage, parts, text, len(numbers), suffix
    )


def version_of(text: str) -> Version:
    version = read_version(text)
    assert version is not None
    return version


# The version of a first release.
FIRST_VERSION = version_of("0.1.0")


def next_release(last: Version, step: Step) -> Version:
    """Return the release that this step leads to from the last version."""
    major, minor, patch, fourth = last.numbers
    if step is Step.MAJOR and major == 0:
        step = Step.MINOR
    # A pre-release has taken its step already, unless the changes need a larger one.
    moves = not last.is_prerelease
    if step is Step.MAJOR:
        major, minor, patch = major + bool(moves or minor or patch), 0, 0
    elif step is Step.MINOR:
        minor, patch = minor + bool(moves or patch), 0
    else:
        patch += moves or bool(fourth)
    return version_of(f"{major}.{minor}.{patch}")


def spelled_like(earlier: Sequence[Version], release: Version, step: Step) -> Version:
    """Give the release as many numbers as the project does. `earlier` is in order."""
    last, (major, minor, patch, _) = earlier[-1], release.numbers
    if last.is_prerelease and last.final == release:
        return last.final
    if all(version.width == 4 for version in earlier[-2:]):
        if step > Step.PATCH:
            return version_of(f"{release}.0")
        *kept, fourth = last.numbers
        return version_of(
            ".".join(map(str, (*kept, fourth + (not last.is_prerelease))))
        )
    firsts = [version for version in earlier if not version.numbers[2]]
    is_short = firsts and firsts[-1].width == 2 and not patch
    return version_of(f"{major}.{minor}") if is_short else release


def next_prerelease(release: Version, last: Version | None, word: str) -> Version:
    """Return the next pre-release.

    It follows `last`, spelled like it, if that leads to the same release.
    """
    first = version_of(f"{release}-{word}.1")
    if not last or last.numbers != release.numbers:
        return first
    if last.parts[:1] != first.parts[:1]:
        as_in_python = read_version(first.text.replace(f"-{word}.", word))
        return first if "-" in last.text else as_in_python or first
    text = last.text.partition("+")[0]
    if len(last.parts) == 2 and (count := re.search("[0-9]+$", text)):
        return version_of(f"{text[: count.start()]}{int(count[0]) + 1}")
    taken = [number for is_word, number, _ in last.parts[1:2] if not is_word]
    return version_of(f"{first.text[:-1]}{sum(taken) + 1}")
