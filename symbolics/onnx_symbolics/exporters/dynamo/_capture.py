"""What is different while torch.export runs the model's own Python."""

import contextlib
from collections.abc import Mapping
from typing import Any

import torch

from onnx_symbolics._compat import patches
from onnx_symbolics._compat.containers import children_of
from onnx_symbolics._core._tensor_key import TensorKey
from onnx_symbolics.exporters._overrides import FunctionOverrides, len_as_size
from onnx_symbolics.exporters.dynamo._printing import with_printing


def _has_tensor_keys(value: Any) -> bool:
    keys = value if isinstance(value, Mapping) else ()
    return any(isinstance(key, torch.Tensor) for key in keys) or any(
        map(_has_tensor_keys, children_of(value) or ())
    )


def _constant_keys(value: Any) -> Any:
    """A traced tensor cannot outlive the trace as a key, but its value can."""
    if not _has_tensor_keys(value):
        return value
    if not isinstance(value, Mapping):
        return type(value)(map(_constant_keys, value))
    return {
        TensorKey.of(key) if isinstance(key, torch.Tensor) else key: _constant_keys(
            item
        )
        for key, item in value.items()
    }


def _capture(strategy: Any, model: Any, *rest: Any) -> Any:
    stock_capture = patches.CAPTURE.original
    stock_call = getattr(model, patches.MODULE_CALL.name)

    def call(*args: Any, **kwargs: Any) -> Any:
        # Entered last, so that it sees each call before torch's own modes do.
        with FunctionOverrides(), len_as_size():
            return _constant_keys(stock_call(*args, **kwargs))

    with patches.MODULE_CALL.replaced_on(model, call):
        return with_printing(lambda: stock_capture(strategy, model, *rest))


def capturing() -> contextlib.AbstractContextManager[None]:
    return patches.CAPTURE.replaced_by(_capture)
