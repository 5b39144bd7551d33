"""What a rewritten function calls in the place of `if`, `and`, `or`, `not` and `int`."""

import builtins
import functools
import math
from collections.abc import Callable, Sequence
from types import CellType, CodeType
from typing import Any

import torch

from onnx_symbolics._compat import jit, pytree, version_of
from onnx_symbolics._core import EXACT_DTYPES, Line
from onnx_symbolics._errors import causes
from onnx_symbolics.exporters.size_branches._merging import Merge, Sizes

_Side = Callable[[], Any]
_UNSET = object()


def _get(cell: CellType) -> Any:
    try:
        return cell.cell_contents
    except ValueError:
        return _UNSET


class _Variables:
    """The variables that the two sides share with their function."""

    def __init__(self, sides: Sequence[_Side]) -> None:
        self._cells = {
            name: cell
            for side in sides
            for name, cell in zip(
                side.__code__.co_freevars, side.__closure__ or (), strict=True
            )
        }

    def values(self) -> dict[str, Any]:
        return {name: _get(cell) for name, cell in self._cells.items()}

    def set(self, values: dict[str, Any]) -> None:
        for name, value in values.items():
            self._cells[name].cell_contents = value
            if value is _UNSET:
                del self._cells[name].cell_contents


def _state(values: dict[str, Any]) -> list[object]:
    """Return something that changes if a tensor or a container among the values is written to."""
    return [
        (id(leaf), version_of(leaf) if isinstance(leaf, torch.Tensor) else 0)
        for leaf in pytree.tree_leaves(values)
    ]


class Decisions:
    """Makes each decision as Python would, unless it is about a traced size."""

    def __init__(self, sizes: Sizes, reached: set[Line]) -> None:
        """Start an export. Each decision whose other side is run joins `reached`."""
        self._sizes, self._reached = sizes, reached
        # Those that have to keep the example's side. The trace that found one is spoilt.
        self.one_sided: set[CodeType] = set()
        self._last_truth: CodeType | None = None

    def learn_from(self, error: Exception) -> None:
        """Leave the last decision to Python if torch needed a plain bool there, as for
        `is_causal`.
        """
        if self._last_truth and any("SymBool" in str(cause) for cause in causes(error)):
            self.one_sided.add(self._last_truth)

    def _traced(self, value: Any) -> Any:
        # torch.cond traces its branches by reading their bytecode, and ours with it.
        if torch.compiler.is_dynamo_compiling():
            return None
        return self._sizes.traced(value)

    def _truth(self, value: Any) -> Any:
        if (number := self._traced(value)) is None:
            return None
        is_truth = type(self._sizes.in_example(number)) is bool
        return number if is_truth else self._traced(number != 0)

    def branch(
        self, test: Any, then: _Side, otherwise: _Side, needed: Sequence[str] = ()
    ) -> Any:
        """Run an `if`.

        `needed` are the variables that a side sets, and that are read later.
        """
        return self._branch(then.__code__, test, then, otherwise, needed)

    def both(self, first: Any, second: _Side) -> Any:
        return self._branch(second.__code__, first, second, lambda: first)

    def either(self, first: Any, second: _Side) -> Any:
        return self._branch(second.__code__, first, lambda: first, second)

    def negation(self, value: Any) -> Any:
        truth = self._truth(value)
        return not value if truth is None else self._sizes.negation(truth)

    def _branch(
        self,
        place: CodeType,
        test: Any,
        then: _Side,
        otherwise: _Side,
        needed: Sequence[str] = (),
    ) -> Any:
        if (truth := self._truth(test)) is None or place in self.one_sided:
            return then() if test else otherwise()
        is_true = self._sizes.in_example(truth)
        variables = _Variables([then, otherwise])
        before = variables.values()
        state, tracer = _state(before), jit.get_tracing_state()
        result = (then if is_true else otherwise)()
        taken = variables.values()
        try:
            variables.set(before)
            self._reached.add(Line(place.co_filename, place.co_firstlineno))
            other_result = (otherwise if is_true else then)()
            other = variables.values()
            if _state(before) != state:
                raise RuntimeError("Each side has seen what the other wrote.")
            # Where a side leaves a variable unset, the model cannot read it afterwards.
            taken = {n: other[n] if v is _UNSET else v for n, v in taken.items()}
            names = [name for name in needed if other[name] is not _UNSET]
            sides = [
                [result, *map(taken.get, names)],
                [other_result, *map(other.get, names)],
            ]
            merge = Merge(self._sizes, truth)
            result, *merged = merge.of(*(sides if is_true else sides[::-1]))
            taken |= zip(names, merged, strict=True)
            self._last_truth = place if merge.made_a_truth else self._last_truth
        except Exception:
            self.one_sided.add(place)
            # An operator that fails leaves the tracer off.
            jit.set_tracing_state(tracer)
        variables.set(taken)
        return result

    def keeping_sizes(self, function: Any) -> Any:
        """Return a stand-in for `int`, `max` or their kin, with which a traced size
        stays traced.
        """
        if torch.compiler.is_dynamo_compiling():
            return function
        ours: list[tuple[Any, Callable[..., Any]]] = [
            (int, self._whole),
            (float, lambda number: number * 1.0),
            (bool, self._truth),
            *((f, f) for f in (round, math.ceil, math.floor, math.trunc)),
            (builtins.max, functools.partial(self._extreme, True)),
            (builtins.min, functools.partial(self._extreme, False)),
        ]
        convert = next((own for stock, own in ours if stock is function), None)
        return functools.partial(self._call, function, convert) if convert else function

    def _call(self, stock: Any, convert: Callable[..., Any], *args: Any) -> Any:
        is_extreme = stock is builtins.max or stock is builtins.min
        is_list = is_extreme and len(args) == 1 and isinstance(args[0], tuple | list)
        given = args[0] if is_list else args
        numbers = [x if type(x) in EXACT_DTYPES else self._traced(x) for x in given]
        if all(type(n) in EXACT_DTYPES for n in numbers) or any(
            n is None for n in numbers
        ):
            return stock(*args)
        return convert(*numbers)

    def _whole(self, number: Any) -> Any:
        kind = type(self._sizes.in_example(number))
        if kind is bool:
            return Merge(self._sizes, number).of(1, 0)
        return math.trunc(number) if kind is float else number

    def _extreme(self, is_max: bool, *numbers: Any) -> Any:
        pick = functools.partial(self._sizes.extreme, is_max=is_max)
        return functools.reduce(pick, numbers)
