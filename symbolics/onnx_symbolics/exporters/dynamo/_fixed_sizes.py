"""Names the call that fixes a dynamic size. torch says only which input's axis it was."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import torch

from onnx_symbolics._core._source import at, current_lines
from onnx_symbolics._core._unsupported import NoTranslation


def _symbols_in(args: tuple[Any, ...]) -> Iterator[Any]:
    for value in args:
        if type(value) in (torch.SymInt, torch.SymFloat):
            yield value
        elif isinstance(value, list | tuple):
            yield from _symbols_in(tuple(value))


def _is_free(size: Any) -> bool:
    ranges = map(size.node.shape_env.var_to_range.get, size.node.expr.free_symbols)
    return not all(found and found.is_singleton() for found in ranges)


class FixedSizes:
    def __init__(self) -> None:
        self._first: str | None = None

    def watch(
        self, func: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> Any:
        given = _symbols_in((*args, *kwargs.values()))
        free = [size for size in given if _is_free(size)]
        result = func(*args, **kwargs)
        if not self._first and not all(map(_is_free, free)):
            line = next(iter(current_lines()), None)
            self._first = f"{func.__name__}{at(line)}"
        return result

    @contextmanager
    def explaining(self) -> Iterator[None]:
        try:
            yield
        except ValueError as error:
            if not self._first or "static shape" not in str(error):
                raise
            raise NoTranslation(
                f"{self._first} takes only a constant where the model gives it a dynamic "
                "size. Leave that axis fixed, or write the line with tensor operators."
            ) from error
