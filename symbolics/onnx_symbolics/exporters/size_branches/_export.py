"""An export with the `size-branches` fix."""

import contextlib
import dataclasses
import functools
from collections.abc import Callable
from dataclasses import dataclass, field
from types import CodeType
from typing import TYPE_CHECKING

from torch.jit import ScriptModule
from torch.nn import Module

from onnx_symbolics._core import (
    Call,
    Decision,
    Line,
    is_installed,
)
from onnx_symbolics.exporters.size_branches._decisions import Decisions
from onnx_symbolics.exporters.size_branches._functions import (
    deciding_through,
    functions_run_by,
)
from onnx_symbolics.exporters.size_branches._merging import Sizes
from onnx_symbolics.passes import move_into_branches, move_into_loops
from onnx_symbolics.verification import Reference, View

if TYPE_CHECKING:
    from onnx_symbolics.exporters._request import Exported, Request


@dataclass(frozen=True)
class Scope:
    """The code whose decisions keep both sides.

    It starts empty, and grows to where verification has shown a need.
    """

    # Whether all installed packages count, and whether all of the user's own files do.
    has_installed: bool = False
    has_own: bool = False
    # Whether decisions by a tensor's values count, beside those by a size.
    has_values: bool = False
    # The functions that hold these lines count too.
    lines: frozenset[Line] = frozenset()
    # In the functions that hold these lines, a loop over a size becomes a Loop.
    loops: frozenset[Line] = frozenset()
    # Calls that reach what the example does not.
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

    def covers(self, decision: Decision) -> bool:
        is_its_kind = self.has_values or not decision.is_by_value
        is_news = decision.call and not self.calls
        return is_its_kind and not is_news and self.has_file(decision.line.path)

    def with_line(self, decision: Decision) -> "Scope":
        return dataclasses.replace(
            self,
            has_values=self.has_values or decision.is_by_value,
            lines=self.lines | {decision.line},
            calls=(*self.calls, *filter(None, [decision.call])),
        )

    def with_loops_at(self, decision: Decision) -> "Scope":
        wider = self.with_files_like(decision._replace(call=None))
        return dataclasses.replace(
            wider, has_values=True, loops=self.loops | {decision.line}
        )

    def with_files_like(self, decision: Decision) -> "Scope":
        kind = "has_installed" if is_installed(decision.line.path) else "has_own"
        return dataclasses.replace(self.with_line(decision), **{kind: True})  # type: ignore[arg-type]


class _Spoilt(BaseException):
    """Ends a trace that has to be made again, past the exporters' own second tries."""


def with_both_sides(
    request: "Request", sizes: Sizes, export: Callable[[], "Exported"]
) -> "Exported":
    """Export with both sides of each decision that is in the request's scope."""
    model, scope = request.model, request.both_sides
    calls = request.call, *scope.calls
    view: View = "dynamo" if request.dynamo else "torchscript"

    def run(call: Call, view: View = view) -> None:
        reference = Reference(model, call)
        reference.view = view
        with contextlib.suppress(Exception):
            reference.run(call)

    def run_all() -> None:
        for call in calls:
            run(call)
            # Code for an export may count on a trace, and fail early without one.
            run(call, "plain")

    functions = functions_run_by(run_all, model)
    functions = [function for function in functions if scope.has(function.__code__)]
    decisions, known = Decisions(sizes, scope.reached, scope.has_values), 0

    def end_if_spoilt(*_: object) -> None:
        if decisions.lessons > known:
            raise _Spoilt

    with contextlib.ExitStack() as stack:
        stack.enter_context(deciding_through(decisions, functions, scope.loops))
        for call in scope.calls:
            decisions.watch(functools.partial(run, call))
        stack.enter_context(sizes.tracing())
        if isinstance(model, Module) and not isinstance(model, ScriptModule):
            restart = model.register_forward_pre_hook(lambda *_: decisions.restart())
            stack.enter_context(restart)
            stack.enter_context(model.register_forward_hook(end_if_spoilt))
        while True:
            known = decisions.lessons
            with contextlib.suppress(_Spoilt):
                try:
                    exported = export()
                except Exception as error:
                    decisions.learn_from(error)
                    end_if_spoilt()
                    raise
                end_if_spoilt()
                move_into_loops(exported.model)
                move_into_branches(exported.model.graph)
                return exported
