"""Names the call that fixes a dynamic size. torch says only which input's axis it was."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

import torch

from onnx_symbolics._core import NoTranslation, at, current_lines

_OF_AN_ARGUMENT = "takes only a constant where the model gives it a dynamic size"
_OF_A_TENSOR = "fixes a dynamic size of its input"


def _symbols_in(args: tuple[Any, ...], of_tensors: bool) -> Iterator[Any]:
    for value in args:
        if type(value) in (torch.SymInt, torch.SymFloat):
            yield value
        elif isinstance(value, list | tuple):
            yield from _symbols_in(tuple(value), of_tensors)
        elif of_tensors and isinstance(value, torch.Tensor):
            yield from _symbols_in(tuple(value.shape), of_tensors)


def _is_free(size: Any) -> bool:
    ranges = map(size.node.shape_env.var_to_range.get, size.node.expr.free_symbols)
    return not all(found and found.is_singleton() for found in ranges)


class FixedSizes:
    def __init__(self) -> None:
        self._first: str | None = None
        # This slows each call, so it is only for a second trace after a failure.
        self._of_tensors = False

    def watch(
        self, func: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> Any:
        given = _symbols_in((*args, *kwargs.values()), self._of_tensors)
        free = [size for size in given if _is_free(size)]
        result = func(*args, **kwargs)
        if not self._first and not all(map(_is_free, free)):
            line = next(iter(current_lines()), None)
            self._first = f"{func.__name__}{at(line)}"
        return result

    def explained(self, trace: Callable[[], Any]) -> Any:
        try:
            return trace()
        except ValueError as error:
            if "static shape" not in str(error):
                raise
            if not self._first:
                self._of_tensors = True
                with contextlib.suppress(ValueError):
                    trace()
            if not self._first:
                raise
            raise NoTranslation(
                f"{self._first} {_OF_A_TENSOR if self._of_tensors else _OF_AN_ARGUMENT}. "
                "Leave that axis fixed, or write the line with other operators. "
                f"torch says: {str(error).splitlines()[-1].lstrip('- ')}"
            ) from error
