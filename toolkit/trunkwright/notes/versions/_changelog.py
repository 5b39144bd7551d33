"""A Markdown changelog: finds its sections, and adds one. No other byte changes."""

import io
import re
from typing import NamedTuple

from markdown_it import MarkdownIt

from trunkwright._errors import TrunkwrightError
from trunkwright.notes.versions._version import PATTERN, Version, read_version

MAX_BYTES = 16 * 2**20
_NEW_FILE = b"# Changelog\n"
_BOM = "\ufeff"
_VERSION_HEADING = re.compile(
    rf"\W*(?:[\w@/.-]+[ @-]){{0,2}}?\W?v?(?=[0-9]+\.[0-9])(?P<version>{PATTERN})(?!\w)",
    re.IGNORECASE,
)
_PACKAGE = re.compile(r"\((\S+), [0-9-]{10}\)")


class _Heading(NamedTuple):
    level: int
    text: str
    # Its own lines.
    start: int
    end: int

    @property
    def version(self) -> Version | None:
        match = _VERSION_HEADING.match(self.text)
        return match and read_version(match["version"].rstrip(".-"))


class Changelog:
    def __init__(self, name: str, content: bytes | None, package: str | None) -> None:
        content = (
            content if content and content.strip() else (content or b"") + _NEW_FILE
        )
        if len(content) > MAX_BYTES:
            raise TrunkwrightError(f"{name} is larger than {MAX_BYTES // 2**20} MiB")
        if b"\0" in content or name.lower().endswith(".rst"):
            raise TrunkwrightError(f"{name} must be Markdown, and not saved as UTF-16")
        self._package = package
        text = content.decode(errors="surrogateescape")
        self._bom = _BOM if text.startswith(_BOM) else ""
        self._lines = io.StringIO(text.removeprefix(_BOM), newline="").readlines()
        self._headings = self._read_headings()

    def _read_headings(self) -> list[_Heading]:
        lines = [line.rstrip("\r\n") for line in self._lines]
        # The end of front matter would pass for a heading's underline.
        if lines[:1] == ["---"] and "---" in lines[1:]:
            count = lines.index("---", 1) + 1
            lines[:count] = [""] * count
        tokens = MarkdownIt().disable("inline").parse("\n".join(lines))
        return [
            _Heading(int(token.tag[1]), inline.content, *token.map)
            for token, inline in zip(tokens, tokens[1:], strict=False)
            if token.type == "heading_open" and token.level == 0 and token.map
        ]

    def _own(self) -> list[tuple[Version, _Heading]]:
        """Several packages may share the file."""
        return [
            (version, heading)
            for heading in self._headings
            if (version := heading.version)
            and (
                not (named := _PACKAGE.search(heading.text))
                or named[1] == self._package
            )
        ]

    @property
    def versions(self) -> list[Version]:
        """From the top of the file down."""
        return [version for version, _ in self._own()]

    def _extent(self, version: Version) -> tuple[_Heading, int]:
        heading = next(h for v, h in self._own() if v == version)
        following = (h for h in self._headings if h.start > heading.start)
        ends = (h.start for h in following if h.level <= heading.level or h.version)
        return heading, next(ends, len(self._lines))

    def section(self, version: Version) -> str:
        """Without its heading."""
        heading, end = self._extent(version)
        text = "".join(self._lines[heading.end : end]).replace("\r\n", "\n")
        return text.encode(errors="surrogateescape").decode(errors="replace").strip()

    def _content(self, lines: list[str]) -> bytes:
        return (self._bom + "".join(lines)).encode(errors="surrogateescape")

    def without(self, version: Version) -> bytes:
        heading, end = self._extent(version)
        return self._content(self._lines[: heading.start] + self._lines[end:])

    @property
    def level(self) -> int:
        """That of a new section's heading."""
        levels = [heading.level for heading in self._headings if heading.version]
        return min(max(min(levels, default=2), 2), 4)

    def _place(self, version: Version) -> int:
        """Below the title, its introduction, any unreleased work and any later version."""
        headings = self._headings
        if later := [v for v in self.versions if v > version]:
            return self._extent(later[-1])[1]
        if first := next((h for h in headings if h.version), None):
            return first.start
        sections = (h for h in headings if h.level == 2 and h is not headings[0])
        released = (h.start for h in sections if "unreleased" not in h.text.lower())
        return next(released, len(self._lines) if headings else 0)

    def with_section(self, version: Version, date: str, notes: str) -> bytes:
        at, lines = self._place(version), self._lines
        details = f"{self._package}, {date}" if self._package else date
        section = f"{'#' * self.level} {version} ({details})\n\n{notes}"
        if at and lines[at - 1].strip():
            section = ("\n" if lines[at - 1][-1] in "\r\n" else "\n\n") + section
        if at < len(lines):
            section += "\n"
        ending = re.search(r"\r\n?|\n", lines[0]) if lines else None
        section = section.replace("\n", ending[0] if ending else "\n")
        return self._content([*lines[:at], section, *lines[at:]])
