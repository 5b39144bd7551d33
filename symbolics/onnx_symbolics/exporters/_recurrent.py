"""Keeps the length of an LSTM's or a GRU's input dynamic under dynamo.

Each becomes one ONNX node. But torch finds its result's shape by unrolling it, which
fixes the length, and that shape then misleads the optimizer.
"""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from typing import Any
from unittest import mock

import torch
from torch._decomp import decomposition_table
from torch.export import _patches

from onnx_symbolics.exporters._torch import swapped

_KEY = torch._C.DispatchKey.CompositeImplicitAutograd


def _shapes_alone(x: torch.Tensor, state: Any, *rest: Any) -> tuple[torch.Tensor, ...]:
    states = [state] if isinstance(state, torch.Tensor) else state
    *_, bidirectional, _batch_first = rest
    result = x.new_empty(*x.shape[:2], states[0].shape[-1] * (1 + bidirectional))
    return result, *map(torch.empty_like, states)


@contextmanager
def recurrent_shapes() -> Iterator[None]:
    with ExitStack() as stack:
        for op in (torch.ops.aten.lstm.input, torch.ops.aten.gru.input):
            stack.callback(op._dispatch_cache.clear)
            stack.enter_context(mock.patch.dict(op.py_kernels, {_KEY: _shapes_alone}))
            stack.callback(decomposition_table.__setitem__, op, decomposition_table[op])
            decomposition_table[op] = _shapes_alone
            op._dispatch_cache.clear()
        # Stock's own remedy for the capture step, which takes seconds to compile.
        for name in ("lstm", "gru"):
            remedy = f"register_{name}_while_loop_decomposition"
            stack.enter_context(swapped(_patches, remedy, nullcontext))
        yield
