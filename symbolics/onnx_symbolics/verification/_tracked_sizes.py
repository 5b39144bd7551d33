"""Follows sizes through the model's own Python, to the branches that they decide.

The model gets numbers that behave as usual, and remember how they were computed.
"""

import collections
import operator
import sys
from collections.abc import Callable, Collection, Hashable, Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any

import numpy
import torch
from torch import Tensor

from onnx_symbolics._compat import patches
from onnx_symbolics._compat.modes import FunctionMode
from onnx_symbolics._core._source import Line, current_lines, in_library
from onnx_symbolics.verification._conditions import Condition, Formula

# A number is no longer followed after this many steps, as in a running total.
_MAX_STEPS = 100
_READS = {Tensor.shape.__get__, Tensor.size, Tensor.numel, torch.numel}  # type: ignore[attr-defined]
_SPLITS = {Tensor.split, torch.split}
_ON_BITS = ("lshift", "rshift", "and", "or")
_stock_len, _stock_range = len, range


class _Followed:
    formula: Formula
    watch: "SizeTracker"

    def __reduce_ex__(self, _: object) -> tuple[type, tuple[Any]]:
        return type(_plain(self)), (_plain(self),)


class _Int(_Followed, int):
    __hash__ = int.__hash__


class _Float(_Followed, float):
    __hash__ = float.__hash__


def _plain(number: Any) -> Any:
    if isinstance(number, _Int):
        return int.__int__(number)
    return float.__float__(number) if isinstance(number, _Float) else number


def _formula(number: Any) -> Formula:
    return number.formula if isinstance(number, _Followed) else Formula.number(number)


def _followed(watch: "SizeTracker", value: Any, formula: Formula) -> Any:
    if type(value) not in (int, float) or formula.steps > _MAX_STEPS:
        return value
    number = (_Int if type(value) is int else _Float)(value)
    number.formula, number.watch = formula, watch
    return number


def _arithmetic(name: str, reflected: bool) -> Callable[..., Any]:
    function = getattr(operator, f"__{name}__")

    def on_arrays(*values: Any) -> Any:
        return function(*(map(numpy.int64, values) if name in _ON_BITS else values))

    def method(self: _Followed, other: Any, *modulus: Any) -> Any:
        pair = (other, self) if reflected else (self, other)
        if modulus or not isinstance(other, (int, float)):
            plain = getattr(_plain(self), f"__{'r' * reflected}{name}__")
            return plain(other, *modulus)
        formula = Formula.apply(on_arrays, *map(_formula, pair))
        return _followed(self.watch, function(*map(_plain, pair)), formula)

    return method


def _comparison(function: Callable[..., Any]) -> Callable[..., Any]:
    def method(self: _Followed, other: Any) -> Any:
        if not isinstance(other, (int, float)):
            return NotImplemented
        sides = self.formula, _formula(other)
        self.watch.note(
            Formula.apply(function, *sides), Formula.apply(operator.sub, *sides)
        )
        return function(_plain(self), _plain(other))

    return method


def _conversion(name: str, function: Callable[..., Any]) -> Callable[..., Any]:
    """A tracer keeps the example's result of each of these."""

    def method(self: _Followed, *rest: Any) -> Any:
        self.watch.note(Formula.apply(function, self.formula))
        return getattr(_plain(self), name)(*rest)

    return method


for _name in ("add", "sub", "mul", "floordiv", "truediv", "mod", "pow", *_ON_BITS):
    setattr(_Followed, f"__{_name}__", _arithmetic(_name, reflected=False))
    setattr(_Followed, f"__r{_name}__", _arithmetic(_name, reflected=True))
for _name in ("eq", "ne", "lt", "le", "gt", "ge"):
    setattr(_Followed, f"__{_name}__", _comparison(getattr(operator, _name)))
_CONVERSIONS: dict[str, Callable[..., Any]] = {
    "__bool__": lambda value: value != 0,
    "__int__": numpy.trunc,
    "__ceil__": numpy.ceil,
    "__floor__": numpy.floor,
    "__round__": numpy.round,
}
for _name, _function in _CONVERSIONS.items():
    setattr(_Followed, _name, _conversion(_name, _function))
_Followed.__neg__ = lambda self: 0 - self  # type: ignore[operator]

_Followed.__abs__ = lambda self: _followed(  # type: ignore[attr-defined]
    self.watch, abs(_plain(self)), Formula.apply(abs, self.formula)
)


def _pieces(length: Any, step: Any) -> Any:
    return numpy.maximum(numpy.ceil(length / step), 0)


class _LikeRange(type):
    def __instancecheck__(cls, value: object) -> bool:
        return isinstance(value, _stock_range)


class _Range(metaclass=_LikeRange):
    def __new__(cls, *bounds: Any) -> Any:
        made = _stock_range(*bounds)
        followed = [bound for bound in bounds if isinstance(bound, _Followed)]
        if followed and all(isinstance(bound, int) for bound in bounds):
            given = (0, *bounds) if _stock_len(bounds) == 1 else bounds
            start, stop, step = map(_formula, (*given, 1)[:3])
            length = Formula.apply(operator.sub, stop, start)
            followed[0].watch.note(Formula.apply(_pieces, length, step))
        return made


class SizeTracker(FunctionMode):
    """For one run. A size has the same key in each run: the place that read it."""

    def __init__(self) -> None:
        super().__init__()
        self.sizes: dict[Hashable, int] = {}
        self.conditions: list[Condition] = []
        self._reads: collections.Counter[Hashable] = collections.Counter()
        self._is_on = False

    def note(self, outcome: Formula, margin: Formula | None = None) -> None:
        """Unless torch asks, of a size that the model passed to it."""
        frame = sys._getframe(2)
        if self._is_on and not in_library(frame.f_code.co_filename):
            line = Line(frame.f_code.co_filename, frame.f_lineno)
            self.conditions.append(Condition(outcome, margin, line))

    def _read(self, size: int, frame: FrameType) -> Any:
        place = Line(frame.f_code.co_filename, frame.f_lineno), frame.f_lasti
        self._reads[place] += 1
        key = place, self._reads[place]
        self.sizes[key] = size
        return _followed(self, size, Formula.size(key))

    def keys_of(self, reads: Collection[tuple[Line | None, int]]) -> list[Hashable]:
        """Those of the sizes that were read on these lines, and had these values."""
        sizes: Any = self.sizes
        return [
            key
            for key in sizes
            if (key[0][0], sizes[key]) in reads or (None, sizes[key]) in reads
        ]

    def run(
        self, func: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> Any:
        result = func(*args, **kwargs)
        frame = sys._getframe(2)
        if func in _READS and not in_library(frame.f_code.co_filename):
            if isinstance(result, torch.Size):
                return torch.Size([self._read(size, frame) for size in result])
            return self._read(result, frame)
        if func in _SPLITS and _stock_len(args) > 1 and isinstance(args[1], int):
            axis = (args[2:] or [kwargs.get("dim", 0)])[0]
            length = self._read(args[0].size(axis), frame).formula
            count = Formula.apply(_pieces, length, _formula(args[1]))
            self.conditions.append(
                Condition(count, None, next(iter(current_lines()), None))
            )
        return result

    @contextmanager
    def watching(self) -> Iterator[None]:
        def length(value: Any, /) -> int:
            size, frame = _stock_len(value), sys._getframe(1)
            if isinstance(value, Tensor) and not in_library(frame.f_code.co_filename):
                return self._read(size, frame)  # type: ignore[no-any-return]
            return size

        self._is_on = True
        try:
            with (
                patches.LEN.replaced_by(length),
                patches.RANGE.replaced_by(_Range),
                self,
            ):
                yield
        finally:
            self._is_on = False
