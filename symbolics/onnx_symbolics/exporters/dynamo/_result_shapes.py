"""Keeps sizes dynamic where torch fixes them only to find a result's shape.

An LSTM or a GRU becomes one ONNX node. But torch finds its shape by unrolling it, which
fixes the length, and that shape then misleads the optimizer. For fake quantization and
`max_pool1d` it runs the kernel itself, which takes no dynamic size.
"""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

import torch

from onnx_symbolics._compat import decomposing_as, patches
from onnx_symbolics.fixes import aten


def _shapes_alone(x: torch.Tensor, state: Any, *rest: Any) -> tuple[torch.Tensor, ...]:
    states = [state] if isinstance(state, torch.Tensor) else state
    *_, bidirectional, _batch_first = rest
    result = x.new_empty(*x.shape[:2], states[0].shape[-1] * (1 + bidirectional))
    return result, *map(torch.empty_like, states)


def _like_the_input(x: torch.Tensor, *_: Any) -> torch.Tensor:
    return torch.empty_like(x)


def _pooled(x: torch.Tensor, *window: Any) -> Any:
    return aten.max_pool1d_with_indices(x, *window)[0]


@contextmanager
def result_shapes() -> Iterator[None]:
    with (
        decomposing_as(aten.lstm.input, _shapes_alone),
        decomposing_as(aten.gru.input, _shapes_alone),
        decomposing_as(aten.max_pool1d.default, _pooled),
        decomposing_as(aten.fake_quantize_per_tensor_affine.default, _like_the_input),
        decomposing_as(
            aten.fake_quantize_per_tensor_affine.tensor_qparams, _like_the_input
        ),
        decomposing_as(aten.fake_quantize_per_channel_affine.default, _like_the_input),
        # Stock's own remedy for the capture step, which takes seconds to compile.
        patches.LSTM_AS_LOOP.replaced_by(nullcontext),
        patches.GRU_AS_LOOP.replaced_by(nullcontext),
    ):
        yield
