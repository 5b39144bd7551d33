"""Respells the syntax of Python 3.12 to 3.15, so that the parser of 3.11 can read it.

All that stays keeps its line and column, and every statement binds the same names. The
result is only for reading: it need not do what the original does.
"""

import ast
import re
from collections.abc import Iterator
from typing import NamedTuple

_TOKEN = re.compile(
    rb"""(?P<unseen>\#[^\n]*|\\\n)
    |(?P<prefix>(?i:r[bft]|[bft]r|[rbuft])?)(?P<quote>'{3}|"{3}|['"])
    |[\w\x80-\xfd]+|\*\*|[!=<>]=|[^ \t\f]""",
    re.VERBOSE,
)
_IN_STRING = rb"""\\[^{}]|\{\{?|'+|"+|\n"""
_IN_RAW_STRING = re.compile(_IN_STRING)
_IN_ESCAPED_STRING = re.compile(rb"\\N\{[\w -]*\}|" + _IN_STRING)
_BRACE = re.compile(rb"[{}]")
_OPENERS, _CLOSERS = (b"(", b"[", b"{"), (b")", b"]", b"}")
# UTF-8 has neither byte. Each stands for a longer text, where no column follows it.
_CONTINUED, _EMPTY_FIELD = b"\xff", b"\xfe"


class _Token(NamedTuple):
    text: bytes
    start: int
    # Just past its end, or past the bracket that closes it.
    end: int
    inside: "list[_Token]"


def _expanded(code: bytes | bytearray) -> str:
    return code.replace(_CONTINUED, b"\\\n").replace(_EMPTY_FIELD, b"{_}").decode()


def _is_expression(code: bytes | bytearray) -> bool:
    try:
        ast.parse(f"({_expanded(code)}\n,)", mode="eval")
    except SyntaxError:
        return False
    return True


class _Respelling:
    def __init__(self, original: bytes) -> None:
        self._original, self._position = original, 0
        self.code = bytearray(original)

    def _write(self, start: int, end: int, text: bytes = b"") -> None:
        """Put the text at `start`, and blank the rest."""
        blank = re.sub(rb"[^\n]", b" ", self._original[start + len(text) : end])
        self.code[start:end] = text + blank.replace(b"\n", _CONTINUED)

    def tokens(self) -> Iterator[_Token]:
        """Yield a string or a pair of brackets as one token, respelled inside."""
        while match := _TOKEN.search(self._original, self._position):
            self._position, inside = match.end(), []
            if match["quote"]:
                self._string(match)
            elif match[0] in _OPENERS:
                inside = self._until(_CLOSERS)[:-1]
                self._unpacking_in_comprehension(inside)
            if not match["unseen"]:
                yield _Token(match[0], match.start(), self._position, inside)

    def _until(self, ends: tuple[bytes, ...]) -> list[_Token]:
        found = []
        for token in self.tokens():
            if token.text != b"\n":
                found.append(token)
            if token.text in ends:
                return found
        raise SyntaxError

    def _field(self) -> bool:
        """Pass over a replacement field. Return whether its expressions are valid."""
        start, tokens = self._position, self._until((b"}", b":", b"!"))
        end = tokens[-2 if tokens[1:] and tokens[-2].text == b"=" else -1].start
        self._unpacking_in_comprehension(tokens)
        is_valid, last = _is_expression(self.code[start:end]), tokens[-1].text
        while last != b"}":
            if not (brace := _BRACE.search(self._original, self._position)):
                raise SyntaxError
            self._position, last = brace.end(), brace[0]
            is_valid &= last == b"}" or self._field()
        return is_valid

    def _string(self, opening: re.Match[bytes]) -> None:
        """Make a t-string an f-string, and simplify the fields that need Python 3.12."""
        prefix, quote = opening["prefix"].lower().replace(b"t", b"f"), opening["quote"]
        self.code[opening.start() : opening.start("quote")] = prefix
        inside = _IN_RAW_STRING if b"r" in prefix else _IN_ESCAPED_STRING
        fields = []
        while match := inside.search(self._original, self._position):
            self._position = match.end()
            if match[0].startswith(quote):
                self._position = match.start() + len(quote)
                break
            if match[0] == b"\n" and len(quote) == 1:
                raise SyntaxError
            if match[0] == b"{" and b"f" in prefix and self._field():
                fields.append((match.start(), self._position))
        if fields and not _is_expression(self.code[opening.start() : self._position]):
            for start, end in fields:
                words = re.sub(rb"[^\w\n]", b"_", self._original[start + 1 : end])
                self.code[start:end] = (
                    _EMPTY_FIELD + words.replace(b"\n", _CONTINUED)
                    if b"\n" in words
                    else b"{_" + words[1:-1] + b"}"
                )

    def _unpacking_in_comprehension(self, tokens: list[_Token]) -> None:
        if tokens and tokens[0].text in (b"*", b"**"):
            ends = (token.text for token in tokens if token.text in (b"for", b","))
            if next(ends, None) == b"for":
                self._write(tokens[0].start, tokens[0].end)

    def _plus_in_pattern(self, tokens: list[_Token]) -> None:
        before = b"case"
        for token in tokens:
            if token.text == b"+" and before in (b"case", b",", b"|", b":", b"="):
                self._write(token.start, token.end)
            self._plus_in_pattern(token.inside)
            before = token.text

    def statement(self, tokens: list[_Token]) -> None:
        """Respell a simple statement, or the header of a compound one without its `:`."""
        tokens = tokens[1:] if tokens[0].text == b"async" else tokens
        words = [token.text for token in tokens]
        match words:
            case [b"def" | b"class", _, b"[", *_] if tokens[2].inside:
                self._write(tokens[2].start, tokens[2].end)
            case [b"type", name, b"[", b"=", *_] | [
                b"type",
                name,
                b"=",
                *_,
            ] if name.decode().isidentifier():
                # As a plain assignment, an alias of a class would pass for a class.
                sign = words.index(b"=")
                link = b"=_," if words[sign + 1 :] == [b"lambda"] else b"=_ or "
                self._write(tokens[0].start, tokens[sign].end, name + link)
            case [b"lazy", b"import" | b"from" as keyword, *_]:
                self._write(tokens[0].start, tokens[1].end, keyword)
            case [b"except", *_] if b"as" not in words:
                for comma in (token for token in tokens if token.text == b","):
                    self._write(comma.start, comma.end, b"|" * (comma != tokens[-1]))
            case [b"case", *_]:
                self._plus_in_pattern(tokens[1:])


def in_older_syntax(text: str) -> str:
    """Return the text with its newer syntax respelled. Real errors stay in it."""
    respelling = _Respelling(
        f"{text}\n".replace("\r\n", "\n").replace("\r", "\n").encode()
    )
    statement: list[_Token] = []
    try:
        for token in respelling.tokens():
            if token.text not in (b"\n", b";", b":"):
                statement.append(token)
            elif statement:
                respelling.statement(statement)
                statement = []
    except SyntaxError:
        # A string or a bracket is not closed. The parser will say which.
        pass
    return _expanded(respelling.code[:-1])
