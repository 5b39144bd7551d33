"""Makes one value of those that the two sides of a decision gave."""

import abc
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any, NamedTuple

import torch
from torch import Tensor

from onnx_symbolics._compat import core, field_names, unrecorded
from onnx_symbolics._core import EXACT_DTYPES
from onnx_symbolics.fixes import EITHER


class ByValue(NamedTuple):
    """A truth that depends on a tensor's values."""

    # A bool of rank 0.
    tensor: Tensor
    # None under dynamo, which traces without values.
    in_example: bool | None


class Sizes(abc.ABC):
    """How an exporter holds the numbers that the graph computes from sizes."""

    def tracing(self) -> AbstractContextManager[None]:
        """Return what has to be in place for the export."""
        return nullcontext()

    def class_of(self, x: Tensor) -> type:
        """Return the class that a traced tensor would have in eager."""
        return type(x)

    def as_subclass(self, x: Tensor, kind: type) -> Any:
        return core.as_subclass(x, kind)

    @abc.abstractmethod
    def traced(self, value: Any) -> Any:
        """Return such a number in a form that has Python's arithmetic, or None for
        anything else.
        """

    @abc.abstractmethod
    def is_a_number(self, value: Any) -> bool:
        """Return whether it stands for what would be a number in eager."""

    @abc.abstractmethod
    def by_value(self, test: Any) -> ByValue | None:
        """Return the truth of what an `if` tests, or None if Python may know it."""

    @abc.abstractmethod
    def in_example(self, number: Any) -> Any:
        """Return its value in the example, without fixing it."""

    @abc.abstractmethod
    def tensor(self, number: Any, dtype: torch.dtype) -> Tensor:
        """Return a traced or a plain number as a tensor."""

    def item_as_tensor(self, item: Any) -> Tensor:
        """Return a tensor as it is, and a traced or a plain number in its exact dtype."""
        if isinstance(item, Tensor):
            return item
        if type(item) in EXACT_DTYPES:
            return self.tensor(item, EXACT_DTYPES[type(item)])
        if (number := self.traced(item)) is None:
            raise Unmergeable(f"A graph cannot hold a {type(item).__name__}.")
        return self.tensor(number, EXACT_DTYPES[type(self.in_example(number))])

    def differ_in_shape(self, a: Tensor, b: Tensor) -> bool:
        """Return whether two tensors have other shapes in the example."""
        with unrecorded():
            sizes = [
                [n if type(n) is int else self.in_example(n) for n in x.shape]
                for x in (a, b)
            ]
        return sizes[0] != sizes[1]

    @abc.abstractmethod
    def note_range(self, index: Any, count: Any) -> None:
        """Tell the exporter that a traced number lies from 0 up to below `count`."""

    def as_in_each_turn(self, x: Tensor, turn: Any) -> Tensor:
        """Return what a loop's turn hands on, with no size that is known only in that turn."""
        return x

    @abc.abstractmethod
    def number(self, tensor: Tensor, in_example: Any) -> Any:
        """Return a tensor of one element as a traced number.

        `in_example` is None after a `ByValue` that has none.
        """

    @abc.abstractmethod
    def as_in(self, value: Any, other: Any) -> Any:
        """Return what stands for a traced value in the graph, but has the sizes of `other`.

        That is a tensor without data or a number, from a call other than the example.
        """

    @abc.abstractmethod
    def negation(self, truth: Any) -> Any: ...

    @abc.abstractmethod
    def extreme(self, a: Any, b: Any, *, is_max: bool) -> Any: ...

    @abc.abstractmethod
    def note_shape(self, merged: Tensor, in_example: Tensor) -> None: ...


class Unmergeable(Exception):
    """The two sides gave what no If can: anything but tensors of one dtype and one rank."""


def _ends(part: slice) -> list[Any]:
    return [
        0 if part.start is None else part.start,
        2**62 if part.stop is None else part.stop,
    ]


class Merge:
    """Joins the values of two sides, by one condition."""

    def __init__(self, sizes: Sizes, truth: Any) -> None:
        self._sizes, self._truth = sizes, truth
        self._is_by_value = isinstance(truth, ByValue)
        self.in_example = (
            truth.in_example if self._is_by_value else sizes.in_example(truth)
        )
        self._pairs: list[Sequence[Tensor]] = []
        self._results: list[Tensor] = []
        self.made_a_truth = False

    def of(self, then: Any, otherwise: Any) -> Any:
        """Return one value for the two, with one If for all the tensors and numbers in them."""
        build = self._plan(then, otherwise)
        if self._pairs:
            condition = (
                self._truth.tensor
                if self._is_by_value
                else self._sizes.tensor(self._truth, torch.bool)
            )
            self._results = EITHER(condition, *zip(*self._pairs, strict=True))
        return build()

    def _taken(self, pair: Sequence[Any]) -> Any:
        return None if self.in_example is None else pair[not self.in_example]

    def _flag(self, value: Any) -> Tensor | None:
        """Return a bool of any kind as a tensor, or None for anything else."""
        if isinstance(value, Tensor):
            return value if (value.dtype, value.dim()) == (torch.bool, 0) else None
        is_flag = isinstance(value, bool | torch.SymBool)
        return self._sizes.tensor(value, torch.bool) if is_flag else None

    def _chosen(self, pair: Sequence[Tensor]) -> Callable[[], Tensor]:
        self._pairs.append(pair)
        index = len(self._pairs) - 1
        return lambda: self._results[index]

    def _plan(self, a: Any, b: Any) -> Callable[[], Any]:
        if a is b or (type(a) is type(b) in (str, int, float) and a == b):
            return lambda: a
        flags = [self._flag(x) if self._is_by_value else None for x in (a, b)]
        if flags[0] is not None and flags[1] is not None:
            return self._of_tensors(flags[0], flags[1])
        numbers = [
            x if type(x) in EXACT_DTYPES else self._sizes.traced(x) for x in (a, b)
        ]
        if all(number is not None for number in numbers):
            return self._of_numbers(numbers)
        if isinstance(a, Tensor) and isinstance(b, Tensor):
            return self._of_tensors(a, b)
        if type(a) is type(b) is slice and a.step is b.step is None:
            ends = self._plan(*map(_ends, (a, b)))
            return lambda: slice(*ends())
        if type(a) is type(b) is dict and list(a) == list(b):
            values = self._plan(list(a.values()), list(b.values()))
            return lambda: dict(zip(a, values(), strict=True))
        kinds = {tuple if type(x) is torch.Size else type(x) for x in (a, b)}
        kind: Any = kinds.pop()
        is_named = bool(field_names(a))
        if kinds or not (kind in (list, tuple) or is_named) or len(a) != len(b):
            raise Unmergeable
        parts = list(map(self._plan, a, b))
        make = (lambda items: kind(*items)) if is_named else kind
        return lambda: make([part() for part in parts])

    def _of_tensors(self, a: Tensor, b: Tensor) -> Callable[[], Tensor]:
        if (a.dtype, a.dim(), a.device) != (b.dtype, b.dim(), b.device):
            raise Unmergeable
        chosen = self._chosen((a, b))

        def merged() -> Tensor:
            if (taken := self._taken((a, b))) is not None:
                self._sizes.note_shape(chosen(), taken)
            return chosen()

        return merged

    def _of_truths(self, a: Any, b: Any) -> Any:
        truth = self._truth
        # As in `odd and False`, where one side gives the condition itself.
        a, b = True if a is truth else a, False if b is truth else b
        if a is b:
            return a
        self.made_a_truth = True
        return (truth & a) | (self._sizes.negation(truth) & b)

    def _of_numbers(self, numbers: list[Any]) -> Callable[[], Any]:
        sizes = self._sizes
        values = [
            n if type(n) in EXACT_DTYPES else sizes.in_example(n) for n in numbers
        ]
        kind = max(map(type, values), key=list(EXACT_DTYPES).index)
        if kind is bool:
            return lambda: self._of_truths(*numbers)
        chosen = self._chosen([sizes.tensor(n, EXACT_DTYPES[kind]) for n in numbers])
        taken = self._taken(list(map(kind, values)))
        return lambda: sizes.number(chosen(), taken)
