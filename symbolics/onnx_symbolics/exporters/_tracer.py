"""What is different while the TorchScript tracer runs the model's own Python."""

import functools
import os
import sys
import traceback
from collections.abc import Callable
from contextlib import AbstractContextManager
from types import FrameType
from typing import Any

import torch

from onnx_symbolics.exporters._stand_ins import StandIns
from onnx_symbolics.exporters._torch import swapped


@functools.cache
def _scalar_parameters(name: str) -> set[int | str]:
    """The places and names at which the operator takes a Scalar, and never a flag."""
    packet = getattr(torch.ops.aten, name.strip("_"), None)
    schemas = packet._schemas.values() if hasattr(packet, "_schemas") else ()  # type: ignore[union-attr]
    kinds: dict[int | str, set[str]] = {}
    for schema in schemas:
        if "Tensor" in str(schema):
            for place, argument in enumerate(schema.arguments):
                for key in (place, argument.name):
                    kinds.setdefault(key, set()).add(str(argument.type))
    return {
        key for key, found in kinds.items() if "number" in found and "bool" not in found
    }


class Tracing(StandIns):
    def run(
        self, func: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> Any:
        def mend(key: int | str, value: Any) -> Any:
            # The tracer records True for a Scalar as a bool, which fits no operator.
            is_scalar = isinstance(value, bool) and key in _scalar_parameters(
                func.__name__
            )
            return torch.tensor(value) if is_scalar else value

        return func(
            *(mend(place, value) for place, value in enumerate(args)),
            **{name: mend(name, value) for name, value in kwargs.items()},
        )


def _name_of(tensor: torch.Tensor) -> str:
    frames: list[FrameType] = []
    for frame, _ in traceback.walk_stack(sys._getframe()):
        if frame.f_code.co_filename == torch.overrides.__file__:
            # The function that came here is on the stack twice.
            del frames[-1:]
        elif not frame.f_code.co_filename.startswith(os.path.dirname(__file__)):
            frames.append(frame)
        if len(frames) > 2:
            break
    names = (name for name, value in frames[1].f_locals.items() if value is tensor)
    return next((name for name in names if name != "self"), "")


def names_as_in_stock() -> AbstractContextManager[None]:
    """An input is named after a variable of the caller's, as in input.1. We are no caller."""
    return swapped(
        torch.jit._trace, "_create_interpreter_name_lookup_fn", lambda *_: _name_of
    )
