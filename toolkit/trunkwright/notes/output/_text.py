"""People's text as Markdown in which only code is marked up."""

import re

from trunkwright.notes.sections import FENCE

_SPECIAL = re.compile(r"[\\`*_\[\]<>&~|$@#\x00-\x1f\x7f-\x9f\u2028\u2029]")
_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f-\x9f\u2028\u2029]")
_CODE = re.compile(r"((?<!`)(`++).+?(?<!`)\2(?!`))")
# Most titles.
_NEEDS_NOTHING = re.compile(
    r"(?!.*(?i:www)\.)[A-Za-z](?:[A-Za-z0-9 ,.'()/-]++|`[\w .()-]++`(?!`))*+"
)
_BLOCK_START = re.compile(r"[0-9]{0,9}(?=[-+=]|(?<=[0-9])[.)])")


def _escape(match: re.Match[str]) -> str:
    # No backslash stops a mention; a space of no width does.
    char = match[0]
    return "@&#8203;" if char == "@" else f"\\{char}" if char.isprintable() else " "


def plain(text: str) -> str:
    return _SPECIAL.sub(_escape, text)


def line(text: str) -> str:
    """One line, with its code spans kept."""
    if _NEEDS_NOTHING.fullmatch(text):
        return text
    if "`" in text:
        *pieces, rest = _CODE.split(text)
        result = ""
        for before, span in zip(pieces[::3], pieces[1::3], strict=True):
            # GitHub would take the opening backtick for part of a link that touches it.
            word = (result[-200:] + before).rpartition(" ")[2].lower()
            gap = " " if "://" in word or "www." in word else ""
            result += plain(before) + gap + _CONTROL.sub(" ", span)
        result += plain(rest)
    else:
        result = plain(text)
    if not result[:1].isalpha() and (start := _BLOCK_START.match(result)):
        return f"{start[0]}\\{result[start.end():]}"
    return result


def later_lines(text: str) -> list[str]:
    """The lines of a note after its first, as they stand inside a list's item."""
    lines, fence, code = [], "", list[str]()
    for row in text.split("\n"):
        if fence and row.strip().startswith(fence) and not row.strip().strip(fence[0]):
            longest = max(map(len, re.findall("`+", "\n".join(code))), default=0)
            mark = "`" * max(3, longest + 1)
            lines += [mark, *code, mark]
            fence, code = "", []
        elif fence:
            code.append(_CONTROL.sub(" ", row))
        elif opening := FENCE.match(row):
            fence = opening[1]
        else:
            lines.append(f"- {line(row[2:])}" if row[:2] == "- " else line(row))
    return [row and f"  {row}" for row in lines]
