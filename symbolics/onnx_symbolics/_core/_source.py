"""Finds lines of the user's code in the stacks that Python and the exporters record."""

import ast
import functools
import itertools
import linecache
import os
import re
import sys
import sysconfig
import traceback
from collections.abc import Iterable
from pathlib import PurePath
from types import FrameType
from typing import Any, NamedTuple

import torch

from onnx_symbolics._compat import jit

_OURS = os.path.dirname(os.path.dirname(__file__)) + os.sep
_LIBRARIES = (os.path.dirname(torch.__file__) + os.sep, _OURS)
# These call the model. What lies beyond them is the code that asked for the export.
_CALLERS = (jit.tracer_file, os.path.join(_OURS, "verification", "_reference.py"))
_LAYERS = tuple(
    os.path.join(_LIBRARIES[0], package, "") for package in ("nn", "distributions")
)
_STANDARD_LIBRARY = sysconfig.get_path("stdlib") + os.sep
_EXPORTERS_OWN = re.compile(r"site-packages[/\\](numpy|sympy|onnx_ir|onnxscript)[/\\]")
_PYTHON_FRAME = re.compile(r'File "([^"]+)", line (\d+)')
_TRACER_FRAME = re.compile(r"^(.+)\((\d+)\): \S+$", re.MULTILINE)
_COMPLAINT = re.compile(
    r"^(print|log(ger|ging)?\.\w+)$|warn|_check(_tensor_all)?$|_assert|\.(tolist|numpy|item)$"
)


class Line(NamedTuple):
    """One line of source: its file, its number and its code."""

    path: str
    number: int

    @property
    def code(self) -> str:
        return linecache.getline(self.path, self.number).strip()

    def __str__(self) -> str:
        return f"{self.path}:{self.number}" + (f" (`{self.code}`)" if self.code else "")


def in_library(path: str) -> bool:
    """Return whether the file is torch's or ours.

    The cases of our fixes count as models.
    """
    return path.startswith(_LIBRARIES) and not path.startswith(_OURS + "fixes")


def is_users(path: str) -> bool:
    """Return whether the file may hold code of the model's own."""
    return (
        not in_library(path)
        and not path.startswith(("<eval_with_key>", "<frozen "))
        and not _EXPORTERS_OWN.search(path)
        and (is_installed(path) or not path.startswith(_STANDARD_LIBRARY))
    )


def is_installed(path: str) -> bool:
    """Return whether the file belongs to a package, and so is not the user's to change."""
    return not {"site-packages", "dist-packages"}.isdisjoint(PurePath(path).parts)


def _users(frames: Iterable[tuple[str, int | str]]) -> list[Line]:
    inside = itertools.takewhile(lambda frame: frame[0] not in _CALLERS, frames)
    lines = [Line(path, int(number)) for path, number in inside if is_users(path)]
    # A stand-in of ours lies in the same files as the cases.
    return sorted(lines, key=lambda line: line.path.startswith(_OURS))


def recorded_line(stack: str | None) -> Line | None:
    """Return the innermost line of the user's in an FX stack trace or a TorchScript range."""
    frames = _PYTHON_FRAME.findall(stack or "")[::-1]
    return next(iter(_users(frames or _TRACER_FRAME.findall(stack or ""))), None)


def current_lines() -> list[Line]:
    """Return the user's lines on the stack now, innermost first."""
    stack = traceback.walk_stack(sys._getframe())
    return _users((frame.f_code.co_filename, number) for frame, number in stack)


def asking_frame() -> FrameType:
    """Return the innermost frame that is the user's, or a layer's or a distribution's."""
    return next(
        frame
        for frame, _ in traceback.walk_stack(sys._getframe())
        if (path := frame.f_code.co_filename).startswith(_LAYERS)
        or not in_library(path)
    )


def raising_line(
    stack: Iterable[tuple[FrameType, int]], *, is_own: bool = False
) -> Line | None:
    """Return the innermost line of the user's in a traceback.

    With `is_own`, a line outside installed packages is preferred.
    """
    frames = [(frame.f_code.co_filename, number) for frame, number in stack]
    lines = _users(reversed(frames))
    return min(lines, key=lambda x: is_own and is_installed(x.path), default=None)


def at(line: Line | None) -> str:
    """Return " at FILE:LINE" for a message, or nothing if the line is not known."""
    return f" at {line}" if line else ""


def _only_complains(body: list[ast.stmt]) -> bool:
    if body and isinstance(body[-1], ast.Raise):
        return True
    return bool(body) and all(map(is_complaint, body))


def is_complaint(statement: ast.AST) -> bool:
    """Return whether the statement only raises, warns or prints."""
    call = statement.value if isinstance(statement, ast.Expr) else None
    if isinstance(call, ast.Call):
        return bool(_COMPLAINT.search(ast.unparse(call.func)))
    return isinstance(statement, ast.Assert)


@functools.lru_cache(maxsize=32)
def _validating_lines(source: str) -> set[int]:
    try:
        nodes = list(ast.walk(ast.parse(source)))
    except (SyntaxError, ValueError):
        return set()
    checks: list[Any] = list(filter(is_complaint, nodes))
    checks += [
        node.test
        for node in nodes
        if isinstance(node, ast.If)
        and _only_complains(node.body)
        and (not node.orelse or isinstance(node.body[-1], ast.Raise))
    ]
    return {n for check in checks for n in range(check.lineno, check.end_lineno + 1)}


def only_validates(line: Line | None) -> bool:
    """Return whether it asserts, drops its value, or is a branch that only raises or prints."""
    source = "".join(linecache.getlines(line.path)) if line else ""
    return line is not None and line.number in _validating_lines(source)


def users_line(frame: FrameType) -> Line:
    """Return the frame's line, or that which has led to it if it is one such as numpy's."""
    while not is_users(frame.f_code.co_filename) and frame.f_back:
        frame = frame.f_back
    return Line(frame.f_code.co_filename, frame.f_lineno)
