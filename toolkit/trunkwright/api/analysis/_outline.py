"""Parses a module without the bodies of its top-level functions and classes.

Those bodies are most of a file, and they bind no name of the module. Every line keeps
its number, so that a definition can be parsed in full later.
"""

import ast
import re
from dataclasses import replace
from typing import TypeVar

from trunkwright.api.analysis._source import Source, Unreadable

Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef
_D = TypeVar("_D", bound=Definition)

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


def text_of(node: Definition, source: Source) -> str:
    """Without its decorators."""
    return "".join(source.lines[node.lineno - 1 : node.end_lineno])


def with_body(node: _D, source: Source) -> _D:
    match node.body:
        case [ast.Expr(ast.Tuple([]))] if node.col_offset == 0:
            text = "\n" * (node.lineno - 1) + text_of(node, source)
            try:
                whole = replace(source, text=text).parse().body[0]
            except Unreadable as error:
                error.path = source.path
                raise
            assert isinstance(whole, type(node))
            whole.decorator_list = node.decorator_list
            return whole
    return node
