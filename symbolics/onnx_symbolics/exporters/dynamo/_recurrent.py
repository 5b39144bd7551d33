"""Keeps the length of an LSTM's or a GRU's input dynamic under dynamo.

Each becomes one ONNX node. But torch finds its result's shape by unrolling it, which
fixes the length, and that shape then misleads the optimizer.
"""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

import torch

from onnx_symbolics._compat import patches
from onnx_symbolics._compat.decompositions import decomposing_as


def _shapes_alone(x: torch.Tensor, state: Any, *rest: Any) -> tuple[torch.Tensor, ...]:
    states = [state] if isinstance(state, torch.Tensor) else state
    *_, bidirectional, _batch_first = rest
    result = x.new_empty(*x.shape[:2], states[0].shape[-1] * (1 + bidirectional))
    return result, *map(torch.empty_like, states)


@contextmanager
def recurrent_shapes() -> Iterator[None]:
    with (
        decomposing_as(torch.ops.aten.lstm.input, _shapes_alone),
        decomposing_as(torch.ops.aten.gru.input, _shapes_alone),
        # Stock's own remedy for the capture step, which takes seconds to compile.
        patches.LSTM_AS_LOOP.replaced_by(nullcontext),
        patches.GRU_AS_LOOP.replaced_by(nullcontext),
    ):
        yield
