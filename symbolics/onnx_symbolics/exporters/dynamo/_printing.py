"""Lets a model print and format its tensors while torch.export traces it.

`tolist()` would fix every dynamic size, and `numpy()` would fail. Each gives a stand-in
that can only be printed. If the model does more with one, it is traced again, with the
real call at that line.
"""

import sys
from collections.abc import Callable
from contextlib import ExitStack
from types import CodeType
from typing import Any, NoReturn, TypeVar

import torch

from onnx_symbolics._compat import patches
from onnx_symbolics._core import in_library

_Result = TypeVar("_Result")
_Place = tuple[CodeType, int]
_UNKNOWN = "<known at run time>"


class _Unread:
    def __init__(self, use: Callable[[], None]) -> None:
        self._use = use

    def __repr__(self) -> str:
        return _UNKNOWN

    def __format__(self, _: str) -> str:
        return _UNKNOWN

    def _used(self, *_: object) -> NoReturn:
        self._use()
        raise TypeError("The values of a tensor are not known while tracing.")

    # isinstance() asks for __class__.
    __class__ = property(_used)
    __getattr__ = __getitem__ = __iter__ = __len__ = __bool__ = _used
    __eq__ = __ne__ = __hash__ = _used


def _format_size(size: torch.SymInt, spec: str) -> str:
    # Without a spec it is the symbol's name, which torch itself relies on.
    return _UNKNOWN if spec else str(size)


def _format_tensor(tensor: Any, spec: str) -> str:
    if tensor.constant is not None:
        return format(tensor.constant, spec)
    return _UNKNOWN if spec else repr(tensor)


def with_printing(trace: Callable[[], _Result]) -> _Result:
    deferred: list[_Place] = []
    needed: set[_Place] = set()

    def lazily(real: Callable[..., Any]) -> Callable[..., Any]:
        def method(tensor: Any, *args: Any, **kwargs: Any) -> Any:
            caller = sys._getframe(1)
            place = (caller.f_code, caller.f_lasti)
            if (
                place in needed
                or in_library(caller.f_code.co_filename)
                or tensor.constant is not None
            ):
                return real(tensor, *args, **kwargs)
            deferred.append(place)
            return _Unread(lambda: needed.add(place))

        return method

    with ExitStack() as stack:
        for patch in (patches.FAKE_TOLIST, patches.FAKE_NUMPY):
            stack.enter_context(patch.replaced_by(lazily(patch.current)))
        stack.enter_context(patches.FAKE_FORMAT.replaced_by(_format_tensor))
        for patch in (patches.SYMINT_FORMAT, patches.SYMFLOAT_FORMAT):
            stack.enter_context(patch.replaced_by(_format_size))
        while True:
            deferred.clear()
            try:
                result = trace()
            except Exception:
                if not deferred:
                    raise
                if needed.isdisjoint(deferred):
                    # C code refused a stand-in without asking it anything.
                    needed.add(deferred[-1])
            else:
                if needed.isdisjoint(deferred):
                    return result
