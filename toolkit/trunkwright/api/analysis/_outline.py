"""Parses a module without the bodies of its top-level functions and classes.

Those bodies are most of a file, and they bind no name of the module. Every line keeps
its number, so that a definition can be parsed in full later.
"""

import ast
import contextlib
import functools
import re
from collections.abc import Callable, Container
from dataclasses import replace
from typing import TypeVar, cast

from trunkwright.api.analysis._files import Unreadable
from trunkwright.api.analysis._source import Source

# A `def` or a `class` statement.
Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef
_S = TypeVar("_S", bound=ast.stmt)

# A regular expression for one string literal.
STRING = "|".join(
    rf"{q}{q}{q}(?:[^{q}\\]++|\\.|{q}(?!{q}{q}))*+{q}{q}{q}|{q}(?:[^{q}\\\n]++|\\.)*+{q}"
    for q in "\"'"
)
_PLAIN = r"""[^'"#\\\n]*+"""
# Their bodies give a class its attributes.
INITIALIZERS = ("__init__", "__post_init__", "__attrs_post_init__")
_FUNCTION_HEADER = re.compile(
    rf"""[ \t]*(?:async )?def (\w+)(?:[^'"#:\\]++|{STRING}|#[^\n]*+|:(?![ \t]*[#\n]))*+:""",
    re.DOTALL,
)
_INDENT = re.compile(r"\n([ \t]+)[^\s#]")
_HEADER = re.compile(
    r"((?:async )?def \w+)(?=\()|class \w+(?:\([\w\s.,=\[\]]*\))?(?=:)"
)


@functools.cache
def _statement(indent: str) -> re.Pattern[str]:
    """Match up to the next line that is indented no deeper.

    If that line is inside brackets, the outline has a stray one, and is not used.
    """
    goes_on = rf"\n(?={indent}[ \t)\]}}]|[ \t]*[\n#])"
    return re.compile(
        rf"{_PLAIN}(?:(?:{goes_on}|{STRING}|#[^\n]*+|\\.){_PLAIN})*+(?:\n|\Z)",
        re.DOTALL,
    )


def _cut(text: str, indent: str, shorten: Callable[[str], str]) -> str | None:
    """Shorten each statement that has this indent. None: a string is not closed."""
    pieces, position, statement = [], 0, _statement(indent)
    while position < len(text):
        if not (match := statement.match(text, position)):
            return None
        pieces.append(shorten(match[0]))
        position = match.end()
    return "".join(pieces)


def _blank_body(piece: str, start: int) -> str:
    return "(" + "\n" * piece.count("\n", start, -1) + ")\n"


def _name_only(piece: str) -> str:
    if not (header := _HEADER.match(piece)) or "__all__" in piece:
        return piece
    return f"{header[0]}{'()' if header[1] else ''}:{_blank_body(piece, header.end())}"


def _header_only(piece: str) -> str:
    if not (header := _FUNCTION_HEADER.match(piece)) or header[1] in INITIALIZERS:
        return piece
    return header[0] + _blank_body(piece, header.end())


def _with_plain_newlines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def parse_outline(source: Source) -> ast.Module:
    """Parse a module without its definitions' bodies.

    A syntax error inside one goes unnoticed.
    """
    # A form feed restarts a line's indentation, and a header may hold an `ignore`.
    if "\f" in source.text or source.mentions_ignore:
        return source.parse()
    text = _cut(_with_plain_newlines(source.text), "", _name_only)
    try:
        return (source if text is None else replace(source, text=text)).parse()
    except Unreadable:
        return source.parse()


def checked_outlines() -> Callable[[Source], ast.Module]:
    """Return a `parse_outline` that also finds the errors in bodies, once for each text."""
    valid: set[int] = set()

    def parse(source: Source) -> ast.Module:
        if hash(source.text) not in valid:
            source.check_syntax()
            valid.add(hash(source.text))
        return parse_outline(source)

    return parse


def text_of(node: ast.stmt, source: Source) -> str:
    """Return a definition's text without its decorators."""
    return "".join(source.lines[node.lineno - 1 : node.end_lineno])


def whole_text(node: ast.stmt, source: Source) -> str:
    """Return a definition's text with its decorators."""
    first = min(part.lineno for part in (node, *getattr(node, "decorator_list", ())))
    return "".join(source.lines[first - 1 : node.end_lineno])


def _lacks_body(node: ast.stmt) -> bool:
    match node:
        case (
            ast.FunctionDef(body=[ast.Expr(ast.Tuple([]))])
            | ast.AsyncFunctionDef(body=[ast.Expr(ast.Tuple([]))])
            | ast.ClassDef(body=[ast.Expr(ast.Tuple([]))])
        ):
            return node.col_offset == 0
    return False


def _parse_at(line: int, text: str, source: Source) -> ast.stmt:
    try:
        return (
            Source(source.path, "\n" * (line - 1) + text, source.encoding)
            .parse()
            .body[0]
        )
    except Unreadable as error:
        error.path = source.path
        raise


def in_full(node: _S, source: Source) -> _S:
    """Return the statement of an outline as it is in the file, but for its decorators."""
    if not _lacks_body(node):
        return node
    return cast(_S, _parse_at(node.lineno, text_of(node, source), source))


def _without_function_bodies(node: ast.stmt, source: Source) -> ast.stmt:
    text = _with_plain_newlines(text_of(node, source))
    if not isinstance(node, ast.ClassDef):
        short: str | None = _header_only(text)
    else:
        indent = _INDENT.search(text)
        short = _cut(text, indent[1], _header_only) if indent else None
    with contextlib.suppress(Unreadable):
        return _parse_at(node.lineno, short or text, source)
    return in_full(node, source)


def with_interface(node: _S, source: Source) -> _S:
    """Return an outline's function with its parameters, or its class with its members."""
    if not _lacks_body(node):
        return node
    if node.lineno not in source.definitions:
        parsed = source.definitions[node.lineno] = _without_function_bodies(
            node, source
        )
        vars(parsed)["decorator_list"] = vars(node)["decorator_list"]
    return cast(_S, source.definitions[node.lineno])


def check_new_bodies(
    source: Source, outline: ast.Module, earlier: Container[str]
) -> None:
    """Raise for a syntax error in a definition that is not among the earlier texts."""
    texts = (text for text in cut_texts(source, outline) if text not in earlier)
    try:
        replace(source, text="\n".join(texts)).check_syntax()
    except Unreadable:
        # This raises the same error, with the right line.
        source.check_syntax()


def cut_texts(source: Source, outline: ast.Module) -> list[str]:
    """Return the definitions whose bodies the outline has left out."""
    return [text_of(node, source) for node in outline.body if _lacks_body(node)]
