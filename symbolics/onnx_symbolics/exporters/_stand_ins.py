"""Puts the fixes' stand-ins in the place of torch functions while a model is traced."""

import builtins
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch.overrides import TorchFunctionMode

from onnx_symbolics._source import in_library
from onnx_symbolics.exporters._torch import swapped
from onnx_symbolics.fixes._all import CAPTURES


class StandIns(TorchFunctionMode):
    def __torch_function__(
        self,
        func: Callable[..., Any],
        types: Any,
        args: tuple[Any, ...] = (),
        kwargs: dict[str, Any] | None = None,
    ) -> Any:
        ours = CAPTURES.get(func)
        result = ours(*args, **(kwargs or {})) if ours else NotImplemented
        return (
            self.run(func, args, kwargs or {}) if result is NotImplemented else result
        )

    def run(
        self, func: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> Any:
        return func(*args, **kwargs)


@contextmanager
def len_as_size() -> Iterator[None]:
    """`len(x)` must be an int, which fixes the size. The model gets `x.size(0)` instead."""
    stock = builtins.len

    def length(value: Any, /) -> Any:
        if (
            isinstance(value, torch.Tensor)
            and not in_library(sys._getframe(1).f_code.co_filename)
            and value.dim()
        ):
            return value.size(0)
        return stock(value)

    with swapped(builtins, "len", length):
        yield
