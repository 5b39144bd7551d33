"""What a rewritten function calls in the place of `if`, `and`, `or` and `not`."""

import collections
from collections.abc import Callable, Sequence
from types import CodeType
from typing import Any

import torch

from onnx_symbolics._compat import jit, pytree
from onnx_symbolics._core import Line
from onnx_symbolics._errors import causes
from onnx_symbolics.exporters.size_branches._calls import TorchCalls
from onnx_symbolics.exporters.size_branches._lists import as_index
from onnx_symbolics.exporters.size_branches._loops import Loops
from onnx_symbolics.exporters.size_branches._merging import (
    ByValue,
    Merge,
    Sizes,
    Unmergeable,
)
from onnx_symbolics.exporters.size_branches._numbers import Numbers, is_reading_bytecode
from onnx_symbolics.exporters.size_branches._variables import (
    UNSET,
    Variables,
    Written,
    state_of,
)

_Side = Callable[[], Any]
_MOST_TURNS = 32


class Decisions:
    """Makes each decision as Python would, unless it is about a traced size."""

    def __init__(self, sizes: Sizes, reached: set[Line], has_values: bool) -> None:
        """Start an export. Each decision whose other side is run joins `reached`.

        With `has_values`, a decision by a tensor's values keeps both sides too.
        """
        self._sizes, self._reached, self._has_values = sizes, reached, has_values
        self._numbers = Numbers(sizes, has_values)
        self._calls = TorchCalls(sizes, self._numbers, has_values)
        self.loops = Loops(sizes)
        # Those that have to keep the example's side.
        self._one_sided: set[CodeType] = set()
        # Those whose other side fails on the example, and is traced at its own sizes.
        self._needing_own_sizes: set[CodeType] = set()
        self._last_truth: CodeType | None = None
        # The code of each side that the example does not take, by its decision.
        self._other_sides: dict[CodeType, CodeType] = {}
        # How often this run has come to each side's decision.
        self._visits = collections.Counter[CodeType]()
        # The variables of other calls, by the decision, its visit, and the side taken.
        self._elsewhere: dict[tuple[CodeType, int, bool], dict[str, Any]] = {}
        self._is_watching = False

    def watch(self, run: Callable[[], object]) -> None:
        """Note the sizes with which a call in eager takes each side."""
        self._is_watching = True
        run()
        self._is_watching = False
        self.restart()

    @property
    def lessons(self) -> int:
        """Count what has gone wrong. A trace that adds to this has to be made again."""
        of_sides = len(self._one_sided) + len(self._needing_own_sizes)
        return of_sides + self.loops.lessons + (not self._numbers.arrays.may_make_one)

    def restart(self) -> None:
        self._visits.clear()

    def learn_from(self, error: Exception) -> None:
        """Leave the last decision to Python if torch needed a plain bool there, as for
        `ceil_mode`. Leave arrays to numpy if the model needed more of one than ours has.
        Do without another side that has an operator which cannot be exported.
        """
        if self._numbers.arrays.has_made_one and not self.loops.lessons:
            self._numbers.arrays.may_make_one = False
        if self._last_truth and any("SymBool" in str(cause) for cause in causes(error)):
            self._one_sided.add(self._last_truth)
        if line := getattr(error, "_line", None):
            self._one_sided |= {
                place
                for place, side in self._other_sides.items()
                if side.co_filename == line.path
                and line.number in (number for *_, number in side.co_lines())
            }

    def _truth(self, value: Any) -> Any:
        """Return a truth that the graph has to compute, or None if Python can."""
        truth = self._numbers.truth(value)
        if truth is None and self._has_values and not is_reading_bytecode():
            return self._sizes.by_value(value)
        return truth

    def branch(
        self,
        test: Any,
        then: _Side,
        otherwise: _Side,
        needed: Sequence[str] = (),
        written: Sequence[str] = (),
    ) -> Any:
        """Run an `if`.

        `needed` are the variables that a side sets, and that are read later. `written`
        are those to which a side adds an item, or in which it sets one.
        """
        return self._branch(then.__code__, test, then, otherwise, needed, written)

    def both(self, first: Any, second: _Side) -> Any:
        return self._branch(second.__code__, first, second, lambda: first)

    def either(self, first: Any, second: _Side) -> Any:
        return self._branch(second.__code__, first, lambda: first, second)

    def negation(self, value: Any) -> Any:
        if isinstance(truth := self._truth(value), ByValue):
            return ~truth.tensor
        return not value if truth is None else self._sizes.negation(truth)

    turns, index = enumerate, staticmethod(as_index)

    def has_ended(self, flag: Any, turn: int) -> bool:
        """Return whether a loop stops, given whether it has come to a `break`.

        It goes on while only the graph can tell, unless it may be endless.
        """
        is_open = turn < _MOST_TURNS and self._truth(flag) is not None
        return not is_open and bool(flag)

    def keeping_sizes(self, function: Any) -> Any:
        if is_reading_bytecode():
            return function
        return self._numbers.stand_in(self._calls.stand_in(function))

    def method(self, owner: Any, name: str) -> Any:
        return self._numbers.method(owner, name)

    def is_among(self, value: Any, options: tuple[Any, ...]) -> Any:
        return self._numbers.is_among(value, options)

    def are_equal(self, left: Any, right: Any, is_negated: bool) -> Any:
        return self._numbers.are_equal(left, right, is_negated)

    def product(self, left: Any, right: Any) -> Any:
        return self._numbers.product(left, right)

    def _as_in(self, values: dict[str, Any], others: dict[str, Any]) -> dict[str, Any]:
        def resized(value: Any, other: Any) -> Any:
            if type(value) not in (tuple, torch.Size) or not isinstance(other, tuple):
                return self._sizes.as_in(value, other)
            return tuple(map(resized, value, other))

        return {name: resized(value, others[name]) for name, value in values.items()}

    def _branch(
        self,
        place: CodeType,
        test: Any,
        then: _Side,
        otherwise: _Side,
        needed: Sequence[str] = (),
        written: Sequence[str] = (),
    ) -> Any:
        if is_reading_bytecode():
            return then() if test else otherwise()
        self._visits[place] += 1
        visit = place, self._visits[place]
        if self._is_watching:
            test, values = bool(test), Variables([then, otherwise]).values()
            self._elsewhere[*visit, test] = pytree.tree_map_only(
                torch.Tensor, lambda x: torch.empty(x.shape, device="meta"), values
            )
        if (truth := self._truth(test)) is None or place in self._one_sided:
            return then() if test else otherwise()
        variables = Variables([then, otherwise])
        before = variables.values()
        if not (targets := Written(before, written)).can_be_undone():
            return then() if test else otherwise()

        def run(side: _Side, start: dict[str, Any]) -> list[Any]:
            """Return its result, what it wrote, and its variables."""
            variables.set(targets.copied_in(start))
            try:
                result = side()
            finally:
                values = variables.values()
                contents = targets.taken_from(values)
            return [result, contents, values | {name: before[name] for name in written}]

        merge = Merge(self._sizes, truth)
        is_true = merge.in_example is not False
        state, tracer = state_of(before), jit.get_tracing_state()
        result, contents, taken = run(then if is_true else otherwise, before)
        try:
            start = before
            if place in self._needing_own_sizes:
                start = self._as_in(before, self._elsewhere[*visit, not is_true])
            state_at_start = state_of(start)
            self._reached.add(Line(place.co_filename, place.co_firstlineno))
            side = otherwise if is_true else then
            self._other_sides[place] = side.__code__
            *of_other, other = run(side, start)
            if state_of(before) != state or state_of(start) != state_at_start:
                raise Unmergeable("Each side has seen what the other wrote.")
            # Where a side leaves a variable unset, the model cannot read it afterwards.
            taken = {n: other[n] if v is UNSET else v for n, v in taken.items()}
            names = [name for name in needed if other[name] is not UNSET]
            sides = [
                [result, contents, *map(taken.get, names)],
                [*of_other, *map(other.get, names)],
            ]
            result, contents, *merged = merge.of(*(sides if is_true else sides[::-1]))
            taken |= zip(names, merged, strict=True)
            self._last_truth = place if merge.made_a_truth else self._last_truth
        except Exception as error:
            can_try = (*visit, not is_true) in self._elsewhere
            is_new = can_try and place not in self._needing_own_sizes
            is_of_sizes = is_new and not isinstance(error, Unmergeable)
            (self._needing_own_sizes if is_of_sizes else self._one_sided).add(place)
            # An operator that fails leaves the tracer off.
            jit.set_tracing_state(tracer)
        variables.set(taken)
        targets.fill(contents)
        return result
