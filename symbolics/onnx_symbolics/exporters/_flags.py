"""The switches by which a model can tell that it is being exported."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Literal

import torch
from torch._export.utils import _compiling_state_context
from torch.onnx._internal.torchscript_exporter._globals import GLOBALS

from onnx_symbolics.exporters._torch import swapped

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
            stack.enter_context(swapped(GLOBALS, "_in_onnx_export", True))
        if view == "dynamo":
            stack.enter_context(_compiling_state_context())
        if view == "torchscript":
            stack.enter_context(swapped(torch._C, "_is_tracing", lambda: True))
        yield
