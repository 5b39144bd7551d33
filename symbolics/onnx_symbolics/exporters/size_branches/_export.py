"""An export with the `size-branches` fix."""

from collections.abc import Callable

from onnx_symbolics._core._call import runs_in_eager
from onnx_symbolics._core._wrappers import without_compiling
from onnx_symbolics.exporters._request import Exported, Request
from onnx_symbolics.exporters.size_branches._decisions import Decisions
from onnx_symbolics.exporters.size_branches._functions import (
    deciding_through,
    functions_run_by,
)
from onnx_symbolics.exporters.size_branches._merging import Sizes
from onnx_symbolics.passes._into_branches import move_into_branches


def with_both_sides(
    request: Request, sizes: Sizes, export: Callable[[], Exported]
) -> Exported:
    model, call = request.model, request.call
    with without_compiling():
        functions = functions_run_by(lambda: runs_in_eager(model, call), model)
    functions = [f for f in functions if request.may_rewrite(f.__code__.co_filename)]
    decisions = Decisions(sizes)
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
