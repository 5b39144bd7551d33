"""Matches JavaScript's globs and regular expressions, within a limit of time.

A pull request chooses its paths and its branch's name, and can choose one on which a
pattern backtracks for ever. So wcmatch only translates a glob, and `regex` runs it,
since that library can time out. Each is imported when a pattern first needs it.
"""

import functools
import re
import time
from collections.abc import Callable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import regex

MAX_GLOB_LENGTH = 4096
MAX_CHOICES = 1000
MAX_REGEX_LENGTH = 1000
MAX_REGEX_DEPTH = 16
# `regex` writes `a{3}` out as `aaa` when it compiles, which no time-out covers.
MAX_REGEX_SIZE = 100_000
# Both count processor time, so a busy runner gives the same answers as an idle one.
SECONDS_PER_MATCH = 0.1
SECONDS_IN_ALL = 5.0

_GLOB_SYNTAX = re.compile(r"[?*+@!]\(|[\[\\]")
_NEGATED_GROUP = re.compile(r"(?<!\\)!\(")
_ESCAPE = r"\\(?:x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|.)"
_REGEX_TOKEN = re.compile(
    rf"{_ESCAPE}|\[(?:\\.|[^\]\\])*\]|\(\?(?:[:=!]|<[=!]|<\w+>)"
    r"|(?:[*+?]|\{[0-9]+,?[0-9]*\})\??|.",
    re.DOTALL,
)
_COUNT = re.compile(r"[*+?]|\{([0-9]+),?([0-9]*)\}")
_CLASS_MEMBER = re.compile(rf"({_ESCAPE}|.)(?:-({_ESCAPE}|.))?", re.DOTALL)
_SET = re.compile(r"\\[dDsSwW]")
_ANCHORS = {"^": "^", "$": r"\Z", r"\b": r"\b", r"\B": r"\B", "|": "|"}


class FaultyPattern(Exception):
    """A pattern is not valid, or is too large. The message says which."""


class SlowPattern(FaultyPattern):
    """A pattern ran out of time, so whether it matches is not known."""

    def __init__(self, pattern: str) -> None:
        super().__init__("it took too long to match")
        self.pattern = pattern


class TimeBudget:
    """The processor time that many matches share, such as those of one pull request."""

    def __init__(self) -> None:
        self.seconds_left = SECONDS_IN_ALL


class TimedPattern:
    """One pattern, which `translate` turns into an expression for `regex` to search by.

    Every match contains `needed_text`, so most texts are ruled out without `regex`.
    With no `translate`, the pattern matches just that text.
    """

    def __init__(
        self, pattern: str, translate: Callable[[], str] | None, needed_text: str = ""
    ) -> None:
        self._pattern, self._translate = pattern, translate
        self._needed_text = needed_text
        self._compiled: regex.Pattern[str] | None = None

    def matches(self, text: str, budget: TimeBudget) -> bool:
        """Return whether it matches the text, or raise `SlowPattern`."""
        if self._needed_text not in text:
            return False
        if not self._translate:
            return text == self._needed_text
        if budget.seconds_left <= 0:
            raise SlowPattern(self._pattern)
        start = time.process_time()
        try:
            if self._compiled is None:
                import regex

                self._compiled = regex.compile(self._translate())
            return bool(self._compiled.search(text, timeout=SECONDS_PER_MATCH))
        except (TimeoutError, MemoryError, RecursionError):
            raise SlowPattern(self._pattern) from None
        finally:
            budget.seconds_left -= time.process_time() - start


def _without_braces(glob: str) -> list[str]:
    if "{" not in glob:
        return [glob]
    # This is wcmatch's own expander. Asked directly, it shows the size of the result.
    import bracex

    try:
        return bracex.expand(glob, keep_escapes=True, limit=MAX_CHOICES)
    except (bracex.ExpansionLimitException, ValueError):
        raise FaultyPattern(
            f"its braces make more than {MAX_CHOICES} choices"
        ) from None
    except RecursionError:
        raise FaultyPattern("its braces are nested too deeply") from None


def _translate_glob(choice: str, matches_dot_files: bool) -> str:
    from wcmatch import glob

    flags = glob.GLOBSTAR | glob.EXTGLOB | glob.FORCEUNIX
    flags |= glob.DOTGLOB if matches_dot_files else 0
    try:
        return glob.translate(choice, flags=flags)[0][0]
    # wcmatch does not export the error for its own limit on a translation's size.
    except Exception:
        raise FaultyPattern("its groups are too large, or nested too deeply") from None


def _timed_glob(pattern: str, choice: str, matches_dot_files: bool) -> TimedPattern:
    """Prepare one choice of a pattern's braces for matching."""
    choice = re.sub("/+", "/", choice)
    # The translation of a name doubles with each of these.
    if any(_NEGATED_GROUP.findall(name)[1:] for name in choice.split("/")):
        raise FaultyPattern("a name can have only one `!(…)`")
    texts = re.split(r"\*+/?|\?", _GLOB_SYNTAX.split(choice)[0])
    if texts == [choice]:
        return TimedPattern(pattern, None, choice)
    translate = functools.partial(_translate_glob, choice, matches_dot_files)
    if "(" in choice:
        # Only a group can fail to translate, and that should show when it is read.
        translate()
    return TimedPattern(pattern, translate, max(texts, key=len))


class Minimatch:
    """A glob as JavaScript's minimatch reads it, for labeler.yml and for workspaces.

    Making one raises `FaultyPattern` if it is too large.
    """

    def __init__(self, pattern: str, matches_dot_files: bool = True) -> None:
        if len(pattern) > MAX_GLOB_LENGTH:
            raise FaultyPattern(f"it is longer than {MAX_GLOB_LENGTH} characters")
        plain = pattern.lstrip("!")
        self._is_negated = (len(pattern) - len(plain)) % 2 == 1
        choices = [] if pattern.startswith("#") else _without_braces(plain)
        # In characters, with the braces written out.
        self.size = sum(map(len, choices))
        if self.size > 16 * MAX_GLOB_LENGTH:
            raise FaultyPattern("its braces make it too long; split it up")
        self._choices = [_timed_glob(pattern, c, matches_dot_files) for c in choices]

    def matches(self, path: str, budget: TimeBudget | None = None) -> bool:
        """Return whether it matches the whole path, or raise `SlowPattern`."""
        budget = budget or TimeBudget()
        for choice in self._choices:
            if choice.matches(path, budget):
                return not self._is_negated
        return self._is_negated


def _character(token: str) -> str:
    """Translate one character or escape. JavaScript reads an unknown `\\q` as `q`."""
    if re.fullmatch(r"\\[1-9kc]", token):
        raise FaultyPattern(f"`{token}` is not supported; write out what it stands for")
    if re.fullmatch(r"\\(?:[dDsSwWbfnrtv]|[xu].+)", token):
        return token
    return r"\x00" if token == r"\0" else re.escape(token[-1])


def _character_class(token: str) -> str:
    is_negated, members = token[1] == "^", ""
    for first, last in _CLASS_MEMBER.findall(token[1 + is_negated : -1]):
        dash = r"\-" if _SET.match(first) or _SET.match(last) else "-"
        members += _character(first) + (dash + _character(last) if last else "")
    if not members:
        return "(?s:.)" if is_negated else "(?!)"
    try:
        return re.compile(f"[{'^' * is_negated}{members}]").pattern
    except re.error as error:
        raise FaultyPattern(error.msg) from None


def _translate_regex(pattern: str) -> str:
    """Return the expression as `regex` spells it, or raise `FaultyPattern`.

    It goes token by token, since `regex` gives a meaning to much that JavaScript takes
    literally or refuses, such as `\\A`, `a{e}` and `(?R)`.
    """
    source = "(?a)"
    # The written-out size of each open group, and of what a count would repeat.
    sizes, repeatable = [0], 0
    for token in _REGEX_TOKEN.findall(pattern):
        last, repeatable = repeatable, 0
        if count := _COUNT.match(token):
            least, most = int(count[1] or token[0] == "+"), int(count[2] or -1)
            if not last:
                fault = f"`{token}` has nothing to repeat; `.*` is any text"
                raise FaultyPattern(fault)
            if 0 <= most < least:
                raise FaultyPattern(f"the numbers in `{count[0]}` are out of order")
            sizes[-1] += last * least
            if max(sum(sizes), most) > MAX_REGEX_SIZE:
                raise FaultyPattern("its repeats make it too long; use `*` for some")
        elif token[0] == "(":
            token = "(?:" if token == "(" or token.endswith(">") else token
            sizes.append(1)
            if len(sizes) > MAX_REGEX_DEPTH + 1:
                fault = f"it is nested more than {MAX_REGEX_DEPTH} levels deep"
                raise FaultyPattern(fault)
        elif token == ")":
            if len(sizes) == 1:
                raise FaultyPattern("a `)` closes nothing")
            repeatable = sizes.pop()
        elif token in ("[", "\\"):
            raise FaultyPattern(f"a `{token}` is left open")
        elif token in _ANCHORS:
            token = _ANCHORS[token]
            sizes[-1] += 1
        else:
            translate = _character_class if token[0] == "[" else _character
            token, repeatable = token if token == "." else translate(token), len(token)
        sizes[-1] += repeatable
        source += token
    if len(sizes) > 1:
        raise FaultyPattern("a `(` is left open")
    return source


class Regex:
    """A regular expression as JavaScript reads it, for the branches in labeler.yml.

    Making one raises `FaultyPattern` if it is invalid, too large or has a backreference.
    """

    def __init__(self, pattern: str) -> None:
        if len(pattern) > MAX_REGEX_LENGTH:
            raise FaultyPattern(f"it is longer than {MAX_REGEX_LENGTH} characters")
        self.size = len(pattern)
        source = _translate_regex(pattern)
        self._timed = TimedPattern(pattern, lambda: source)

    def matches(self, text: str, budget: TimeBudget | None = None) -> bool:
        """Return whether it matches anywhere in the text, or raise `SlowPattern`."""
        return self._timed.matches(text, budget or TimeBudget())
