"""Listens as Python asks a symbolic size for its value or its truth."""

import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from types import FrameType
from typing import Any

from onnx_symbolics._compat import Patch
from onnx_symbolics._core import in_library

_PASSING_ON = ("SymInt.bit_length", "Counted.__iter__")


def asker() -> FrameType:
    """Return the frame that called the caller, past those that only listen or pass it on."""
    frame = sys._getframe(2)
    while frame.f_back and (
        frame.f_code.co_filename == __file__ or frame.f_code.co_qualname in _PASSING_ON
    ):
        frame = frame.f_back
    return frame


@contextmanager
def overheard(
    listen: Callable[[FrameType, Any, Any], None], *methods: Patch, fixing: bool = True
) -> Iterator[None]:
    """Report each question that the model's own code asks of a size.

    `listen` gets its frame, the input sizes used, and the answer. Without `fixing`, the
    model gets the example's value, and torch never learns that it has asked.
    """

    def listening(ask: Callable[[Any], Any]) -> Callable[[Any], Any]:
        def asked(size: Any) -> Any:
            # Before the answer, which may fix the size.
            frame, symbols = asker(), size.node.expr.free_symbols
            is_models = not in_library(frame.f_code.co_filename)
            is_quiet = is_models and not fixing and size.node.hint is not None
            answer = size.node.hint if is_quiet else ask(size)
            if is_models:
                values = map(size.node.shape_env.backed_var_to_val.get, symbols)
                listen(frame, [int(n) for n in values if n is not None], answer)
            return answer

        return asked

    with ExitStack() as stack:
        for method in methods:
            stack.enter_context(method.replaced_by(listening(method.current)))
        yield
