"""File patterns in the format of PyTorch's merge rules."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import accumulate, filterfalse

_WILDCARDS = {"*": "[^/]*?", "?": "[^/]"}


def pattern_fault(pattern: str) -> str | None:
    """Say what is wrong with a pattern, if anything is."""
    if unsupported := re.search(r"[{}\[\]()\\]", pattern):
        return f"`{unsupported[0]}` is not supported; the wildcards are *, ** and ?"
    if pattern.startswith("!"):
        return "an exclusion starts with -, not with !"
    if not _trim(pattern.removeprefix("-")):
        return "it names no path"
    return None


def _trim(pattern: str) -> str:
    return pattern.strip().removeprefix("./").strip("/")


def _translate(pattern: str) -> str:
    first, *rest = (
        "".join(_WILDCARDS.get(char) or re.escape(char) for char in piece)
        for piece in re.split(r"\*\*+", _trim(pattern))
    )
    # The earliest match of a middle piece is always the best one. Committing to it
    # keeps a long path from costing a power of its length.
    middle = "".join(f"(?>.*?{piece})" for piece in rest[:-1])
    if rest:
        return f"(?>{first}){middle}.*{rest[-1]}"
    return first


def _compile(patterns: Iterable[str]) -> re.Pattern[str]:
    choices = "|".join(map(_translate, patterns)) or "(?!)"
    return re.compile(rf"(?:{choices})(?:/|\Z)", re.DOTALL)


def uncovered(patterns: tuple[str, ...], paths: Iterable[str]) -> list[str]:
    """Return the paths that no pattern covers, or that an exclusion does.

    A pattern covers a path when it matches all of it, or one of its parent folders.
    """
    include = _compile(p for p in patterns if not p.startswith("-"))
    exclude = _compile(p[1:] for p in patterns if p.startswith("-"))
    return [path for path in paths if not include.match(path) or exclude.match(path)]


class PathIndex:
    """Tries many lists of patterns on many paths, without trying each on every path."""

    def __init__(self, paths: Iterable[str]) -> None:
        self._paths = sorted(paths)

    @cached_property
    def _joined(self) -> tuple[str, list[int]]:
        """The paths as one text to search, and where each starts in it."""
        return "".join(self._paths), [0, *accumulate(map(len, self._paths))]

    def _candidates(self, pattern: str) -> Iterator[str]:
        """Yield the paths that start as the pattern does, and have its rarest text."""
        prefix, *pieces = re.split(r"[*?]+", _trim(pattern))
        index, stop = (
            bisect(self._paths, prefix, key=lambda path: path[: len(prefix)])
            for bisect in (bisect_left, bisect_right)
        )
        if not any(pieces):
            yield from self._paths[index:stop]
            return
        text, starts = self._joined
        first, end = starts[index], starts[stop]
        pieces = sorted(filter(None, pieces), key=len, reverse=True)
        # A sample is enough to tell a piece that nearly every path has.
        sample = self._paths[index : stop : (stop - index) // 64 + 1]
        rarest = min(pieces, key=lambda piece: sum(piece in path for path in sample))
        while (found := text.find(rarest, first, end)) >= 0:
            index = bisect_right(starts, found)
            yield self._paths[index - 1]
            first = starts[index]

    def covered(self, patterns: Sequence[str]) -> Iterator[str]:
        """Yield the paths that the patterns cover. One may come more than once."""
        exclude = _compile(p[1:] for p in patterns if p.startswith("-"))
        for pattern in (p for p in patterns if not p.startswith("-")):
            included = filter(_compile([pattern]).match, self._candidates(pattern))
            yield from filterfalse(exclude.match, included)

    def has_covered(self, patterns: Sequence[str]) -> bool:
        """Return whether the patterns cover any of the paths."""
        return next(self.covered(patterns), None) is not None
