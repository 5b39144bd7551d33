"""Finds the Python functions that a model runs, and swaps their code for a while."""

import ast
import collections
import contextlib
import functools
import linecache
import sys
from collections.abc import Callable, Collection, Iterable, Iterator
from types import CellType, CodeType, FrameType, FunctionType, MethodType
from typing import Any

import torch

from onnx_symbolics._core import Line, is_users
from onnx_symbolics.exporters.size_branches._jumps import DECISIONS
from onnx_symbolics.exporters.size_branches._syntax import rewrite


def _holds(value: Any) -> Iterable[Any]:
    """Return where a function may be kept in this value, from a module's globals or
    from a model.
    """
    kind = type(value)
    if kind is FunctionType:
        return [*(value.__closure__ or ()), *vars(value).values()]
    if kind is CellType:
        return [] if value == CellType() else [value.cell_contents]
    if issubclass(kind, type):
        return [*value.__bases__, *vars(value).values()]
    if issubclass(kind, torch.nn.Module):
        return [kind, *vars(value).values()]
    if issubclass(kind, dict):
        return dict.values(value)
    if kind in (list, tuple):
        return list(value)
    inner = {property: "fget", functools.partial: "func", MethodType: "__func__"}
    inner |= {staticmethod: "__func__", classmethod: "__func__"}
    return [getattr(value, inner[kind])] if kind in inner else []


def functions_run_by(run: Callable[[], object], model: Any) -> list[FunctionType]:
    """Return the user's functions that a run calls.

    A frame knows only its code, so each has to be looked for.
    """
    frames: dict[CodeType, dict[str, Any]] = {}

    def note(frame: FrameType, *_: Any) -> None:
        frames[frame.f_code] = frame.f_globals

    profiler = sys.getprofile()
    sys.setprofile(note)
    try:
        run()
    finally:
        sys.setprofile(profiler)
    frames = {code: at for code, at in frames.items() if is_users(code.co_filename)}
    pending, seen = [model, *frames.values()], dict[int, Any]()
    while pending:
        if id(value := pending.pop()) not in seen:
            seen[id(value)] = value
            pending += _holds(value)
    return [
        f for f in seen.values() if type(f) is FunctionType and f.__code__ in frames
    ]


def _codes_in(code: CodeType) -> Iterator[CodeType]:
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield inner
            yield from _codes_in(inner)


def _place(code: CodeType) -> tuple[object, ...]:
    return code.co_qualname, code.co_firstlineno, code.co_freevars


def _rewritten(
    path: str, lines: set[int], loops: Collection[Line]
) -> dict[Any, list[CodeType]]:
    """Compile a file with its decisions rewritten.

    It is compiled whole, so that each function has its class and its closure.
    """
    tree = ast.parse("".join(linecache.getlines(path)))
    pending: list[ast.AST] = [tree]
    while pending:
        node = pending.pop()
        if isinstance(node, ast.FunctionDef | ast.Lambda):
            first = next(iter(getattr(node, "decorator_list", ())), node)
            names = getattr(node, "name", ""), *(a.arg for a in node.args.args)
            if first.lineno in lines and not any(
                n.startswith(DECISIONS) for n in names
            ):
                own = range(node.lineno, (node.end_lineno or 0) + 1)
                rewrite(node, any(x.path == path and x.number in own for x in loops))
        pending += ast.iter_child_nodes(node)
    found = collections.defaultdict(list)
    for code in _codes_in(compile(tree, path, "exec", dont_inherit=True)):
        found[_place(code)].append(code)
    return dict(found)


@contextlib.contextmanager
def deciding_through(
    decisions: object, functions: list[FunctionType], loops: Collection[Line]
) -> Iterator[None]:
    """Swap the functions' code within the block.

    One whose source is not at hand stays as it is. In one that holds a line of
    `loops`, each loop over a traced size becomes a Loop.
    """
    by_file = collections.defaultdict(list)
    for function in functions:
        by_file[function.__code__.co_filename].append(function)
    with contextlib.ExitStack() as stack:
        for path, own in by_file.items():
            try:
                codes = _rewritten(
                    path, {f.__code__.co_firstlineno for f in own}, loops
                )
            except SyntaxError:
                # The file has changed, or is a notebook's cell.
                continue
            for function in own:
                if len(found := codes.get(_place(function.__code__), [])) == 1:
                    stack.callback(setattr, function, "__code__", function.__code__)
                    stack.callback(function.__globals__.pop, DECISIONS, None)
                    function.__code__ = found[0]
                    function.__globals__[DECISIONS] = decisions
        yield


def is_in_a_loop(line: Line) -> bool:
    """Return whether the line is in the heading or the body of a `for` or a comprehension,
    or takes a tensor apart for one.
    """
    if "unbind" in line.code:
        return True
    with contextlib.suppress(SyntaxError, ValueError):
        return any(
            node.lineno <= line.number <= (node.end_lineno or 0)
            for node in ast.walk(ast.parse("".join(linecache.getlines(line.path))))
            if isinstance(node, ast.For | ast.ListComp | ast.GeneratorExp)
        )
    return False
