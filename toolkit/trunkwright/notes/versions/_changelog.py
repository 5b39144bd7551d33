"""A Markdown changelog: finds its sections, and adds to them. No line of it is lost."""

import io
import itertools
import posixpath
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from markdown_it import MarkdownIt

from trunkwright._errors import TrunkwrightError
from trunkwright.notes.history import file_at, plain_files
from trunkwright.notes.versions._package import ReleasedPackage
from trunkwright.notes.versions._version import PATTERN, Version, read_version

MAX_BYTES = 16 * 2**20
_NAMES = (
    "changelog",
    "changes",
    "history",
    "news",
    "releases",
    "release_notes",
    "release-notes",
)
_NEW_FILE = b"# Changelog\n"
_BOM = "\ufeff"
_DATE = "[0-9]{4}-[0-9]{2}-[0-9]{2}"
_VERSION_HEADING = re.compile(
    rf"(?:<[^<>]*>|\W|{_DATE}(?=\W+\w+\W*[0-9]*\.))*+(?:(?:changes|what.s new) in )?"
    r"(?:(?:version|release)\W+)?(?P<name>[\w@/.-]+?[ @-](?:(?:version|release) )?)??\W?v?"
    rf"(?=[0-9]+\.[0-9]|20[0-9-]{{6}})(?P<version>{_DATE}(?![\w.-])|{PATTERN})(?!\w)"
    r"(?P<words> +(?!released?\b|on\b|unreleased\b)[a-z]+(?!.*[0-9]{4}))?",
    re.IGNORECASE,
)
_PACKAGE = re.compile(rf"\((\S+), {_DATE}\)")
_UNRELEASED = re.compile(
    r"\W*(unreleased|upcoming|next (release|version))", re.IGNORECASE
)
# What a section for unreleased work holds while it is empty.
_NO_CONTENT = re.compile(
    r"(?s:<!--.*?-->)|^(#.*|\[.+\]: .*|\W*(no(ne|thing| changes)|n/a|tb[ad]).{0,20})$",
    re.IGNORECASE | re.MULTILINE,
)
_LINK_OR_BLANK = re.compile(r"\s*$|\[[^\]]+\]: ")


class _Heading(NamedTuple):
    level: int
    text: str
    # Its own lines.
    start: int
    end: int


def _split(text: str) -> list[str]:
    return io.StringIO(text, newline="").readlines()


def lines_of(content: bytes | None) -> list[str]:
    """List a file's lines, without their endings."""
    text = (content or b"").decode(errors="surrogateescape").removeprefix(_BOM)
    return [line.rstrip("\r\n") for line in _split(text)]


def _headings_in(lines: Sequence[str]) -> list[_Heading]:
    lines = [line.rstrip("\r\n") for line in lines]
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


def _releases_among(
    headings: Sequence[_Heading], package: str | None
) -> Iterator[tuple[_Heading, Version]]:
    """Tell the headings of releases from others with a number, such as `Python 3.12 support`."""
    found = {
        heading: _VERSION_HEADING.match(heading.text[:300]) for heading in headings
    }
    has_plain = any(m and not (m["name"] or m["words"]) for m in found.values())
    enclosing: _Heading | None = None
    for heading, match in found.items():
        if enclosing and heading.level <= enclosing.level:
            enclosing = None
        if not match or not (version := read_version(match["version"].rstrip(".-"))):
            continue
        name, words = (match["name"] or "").strip(" @-").lower(), match["words"]
        if enclosing:
            # Some tools write a patch's heading one level down.
            is_release = (
                not (name or words)
                and version.width > 2
                and "-" not in str(version.final)
            )
        elif name:
            is_dated = re.search(r"20[0-9]{2}", heading.text[match.end() :])
            is_release = not words and bool(
                is_dated or not has_plain or name == (package or "").lower()
            )
        else:
            is_release = not words or (version.width > 2 and not words.islower())
        if is_release:
            enclosing = heading
            yield heading, version


class Changelog:
    """A changelog's text, with the section of each version."""

    def __init__(self, name: str, content: bytes | None, package: str | None) -> None:
        content = content or b""
        if not (blanks := content.removeprefix(_BOM.encode())).strip():
            content = content.removesuffix(blanks) + _NEW_FILE + blanks
        if len(content) > MAX_BYTES:
            raise TrunkwrightError(f"{name} is larger than {MAX_BYTES // 2**20} MiB")
        if b"\0" in content or name.lower().endswith(".rst"):
            raise TrunkwrightError(f"{name} must be Markdown, and not saved as UTF-16")
        self.name, self._package = name, package
        text = content.decode(errors="surrogateescape")
        self._bom = _BOM if text.startswith(_BOM) else ""
        self._lines = _split(text.removeprefix(_BOM))
        self._headings = _headings_in(self._lines)
        self._releases = dict(_releases_among(self._headings, package))
        # Several packages may share the file.
        self._own: dict[Version, _Heading] = {}
        for heading, version in self._releases.items():
            if not (named := _PACKAGE.search(heading.text)) or named[1] == package:
                self._own.setdefault(version, heading)

    @property
    def content(self) -> bytes:
        return (self._bom + "".join(self._lines)).encode(errors="surrogateescape")

    @property
    def versions(self) -> list[Version]:
        """The versions that have a section, from the top of the file down."""
        return list(self._own)

    def heading_of(self, version: Version) -> str:
        return self._own[version].text

    def level_of(self, version: Version) -> int:
        return self._own[version].level

    def _end(self, heading: _Heading) -> int:
        following = (h for h in self._headings if h.start > heading.start)
        ends = (
            h.start
            for h in following
            if h.level <= heading.level or h in self._releases
        )
        return next(ends, len(self._lines))

    def _text_under(self, heading: _Heading) -> str:
        return "".join(self._lines[heading.end : self._end(heading)]).replace(
            "\r\n", "\n"
        )

    def section(self, version: Version) -> str:
        """Return the text of a version's section, without its heading."""
        text = self._text_under(self._own[version])
        return text.encode(errors="surrogateescape").decode(errors="replace").strip()

    def _with_lines(self, lines: Sequence[str]) -> "Changelog":
        content = (self._bom + "".join(lines)).encode(errors="surrogateescape")
        return Changelog(self.name, content, self._package)

    def _inserted(self, *blocks: tuple[int, str]) -> "Changelog":
        """Put each text before the line with that index, with a blank line on each side."""
        lines = list(self._lines)
        ending = re.search(r"\r\n?|\n", lines[0])
        for at, text in sorted(blocks, key=lambda block: block[0])[::-1]:
            before = lines[at - 1] if at else "\n"
            continues_list = before.startswith("- ") and text.startswith("- ")
            text = (
                "\n" * bool(before.strip() and not continues_list)
                + text.strip("\n")
                + "\n"
            )
            if before[-1] not in "\r\n":
                lines[at - 1] += ending[0] if ending else "\n"
            text += "\n" * (at < len(lines) and bool(lines[at].strip()))
            lines[at:at] = _split(text.replace("\n", ending[0] if ending else "\n"))
        return self._with_lines(lines)

    def _last_words(self, heading: _Heading) -> int:
        """Give the index after a section's text, before any definitions of links."""
        end = self._end(heading)
        while end > heading.end and _LINK_OR_BLANK.match(self._lines[end - 1]):
            end -= 1
        return end

    def _place(self, version: Version) -> int:
        """Return where a new section goes: below the title, its introduction, any
        unreleased work and any later version.
        """
        headings, versions = self._headings, self.versions
        rises = sum(a < b for a, b in itertools.pairwise(versions))
        is_oldest_first = 2 * rises >= len(versions) > 1
        if ahead := [v for v in versions if (v < version) == is_oldest_first]:
            return self._last_words(self._own[ahead[-1]])
        if first := next(iter(self._releases), None):
            return first.start
        sections = (h for h in headings if h.level == 2 and h is not headings[0])
        released = (h.start for h in sections if not _UNRELEASED.match(h.text))
        return next(released, len(self._lines) if headings else 0)

    def with_heading(
        self, version: Version, date: str, takes_over: bool = False
    ) -> "Changelog":
        """Add an empty section. With `takes_over`, it gets the text under "Unreleased"."""
        at, levels = self._place(version), [heading.level for heading in self._releases]
        level = min(max(min(levels, default=2), 2), 4)
        above = [h for h in self._headings if h.start < at and h.level <= level]
        if takes_over and above and above[-1] not in self._releases:
            heading = above[-1]
            has_text = _NO_CONTENT.sub("", self._text_under(heading)).strip()
            at = heading.end if has_text and _UNRELEASED.match(heading.text) else at
        details = f"{self._package}, {date}" if self._package else date
        new = self._inserted((at, f"{'#' * level} {version} ({details})"))
        if version not in new.versions:
            raise TrunkwrightError(
                f"{self.name} has a code block or a comment that is open at line {at}; close it"
            )
        return new

    def completed(self, version: Version, notes: str) -> "Changelog":
        """Add to a section. Each part of the notes joins the part with the same heading."""
        section, lines = self._own[version], _split(notes)
        inside = range(section.end, self._end(section))
        parts = {h.text.lower(): h for h in self._headings if h.start in inside}
        added = [h for h in _headings_in(lines) if h.level <= section.level + 1]
        first = min(
            (h.start for h in parts.values()), default=self._last_words(section)
        )
        starts = [*(heading.start for heading in added), len(lines)]
        # Words under no heading of their own must not come under another's.
        blocks, rest = [(first, lines[: starts[0]])], list[str]()
        for heading, end in zip(added, starts[1:], strict=True):
            if part := parts.get(heading.text.lower()):
                blocks.append((self._last_words(part), lines[heading.end : end]))
            else:
                rest += lines[heading.start : end]
        blocks.append((self._last_words(section), rest))
        texts = [(at, "".join(block).strip("\n")) for at, block in blocks]
        return self._inserted(*((at, text) for at, text in texts if text.strip()))

    def taken_back(
        self, version: Version, written: Counter[str]
    ) -> tuple["Changelog", str]:
        """Remove from a section the lines that the bot has `written`.

        If its heading is among them, the section goes, and people's lines are returned.
        """
        section, left = self._own[version], written.copy()
        end, levels = self._last_words(section), {
            h.start: h.level for h in self._headings
        }
        kept: list[str] = []
        # The level of the heading that the lines kept last start with, or 7 if they have none.
        below = 0
        for index in reversed(range(section.end, end)):
            line, level = self._lines[index], levels.get(index)
            text = line.rstrip("\r\n")
            if not text.strip():
                kept += [line] if kept and (kept[-1].strip() or not left[text]) else []
            elif left[text] > 0 and not (level and below > level):
                left[text] -= 1
            else:
                kept.append(line)
                below = level or 7
        kept.reverse()
        before, after = self._lines[: section.start], self._lines[end:]
        if not written[self._lines[section.start].rstrip("\r\n")]:
            return self._with_lines([*self._lines[: section.end], *kept, *after]), ""
        rest = itertools.dropwhile(lambda line: not line.strip(), after)
        return self._with_lines([*before, *rest]), "".join(kept).replace("\r\n", "\n")


def changelogs_of(commit: str, package: ReleasedPackage) -> tuple[str, list[str]]:
    """Find the package's changelog, and any in another format that it stands in for."""
    if package.own_changelog:
        return package.own_changelog, []
    files = plain_files(commit)
    root = next((root for root in package.roots if root not in files), "")
    spellings = {path.lower(): path for path in files}

    def found(*endings: str) -> list[str]:
        places = itertools.product(("", "docs", "doc"), _NAMES, endings)
        # In the manual, a page with another of the names may be about anything.
        paths = (
            posixpath.join(root, folder, name + ending).lower()
            for folder, name, ending in places
            if not folder or name not in ("history", "news", "releases")
        )
        return [spellings[path] for path in paths if path in spellings]

    paths = found(".md", ".markdown")
    # One may only point to another.
    used = (p for p in paths if Changelog(p, file_at(commit, p), package.name).versions)
    if path := next(used, None) or next(
        (p for p in paths if posixpath.dirname(p) == root), None
    ):
        return path, []
    return posixpath.join(root, "CHANGELOG.md"), found(".rst", ".txt", "")[:1]
