"""An export with the `size-branches` fix."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from onnx_symbolics._core import runs_in_eager, without_compiling
from onnx_symbolics.exporters.size_branches._decisions import Decisions
from onnx_symbolics.exporters.size_branches._functions import (
    deciding_through,
    functions_run_by,
)
from onnx_symbolics.exporters.size_branches._merging import Sizes
from onnx_symbolics.passes import move_into_branches

if TYPE_CHECKING:
    from onnx_symbolics.exporters._request import Exported, Request


def with_both_sides(
    request: "Request", sizes: Sizes, export: Callable[[], "Exported"]
) -> "Exported":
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
