"""Finds the lines of a comment that speak to the bot, outside code and quotes."""

import functools
import re
from collections.abc import Iterator

from markdown_it import MarkdownIt

_INVISIBLE = re.compile("[\ufeff\u200b\u200e\u200f\u2060\ue000]")
_FLAG = re.compile("\ue000([0-9]{1,6})\ue000")
_QUOTING_TAG = re.compile(r"<(/?)(?:blockquote|pre|code|samp|kbd|tt|q)(?=[\s>])", re.I)
_MARKDOWN = MarkdownIt("commonmark")


def _prose(source: str) -> Iterator[str]:
    """The text that renders as the writer's own words."""
    quotes = tags = 0
    for block in _MARKDOWN.parse(source):
        if block.type.startswith("blockquote"):
            quotes += block.nesting
        for token in block.children or [block]:
            if token.type in ("html_block", "html_inline"):
                for closes in _QUOTING_TAG.findall(token.content):
                    tags = max(0, tags + (-1 if closes else 1))
            elif token.type == "text" and not quotes and not tags:
                yield token.content


@functools.lru_cache(maxsize=4096)
def command_lines(body: str, handles: tuple[str, ...]) -> tuple[str, ...]:
    """What follows the handle on each line that starts with one, as it was typed."""
    names = "|".join(map(re.escape, handles))
    mention = re.compile(rf"(\s*)(?:{names})[:,]?(?:\s+|$)(.*)", re.IGNORECASE)
    lines = re.split(r"\r\n|\r|\n", _INVISIBLE.sub("", body))
    typed = {}
    for number, line in enumerate(lines):
        if match := mention.match(line):
            typed[number] = match[2].strip()
            # Tokens within a paragraph carry no line number, so plant one in the text.
            lines[number] = f"{match[1]}\ue000{number}\ue000 {match[2]}"
    if not typed:
        return ()
    spoken = {int(n) for text in _prose("\n".join(lines)) for n in _FLAG.findall(text)}
    return tuple(dict.fromkeys(text for n, text in typed.items() if n in spoken))


def _folded(text: str) -> str:
    return " ".join(_INVISIBLE.sub("", text).lower().split())


def has_tag(title: str, body: str, tag: str) -> bool:
    """Whether the tag is in the title, or in the description's own words."""
    tag = _folded(tag)
    return tag in _folded(title) or (
        tag in _folded(body) and any(tag in _folded(text) for text in _prose(body))
    )
