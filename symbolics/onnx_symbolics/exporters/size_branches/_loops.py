"""What a rewritten function calls in the place of a loop over a dynamic size.

One turn is traced in line, between two markers. Once the graph is written, the nodes
that depend on the first marker move into a Loop.
"""

import collections
import itertools
import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from types import CodeType
from typing import Any

import torch
from torch import Tensor

from onnx_symbolics._compat import jit, pytree
from onnx_symbolics._core import EXACT_DTYPES
from onnx_symbolics.exporters.size_branches._lists import Collected, Counted, in_shape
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
    # Where the last item may be shorter than the others: gives any but that one.
    whole_at: Callable[[Any], Any] | None = None

    def __iter__(self) -> Iterator[Any]:
        return iter(self.plain())

    def __len__(self) -> int:
        return operator.index(self.count)

    def __getitem__(self, index: Any) -> Any:
        return tuple(self)[index] if type(index) is slice else self.item_at(index)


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

    def _pieces(
        self, name: str, plain: Callable[[], Any], x: Tensor, amount: Any, dim: int = 0
    ) -> _Turns | None:
        """Return the turns of a `split` by one size, or of a `chunk` by a traced count."""
        sizes = self._sizes
        length, traced = x.size(dim), sizes.traced(amount)
        if traced is None and (name == "chunk" or type(amount) is not int):
            return None
        if type(length) is not int:
            length = sizes.traced(length)
        step = amount if traced is None else traced
        if name == "chunk":
            step = (length + step - 1) // step
        if (count := sizes.traced((length + step - 1) // step)) is None:
            return None

        def piece(n: Any, size: Any) -> Tensor:
            return x.index_select(dim, torch.arange(size, device=x.device) + n * step)

        return _Turns(
            count,
            lambda n: piece(n, sizes.extreme(length - n * step, step, is_max=False)),
            plain,
            lambda n: piece(n, step),
        )

    def _parts(
        self, function: Any, plain: Callable[[], Any], args: Any, named: dict[str, Any]
    ) -> _Turns | None:
        """Return the turns of a function or a method that takes a tensor apart."""
        name = function.__name__
        if function is not getattr(torch, name):
            args = getattr(function, "__self__", None), *args
        given = [*args, *(named[key] for key in sorted(named, key="dim".__eq__))]
        x, rest = given[0], given[1:]
        if is_reading_bytecode() or not isinstance(x, Tensor):
            return None
        if name == "unbind":
            return self._along(x, (*rest, 0)[0], plain)
        return self._pieces(name, plain, x, *rest)

    def _turns(self, items: Any) -> _Turns | None:
        if is_reading_bytecode():
            return None
        if type(items) is Counted and items.is_unchanged:
            start, stop, step = (*(0,) * (len(items.bounds) == 1), *items.bounds, 1)[:3]
            count = stop - start if step == 1 else -((start - stop) // step)
            turns = _Turns(count, lambda n: start + n * step, lambda: items)
            # With a step, each turn usually takes a slice of that length.
            return turns if step == 1 else replace(turns, whole_at=turns.item_at)
        whole = items.stacked() if type(items) is Collected else items
        if isinstance(whole, Tensor) and whole.dim():
            return self._along(whole, 0, lambda: items)
        return items if type(items) is _Turns else None

    def iterable(self, function: Any, *args: Any, **named: Any) -> Any:
        """Make a call in a loop's heading, such as `zip`, and keep its count traced."""

        def plain() -> Any:
            given = (x.plain() if type(x) is _Turns else x for x in args)
            return function(*given, **named)

        if getattr(function, "__name__", None) in ("unbind", "split", "chunk"):
            turns = self._parts(function, plain, args, named)
            return plain() if turns is None else turns
        if not any(function is known for known in (zip, enumerate, reversed)):
            return plain()
        parts = [part for part in map(self._turns, args) if part is not None]
        if not parts or len(parts) < len(args) or (named and function is not zip):
            return plain()
        count = parts[0].count
        if function is reversed:
            return _Turns(count, lambda n: parts[0].item_at(count - 1 - n), plain)
        for part in parts[1:]:
            count = self._sizes.extreme(count, part.count, is_max=False)

        def joined(getters: list[Any]) -> Callable[[Any], Any]:
            getters = [lambda n: n] * (function is enumerate) + getters
            return lambda n: tuple(get(n) for get in getters)

        turns = _Turns(count, joined([part.item_at for part in parts]), plain)
        if not any(part.whole_at for part in parts):
            return turns
        return replace(turns, whole_at=joined([p.whole_at or p.item_at for p in parts]))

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
        leaves = pytree.tree_leaves([values.get(name) for name in (*carried, *written)])
        # The first turn often makes a tensor of None or of 0.
        first = int(self._failures[place] > 0 or not all(map(torch.is_tensor, leaves)))
        # A Loop stacks items of one shape, so a short one at the end comes after it.
        last = int(turns is not None and bool(turns.whole_at and grown and not first))
        if (
            turns is None
            # A global, such as the `torch` in `torch.relu_(x)`.
            or not values.keys() >= {*written, *grown}
            or self._failures[place] > 1
            or self._sizes.in_example(turns.count) <= first + last
        ):
            for item in items:
                body(item)
            return
        if first:
            body(turns.item_at(0))
        tracer = jit.get_tracing_state()
        try:
            self._trace(
                (
                    _Turns(turns.count - 1, turns.whole_at, turns.plain)
                    if last and turns.whole_at
                    else turns
                ),
                first,
                body,
                _State(self._sizes, variables, carried, written, grown),
            )
            if last:
                body(turns.item_at(turns.count - 1))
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
        after, added = (
            [sizes.as_in_each_turn(x, index) for x in tensors]
            for tensors in (state.tensors(), state.added())
        )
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
        # Those of the lists to which the turn did add.
        self._grown: list[str] = []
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
        counts = {n: len(values[n]) - len(self._outside[n]) for n in self._lists}
        if not set(counts.values()) <= {0, 1}:
            raise Unmergeable("A turn may add only one item to a list.")
        self._grown = [name for name in self._lists if counts[name]]
        return [self._sizes.item_as_tensor(values[name][-1]) for name in self._grown]

    def leave(self, tensors: Sequence[Tensor], added: Sequence[Tensor]) -> None:
        values = self._filled(tensors)[0]
        for name in self._targets:
            values[name] = refilled(self._outside[name], values[name])
        values |= {name: self._outside[name] for name in self._lists}
        for name, whole in zip(self._grown, added, strict=True):
            earlier = [self._sizes.item_as_tensor(x)[None] for x in self._outside[name]]
            if earlier:
                whole = torch.cat(
                    [*earlier, in_shape(whole, [-1, *earlier[0].shape[1:]])]
                )
            values[name] = Collected(whole, self._sizes)
        self._variables.set(values)
