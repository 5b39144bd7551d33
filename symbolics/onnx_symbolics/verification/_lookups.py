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
def _containers(code: CodeType, line: int) -> list[ast.expr]:
    """List what a line searches, but for the caches, which its function fills too."""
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
        container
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


def keys_searched(frame: FrameType) -> Iterator[int]:
    """Yield each whole number in the keys that the frame's line goes through."""
    for node in _containers(frame.f_code, frame.f_lineno):
        found = _value(node, frame)
        if isinstance(node, ast.Set | ast.Dict) or isinstance(found, Set | Mapping):
            yield from (n for n in pytree.tree_leaves(list(found)) if type(n) is int)
