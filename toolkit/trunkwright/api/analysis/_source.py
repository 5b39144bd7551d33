"""A Python file's text, and the comments in it that silence findings."""

import ast
import contextlib
import functools
import io
import itertools
import re
import symtable
import tokenize
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from trunkwright.api.analysis._files import Files, Unreadable

_IGNORE = re.compile(
    r"trunkwright:\s*ignore(?:\s*\[([^\]]*)\]|(?![\w\[-]))", re.IGNORECASE
)


@dataclass(frozen=True)
class Source:
    """A Python file's text, with its path and its encoding."""

    path: Path
    # The text keeps the file's own line ends.
    text: str
    encoding: str

    @staticmethod
    def read(files: Files, path: Path) -> "Source":
        return Source.of(path, files.read(str(path)))

    @staticmethod
    def of(path: Path, content: bytes) -> "Source":
        try:
            lines = (match[0] for match in re.finditer(rb"[^\r\n]*\r?\n?", content))
            encoding = tokenize.detect_encoding(lines.__next__)[0]
            return Source(path, content.decode(encoding), encoding)
        except (SyntaxError, ValueError, LookupError) as error:
            raise Unreadable(str(error)) from None

    @functools.cached_property
    def _in_older_syntax(self) -> str:
        from trunkwright.api.analysis._newer_syntax import in_older_syntax

        with warnings.catch_warnings(action="ignore"):
            return in_older_syntax(self.text)

    def parse(self) -> ast.Module:
        """Parse the syntax of any current Python, whichever one is running."""
        try:
            with warnings.catch_warnings(action="ignore"):
                with contextlib.suppress(SyntaxError):
                    return ast.parse(self.text)
                return ast.parse(self._in_older_syntax)
        except SyntaxError as error:
            raise Unreadable(error.msg, error.lineno) from None
        except ValueError as error:
            raise Unreadable(str(error)) from None
        except (RecursionError, MemoryError):
            raise Unreadable("it is nested too deeply") from None

    def check_syntax(self) -> None:
        """Raise what `parse` would. This is quicker, since it builds no tree of objects."""
        try:
            with warnings.catch_warnings(action="ignore"):
                symtable.symtable(self.text, "", "exec")
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            self.parse()

    @functools.cached_property
    def definitions(self) -> dict[int, ast.stmt]:
        """The definitions whose interface has been parsed after the outline, by line."""
        return {}

    @functools.cached_property
    def lines(self) -> list[str]:
        """Split as Python does: str.splitlines would also break at a form feed."""
        return io.StringIO(self.text, newline="").readlines()

    def lines_with(self, word: str) -> list[int]:
        text = self.text
        if "\r" in text:
            text = text.replace("\r\n", "\n").replace("\r", "\n")
        pieces = text.split(word)[:-1]
        return [
            n + 1 for n in itertools.accumulate(piece.count("\n") for piece in pieces)
        ]

    @functools.cached_property
    def words(self) -> frozenset[str]:
        return frozenset(re.findall(r"\w+", self.text))

    @functools.cached_property
    def mentions(self) -> Callable[[str], bool]:
        return functools.cache(self.text.__contains__)

    @property
    def mentions_ignore(self) -> bool:
        return self.mentions("wright:") or self.mentions("WRIGHT:")

    @functools.cached_property
    def ignores(self) -> dict[int, set[str]]:
        """The rules silenced on each line. An empty set is all of them."""
        if not self.mentions_ignore:
            return {}
        tokens = tokenize.generate_tokens(io.StringIO(self._in_older_syntax).readline)
        return {
            token.start[0]: set(re.findall(r"[\w-]+", (match[1] or "").lower()))
            for token in tokens
            if token.type == tokenize.COMMENT
            and (match := _IGNORE.search(token.string))
        }

    def is_ignored(self, rule: str, lines: tuple[int, ...]) -> bool:
        silenced = (self.ignores.get(line) for line in lines)
        return any(
            rules is not None and (not rules or rule in rules) for rules in silenced
        )
