"""Puts the fixes' stand-ins in the place of torch functions while a model is traced."""

import abc
import builtins
import inspect
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import torch

from onnx_symbolics._source import in_library
from onnx_symbolics.exporters._numbers import traced
from onnx_symbolics.exporters._torch import FunctionMode, swapped, unrecorded
from onnx_symbolics.fixes._all import CAPTURES

_SYMBOLS = {torch.SymBool: bool, torch.SymInt: int, torch.SymFloat: float}


def _accepts(function: Callable[..., Any], args: Any, kwargs: Any) -> bool:
    try:
        inspect.signature(function).bind(*args, **kwargs)
    except TypeError:
        return False
    return True


class StandIns(FunctionMode):
    def run(
        self, func: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> Any:
        ours = CAPTURES.get(func)
        result = NotImplemented
        if ours and _accepts(ours, args, kwargs):
            result = ours(*args, **kwargs)
        return self.call(func, args, kwargs) if result is NotImplemented else result

    def call(
        self, func: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> Any:
        return func(*args, **kwargs)


def _in_model() -> bool:
    """Whether the model's own code called the function that asks."""
    caller = sys._getframe(2)
    if caller.f_globals is vars(abc):
        caller = sys._getframe(3)
    return not in_library(caller.f_code.co_filename)


def _attribute(symbol: Any, name: str) -> Any:
    """`isinstance` asks for `__class__`. Only torch needs to know that it is a symbol."""
    if name == "__class__" and type(symbol) in _SYMBOLS and _in_model():
        return _SYMBOLS[type(symbol)]
    return object.__getattribute__(symbol, name)


@contextmanager
def len_as_size() -> Iterator[None]:
    """`len(x)` must be an int, which fixes the size. The model gets a size that is traced."""
    stock = builtins.len

    def length(value: Any, /) -> Any:
        if not isinstance(value, torch.Tensor) or not _in_model() or not value.dim():
            return stock(value)
        size: Any = value.size(0)
        if isinstance(size, torch.Tensor):
            with unrecorded():
                count = stock(value)
            return traced(count, size)
        if type(size) is torch.SymInt and "__getattribute__" not in vars(torch.SymInt):
            for kind in _SYMBOLS:
                swaps.enter_context(swapped(kind, "__getattribute__", _attribute))
        return size

    with ExitStack() as swaps:
        swaps.enter_context(swapped(builtins, "len", length))
        yield
