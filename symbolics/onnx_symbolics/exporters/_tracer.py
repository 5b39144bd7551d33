"""What is different while the TorchScript tracer runs the model's own Python."""

import functools
import os
import sys
import traceback
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from types import FrameType
from typing import Any

import torch
from torch.utils.weak import WeakTensorKeyDictionary

from onnx_symbolics.exporters._aliases import Aliases
from onnx_symbolics.exporters._numbers import (
    as_arguments,
    holds_numbers,
    outcome,
    traced,
)
from onnx_symbolics.exporters._sizes import Sizes
from onnx_symbolics.exporters._stand_ins import StandIns
from onnx_symbolics.exporters._torch import swapped, unrecorded

_LONGEST_LIST = 64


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


def _without_bools(
    func: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]
) -> tuple[tuple[Any, ...], dict[str, Any]]:
    """The tracer records True for a Scalar as a bool, which fits no operator."""
    given: dict[Any, Any] = {**dict(enumerate(args)), **kwargs}
    bools = [
        key
        for key, value in given.items()
        if isinstance(value, bool) and key in _scalar_parameters(func.__name__)
    ]
    if not bools:
        return args, kwargs

    def call(convert: Callable[[bool], Any]) -> tuple[tuple[Any, ...], dict[str, Any]]:
        changed = given | {key: convert(given[key]) for key in bools}
        return tuple(changed.pop(place) for place in range(len(args))), changed

    is_alike = outcome(func, call(int)) == outcome(func, (args, kwargs))
    return call(int if is_alike else torch.tensor)


def _depends_on(inputs: set[int], tensor: torch.Tensor) -> bool:
    pending, seen = [torch._C._get_value_trace(tensor)], set[int]()  # type: ignore[attr-defined]
    while pending:
        value = pending.pop()
        if value.unique() not in seen:
            seen.add(value.unique())
            pending += value.node().inputs()
    return not inputs.isdisjoint(seen)


class Tracing(StandIns):
    """`inputs` are those whose values may go on through `item()` and `tolist()`."""

    def __init__(self, inputs: Sequence[Any]) -> None:
        super().__init__()
        self.aliases = Aliases()
        self._sizes = Sizes()
        self._inputs = {
            torch._C._get_value_trace(x).unique()  # type: ignore[attr-defined]
            for x in inputs
            if isinstance(x, torch.Tensor) and torch._C._is_tracing()
        }
        self.kept_numbers = False
        # The complex tensors that the trace made.
        self._complex = WeakTensorKeyDictionary()

    def _numbers(self, func: Callable[..., Any], x: torch.Tensor) -> Any:
        """What `item()` or `tolist()` gives, as numbers that the tracer follows."""
        with unrecorded():
            is_few = x.dim() <= 1 and x.numel() <= _LONGEST_LIST
            if (
                is_followed := (func is torch.Tensor.item or is_few)
                and not x.is_complex()
            ):
                values = func(x)
        if not is_followed or not _depends_on(self._inputs, x):
            return func(x)
        self.kept_numbers = True
        if not isinstance(values, list):
            return traced(values, x.detach().reshape([]).clone())
        return [traced(v, x.detach()[i].clone()) for i, v in enumerate(values)]

    def run(
        self, func: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> Any:
        if not torch._C._is_tracing():
            return func(*args, **kwargs)
        given = (*args, *kwargs.values())
        if holds_numbers(given):
            args, kwargs = as_arguments(func, (args, kwargs))
        writeless = self._sizes.without_writes(func, args, kwargs)
        result = super().run(writeless, args, kwargs)
        self._sizes.note(func, given, result)
        return result

    def call(
        self, func: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> Any:
        if self._inputs and func in (torch.Tensor.item, torch.Tensor.tolist):
            self.aliases.refresh(args)
            return self._numbers(func, args[0])

        args, kwargs = _without_bools(func, args, kwargs)
        result = self.aliases.run(
            func,
            tuple(map(self._from_pairs, args)),
            {name: self._from_pairs(value) for name, value in kwargs.items()},
        )
        for made in result if isinstance(result, (tuple, list)) else [result]:
            if isinstance(made, torch.Tensor) and made.is_complex():
                self._complex[made] = True
        return result

    def _from_pairs(self, value: Any) -> Any:
        """A complex weight, made from real ones: the exporter can store no other."""
        is_complex = isinstance(value, torch.Tensor) and value.is_complex()
        if not is_complex or value in self._complex:
            return value
        with unrecorded():
            pairs = torch.view_as_real(value.resolve_conj()).detach().clone()
        return torch.view_as_complex(pairs)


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
