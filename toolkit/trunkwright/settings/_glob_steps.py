"""Parts for `_globs.py` that a regular expression has too. None of them backtracks."""

import functools
import re
from collections.abc import Iterator, Sequence

from trunkwright.settings._globs import Part, Step, advance, places_in


class FaultyPattern(Exception):
    """Its message says what is wrong."""


def _each(reached: int) -> Iterator[int]:
    while reached:
        yield (place := reached & -reached)
        reached ^= place


def places_of(characters: re.Pattern[str], text: str) -> int:
    return sum(bits for char, bits in places_in(text).items() if characters.match(char))


def character(characters: re.Pattern[str]) -> Step:
    return lambda reached, text: (reached & places_of(characters, text)) << 1


def either(choices: Sequence[Sequence[Part]]) -> Step:
    def step(reached: int, text: str) -> int:
        after = 0
        for parts in choices:
            after |= advance(parts, reached, text)
        return after

    return step


def repeated(once: Step, least: int, most: int | None) -> Step:
    def step(reached: int, text: str) -> int:
        # After as many turns as there are places, a further one changes nothing.
        for _ in range(min(least, len(text) + 1)):
            reached = reached and once(reached, text)
        new, turns = reached, least
        while new and turns != most:
            new = once(new, text) & ~reached
            reached, turns = reached | new, turns + 1
        return reached

    return step


def remembered(inner: Step) -> Step:
    """Works out each place once, so that nested repeats do not multiply their costs."""
    from_place = functools.lru_cache(maxsize=1024)(inner)

    def step(reached: int, text: str) -> int:
        after = 0
        for place in _each(reached):
            after |= from_place(place, text)
        return after

    return step


def followed_by(ahead: Step, is_wanted: bool) -> Step:
    return lambda reached, text: sum(
        place for place in _each(reached) if bool(ahead(place, text)) == is_wanted
    )
