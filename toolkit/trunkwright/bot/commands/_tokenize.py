"""Splits a command into words the way people type them, which a shell would not."""

import re
from dataclasses import dataclass

_FAMILIES = ('"“”„«»', "'‘’‚", "`")
_QUOTES = "".join(_FAMILIES)
# A flag ends where its value begins: --force="two words", -f"two words".
_FLAG = re.compile(rf"([-–—]+[A-Za-z][^\s={_QUOTES}]*)(=?)")
_BARE = re.compile(r"(?:\\.|\S)+")
_SPACE = re.compile(r"\s*")


@dataclass(frozen=True)
class Word:
    text: str
    is_flag: bool = False
    is_unclosed: bool = False


def _quoted(line: str, start: int, family: str) -> tuple[Word, int]:
    # Only a quote before a space closes, so the one in 'it's fine' does not.
    closing = re.compile(rf"\\.|([{family}]),?(?=\s|$)").finditer(line, start + 1)
    end = next((match for match in closing if match[1]), None)
    inside = line[start + 1 : end.start() if end else None]
    text = re.sub(rf"\\([\\{family}])", r"\1", inside)
    return Word(text, is_unclosed=end is None), end.end() if end else len(line)


def split(line: str) -> list[Word]:
    words = []
    position = 0
    is_value = False
    while space := _SPACE.match(line, position):
        position = space.end()
        if not (bare := _BARE.match(line, position)):
            break
        family = next((f for f in _FAMILIES if line[position] in f), None)
        flag = None if is_value else _FLAG.match(line, position)
        is_value = bool(flag and flag[2])
        if family:
            word, position = _quoted(line, position, family)
        elif flag:
            # Phones turn two hyphens into a dash.
            text = re.sub(r"^[–—](?=\w$)", "-", flag[1])
            word, position = Word(re.sub("^[–—]", "--", text), True), flag.end()
        else:
            word, position = Word(re.sub(r"\\(\W)", r"\1", bare[0])), bare.end()
        words.append(word)
    return words


def quote(text: str) -> str:
    """A spelling of `text` that `split` reads back as one plain word."""
    if re.fullmatch(r"\w[\w./:-]*", text):
        return text
    return '"' + re.sub(rf"([\\{_FAMILIES[0]}])", r"\\\1", text) + '"'
