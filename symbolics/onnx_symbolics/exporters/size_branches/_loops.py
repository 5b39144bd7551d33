"""What a rewritten function calls in the place of a loop over a dynamic size.

One turn is traced in line, between two markers. Once the graph is written, the nodes
that depend on the first marker move into a Loop.
"""

import collections
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from types import CodeType
from typing import Any

import torch
from torch import Tensor

from onnx_symbolics._compat import jit, pytree
from onnx_symbolics._core import EXACT_DTYPES
from onnx_symbolics.exporters.size_branches._lists import Collected, Counted
from onnx_symbolics.exporters.size_branches._merging import Sizes, Unmergeable
from onnx_symbolics.exporters.size_branches._numbers import is_reading_bytecode
from onnx_symbolics.exporters.size_branches._variables import UNSET, Variables, refilled
from onnx_symbolics.fixes import CARRIED, END_OF_LOOP, TURN

_Body = Callable[[Any], Any]


@dataclass(frozen=True)
class _Turns:
    """What a loop goes through, with a traced count."""

    count: Any
    item_at: Callable[[Any], Any]
    # Gives the same items as Python does, for a loop that has to stay Python's.
    plain: Callable[[], Iterable[Any]]

    def __iter__(self) -> Iterator[Any]:
        return iter(self.plain())


class Loops:
    def __init__(self, sizes: Sizes) -> None:
        self._sizes, self._names = sizes, itertools.count()
        # How often each body has failed. After once its first turn is Python's, and then all are.
        self._failures = collections.Counter[CodeType]()

    @property
    def lessons(self) -> int:
        return self._failures.total()

    def _along(self, x: Tensor, dim: int, plain: Callable[[], Any]) -> _Turns | None:
        count, before = self._sizes.traced(x.size(dim)), [slice(None)] * (dim % x.dim())
        return (
            None if count is None else _Turns(count, lambda n: x[(*before, n)], plain)
        )

    def _turns(self, items: Any) -> _Turns | None:
        if is_reading_bytecode():
            return None
        if type(items) is Counted and items.is_unchanged:
            start, stop, step = (*(0,) * (len(items.bounds) == 1), *items.bounds, 1)[:3]
            count = stop - start if step == 1 else -((start - stop) // step)
            return _Turns(count, lambda n: start + n * step, lambda: items)
        whole = items.stacked() if type(items) is Collected else items
        if isinstance(whole, Tensor) and whole.dim():
            return self._along(whole, 0, lambda: items)
        return items if type(items) is _Turns else None

    def iterable(self, function: Any, *args: Any, **named: Any) -> Any:
        """Make a call in a loop's heading, such as `zip`, and keep its count traced."""

        def plain() -> Any:
            given = (x.plain() if type(x) is _Turns else x for x in args)
            return function(*given, **named)

        if getattr(function, "__name__", None) == "unbind":
            x, *dim = args if function is torch.unbind else (function.__self__, *args)
            return self._along(x, (*dim, named.get("dim", 0))[0], plain) or plain()
        if not any(function is known for known in (zip, enumerate, reversed)):
            return plain()
        parts = list(filter(None, map(self._turns, args)))
        if not parts or len(parts) < len(args) or (named and function is not zip):
            return plain()
        count, item_at = parts[0].count, parts[0].item_at
        if function is enumerate:
            return _Turns(count, lambda n: (n, item_at(n)), plain)
        if function is reversed:
            return _Turns(count, lambda n: item_at(count - 1 - n), plain)
        for part in parts[1:]:
            count = self._sizes.extreme(count, part.count, is_max=False)
        return _Turns(count, lambda n: tuple(part.item_at(n) for part in parts), plain)

    def each(self, items: Any, element: _Body) -> Any:
        """Run a comprehension."""
        if self._turns(items) is None:
            return list(map(element, items))
        made: Any = []

        def body(item: Any) -> None:
            made.append(element(item))

        self.run(items, body, (), (), ["made"], element)
        return made

    def run(
        self,
        items: Any,
        body: _Body,
        carried: Sequence[str],
        written: Sequence[str],
        grown: Sequence[str],
        source: _Body | None = None,
    ) -> None:
        """Run a `for`, whose `body` is the model's own unless it has another `source`.

        `carried` are the variables that a turn sets, and that are read after it. `written`
        are those in which it sets an item, and `grown` the lists to which it adds one.
        """
        place = (source or body).__code__
        turns, variables = self._turns(items), Variables([body])
        values = variables.values()
        leaves = pytree.tree_leaves([values[name] for name in (*carried, *written)])
        # The first turn often makes a tensor of None or of 0.
        first = int(self._failures[place] > 0 or not all(map(torch.is_tensor, leaves)))
        if (
            not turns
            or self._failures[place] > 1
            or self._sizes.in_example(turns.count) <= first
        ):
            for item in items:
                body(item)
            return
        if first:
            body(turns.item_at(0))
        tracer = jit.get_tracing_state()
        try:
            self._trace(
                turns,
                first,
                body,
                _State(self._sizes, variables, carried, written, grown),
            )
        except Exception:
            self._failures[place] += 1 + first
            # An operator that fails leaves the tracer off.
            jit.set_tracing_state(tracer)
            raise

    def _trace(self, turns: _Turns, first: int, body: _Body, state: "_State") -> None:
        sizes, count = self._sizes, turns.count - first if first else turns.count
        places = torch.arange(sizes.extreme(count, 0, is_max=True))
        turn = TURN(places, next(self._names))
        start = state.tensors()
        state.enter(CARRIED(turn, start) if start else [])
        index = sizes.number(turn, 0)
        sizes.note_range(index, count)
        body(turns.item_at(index + first if first else index))
        after, added = state.tensors(), state.added()
        for old, new in zip(start, after, strict=True):
            if old.dtype != new.dtype or sizes.differ_in_shape(old, new):
                raise Unmergeable(
                    "A turn changes the dtype or the shape of a variable."
                )
        results = END_OF_LOOP(places, turn, start, after, added)
        state.leave(results[: len(after)], results[len(after) :])


class _State:
    """All that one turn hands to the next, as a flat list of tensors."""

    def __init__(
        self,
        sizes: Sizes,
        variables: Variables,
        carried: Sequence[str],
        written: Sequence[str],
        grown: Sequence[str],
    ) -> None:
        self._sizes, self._variables = sizes, variables
        self._outside = outside = variables.values()
        self._targets, self._lists = written, grown
        if any(type(outside[name]) is not list for name in grown) or not all(
            isinstance(outside[name], Tensor | list | dict) for name in written
        ):
            raise Unmergeable("A Loop can write only to a list, a dict or a tensor.")
        self._names = [*(n for n in carried if outside[n] is not UNSET), *self._targets]
        self._leaves, self._spec = pytree.tree_flatten(self._tree())

    def _tree(self) -> Any:
        values = self._variables.values()
        # A turn may read the item that the one before it added.
        last = {name: values[name][-1] for name in self._lists if self._outside[name]}
        return {name: values[name] for name in self._names}, last

    def tensors(self) -> list[Tensor]:
        leaves, spec = pytree.tree_flatten(self._tree())
        if spec != self._spec or [x is None for x in leaves] != [
            x is None for x in self._leaves
        ]:
            raise Unmergeable("A turn changes the structure of a variable.")
        return [self._sizes.item_as_tensor(x) for x in leaves if x is not None]

    def _filled(self, tensors: Sequence[Tensor]) -> Any:
        given = iter(tensors)

        def like(leaf: Any) -> Any:
            if leaf is None or isinstance(leaf, Tensor):
                return leaf if leaf is None else next(given)
            number = (
                leaf if type(leaf) in EXACT_DTYPES else self._sizes.in_example(leaf)
            )
            return self._sizes.number(next(given), number)

        return self._spec.unflatten(list(map(like, self._leaves)))

    def enter(self, tensors: Sequence[Tensor]) -> None:
        values, last = self._filled(tensors)
        lists = {
            n: [*self._outside[n][:-1], last[n]] if n in last else []
            for n in self._lists
        }
        self._variables.set(values | lists)

    def added(self) -> list[Tensor]:
        values = self._variables.values()
        if any(len(values[n]) != len(self._outside[n]) + 1 for n in self._lists):
            raise Unmergeable("Each turn has to add one item to a list.")
        return [self._sizes.item_as_tensor(values[name][-1]) for name in self._lists]

    def leave(self, tensors: Sequence[Tensor], added: Sequence[Tensor]) -> None:
        values = self._filled(tensors)[0]
        for name in self._targets:
            values[name] = refilled(self._outside[name], values[name])
        for name, whole in zip(self._lists, added, strict=True):
            earlier = [self._sizes.item_as_tensor(x)[None] for x in self._outside[name]]
            if earlier:
                # After no turn at all, the runtime knows no size of an item.
                whole = torch.cat([*earlier, whole.reshape(-1, *earlier[0].shape[1:])])
            values[name] = Collected(whole)
        self._variables.set(values)
