"""The switches by which a model can tell that it is being exported."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Literal

import torch

from onnx_symbolics._compat import patches, stock_dynamo

# "onnx" sets only what both exporters do, and "plain" nothing.
View = Literal["dynamo", "torchscript", "onnx", "plain"]


@contextmanager
def seen_as(view: View) -> Iterator[None]:
    """Fast paths are off in every view: they differ, as on padded positions."""
    with ExitStack() as stack:
        attention = torch.backends.mha
        stack.callback(attention.set_fastpath_enabled, attention.get_fastpath_enabled())
        attention.set_fastpath_enabled(False)
        if view != "plain":
            stack.enter_context(patches.IN_ONNX_EXPORT.replaced_by(True))
        if view == "dynamo":
            stack.enter_context(stock_dynamo.compiling_state())
        if view == "torchscript":
            stack.enter_context(patches.IS_TRACING.replaced_by(lambda: True))
        yield
