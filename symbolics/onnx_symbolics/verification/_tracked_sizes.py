"""Follows sizes through the model's own Python, to the branches that they decide.

The model gets numbers that behave as usual, and remember how they were computed.
"""

import collections
import itertools
import math
import operator
import sys
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from types import FrameType
from typing import Any

import torch
from torch import Tensor

from onnx_symbolics._compat import FunctionMode, patches, pytree
from onnx_symbolics._core import (
    Formula,
    Line,
    current_lines,
    in_library,
    is_users,
    users_line,
)
from onnx_symbolics.verification._findings import Condition
from onnx_symbolics.verification._lookups import MAX_KEYS, keys_searched

# A number is no longer followed after this many steps, as in a running total.
_MAX_STEPS = 100
_READS = {Tensor.shape.__get__, Tensor.size, Tensor.numel, torch.numel}  # type: ignore[attr-defined]
_SPLITS = {Tensor.split, torch.split}
_CHUNKS = {Tensor.chunk, torch.chunk}
_UNBINDING = {Tensor.unbind, torch.unbind}
# These change no value.
_IDLE = {Tensor.contiguous, Tensor.clone, Tensor.detach}
_ON_BITS = ("lshift", "rshift", "and", "or")
_stock_len, _stock_range = len, range


class _Followed:
    formula: Formula
    watch: "SizeTracker"

    def __reduce_ex__(self, _: object) -> tuple[type, tuple[Any]]:
        return type(_plain(self)), (_plain(self),)


class _Int(_Followed, int):
    def __hash__(self) -> int:
        if is_users((frame := sys._getframe(1)).f_code.co_filename):
            own = _plain(self)
            keys = sorted(set(keys_searched(frame)), key=lambda key: abs(key - own))
            for key in map(Formula.number, keys[:MAX_KEYS]):
                sides = self.formula, key
                self.watch.note(
                    Formula.apply("eq", *sides), Formula.apply("sub", *sides)
                )
        return int.__hash__(self)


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

    def method(self: _Followed, other: Any, *modulus: Any) -> Any:
        pair = (other, self) if reflected else (self, other)
        if modulus or not isinstance(other, (int, float)):
            plain = getattr(_plain(self), f"__{'r' * reflected}{name}__")
            return plain(other, *modulus)
        formula = Formula.apply(name, *map(_formula, pair))
        return _followed(self.watch, function(*map(_plain, pair)), formula)

    return method


def _comparison(name: str) -> Callable[..., Any]:
    def method(self: _Followed, other: Any) -> Any:
        if not isinstance(other, (int, float)):
            return NotImplemented
        sides = self.formula, _formula(other)
        is_flipped = self.watch.note(
            Formula.apply(name, *sides), Formula.apply("sub", *sides)
        )
        return getattr(operator, name)(_plain(self), _plain(other)) != is_flipped

    return method


def _truth(self: _Followed) -> bool:
    is_flipped = self.watch.note(Formula.apply("ne", self.formula, Formula.number(0)))
    return bool(_plain(self)) != is_flipped


def _is_integer(self: _Followed) -> bool:
    whole = Formula.apply("eq", self.formula, Formula.apply("floor", self.formula))
    return bool(_plain(self) % 1 == 0) != self.watch.note(whole)


def _conversion(name: str, convert: Callable[..., Any]) -> Callable[..., Any]:
    """A tracer may keep the example's result of each of these."""

    def converted(*args: Any, **kwargs: Any) -> Any:
        if kwargs or _stock_len(args) != 1 or not isinstance(args[0], _Followed):
            return convert(*map(_plain, args), **kwargs)
        formula = Formula.apply(name, args[0].formula)
        args[0].watch.note(formula)
        return _followed(args[0].watch, convert(_plain(args[0])), formula)

    return converted


def _escape(name: str, kind: type) -> Callable[..., Any]:
    """Python lets `int` and `float` give only a plain number."""

    def method(self: _Followed) -> Any:
        if not in_library((frame := sys._getframe(1)).f_code.co_filename):
            self.watch.converting[id(frame.f_globals)] = frame.f_globals
        self.watch.note(Formula.apply(name, self.formula))
        return kind(_plain(self))

    return method


def _following(name: str, kind: type) -> type:
    """Make a stand-in for `int` or `float`, whose result is still followed."""

    class Like(type):
        __call__ = staticmethod(_conversion(name, kind))
        __instancecheck__ = staticmethod(lambda value: isinstance(value, kind))

    return Like(kind.__name__, (kind,), {})


for _name in ("add", "sub", "mul", "floordiv", "truediv", "mod", "pow", *_ON_BITS):
    setattr(_Followed, f"__{_name}__", _arithmetic(_name, reflected=False))
    setattr(_Followed, f"__r{_name}__", _arithmetic(_name, reflected=True))
for _name in ("eq", "ne", "lt", "le", "gt", "ge"):
    setattr(_Followed, f"__{_name}__", _comparison(_name))
for _function in (math.ceil, math.floor, math.trunc, round):
    setattr(
        _Followed,
        f"__{_function.__name__}__",
        _conversion(_function.__name__, _function),
    )
_METHODS: dict[str, Callable[..., Any]] = {
    "__bool__": _truth,
    "__int__": _escape("trunc", int),
    "__float__": _escape("float", float),
    "is_integer": _is_integer,
    "__neg__": lambda self: 0 - self,
    "__abs__": lambda self: _followed(
        self.watch, abs(_plain(self)), Formula.apply("abs", self.formula)
    ),
}
for _name, _method in _METHODS.items():
    setattr(_Followed, _name, _method)
_STAND_INS = {"int": _following("trunc", int), "float": _following("float", float)}


def _pieces(length: Formula, step: Formula) -> Formula:
    count = Formula.apply("ceil", Formula.apply("truediv", length, step))
    return Formula.apply("max", count, Formula.number(0))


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
            count = _pieces(Formula.apply("sub", stop, start), step)
            followed[0].watch.note(count)
            # A graph may hold the first turn apart from its Loop.
            followed[0].watch.note(Formula.apply("gt", count, Formula.number(0)))
        return made


class SizeTracker(FunctionMode):
    """Follows the sizes in one run.

    A size has the same key in each run: the place that read it.
    """

    def __init__(
        self, shadowed: Iterable[dict[str, Any]] = (), flipped: Line | None = None
    ) -> None:
        """`int` and `float` keep a number followed in the modules that are `shadowed`.

        Each decision on the line `flipped` goes the other way.
        """
        super().__init__()
        self.sizes: dict[Hashable, int] = {}
        self.conditions: list[Condition] = []
        # The globals of each module that made a plain number of a size, by their identity.
        self.converting: dict[int, dict[str, Any]] = {}
        self.shadowed, self._flipped = list(shadowed), flipped
        self.has_flipped = False
        # Those of each result, or for attention those of the scores that it hides.
        self.elements: list[int] = []
        self._reads: collections.Counter[Hashable] = collections.Counter()
        self._is_on = False

    def _flips(self, line: Line) -> bool:
        self.has_flipped |= line == self._flipped
        return line == self._flipped

    def note(self, outcome: Formula, margin: Formula | None = None) -> bool:
        """Note a question, unless it is torch's. Return whether to flip its answer."""
        frame = sys._getframe(2)
        if not self._is_on or in_library(frame.f_code.co_filename):
            return False
        line = users_line(frame)
        self.conditions.append(Condition(outcome, margin, line))
        return outcome.is_truth and self._flips(line)

    def _read(self, size: int, frame: FrameType) -> Any:
        place = Line(frame.f_code.co_filename, frame.f_lineno), frame.f_lasti
        self._reads[place] += 1
        key = place, self._reads[place]
        self.sizes[key] = size
        return _followed(self, size, Formula.size(key))

    def _note_call(self, func: Callable[..., Any], args: Any) -> None:
        """Only a `CallTracker` spends time on this."""

    def keys_of(self, reads: Collection[tuple[Line | None, int]]) -> list[Hashable]:
        """Return the keys of the sizes that were read on these lines, and had these values."""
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
        self._note_call(func, (args, kwargs))
        if "attention" in func.__name__ and args and args[0].dim() > 1:
            *lengths, _ = args[0].shape
            self.elements.append(math.prod(lengths) * max(lengths))
        elif isinstance(result, Tensor):
            self.elements.append(result.numel())
        if func in _READS and not in_library(frame.f_code.co_filename):
            if isinstance(result, torch.Size):
                return torch.Size([self._read(size, frame) for size in result])
            return self._read(result, frame)
        if func is Tensor.__bool__:
            return result != self._flips(Line(frame.f_code.co_filename, frame.f_lineno))
        if func in _UNBINDING:
            # That is a split into pieces of 1.
            func, args = torch.split, (args[0], 1, *args[1:]) if args else ()
        if func in _CHUNKS and isinstance(args[1:] and args[1], _Followed):
            self.conditions.append(
                Condition(args[1].formula, None, next(iter(current_lines()), None))
            )
        if func in _SPLITS and _stock_len(args) > 1 and isinstance(args[1], int):
            axis = (args[2:] or [kwargs.get("dim", 0)])[0]
            length = self._read(args[0].size(axis), frame).formula
            count = _pieces(length, _formula(args[1]))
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
            with ExitStack() as stack:
                stack.enter_context(patches.LEN.replaced_by(length))
                stack.enter_context(patches.RANGE.replaced_by(_Range))
                for patch in patches.MATH:
                    stack.enter_context(
                        patch.replaced_by(_conversion(patch.name, patch.current))
                    )
                for names, name in itertools.product(self.shadowed, _STAND_INS):
                    if name not in names:
                        names[name] = _STAND_INS[name]
                        stack.callback(names.pop, name)
                stack.enter_context(self)
                yield
        finally:
            self._is_on = False


class CallTracker(SizeTracker):
    """Also lists each call of a torch function, with the arguments that are no tensors."""

    def __init__(
        self, shadowed: Iterable[dict[str, Any]], flipped: Line | None
    ) -> None:
        super().__init__(shadowed, flipped)
        self.calls: list[object] = []

    def _note_call(self, func: Callable[..., Any], args: Any) -> None:
        if func not in _IDLE:
            leaves = pytree.tree_leaves(args)
            self.calls.append(
                (func, [repr(x) for x in leaves if not torch.is_tensor(x)])
            )
