"""Matches paths against wildcards, in time proportional to the pattern times the path.

A pull request chooses its paths, and a regular expression with several wildcards can
cost a power of a path's length. So all the places that a pattern may have reached in a
path are kept as the bits of one number. Each format has its own parser for the parts.
"""

import enum
import functools
from collections.abc import Callable, Iterable
from itertools import groupby
from typing import NamedTuple


class Wildcard(enum.Enum):
    # Any one character but a slash, and any run of those.
    CHARACTER = enum.auto()
    NAME = enum.auto()
    ANYTHING = enum.auto()
    # Nothing, or anything that ends in a slash.
    FOLDERS = enum.auto()
    # The path's end, or a slash and whatever follows it.
    AND_BELOW = enum.auto()


class OneOf(NamedTuple):
    characters: str
    is_optional: bool = False
    repeats: bool = False


# From the places reached in a path, to those that are reached next.
Step = Callable[[int, str], int]
# A string is one literal character.
Part = str | OneOf | Wildcard | Step


@functools.lru_cache(maxsize=4096)
def places_in(path: str) -> dict[str, int]:
    places: dict[str, int] = {}
    for index, character in enumerate(path):
        places[character] = places.get(character, 0) | 1 << index
    return places


def run_through(reached: int, allowed: int) -> int:
    """The addition carries each bit to the end of the run of allowed characters at it."""
    return reached | (((reached & allowed) + allowed) ^ allowed)


def _advance(
    reached: int, part: str | OneOf | Wildcard, places: dict[str, int], end: int
) -> int:
    if isinstance(part, str):
        return (reached & places.get(part, 0)) << 1
    if isinstance(part, OneOf):
        allowed = sum(places.get(character, 0) for character in set(part.characters))
        after = (reached & allowed) << 1
        after = run_through(after, allowed) if part.repeats else after
        return after | reached if part.is_optional else after
    everywhere, slashes = end - 1, places.get("/", 0)
    match part:
        case Wildcard.CHARACTER:
            return (reached & everywhere & ~slashes) << 1
        case Wildcard.NAME:
            return run_through(reached, everywhere & ~slashes)
        case Wildcard.ANYTHING:
            return run_through(reached, everywhere)
        case Wildcard.FOLDERS:
            return reached | (run_through(reached, everywhere) & slashes) << 1
        case Wildcard.AND_BELOW:
            return end if reached & (end | slashes) else 0


def advance(parts: Iterable[Part], reached: int, path: str) -> int:
    places, end = places_in(path), 1 << len(path)
    for part in parts:
        if callable(part):
            reached = part(reached, path)
        else:
            reached = _advance(reached, part, places, end)
        if not reached:
            break
    return reached


class Glob:
    def __init__(self, parts: Iterable[Part]) -> None:
        self._parts = tuple(parts)
        runs = [
            "".join(map(str, run)) if is_text else ""
            for is_text, run in groupby(self._parts, lambda p: isinstance(p, str))
        ]
        # Every path that matches starts with the first, and contains the second.
        self.prefix = runs[0] if runs else ""
        self.longest_text = max(runs, key=len, default="")

    def matches(self, path: str) -> bool:
        if self.longest_text not in path or not path.startswith(self.prefix):
            return False
        start = len(self.prefix)
        return bool(advance(self._parts[start:], 1 << start, path) >> len(path))
