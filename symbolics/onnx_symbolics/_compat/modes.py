"""Watching torch's calls, and stepping out of a trace."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import torch

from onnx_symbolics._compat.names import core, jit


class FunctionMode(torch.overrides.TorchFunctionMode):
    """Sees each call of a torch function in `run`."""

    run: Callable[..., Any]

    def __torch_function__(
        self, func: Any, _: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        return self.run(func, args, kwargs or {})


@contextmanager
def beneath_other_modes(mode: FunctionMode) -> Iterator[None]:
    """Enters the mode so that it sees only what the active ones pass on."""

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
    """The TorchScript tracer, if it is running, does not see this block."""
    state = jit.get_tracing_state()
    jit.set_tracing_state(None)
    try:
        yield
    finally:
        jit.set_tracing_state(state)


@contextmanager
def untraced() -> Iterator[None]:
    """Real tensors, in the middle of a trace."""
    with core.unset_fake_temporarily(), core.disable_current_modes():
        yield
