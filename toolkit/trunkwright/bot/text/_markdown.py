"""Tells what GitHub shows of a text as its writer's own words.

The text is rendered as it was typed, and the HTML is then read as a browser reads it.
Anyone can write a comment, so the work spent on one is counted, and has a limit.
"""

import functools
import re
import secrets
from collections import Counter
from collections.abc import Callable, Iterator
from html.parser import HTMLParser
from itertools import groupby
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.rules_core import StateCore
from markdown_it.rules_inline import StateInline

# A step is about one line, or one piece of markup in a paragraph that matters.
MOST_STEPS = 5000
_INVISIBLE = re.compile("[\ufeff\u200b\u200e\u200f\u2060\ue000]")
# Nobody can type this, not even as an entity.
_PLANTED = f"\ue000{secrets.token_hex(8)}"
_PLANTED_LINE = re.compile(f"{_PLANTED}([0-9]+)\ue000")
_QUOTING = ("blockquote", "pre", "code", "samp", "kbd", "tt", "q")
_UNSHOWN = (
    *("details", "script", "style", "template", "textarea", "title", "svg", "math"),
    *("iframe", "noembed", "noframes", "noscript", "xmp", "plaintext", "rp"),
)
_FOOTNOTE = re.compile(r"^ {0,3}\[\^[^\]\s]{1,999}\]:", re.MULTILINE)
_END_OF_EMAIL = re.compile(
    r"^(-- ?|[-_]{10,}|-+ ?Original Message ?-+|\*?From:.*|On .{1,300}wrote:)\r?$",
    re.MULTILINE | re.IGNORECASE,
)
_SPAN_OR_OPENER = re.compile(r"(?<!`)(`{1,9})[^`\n]+\1|(<!--)")
_STARTS_HTML = re.compile(r"[-*+> ]{0,9}<")
_PARAGRAPH_END = re.compile(r"\n[ \t]*\n|\Z")


class _TooIntricate(Exception):
    """The text has more markup than the bot reads."""


def _spend(env: Any, steps: int) -> None:
    env["steps left"] -= steps
    if env["steps left"] < 0:
        raise _TooIntricate


def _count_block(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    _spend(state.env, 1)
    return False


def _count_inline(state: StateInline, silent: bool) -> bool:
    # What may be a tag is searched to the paragraph's end.
    is_tag = state.src[state.pos] == "<"
    _spend(state.env, 1 + is_tag * (state.posMax - state.pos) // 200)
    return False


def _parse_what_matters(state: StateCore) -> None:
    """Only HTML can hide a later paragraph, so the others need no parsing."""
    for token in state.tokens:
        text = token.content
        if token.type == "html_block":
            _spend(state.env, text.count("<"))
            token.content = text.replace(_PLANTED, "")
        elif token.type == "inline":
            token.children = []
            is_formula = text.startswith("$$")
            if "<" in text or (state.env["matters"](text) and not is_formula):
                state.md.inline.parse(text, state.md, state.env, token.children)


_MARKDOWN = MarkdownIt("commonmark")
_MARKDOWN.core.ruler.at("inline", _parse_what_matters)
_MARKDOWN.inline.ruler.before("text", "count", _count_inline)
_MARKDOWN.block.ruler.before(
    "code", "count", _count_block, {"alt": ["paragraph", "reference", "blockquote"]}
)


class _Page(HTMLParser):
    """The rendered text as a browser reads it.

    It is never closed, so an open comment or tag hides the rest.
    """

    def __init__(self) -> None:
        super().__init__()
        self.own_words: list[str] = []
        self._open: Counter[str] = Counter()

    def handle_starttag(self, tag: str, attrs: object) -> None:
        if tag in _QUOTING or tag in _UNSHOWN:
            self._open[tag] += 1

    # HTML ignores the slash in `<pre/>`.
    handle_startendtag = handle_starttag

    def handle_endtag(self, tag: str) -> None:
        self._open -= Counter([tag])

    def handle_data(self, data: str) -> None:
        if not self._open:
            self.own_words.append(data)


def _environment(
    matters: Callable[[str], bool], steps: int = MOST_STEPS
) -> dict[str, Any]:
    """Return the parser's state.

    `matters` says of a paragraph whether its words are wanted.
    """
    return {"matters": matters, "steps left": steps}


def _own_words(source: str, env: dict[str, Any]) -> list[str]:
    # A footnote shows only if something refers to it, and goes on as a quote does.
    source = _FOOTNOTE.sub(">", source.removeprefix("\ufeff"))
    html = _MARKDOWN.render(source, env)
    page = _Page()
    # Python's parser ends a comment at `-- >`, and raises at `<![`. No browser does.
    page.feed(re.sub(r"--\s+>", "--x>", html).replace("<![", "<!x["))
    return page.own_words


def without_quoted_email(body: str) -> str:
    """Drop an email's signature and the message that it answers, which GitHub folds away."""
    return _END_OF_EMAIL.split(body, maxsplit=1)[0]


def _without_closed_comments(text: str) -> str:
    """Drop the HTML comments that end.

    One that starts within a paragraph's words has to end in that paragraph.
    """
    kept, copied, position, close, end = [], 0, 0, 0, 0
    while match := _SPAN_OR_OPENER.search(text, position):
        start, position = match.span()
        if not match[2]:
            continue
        # Each search goes on from the last, so that many openers cost no more than one.
        if close <= start and (close := text.find("-->", start + 2)) < 0:
            break
        if end <= start and (gap := _PARAGRAPH_END.search(text, start)):
            end = gap.start()
        if close < end or _STARTS_HTML.match(text, text.rfind("\n", 0, start) + 1):
            kept.append(text[copied:start])
            copied = position = close + len("-->")
    return "".join(kept) + text[copied:]


def shown_lines(body: str) -> Iterator[tuple[str, bool]]:
    """Yield a description's lines without their `<!-- -->`, each with whether it is code.

    In code those comments show, and so they stay.
    """
    lines = re.sub(r"\r\n?", "\n", body.removeprefix("\ufeff")).split("\n")
    try:
        env = _environment(lambda text: False)
        blocks = _MARKDOWN.parse("\n".join(lines), env)
    except _TooIntricate:
        blocks = []
    code = [b.map for b in blocks if b.map and b.type in ("fence", "code_block")]
    position = 0
    for start, end in (*code, (len(lines), len(lines))):
        prose = _without_closed_comments("\n".join((*lines[position:start], "")))
        prose = re.split("(?m)^ {0,3}<!--", prose, maxsplit=1)[0]
        yield from ((line, False) for line in prose.splitlines())
        yield from (
            (part, True) for t in lines[start:end] for part in t.splitlines() or [""]
        )
        position = end


def find_commands(
    body: str, handles: tuple[str, ...], most_steps: int = MOST_STEPS
) -> tuple[tuple[str, ...] | None, int]:
    """Return what follows the handle on each line that starts with one, and the steps it took.

    None if it would take more. A command that is given twice in a row counts once.
    """
    names = "|".join(map(re.escape, handles))
    if not re.search(names, _INVISIBLE.sub("", body), re.IGNORECASE):
        return (), 0
    mention = re.compile(rf"\s*(?:{names})[:,]?(?:\s+|$)(.*)", re.IGNORECASE)
    lines = re.split(r"\r\n|\r|\n", body)
    last_comment_end = max((n for n, t in enumerate(lines) if "-->" in t), default=0)
    typed = {}
    for number, line in enumerate(lines):
        if "@" in line and (match := mention.match(_INVISIBLE.sub("", line))):
            text = _without_closed_comments(match[1])
            is_cut = number < last_comment_end
            typed[number] = (text.partition("<!--")[0] if is_cut else text).strip()
            # What is rendered carries no line number, so plant one in the text.
            lines[number] = line.replace("@", f"{_PLANTED}{number}\ue000@", 1)
    env = _environment(lambda text: _PLANTED in text, most_steps - 1)
    try:
        words = _own_words("\n".join(lines), env) if typed else []
    except _TooIntricate:
        return None, most_steps
    shown = {int(number) for text in words for number in _PLANTED_LINE.findall(text)}
    texts = (text for number, text in typed.items() if number in shown)
    return tuple(text for text, _ in groupby(texts)), most_steps - env["steps left"]


def command_lines(body: str, handles: tuple[str, ...]) -> tuple[str, ...] | None:
    """Return what follows the handle on each line of a command, or None for too much markup."""
    return find_commands(body, handles)[0]


def has_markup(text: str) -> bool:
    """Return whether a tag or a link may hide some of these words."""
    return bool(re.search(r"<[A-Za-z/?!]|\]\(", text))


def _folded(text: str) -> str:
    return " ".join(_INVISIBLE.sub("", text).lower().split())


def may_have_tag(title: str, body: str, tag: str) -> bool:
    """Return whether the tag may be there.

    This parses nothing, so a tag in code or in a quote counts too.
    """
    tag = _folded(tag)
    return tag in _folded(title) or (
        tag in _folded(body) and tag in _folded(_without_closed_comments(body))
    )


@functools.lru_cache(maxsize=1024)
def has_tag(title: str, body: str, tag: str) -> bool:
    """Return whether the tag is in the title, or in the description's own words."""
    tag = _folded(tag)
    if tag in _folded(title) or tag not in _folded(body):
        return tag in _folded(title)
    try:
        words = _own_words(body, _environment(lambda text: tag in _folded(text)))
    except _TooIntricate:
        # A tag that may be there only makes a merge wait, or tests a writer's own code.
        return True
    return any(tag in _folded(text) for text in words)
