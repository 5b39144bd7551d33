"""Using and replacing the way that torch takes an operator apart."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any
from unittest import mock

from onnx_symbolics._compat.attributes import (
    dispatch_cache_of,
    kernel_caller_of,
    python_kernels_of,
)
from onnx_symbolics._compat.names import core
from onnx_symbolics._compat.typed import OpOverload


def decomposed(op: OpOverload, *args: Any, **kwargs: Any) -> Any:
    """The operator by torch's own decomposition."""
    if op in core.decomposition_table:
        return core.decomposition_table[op](*args, **kwargs)
    key = core.DispatchKey.CompositeImplicitAutograd
    return kernel_caller_of(op)(key, *args, **kwargs)


@contextmanager
def decomposing_as(op: OpOverload, function: Callable[..., Any]) -> Iterator[None]:
    """Within this block, torch takes a composite operator apart with `function`."""
    table, key = core.decomposition_table, core.DispatchKey.CompositeImplicitAutograd
    with ExitStack() as stack:
        stack.callback(dispatch_cache_of(op).clear)
        stack.enter_context(mock.patch.dict(python_kernels_of(op), {key: function}))
        if op in table:
            stack.callback(table.__setitem__, op, table[op])
            table[op] = function
        dispatch_cache_of(op).clear()
        yield
