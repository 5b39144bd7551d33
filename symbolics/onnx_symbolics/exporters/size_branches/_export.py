"""An export with the `size-branches` fix."""

import dataclasses
from collections.abc import Callable
from dataclasses import dataclass, field
from types import CodeType
from typing import TYPE_CHECKING

from onnx_symbolics._core import (
    Call,
    Line,
    is_installed,
    runs_in_eager,
    without_compiling,
)
from onnx_symbolics.exporters.size_branches._decisions import Decisions
from onnx_symbolics.exporters.size_branches._functions import (
    deciding_through,
    functions_run_by,
)
from onnx_symbolics.exporters.size_branches._merging import Sizes
from onnx_symbolics.passes import move_into_branches

if TYPE_CHECKING:
    from onnx_symbolics.exporters._request import Exported, Request


@dataclass(frozen=True)
class Scope:
    """The code whose decisions by a size keep both sides.

    It starts empty, and grows to where verification has shown a need.
    """

    # Whether all installed packages count, and whether all of the user's own files do.
    has_installed: bool = False
    has_own: bool = False
    # The functions that hold these lines count too.
    lines: frozenset[Line] = frozenset()
    # Calls that reach functions which the example does not.
    calls: tuple[Call, ...] = ()
    # Filled by each export: the decisions whose other side it has run.
    reached: set[Line] = field(default_factory=set)

    def __bool__(self) -> bool:
        return self.has_installed or self.has_own or bool(self.lines)

    def has_file(self, path: str) -> bool:
        return self.has_installed if is_installed(path) else self.has_own

    def has(self, code: CodeType) -> bool:
        own = {Line(code.co_filename, number or 0) for *_, number in code.co_lines()}
        return self.has_file(code.co_filename) or not own.isdisjoint(self.lines)

    def with_files_like(self, line: Line, call: Call) -> "Scope":
        kind = "has_installed" if is_installed(line.path) else "has_own"
        return dataclasses.replace(self, calls=(*self.calls, call), **{kind: True})  # type: ignore[arg-type]

    def with_line(self, line: Line, call: Call) -> "Scope":
        return dataclasses.replace(
            self, lines=self.lines | {line}, calls=(*self.calls, call)
        )


def with_both_sides(
    request: "Request", sizes: Sizes, export: Callable[[], "Exported"]
) -> "Exported":
    """Export with both sides of each decision by a size that is in the request's scope."""
    model, scope = request.model, request.both_sides
    calls = request.call, *scope.calls
    with without_compiling():
        functions = functions_run_by(
            lambda: [runs_in_eager(model, c) for c in calls], model
        )
    functions = [function for function in functions if scope.has(function.__code__)]
    decisions = Decisions(sizes, scope.reached)
    with deciding_through(decisions, functions), sizes.tracing():
        while True:
            known = len(decisions.one_sided)
            try:
                exported = export()
            except Exception as error:
                decisions.learn_from(error)
                if len(decisions.one_sided) == known:
                    raise
            if len(decisions.one_sided) == known:
                move_into_branches(exported.model.graph)
                return exported
