"""What torch.export cannot trace, or traces wrongly: where it is, and what to do."""

import traceback

import torch

from onnx_symbolics._compat.attributes import schema_of
from onnx_symbolics._compat.names import stock_dynamo
from onnx_symbolics._compat.typed import OpOverload
from onnx_symbolics._core._errors import causes
from onnx_symbolics._core._source import at, raising_line, recorded_line
from onnx_symbolics._core._unsupported import NoTranslation, Unsupported


def decision_by_data(error: Exception) -> NoTranslation | None:
    for cause in causes(error):
        if isinstance(cause, stock_dynamo.DependsOnData):
            line = raising_line(traceback.walk_tb(cause.__traceback__))
            return NoTranslation(
                f"A tensor's value decides a branch, a loop or a size{at(line)}, and a "
                "graph can hold only one side of a decision in Python. Use torch.where, "
                "torch.cond or torch.while_loop, or script that part. "
                f"torch says: {str(cause).splitlines()[0]}"
            )
    return None


def refuse_writes_through_unfold(program: torch.export.ExportedProgram) -> None:
    """torch would set to 0 each element that lies in none of the windows."""
    views = list(
        program.graph.find_nodes(
            op="call_function", target=torch.ops.aten.unfold.default
        )
    )
    for view in views:
        for user in view.users:
            if not isinstance(user.target, OpOverload) or user.args[0] is not view:
                continue
            if schema_of(user.target).is_mutable:
                raise Unsupported(
                    f"{schema_of(user.target).name}{at(recorded_line(user.stack_trace))} "
                    "writes through a view that `unfold` made, which torch.export gets "
                    "wrong. Clone the windows first, or use dynamo=False."
                )
            if user.target.is_view:
                views.append(user)
