"""Stand-ins for `int`, `max`, `math.sqrt` and their kin, which keep a size traced."""

import functools
import math
import operator
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy
import torch
from torch import Tensor

from onnx_symbolics._core import EXACT_DTYPES
from onnx_symbolics.exporters.size_branches._arrays import Array, Arrays
from onnx_symbolics.exporters.size_branches._lists import (
    Counted,
    Listed,
    joined,
)
from onnx_symbolics.exporters.size_branches._merging import Merge, Sizes

_REAL_FUNCTIONS = ("sqrt", "exp", "log", "log2", "log10", "sin", "cos", "tanh")
_ROUNDINGS = ("ceil", "floor", "trunc")
_BASES = {"log2": 2.0, "log10": 10.0}
# A call of a method with one of these names goes through `Numbers.method`.
METHODS = ("is_integer", "bit_length", "numel", "item")


def is_reading_bytecode() -> bool:
    """Return whether torch.cond is tracing a branch, which it does without running it."""
    return torch.compiler.is_dynamo_compiling()


class Numbers:
    """Computes with traced sizes as Python does with numbers.

    With `has_values`, `int` and `float` of a tensor stay traced too.
    """

    def __init__(self, sizes: Sizes, has_values: bool) -> None:
        self._sizes, self._has_values = sizes, has_values
        self.arrays = Arrays(sizes)
        on_numbers: dict[Any, Callable[..., Any]] = {
            int: self._whole,
            float: lambda number: number * 1.0,
            bool: self.truth,
            round: round,
            divmod: lambda a, b: (a // b, a % b),
            numpy.maximum: functools.partial(self._extreme, True),
            numpy.minimum: functools.partial(self._extreme, False),
            math.pow: lambda base, power: (base * 1.0) ** power,
            numpy.prod: lambda *numbers: functools.reduce(operator.mul, numbers),
            math.isqrt: lambda number: math.floor(self._real("sqrt", number)),
            math.hypot: lambda *sides: self._real("sqrt", sum(n * n for n in sides)),
            **dict.fromkeys([numpy.int32, numpy.int64], self._whole),
            **dict.fromkeys([numpy.float32, numpy.float64], lambda n: n * 1.0),
        }
        for name in _ROUNDINGS:
            rounded = on_numbers[getattr(math, name)] = getattr(math, name)
            on_numbers[getattr(numpy, name)] = lambda n, f=rounded: f(n) * 1.0
        for name in _REAL_FUNCTIONS:
            for module in (math, numpy):
                on_numbers[getattr(module, name)] = functools.partial(self._real, name)
        stand_ins: dict[Any, Callable[..., Any]] = {
            isinstance: self._is_instance,
            type: self._type,
            range: self._range,
            list: lambda *given: (
                given[0] if Counted in map(type, given) else list(*given)
            ),
            **self.arrays.stand_ins,
            map: lambda function, *items: map(self.stand_in(function), *items),
            **{f: functools.partial(self._call, f, on_numbers[f]) for f in on_numbers},
            **{f: functools.partial(self._of_truths, f) for f in (any, all)},
            sum: functools.partial(joined, sum),
        }
        # By identity, since what the model calls may have no hash.
        self._stand_ins = {id(stock): ours for stock, ours in stand_ins.items()}

    def traced(self, value: Any) -> Any:
        return None if is_reading_bytecode() else self._sizes.traced(value)

    def truth(self, value: Any) -> Any:
        """Return the truth of a traced size, or None for anything else."""
        if (number := self.traced(value)) is None:
            return None
        is_truth = type(self._sizes.in_example(number)) is bool
        return number if is_truth else self.traced(number != 0)

    def stand_in(self, function: Any) -> Any:
        # torch.export has put functions of its own in their place by now.
        if function is max or function is min:
            extreme = functools.partial(self._extreme, function is max)
            return functools.partial(self._call, function, extreme)
        return self._stand_ins.get(id(function), function)

    def method(self, owner: Any, name: str) -> Any:
        if type(owner) is torch.Size and name == "numel":
            return math.prod(owner)
        if isinstance(owner, Tensor) and name in ("numel", "item"):
            return getattr(owner, name)()
        if (number := self.traced(owner)) is None:
            return getattr(owner, name)()
        if name == "item":
            # It stands for a number of numpy's.
            return number
        if name == "is_integer":
            return number == math.floor(number)
        return math.ceil(self._real("log2", abs(number) + 1))

    def product(self, left: Any, right: Any) -> Any:
        """Multiply a list and a number, so that `stack` and `cat` can keep its length."""
        items, count = (left, right) if type(left) is list else (right, left)
        times = self.traced(count)
        if times is None or len(items) != 1:
            return left * right

        def whole() -> Tensor:
            one = self._sizes.item_as_tensor(items[0])[None]
            return one.repeat(times, *[1] * (one.dim() - 1))

        is_data = isinstance(items[0], Tensor | int | float | torch.SymInt)
        return (
            Listed(items * self._sizes.in_example(times), whole)
            if is_data
            else left * right
        )

    def is_among(self, value: Any, options: tuple[Any, ...]) -> Any:
        is_of_numbers = all(type(option) in EXACT_DTYPES for option in options)
        if not is_of_numbers or (number := self.traced(value)) is None:
            return value in options
        return self._of_truths(any, (number == option for option in options))

    def are_equal(self, left: Any, right: Any, is_negated: bool) -> Any:
        """Compute `==` or `!=`. For two shapes, Python would ask of each pair of sizes."""
        kinds = {tuple if type(x) is torch.Size else type(x) for x in (left, right)}
        are_alike = kinds in ({tuple}, {list}) and len(left) == len(right)
        if not are_alike or not (numbers := self.all_numbers([*left, *right])):
            return left != right if is_negated else left == right
        compare = operator.ne if is_negated else operator.eq
        truths = map(compare, numbers[: len(left)], numbers[len(left) :])
        return self._of_truths(any if is_negated else all, truths)

    def all_numbers(self, values: Iterable[Any]) -> list[Any] | None:
        """Return them as numbers, if each is one and at least one is traced."""
        numbers = [x if type(x) in EXACT_DTYPES else self.traced(x) for x in values]
        is_plain = all(type(n) in EXACT_DTYPES for n in numbers)
        return None if is_plain or any(n is None for n in numbers) else numbers

    def _range(self, *bounds: Any) -> Any:
        if not (numbers := self.all_numbers(bounds)):
            return range(*bounds)
        made = Counted(range(*self.in_example(numbers)), lambda: torch.arange(*numbers))
        made.bounds = tuple(numbers)
        return made

    def _call(
        self, stock: Any, convert: Callable[..., Any], *args: Any, **named: Any
    ) -> Any:
        if named:
            return stock(*args, **named)
        takes_a_list = stock in (max, min, numpy.prod) and len(args) == 1
        given = args[0] if takes_a_list and isinstance(args[0], tuple | list) else args
        numbers = [x if type(x) in EXACT_DTYPES else self.traced(x) for x in given]
        is_plain = all(type(n) in EXACT_DTYPES for n in numbers)
        if not is_plain and not any(n is None for n in numbers):
            return convert(*numbers)
        if self._has_values and stock in (int, float) and len(args) == 1:
            return self._of_a_value(stock, args[0])
        is_of_scalars = all(
            number is not None or (isinstance(x, Tensor) and not x.dim())
            for x, number in zip(given, numbers, strict=True)
        )
        if self._has_values and stock in (max, min) and is_of_scalars and not is_plain:
            # Not `maximum`, which treats a NaN otherwise than Python does.
            return functools.reduce(
                lambda a, b: torch.where(b > a if stock is max else b < a, b, a), given
            )
        return stock(*args)

    def _of_a_value(self, kind: type, value: Any) -> Any:
        if isinstance(value, Tensor):
            return value.reshape([]).to(EXACT_DTYPES[kind]).item()
        if not isinstance(value, torch.SymInt | torch.SymFloat):
            return kind(value)
        return self._of_a_value(kind, self._sizes.tensor(value, torch.float64))

    def _of_truths(self, stock: Any, values: Iterable[Any]) -> Any:
        """Compute `any` or `all`, which go on past a value that only the graph knows."""
        is_any, result = stock is any, None
        for value in values:
            if (truth := self.truth(value)) is not None:
                join = operator.or_ if is_any else operator.and_
                result = truth if result is None else join(result, truth)
            elif bool(value) is is_any:
                return is_any
        return not is_any if result is None else result

    def _is_instance(self, value: Any, kinds: Any) -> bool:
        if type(value) is Array:
            return issubclass(numpy.ndarray, kinds)
        if not self._sizes.is_a_number(value) or (number := self.traced(value)) is None:
            return isinstance(value, kinds)
        is_a_symbol = not isinstance(value, Tensor) and isinstance(value, kinds)
        return is_a_symbol or isinstance(self._sizes.in_example(number), kinds)

    def _type(self, *args: Any, **named: Any) -> Any:
        if (
            len(args) == 1
            and isinstance(args[0], Tensor)
            and not self._sizes.is_a_number(args[0])
        ):
            return self._sizes.class_of(args[0])
        is_a_size = len(args) == 1 and self._sizes.is_a_number(args[0])
        if not is_a_size or (number := self.traced(args[0])) is None:
            return type(*args, **named)
        return type(self._sizes.in_example(number))

    def _whole(self, number: Any) -> Any:
        kind = type(self._sizes.in_example(number))
        if kind is bool:
            return Merge(self._sizes, number).of(1, 0)
        return math.trunc(number) if kind is float else number

    def _extreme(self, is_max: bool, *numbers: Any) -> Any:
        pick = functools.partial(self._sizes.extreme, is_max=is_max)
        return functools.reduce(pick, numbers)

    def _real(self, name: str, *numbers: Any) -> Any:
        """Compute one of `math`'s functions in the graph. Only `log` takes two numbers."""
        sizes = self._sizes
        x, *bases = (sizes.tensor(number, torch.float64) for number in numbers)
        result = getattr(torch, name)(x)
        if bases:
            result = result / bases[0].log()
        elif name in _BASES:
            # The graph divides two logarithms, and Python is exact at a whole power.
            nearest = result.round()
            result = torch.where(_BASES[name] ** nearest == x, nearest, result)
        return sizes.number(result, getattr(math, name)(*self.in_example(numbers)))

    def in_example(self, numbers: Sequence[Any]) -> list[Any]:
        in_example = self._sizes.in_example
        return [n if type(n) in EXACT_DTYPES else in_example(n) for n in numbers]
