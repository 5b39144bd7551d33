"""Says where torch.export stopped at a decision by the data, and what to do about it."""

import traceback

from onnx_symbolics._compat.names import stock_dynamo
from onnx_symbolics._core._errors import causes
from onnx_symbolics._core._source import at, raising_line
from onnx_symbolics._core._unsupported import NoTranslation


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
