"""Puts the fixes' stand-ins in the place of torch functions while a model is traced."""

import builtins
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import torch

from onnx_symbolics._source import in_library
from onnx_symbolics.exporters._torch import FunctionMode, swapped
from onnx_symbolics.fixes._all import CAPTURES


class StandIns(FunctionMode):
    def run(
        self, func: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> Any:
        ours = CAPTURES.get(func)
        result = ours(*args, **kwargs) if ours else NotImplemented
        return self.call(func, args, kwargs) if result is NotImplemented else result

    def call(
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
