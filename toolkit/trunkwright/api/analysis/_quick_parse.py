"""With the `fast` extra, a quicker parser vouches for the bodies that an outline skips."""

import ast
import importlib.util

from trunkwright.api.analysis._outline import parse_outline
from trunkwright.api.analysis._source import Parser, Source

# That parser recurses along a chain of operators, and crashes past some 100,000.
_MOST_OPERATORS = 50_000
_OPERATORS = (*"+-*/.([{%&|^<>@~", "not", "else", "elif", "lambda", "await", "yield")


def _parse_quickly(source: Source) -> ast.Module:
    import ast_serialize

    text = source.text
    is_safe = (
        len(text) < _MOST_OPERATORS
        or sum(map(text.count, _OPERATORS)) < _MOST_OPERATORS
    )
    if not is_safe or "\0" in text:
        return source.parse()
    errors = ast_serialize.parse(source.path.name, text, skip_function_bodies=True)[1]
    # Python has the last word on an error, and its own message for it.
    return source.parse() if errors else parse_outline(source)


def quickest_parser() -> Parser:
    return _parse_quickly if importlib.util.find_spec("ast_serialize") else Source.parse
