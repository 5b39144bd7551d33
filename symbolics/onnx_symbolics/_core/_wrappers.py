"""Runs a model without what only makes it faster, smaller, or spread over devices."""

import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from types import SimpleNamespace
from typing import Any

from torch import nn

from onnx_symbolics._compat import core, patches, source_of, uncompiled_of


def unwrapped(model: Any) -> Any:
    """Return the model inside any `DataParallel`, `DistributedDataParallel` or `torch.compile`."""
    if isinstance(model, (nn.DataParallel, nn.parallel.DistributedDataParallel)):
        return unwrapped(model.module)
    is_compiled = isinstance(model, core.OptimizedModule)
    return unwrapped(uncompiled_of(model)) if is_compiled else model


def _inner(wrapper: Any, *args: Any, **kwargs: Any) -> Any:
    return wrapper.module(*args, **kwargs)


@contextmanager
def without_wrappers() -> Iterator[None]:
    """Bypass parallel wrappers and checkpointing in the block, so that one process can
    export by itself.
    """
    with (
        patches.PARALLEL_FORWARD.replaced_by(_inner),
        patches.DISTRIBUTED_FORWARD.replaced_by(_inner),
        patches.CHECKPOINT.replaced_by(lambda function, _, *args: function(*args)),
    ):
        yield


@contextmanager
def without_compiling() -> Iterator[None]:
    """Turn `torch.compile` off in the block. torch.export must not use this, since it
    compiles the branches of a torch.cond.
    """

    def as_it_is(model: Any = None, **_: Any) -> Any:
        return as_it_is if model is None else model

    stock = patches.TRACING_CONTEXT.current

    def context() -> Any:
        # What is compiled already runs as Python if it believes itself inside a kernel.
        if sys._getframe(1).f_code.co_name == "compile_wrapper":
            return SimpleNamespace(fake_mode=SimpleNamespace(in_kernel_invocation=True))
        return stock()

    with (
        patches.COMPILE.replaced_by(as_it_is),
        patches.TRACING_CONTEXT.replaced_by(staticmethod(context)),
    ):
        yield


def functions_unscripted(called: list[Any]) -> AbstractContextManager[None]:
    """Run each scripted function's Python in the block, and add the function to `called`."""

    def call(function: Any, *args: Any, **kwargs: Any) -> Any:
        called.append(function)
        if source := source_of(function, None):
            return source(*args, **kwargs)
        return patches.SCRIPT_FUNCTION_CALL.original(function, *args, **kwargs)

    return patches.SCRIPT_FUNCTION_CALL.replaced_by(call)
