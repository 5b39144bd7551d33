"""Helpers for code that runs in a trace: its tensors, modes and decompositions."""

import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, TypeGuard
from unittest import mock

import torch

from onnx_symbolics._compat.attributes import (
    dispatch_cache_of,
    kernel_caller_of,
    python_kernels_of,
    script_type_of,
)
from onnx_symbolics._compat.names import core, jit
from onnx_symbolics._compat.typed import OpOverload

# Whether this torch has named tensors. 2.11 has them, and 2.13 has none.
TORCH_HAS_NAMES = hasattr(torch.Tensor, "refine_names")


def has_data(value: object) -> TypeGuard[torch.Tensor]:
    """Return whether the value is a tensor with elements: neither fake nor meta."""
    return (
        isinstance(value, torch.Tensor)
        and not isinstance(value, core.FakeTensor)
        and not value.is_meta
    )


def surely(condition: Any) -> bool:
    """Return whether a condition on sizes holds at every size.

    Asking in this way fixes no dynamic size at the example's value, as `if` would.
    """
    holds: bool = core.statically_known_true(condition)
    return holds


def is_data_dependent(size: Any) -> bool:
    """Return whether a size depends on a tensor's values, as that of `x[mask]` does."""
    return isinstance(size, torch.SymInt) and core.has_free_unbacked_symbols(size)


def holds_packed_weights(model: Any) -> bool:
    """Return whether a model has a quantized layer whose weights are a C++ object."""
    modules = model.modules() if isinstance(model, torch.nn.Module) else ()
    return any(
        re.search(r"\.(quantized|rnn)\.", str(script_type_of(value)()))
        for module in modules
        for value in vars(module).values()
        if type(value) is torch.ScriptObject
    )


class FunctionMode(torch.overrides.TorchFunctionMode):
    """A torch function mode that hands each call to its subclass's `run`."""

    run: Callable[..., Any]

    def __torch_function__(
        self, func: Any, _: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        return self.run(func, args, kwargs or {})


@contextmanager
def beneath_other_modes(mode: FunctionMode) -> Iterator[None]:
    """Enter the mode so that it sees only what the active ones pass on."""

    def at_the_bottom(change: Callable[[], object]) -> None:
        above = [core.pop_function_mode() for _ in range(depth)]
        change()
        for other in reversed(above):
            core.push_function_mode(other)

    depth = core.count_function_modes()
    at_the_bottom(lambda: core.push_function_mode(mode))
    try:
        yield
    finally:
        at_the_bottom(core.pop_function_mode)


@contextmanager
def unrecorded() -> Iterator[None]:
    """Hide the block from the TorchScript tracer, if that is running."""
    state = jit.get_tracing_state()
    jit.set_tracing_state(None)
    try:
        yield
    finally:
        jit.set_tracing_state(state)


@contextmanager
def untraced() -> Iterator[None]:
    """Compute with real tensors in the block, even while torch.export traces."""
    with core.unset_fake_temporarily(), core.disable_current_modes():
        yield


def decomposed(op: OpOverload, *args: Any, **kwargs: Any) -> Any:
    """Compute the operator by torch's own decomposition of it."""
    if op in core.decomposition_table:
        return core.decomposition_table[op](*args, **kwargs)
    key = core.DispatchKey.CompositeImplicitAutograd
    return kernel_caller_of(op)(key, *args, **kwargs)


@contextmanager
def decomposing_as(op: OpOverload, function: Callable[..., Any]) -> Iterator[None]:
    """Have torch decompose a composite operator with `function` within the block."""
    table, key = core.decomposition_table, core.DispatchKey.CompositeImplicitAutograd
    with ExitStack() as stack:
        stack.callback(dispatch_cache_of(op).clear)
        stack.enter_context(mock.patch.dict(python_kernels_of(op), {key: function}))
        if op in table:
            stack.callback(table.__setitem__, op, table[op])
            table[op] = function
        dispatch_cache_of(op).clear()
        yield
