"""The `paths` and `branches` filters of a workflow's trigger, by GitHub's rules."""

import re
import string
from collections.abc import Iterable, Iterator, Sequence

from trunkwright.settings._globs import Glob, OneOf, Part, Wildcard

_PIECE = re.compile(
    r"(?P<stars>\*\*/|\*+)|(?:\\(?P<escaped>.)|\[(?P<choice>[^\]]*)\]|(?P<plain>.))"
    r"(?P<count>[?+])?",
    re.DOTALL,
)
_RANGES = (string.ascii_lowercase, string.ascii_uppercase, string.digits)


class UnclearPattern(Exception):
    """GitHub's documentation does not say what it matches."""


def _choices(text: str) -> str:
    def spelled_out(match: re.Match[str]) -> str:
        first, last = match.groups()
        for run in _RANGES:
            if first in run and last in run:
                return run[run.index(first) : run.index(last) + 1] or "-"
        return "-"

    return re.sub("(.)-(.)", spelled_out, text)


def _parts(pattern: str) -> Iterator[Part]:
    for piece in _PIECE.finditer(pattern):
        if stars := piece["stars"]:
            many = Wildcard.FOLDERS if stars == "**/" else Wildcard.ANYTHING
            yield Wildcard.NAME if stars == "*" else many
            continue
        text = piece["escaped"] or piece["plain"] or _choices(piece["choice"])
        is_choice = piece["choice"] is not None
        if piece["plain"] in ("?", "+", "[", "\\") or (
            is_choice and not (text.isascii() and text.isalnum())
        ):
            raise UnclearPattern(pattern)
        if is_choice or piece["count"]:
            yield OneOf(text, piece["count"] == "?", piece["count"] == "+")
        else:
            yield text


def selected(patterns: Sequence[str], names: Iterable[str]) -> Iterator[bool]:
    """For each name, whether the last pattern that matches it is one without `!`."""
    globs = [
        (not pattern.startswith("!"), Glob(_parts(pattern.removeprefix("!"))))
        for pattern in reversed(patterns)
    ]
    if not any(is_plain for is_plain, _ in globs):
        raise UnclearPattern(", ".join(patterns) or "[]")
    for name in names:
        yield next((is_plain for is_plain, glob in globs if glob.matches(name)), False)
