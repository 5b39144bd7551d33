"""`torch.onnx.export` itself: calling it, and sending its callers to us."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import torch

from onnx_symbolics._compat import patches

stock_export = torch.onnx.export


@contextmanager
def redirected(export: Callable[..., Any]) -> Iterator[None]:
    """Send every call of `torch.onnx.export` to this function, within the block."""
    with (
        patches.DYNAMO_ENTRY.replaced_by(partial(export, dynamo=True)),
        patches.TORCHSCRIPT_ENTRY.replaced_by(partial(export, dynamo=False)),
    ):
        yield


def run_stock(*args: Any, **options: Any) -> Any:
    """Call `torch.onnx.export` itself, inside `patched()` too."""
    with patches.DYNAMO_ENTRY.undone(), patches.TORCHSCRIPT_ENTRY.undone():
        return stock_export(*args, **options)
