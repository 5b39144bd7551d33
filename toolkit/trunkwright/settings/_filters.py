"""The `paths` and `branches` filters of a workflow's trigger, by GitHub's rules."""

import functools
import re
import string
from collections.abc import Iterable, Sequence

from trunkwright.settings._matching import SlowPattern, TimeBudget, TimedPattern

_PIECE = re.compile(
    r"(?P<stars>\*\*/|\*+)|(?:\\(?P<escaped>.)|\[(?P<choice>[^\]]*)\]|(?P<plain>.))"
    r"(?P<count>[?+])?",
    re.DOTALL,
)
_RANGES = (string.ascii_lowercase, string.ascii_uppercase, string.digits)


class UnclearPattern(Exception):
    """What a workflow's filter matches is not known. The message is the pattern.

    GitHub's documentation does not define it, or else this is a `SlowFilter`.
    """


class SlowFilter(UnclearPattern):
    """A workflow's filter ran out of time on these paths or this branch."""


def _choices(text: str) -> str:
    """Write out the ranges in a `[…]`. One that GitHub does not define leaves a `-`."""

    def spelled_out(match: re.Match[str]) -> str:
        first, last = match.groups()
        for run in _RANGES:
            if first in run and last in run:
                return run[run.index(first) : run.index(last) + 1] or "-"
        return "-"

    return re.sub("(.)-(.)", spelled_out, text)


def _timed(pattern: str) -> TimedPattern:
    """Prepare one of a filter's patterns for matching, or raise `UnclearPattern`."""
    # `texts` has each run of characters that stand for themselves.
    source, texts = "", [""]
    for piece in _PIECE.finditer(pattern):
        if stars := piece["stars"]:
            source += {"*": "[^/]*", "**/": "(?:.*/)?"}.get(stars, ".*")
            texts.append("")
            continue
        text = piece["escaped"] or piece["plain"] or _choices(piece["choice"])
        is_choice = piece["choice"] is not None
        if piece["plain"] in ("?", "+", "[", "\\") or (
            is_choice and not (text.isascii() and text.isalnum())
        ):
            raise UnclearPattern(pattern)
        source += f"[{text}]" if is_choice else re.escape(text)
        source += piece["count"] or ""
        if is_choice or piece["count"]:
            texts.append("")
        else:
            texts[-1] += text
    translate = (lambda: rf"(?s)\A{source}\Z") if texts[1:] else None
    return TimedPattern(pattern, translate, max(texts, key=len))


# A merge asks about one filter for each check. So a time-out is remembered too: it
# costs its time once, and every check gets the same answer.
@functools.lru_cache(maxsize=256)
def _verdicts(
    patterns: tuple[str, ...], names: tuple[str, ...]
) -> tuple[bool, ...] | SlowPattern:
    last_first = [
        (not pattern.startswith("!"), _timed(pattern.removeprefix("!")))
        for pattern in reversed(patterns)
    ]
    if not any(includes for includes, _ in last_first):
        raise UnclearPattern(", ".join(patterns) or "[]")
    budget = TimeBudget()
    try:
        return tuple(
            next(
                (includes for includes, p in last_first if p.matches(n, budget)), False
            )
            for n in names
        )
    except SlowPattern as slow:
        return slow


def selected(patterns: Sequence[str], names: Iterable[str]) -> Sequence[bool]:
    """Return for each name whether the last pattern that matches it has no `!`.

    Raise `UnclearPattern` where that is not known.
    """
    verdicts = _verdicts(tuple(patterns), tuple(names))
    if isinstance(verdicts, SlowPattern):
        raise SlowFilter(verdicts.pattern)
    return verdicts
