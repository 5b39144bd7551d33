"""JavaScript's regular expressions, for the branch names in labeler.yml.

A pull request chooses its branch's name, and `re` can take for ever on a name that is
made for the expression. So these are matched in the way that globs are.
"""

import re

from trunkwright.settings._glob_steps import (
    FaultyPattern,
    character,
    either,
    followed_by,
    places_of,
    remembered,
    repeated,
)
from trunkwright.settings._globs import Part, Step

MAX_LENGTH = 1000
MAX_DEPTH = 16
_ESCAPE = r"\\(?:x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|.)"
_TOKEN = re.compile(
    rf"{_ESCAPE}|\[(?:\\.|[^\]\\])*\]|\(\?(?:[:=!]|<[=!]|<\w+>)"
    r"|(?:[*+?]|\{[0-9]+,?[0-9]*\})\??|.",
    re.DOTALL,
)
_COUNT = re.compile(r"\{([0-9]+)(,?)([0-9]*)\}")
_MEMBER = re.compile(rf"({_ESCAPE}|.)(?:-({_ESCAPE}|.))?", re.DOTALL)
_SETS = re.compile(r"\\[dDsSwW]")
_SIGNS = {"*": (0, None), "+": (1, None), "?": (0, 1)}
_WORD = re.compile(r"\w", re.ASCII)


def _word_edges(text: str) -> int:
    in_word = places_of(_WORD, text)
    return in_word ^ in_word << 1


_ANCHORS: dict[str, Step] = {
    "^": lambda reached, text: reached & 1,
    "$": lambda reached, text: reached & 1 << len(text),
    r"\b": lambda reached, text: reached & _word_edges(text),
    r"\B": lambda reached, text: reached & ~_word_edges(text),
}


def _everywhere(text: str) -> int:
    return (2 << len(text)) - 1


def _member(token: str) -> str:
    """One character, or a set such as `\\d`, as `re` spells it in a class."""
    if re.fullmatch(r"\\[1-9kc]", token):
        raise FaultyPattern(f"`{token}` is not supported; write out what it stands for")
    if re.fullmatch(r"\\(?:[dDsSwWbfnrtv0]|[xu].+)", token):
        return token
    return re.escape(token[-1])


def _class(token: str) -> str:
    is_negated, members = token[1] == "^", ""
    for first, last in _MEMBER.findall(token[1 + is_negated : -1]):
        dash = r"\-" if _SETS.match(first) or _SETS.match(last) else "-"
        members += _member(first) + (dash + _member(last) if last else "")
    if not members:
        return "(?s:.)" if is_negated else "(?!)"
    return f"[{'^' * is_negated}{members}]"


def _single(token: str) -> Step:
    if token in ("[", "\\"):
        raise FaultyPattern(f"a `{token}` is left open")
    source = _class(token) if token[0] == "[" else f"[{_member(token)}]"
    try:
        return character(re.compile("." if token == "." else source, re.ASCII))
    except re.error as error:
        raise FaultyPattern(error.msg) from None


def _count(token: str) -> tuple[int, int | None] | None:
    if not (count := _COUNT.match(token)):
        return _SIGNS.get(token[0])
    least = int(count[1])
    most = int(count[3]) if count[3] else None if count[2] else least
    if most is not None and most < least:
        raise FaultyPattern(f"the numbers in `{count[0]}` are out of order")
    return least, most


def _group(opening: str, inner: Step) -> Step:
    if opening in ("(?=", "(?!"):
        return followed_by(remembered(inner), opening == "(?=")
    if opening not in ("(?<=", "(?<!"):
        return inner
    once = remembered(inner)

    def behind(reached: int, text: str) -> int:
        ends = once(_everywhere(text), text)
        return reached & (ends if opening == "(?<=" else ~ends)

    return behind


def _read(pattern: str) -> Step:
    # Each group that is still open, with the choices that it has so far.
    groups: list[tuple[str, list[list[Part]]]] = [("", [[]])]
    repeatable: Step | None = None
    for token in _TOKEN.findall(pattern):
        choices, last, repeatable = groups[-1][1], repeatable, None
        if count := _count(token):
            if last is None:
                raise FaultyPattern(
                    f"`{token}` has nothing to repeat; `.*` is any text"
                )
            choices[-1][-1] = repeated(remembered(last), *count)
        elif token == "|":
            choices.append([])
        elif token[0] == "(":
            groups.append((token, [[]]))
            if len(groups) > MAX_DEPTH + 1:
                raise FaultyPattern(f"it is nested more than {MAX_DEPTH} levels deep")
        elif token == ")":
            if len(groups) == 1:
                raise FaultyPattern("a `)` closes nothing")
            repeatable = _group(groups.pop()[0], either(choices))
            groups[-1][1][-1].append(repeatable)
        elif token in _ANCHORS:
            choices[-1].append(_ANCHORS[token])
        else:
            choices[-1].append(repeatable := _single(token))
    if len(groups) > 1:
        raise FaultyPattern("a `(` is left open")
    return either(groups[0][1])


class Regex:
    """Raises FaultyPattern for one that is not valid, or has a backreference."""

    def __init__(self, pattern: str) -> None:
        if len(pattern) > MAX_LENGTH:
            raise FaultyPattern(f"it is longer than {MAX_LENGTH} characters")
        self.size = len(pattern)
        self._step = _read(pattern)

    def matches(self, text: str) -> bool:
        """Anywhere in the text."""
        return bool(self._step(_everywhere(text), text))
