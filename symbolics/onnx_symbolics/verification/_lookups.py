"""Finds the numbers with which a set or a dict compares a size.

Python compares only keys of the same hash, so the size itself is never asked.
"""

import ast
import functools
import linecache
from collections.abc import Iterator, Mapping, Set
from types import CodeType, FrameType
from typing import Any

from torch import Tensor

from onnx_symbolics._compat import pytree

# Of a table in which a size is looked up, only so many of the nearest keys are tried.
MAX_KEYS = 64


def _searched(node: ast.AST) -> ast.expr | None:
    match node:
        case ast.Compare(_, [ast.In() | ast.NotIn()], [container]):
            return container
        case ast.Subscript(container, _, ast.Load()):
            return container
        case ast.Call(ast.Attribute(container, "get")):
            return container
    return None


@functools.lru_cache(maxsize=256)
def _searches(code: CodeType, line: int) -> list[tuple[ast.expr, ast.expr]]:
    """List a line's searches and their containers, but for caches, which its function fills."""
    try:
        nodes = list(ast.walk(ast.parse("".join(linecache.getlines(code.co_filename)))))
    except SyntaxError:
        return []
    own = {number for *_, number in code.co_lines()}
    caches = {
        ast.dump(node.value)
        for node in nodes
        if isinstance(node, ast.Subscript) and isinstance(node.ctx, ast.Store)
        if node.lineno in own
    }
    return [
        (node, container)
        for node in nodes
        if isinstance(node, ast.expr) and node.lineno <= line <= (node.end_lineno or 0)
        if (container := _searched(node)) and ast.dump(container) not in caches
    ]


def _value(node: ast.expr | None, frame: FrameType) -> Any:
    """Evaluate a name, an attribute or a literal. Give None for what needs a call."""
    match node:
        case ast.Constant(value):
            return value
        case ast.Name(name):
            return frame.f_locals.get(name, frame.f_globals.get(name))
        # Reading one of a tensor's would count as the model's own doing.
        case ast.Attribute(owner, name) if name not in dir(Tensor):
            return getattr(_value(owner, frame), name, None)
        case ast.Tuple(items):
            return tuple(_value(item, frame) for item in items)
        case ast.Set(keys) | ast.Dict(keys):
            return [_value(key, frame) for key in keys]
    return None


def _keys(container: ast.expr, frame: FrameType) -> set[int] | None:
    found = _value(container, frame)
    if isinstance(container, ast.Set | ast.Dict) or isinstance(found, Set | Mapping):
        return {n for n in pytree.tree_leaves(list(found)) if type(n) is int}
    return None


def keys_searched(frame: FrameType) -> Iterator[int]:
    """Yield each whole number in the keys that the frame's line goes through."""
    for _, container in _searches(frame.f_code, frame.f_lineno):
        yield from _keys(container, frame) or ()


def is_beyond_trials(frame: FrameType, *, has_several_sizes: bool) -> bool:
    """Return whether the frame is now searching a table whose keys are not all tried."""
    _, last, _, end = list(frame.f_code.co_positions())[frame.f_lasti // 2]
    tables = (
        _keys(container, frame)
        for node, container in _searches(frame.f_code, frame.f_lineno)
        if (node.end_lineno, node.end_col_offset) == (last, end)
    )
    return any(
        has_several_sizes or keys is None or len(keys) > MAX_KEYS for keys in tables
    )
