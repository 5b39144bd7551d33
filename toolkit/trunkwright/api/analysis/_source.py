"""A Python file's text, and the comments in it that silence findings."""

import ast
import functools
import io
import itertools
import re
import tokenize
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

MAX_BYTES = 16 * 2**20
_IGNORE = re.compile(
    r"trunkwright:\s*ignore(?:\s*\[([^\]]*)\]|(?![\w\[-]))", re.IGNORECASE
)


class Unreadable(Exception):
    def __init__(self, reason: str, line: int | None = None) -> None:
        super().__init__(reason)
        self.line = line or 1
        # Set where the error is met later than when its file is opened.
        self.path: Path | None = None


@dataclass(frozen=True)
class Source:
    path: Path
    # With its own line ends.
    text: str
    encoding: str

    @staticmethod
    def read(path: Path) -> "Source":
        try:
            if path.stat().st_size > MAX_BYTES:
                raise Unreadable(f"it is larger than {MAX_BYTES // 2**20} MiB")
            content = path.read_bytes()
            lines = (match[0] for match in re.finditer(rb"[^\r\n]*\r?\n?", content))
            encoding = tokenize.detect_encoding(lines.__next__)[0]
            return Source(path, content.decode(encoding), encoding)
        except (OSError, SyntaxError, ValueError, LookupError) as error:
            raise Unreadable(str(error)) from None

    def parse(self) -> ast.Module:
        try:
            with warnings.catch_warnings(action="ignore"):
                return ast.parse(self.text)
        except SyntaxError as error:
            raise Unreadable(error.msg, error.lineno) from None
        except ValueError as error:
            raise Unreadable(str(error)) from None
        except (RecursionError, MemoryError):
            raise Unreadable("it is nested too deeply") from None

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

    @property
    def mentions_ignore(self) -> bool:
        return "wright:" in self.text or "WRIGHT:" in self.text

    @functools.cached_property
    def ignores(self) -> dict[int, set[str]]:
        """The rules silenced on each line. An empty set is all of them."""
        if not self.mentions_ignore:
            return {}
        tokens = tokenize.generate_tokens(io.StringIO(self.text, newline=None).readline)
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


Parser = Callable[[Source], ast.Module]
