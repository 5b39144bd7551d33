"""CODEOWNERS, read as GitHub reads it."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from trunkwright.settings._document import Problem
from trunkwright.settings._rules import LOGIN_OR_TEAM

# GitHub uses the first of these that exists.
LOCATIONS = (".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS")
MAX_BYTES = 3 * 2**20
_LINE = re.compile(r"\s*((?:\\.|\S)+)([^#]*)")
_OWNER = re.compile(rf"@(?:{LOGIN_OR_TEAM})|[^@\s,<>]+@[\w-]+(?:\.[\w-]+)+", re.ASCII)
_PIECE = re.compile(r"\\(.)|(?<![^/])\*\*(?:/|$)|\*+|.")


class OwnersGlob:
    """A pattern of CODEOWNERS.

    A file's owner must always be known, so this has no time limit and needs none. Each
    wildcard commits to its earliest match, which is always the best one. A match thus
    costs at most about the pattern's length times the path's.
    """

    def __init__(self, pattern: str) -> None:
        self._pattern, self._body = pattern, pattern.strip("/")
        self._is_anchored = "/" in pattern.rstrip("/")
        texts = re.split(r"\*+/?|\?|\\.", self._body)
        # Every path that matches starts with the first, and contains the second.
        self.prefix = texts[0] if self._is_anchored else ""
        self.longest_text = max(texts, key=len)

    @cached_property
    def _regex(self) -> re.Pattern[str]:
        # The pattern is cut at each `**/`, and each of those parts at each `*`.
        parts = [[""]] if self._is_anchored else [[""], [""]]
        for piece in _PIECE.finditer(self._body):
            if piece[0] == "**/":
                parts.append([""])
            elif piece[0].startswith("*"):
                parts[-1].append("")
            else:
                text = re.escape(piece[1] or piece[0])
                parts[-1][-1] += "[^/]" if piece[0] == "?" else text
        # Unlike in .gitignore, `docs/*` leaves out what is in the folders of docs.
        end = r"\Z" if self._body.rpartition("/")[2] == "*" else r"(?:/|\Z)"
        parts[-1][-1] += "/" if self._pattern.endswith("/") else end
        first, *rest = (
            start + "".join(f"(?>[^/]*?{text})" for text in texts)
            for start, *texts in parts
        )
        return re.compile(first + "".join(f"(?>(?:[^/]*+/)*?{part})" for part in rest))

    def matches(self, path: str) -> bool:
        return self.longest_text in path and bool(self._regex.match(path))


@dataclass(frozen=True)
class OwnersLine:
    """One line of CODEOWNERS: a pattern and its owners."""

    number: int
    pattern: str
    glob: OwnersGlob
    # Logins and org/team without their @, and email addresses.
    owners: tuple[str, ...]


@dataclass(frozen=True)
class CodeOwners:
    """A CODEOWNERS file, with the lines that count and those that are faulty."""

    path: str
    lines: tuple[OwnersLine, ...] = ()
    # The lines that GitHub skips.
    problems: tuple[Problem, ...] = ()
    # Why none of it could be read.
    fault: str | None = None

    def owners_of(self, path: str) -> tuple[str, ...]:
        """Return a file's owners.

        The last line that matches decides, even if it names nobody.
        """
        matching = (
            line
            for line in reversed(self.lines)
            # The first test is much cheaper, and rules out nearly every line.
            if line.glob.longest_text in path and line.glob.matches(path)
        )
        return next((line.owners for line in matching), ())


def is_email(owner: str) -> bool:
    """Return whether an owner is an email address, and not a login or a team."""
    return "@" in owner


def _fault_in(pattern: str, owners: Iterable[str]) -> str | None:
    unescaped = re.sub(r"\\.", "_", pattern)
    if pattern.startswith("!"):
        return "`!` does not exclude in CODEOWNERS; write a later line with no owner"
    if pattern.startswith("\\#"):
        return "a pattern cannot start with `\\#` in CODEOWNERS"
    if "[" in unescaped or "]" in unescaped:
        return "`[ ]` does not work in CODEOWNERS; for a bracket itself, write `\\[`"
    if "***" in unescaped or "\\" in unescaped:
        return f"`{pattern}` is not a valid pattern"
    odd = next((owner for owner in owners if not _OWNER.fullmatch(owner)), None)
    return odd and f"`{odd}` is not a @login, an @org/team or an email address"


def _read(path: str, content: bytes) -> CodeOwners:
    if len(content) >= MAX_BYTES:
        return CodeOwners(path, fault="it is 3 MB or more, which GitHub does not load")
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError:
        return CodeOwners(path, fault="it is not UTF-8 text")
    lines, problems = [], []
    for number, line in enumerate(re.split(r"\r\n?|\n", text), 1):
        if not (match := _LINE.match(line)) or match[1].startswith("#"):
            continue
        pattern, owners = match[1], match[2].split()
        if fault := _fault_in(pattern, owners):
            problems.append(Problem(path, number, f"{fault}; GitHub skips this line"))
        else:
            names = tuple(owner.removeprefix("@") for owner in owners)
            lines.append(OwnersLine(number, pattern, OwnersGlob(pattern), names))
    return CodeOwners(path, tuple(lines), tuple(problems))


def read_code_owners(contents: Iterable[bytes | None]) -> CodeOwners | None:
    """Parse the first CODEOWNERS that exists.

    `contents` is what each of `LOCATIONS` holds.
    """
    for path, content in zip(LOCATIONS, contents, strict=True):
        if content is not None:
            return _read(path, content)
    return None
