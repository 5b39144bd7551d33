"""File patterns in the format of PyTorch's merge rules."""

import re
from collections.abc import Iterable

_WILDCARDS = {"*": "[^/]*?", "?": "[^/]"}


def pattern_fault(pattern: str) -> str | None:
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
    """The paths that no pattern covers, or that an exclusion does.

    A pattern covers a path when it matches all of it, or one of its parent folders.
    """
    include = _compile(p for p in patterns if not p.startswith("-"))
    exclude = _compile(p[1:] for p in patterns if p.startswith("-"))
    return [path for path in paths if not include.match(path) or exclude.match(path)]
