"""Parses a module without the bodies of its top-level functions and classes.

Those bodies are most of a file, and they bind no name of the module. Every line keeps
its number, so that a definition can be parsed in full later.
"""

import ast
import re
from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar, cast

from trunkwright.api.analysis._files import Unreadable
from trunkwright.api.analysis._source import Source

Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef
_S = TypeVar("_S", bound=ast.stmt)

STRING = "|".join(
    rf"{q}{q}{q}(?:[^{q}\\]++|\\.|{q}(?!{q}{q}))*+{q}{q}{q}|{q}(?:[^{q}\\\n]++|\\.)*+{q}"
    for q in "\"'"
)
_PLAIN = r"""[^'"#\\\n]*+"""
# From one unindented line to the next. If that line is inside brackets, the outline
# has a stray bracket, and the file is parsed in full.
_STATEMENT = re.compile(
    rf"{_PLAIN}(?:(?:\n(?=[ \t\n#)\]}}])|{STRING}|#[^\n]*+|\\.){_PLAIN})*+(?:\n|\Z)",
    re.DOTALL,
)
_HEADER = re.compile(
    r"((?:async )?def \w+)(?=\()|class \w+(?:\([\w\s.,=\[\]]*\))?(?=:)"
)


def _outline(text: str) -> str | None:
    pieces, position = [], 0
    while position < len(text):
        if not (match := _STATEMENT.match(text, position)):
            return None
        piece, position = match[0], match.end()
        if (header := _HEADER.match(piece)) and "__all__" not in piece:
            body = "\n" * piece.count("\n", header.end(), -1)
            piece = f"{header[0]}{'()' if header[1] else ''}:({body})\n"
        pieces.append(piece)
    return "".join(pieces)


def parse_outline(source: Source) -> ast.Module:
    """A syntax error inside a body goes unnoticed."""
    # A form feed restarts a line's indentation, and a header may hold an `ignore`.
    if "\f" in source.text or source.mentions_ignore:
        return source.parse()
    text = _outline(source.text.replace("\r\n", "\n").replace("\r", "\n"))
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
    """Without its decorators."""
    return "".join(source.lines[node.lineno - 1 : node.end_lineno])


def whole_text(node: ast.stmt, source: Source) -> str:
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


def with_body(node: _S, source: Source) -> _S:
    """Return the statement of an outline as it is in the file."""
    if not _lacks_body(node):
        return node
    if node.lineno not in source.definitions:
        text = "\n" * (node.lineno - 1) + text_of(node, source)
        try:
            whole = replace(source, text=text).parse().body[0]
        except Unreadable as error:
            error.path = source.path
            raise
        vars(whole)["decorator_list"] = vars(node)["decorator_list"]
        source.definitions[node.lineno] = whole
    return cast(_S, source.definitions[node.lineno])


def check_new_bodies(source: Source, outline: ast.Module, before: str) -> None:
    """Raise for a syntax error in a definition that the earlier text does not have."""
    unread = (
        n for n in outline.body if _lacks_body(n) and n.lineno not in source.definitions
    )
    texts = (text_of(node, source) for node in unread)
    try:
        replace(
            source, text="\n".join(t for t in texts if t not in before)
        ).check_syntax()
    except Unreadable:
        # For the right line.
        source.check_syntax()
