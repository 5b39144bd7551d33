"""Globs as JavaScript's minimatch reads them, for labeler.yml and npm's workspaces."""

import re
from collections.abc import Iterator

from trunkwright.settings._glob_steps import (
    FaultyPattern,
    character,
    either,
    followed_by,
    repeated,
)
from trunkwright.settings._globs import Glob, Part, Wildcard, places_in, run_through

MAX_LENGTH = 4096
MAX_CHOICES = 1000
_MAX_DEPTH = 8
_RANGE = re.compile(r"(-?\d{1,9})\.\.(-?\d{1,9})|([A-Za-z])\.\.([A-Za-z])", re.ASCII)
_TOKEN = re.compile(
    r"\\.|\[[!^]?+\]?+(?:\[:[a-z]+:\]|\\.|[^\]\\])*+\]|[?*+@!]\(|.", re.DOTALL
)
_CLASS_MEMBER = re.compile(r"\[:([a-z]+):\]|\\?(.)(?:-\\?(.))?", re.DOTALL)
_NAMED_CLASSES = {
    "alnum": "a-zA-Z0-9",
    "alpha": "a-zA-Z",
    "digit": "0-9",
    "lower": "a-z",
    "space": r"\s",
    "upper": "A-Z",
    "word": r"\w",
    "xdigit": "0-9a-fA-F",
}
_REPEATS = {"@(": (1, 1), "?(": (0, 1), "*(": (0, None), "+(": (1, None)}


def _range(first: str, last: str) -> list[str]:
    if first.isalpha():
        low, high = sorted(map(ord, (first, last)))
        return list(map(chr, range(low, high + 1)))
    is_padded = any(re.match(r"-?0\d", end) for end in (first, last))
    width = max(len(first), len(last)) if is_padded else 1
    low, high = sorted(map(int, (first, last)))
    return [f"{n:0{width}}" for n in range(low, high + 1)[: MAX_CHOICES + 1]]


def _first_braces(pattern: str) -> tuple[str, list[str], str] | None:
    """The text before the first braces to close that offer choices, those, and the rest."""
    opened: list[list[int]] = []
    for mark in re.finditer(r"\\.|[{,}]", pattern):
        if mark[0] == "{":
            opened.append([mark.start()])
        elif opened and mark[0] == ",":
            opened[-1].append(mark.start())
        elif opened and mark[0] == "}":
            cuts = [*opened.pop(), mark.start()]
            choices = [pattern[a + 1 : b] for a, b in zip(cuts, cuts[1:], strict=False)]
            before, after = pattern[: cuts[0]], pattern[mark.end() :]
            if choices[1:]:
                return before, choices, after
            if ends := _RANGE.fullmatch(choices[0]):
                return before, _range(*filter(None, ends.groups())), after
    return None


def _without_braces(pattern: str) -> list[str]:
    done, waiting, seen = [], [pattern], {pattern}
    while waiting:
        if braces := _first_braces(pattern := waiting.pop()):
            before, choices, after = braces
            new = {before + choice + after for choice in choices} - seen
            seen |= new
            waiting += new
        else:
            done.append(pattern)
        if len(done) + len(waiting) > MAX_CHOICES or len(seen) > 4 * MAX_CHOICES:
            raise FaultyPattern(f"its braces make more than {MAX_CHOICES} choices")
    return done


def _class(token: str) -> Part:
    is_negated, members = token[1] in "!^", ""
    for name, first, last in _CLASS_MEMBER.findall(token[1 + is_negated : -1]):
        if name and name not in _NAMED_CLASSES:
            raise FaultyPattern(f"`[:{name}:]` is not supported; list the characters")
        if name:
            members += _NAMED_CLASSES[name]
        elif first <= (last or first):
            members += f"{re.escape(first)}-{re.escape(last or first)}"
    source = f"(?!/)[{'^' * is_negated}{members}]" if members else "(?!)"
    return character(re.compile(source))


def _not_at_a_dot(reached: int, path: str) -> int:
    return reached & ~places_in(path).get(".", 0)


def _at_end_of_name(reached: int, path: str) -> int:
    return reached & (places_in(path).get("/", 0) | 1 << len(path))


def _folders_without_dots(reached: int, path: str) -> int:
    places = places_in(path)
    slashes = places.get("/", 0)
    allowed = ((1 << len(path)) - 1) & ~(places.get(".", 0) & (slashes << 1 | 1))
    return reached | (run_through(reached, allowed) & slashes) << 1


def _choices(tokens: list[str], start: int) -> tuple[list[list[str]], int] | None:
    """What is between the bars of the group at `start`, and where that group ends."""
    choices: list[list[str]] = [[]]
    depth = 0
    for index, token in enumerate(tokens[start + 1 :], start + 1):
        if token == ")" and not depth:
            return choices, index + 1
        depth += (token in _REPEATS or token == "!(") - (token == ")")
        if token == "|" and not depth:
            choices.append([])
        else:
            choices[-1].append(token)
    return None


def _name_parts(tokens: list[str], hides_dot: bool, depth: int = 0) -> list[Part]:
    """`hides_dot`: a wildcard at the start must not match a dot."""
    parts: list[Part] = []
    index = 0
    while index < len(tokens):
        token, guards = tokens[index], hides_dot and not index
        guard: list[Part] = [_not_at_a_dot] if guards else []
        is_group = token in _REPEATS or token == "!("
        group = _choices(tokens, index) if is_group else None
        index = group[1] if group else index + 1
        if group:
            # Each of these would multiply the cost by the length of the name.
            if depth >= _MAX_DEPTH or (depth and token not in ("@(", "?(")):
                raise FaultyPattern(f"`{token}…)` is not supported inside a group")
            if token == "!(" and token in tokens[index:]:
                raise FaultyPattern("a name can have only one `!(…)`")
            once = either([_name_parts(c, guards, depth + 1) for c in group[0]])
            if token == "!(":
                rest = _name_parts(tokens[index:], False)
                unwanted = followed_by(either([[once, *rest, _at_end_of_name]]), False)
                return [*parts, *guard, unwanted, Wildcard.NAME, *rest]
            parts.append(repeated(once, *_REPEATS[token]))
        elif token[0] in "*?":
            wildcard = Wildcard.NAME if token[0] == "*" else Wildcard.CHARACTER
            parts += (*guard, wildcard, *token[1:])
        elif token[0] == "[" and token[1:]:
            parts += (*(guard if token != "[.]" else ()), _class(token))
        else:
            parts += token[-1] if token[0] == "\\" else token
    return parts


def _parts(pattern: str, matches_dot_files: bool) -> Iterator[Part]:
    names = re.split("/+", pattern)
    if names[-1] == "**":
        names.append("*")
    for index, name in enumerate(names, 1):
        if name == "**":
            yield Wildcard.FOLDERS if matches_dot_files else _folders_without_dots
        else:
            yield from _name_parts(_TOKEN.findall(name), not matches_dot_files)
            yield from "/" if index < len(names) else ""


class Minimatch:
    """Raises FaultyPattern for a glob that is too large, or would be too slow."""

    def __init__(self, pattern: str, matches_dot_files: bool = True) -> None:
        if len(pattern) > MAX_LENGTH:
            raise FaultyPattern(f"it is longer than {MAX_LENGTH} characters")
        plain = pattern.lstrip("!")
        self._is_negated = (len(pattern) - len(plain)) % 2 == 1
        choices = [] if pattern.startswith("#") else _without_braces(plain)
        # In characters, with the braces written out.
        self.size = sum(map(len, choices))
        if self.size > 16 * MAX_LENGTH:
            raise FaultyPattern("its braces make it too long; split it up")
        self._globs = [Glob(_parts(choice, matches_dot_files)) for choice in choices]

    def matches(self, path: str) -> bool:
        for glob in self._globs:
            if glob.matches(path):
                return not self._is_negated
        return self._is_negated
