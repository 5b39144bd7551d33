"""The words for the release notes that a description holds."""

import re
from collections.abc import Iterator

_START = re.compile(
    r"^ {0,3}(?:(?P<fence>`{3,}|~{3,}) *release[ -]notes?[^\n]*"
    r"|\#{1,6} +[*_]{0,2}release[ -]notes?[*_:]{0,3} *$"
    r"|[*_]{0,2}release[ -]notes?[*_]{0,2}:[*_]{0,2})",
    re.IGNORECASE | re.MULTILINE,
)
_BREAKING = re.compile(
    r"^[*_]{0,2}(breaking[ -]changes?):[*_]{0,2}", re.I | re.MULTILINE
)
# A comment, unless it stands in a code span.
_HTML_COMMENT = re.compile(r"(`[^`\n]+`)|<!--.*?(?:-->|\Z)", re.DOTALL)
# The line that opens or closes a block of code.
FENCE = re.compile(r" {0,3}(`{3,}(?=[^`]*$)|~{3,})")
# What is no part of a note: a heading, a trailer, or the next thing in a template.
_END = re.compile(
    r"\#{1,6}(?: |$)|-{3,} *$|\(cherry picked from commit |[-*] \[[ x]\] |cc:? @|<details"
    r"|(?:[\w-]{1,40}-(?:by|id|to|command|format|request|justification)|label|refs?"
    r"|pull request resolved|approved by|release justification|breaking[ -]changes?):(?: |$)"
    r"|(?:(?:fix|close|resolve)(?:e?[sd])?|refs?):? +(?:\S*\#[0-9]+|https?://\S+)[\s\d#,.]*$"
    r"|[*_]{0,2}(?:test plan|testing|differential revision|release[ -]notes?)\W*:",
    re.IGNORECASE,
)
_ITEM = re.compile(r" *(?:[-*+]|[0-9]{1,3}[.)]) +")
_NOTHING = re.compile(r"\W*(?:none|no|n/?a|false|nothing)?\W*", re.IGNORECASE)


def _visible(description: str) -> str:
    return _HTML_COMMENT.sub(lambda match: match[1] or "", description)


def _closes(line: str, fence: str) -> bool:
    return line.strip().startswith(fence) and not line.strip().strip(fence[0])


def _blocks(text: str, outer_fence: str | None, is_squash: bool) -> Iterator[str]:
    """Yield the paragraphs, lists and code up to the note's end.

    Only the last two keep lines.
    """
    block, fence = "", None
    for line in text.split("\n"):
        if outer_fence and _closes(line, outer_fence):
            break
        if fence:
            block += f"\n{line}"
            if _closes(line, fence):
                yield block
                block, fence = "", None
        elif not outer_fence and (_END.match(line) or is_squash and line[:2] == "* "):
            break
        elif opening := FENCE.match(line):
            yield block
            block, fence = line.strip(), opening[1]
        elif not line.strip():
            yield block
            block = ""
        elif item := _ITEM.match(line):
            block += f"\n- {' '.join(line[item.end() :].split())}"
        else:
            block += f" {' '.join(line.split())}"
    yield f"{block}\n{fence}" if fence else block


def _text_after(text: str, start: int, end: int, fence: str | None = None) -> str:
    # GitHub starts each commit of a squash with a bullet.
    is_squash = text[:10].lstrip().startswith("* ")
    blocks = (block.strip() for block in _blocks(text[start:end], fence, is_squash))
    return "\n\n".join(filter(None, blocks))


def release_note(description: str) -> str | None:
    """Return all of a description's `Release note:` sections, but for those of one
    word, such as NONE.
    """
    if "ote" not in description and "OTE" not in description:
        return None
    text = _visible(description)
    starts = list(_START.finditer(text))
    ends = [start.start() for start in starts[1:]] + [len(text)]
    notes = (
        _text_after(text, start.end(), end, start["fence"])
        for start, end in zip(starts, ends, strict=False)
    )
    return "\n\n".join(dict.fromkeys(n for n in notes if len(n.split()) > 1)) or None


def breaking_footer(description: str, in_any_case: bool) -> str | None:
    """Return what follows `BREAKING CHANGE:`, unless that is a template's question, denied."""
    if "REAKING" not in description and not (in_any_case and "reaking" in description):
        return None
    text = _visible(description)
    for start in _BREAKING.finditer(text):
        is_in_code = text.count("\n```", 0, start.start()) % 2
        if (in_any_case or start[1].isupper()) and not is_in_code:
            footer = _text_after(text, start.end(), len(text))
            return None if _NOTHING.fullmatch(footer.partition("\n")[0]) else footer
    return None
