"""Sizes as torch.export holds them, for the `size-branches` fix.

A size that an If gives is a new symbol. torch is told its value in the example, so that
it can answer questions about it as it does for the size of an input.
"""

import contextlib
import itertools
import operator
import sys
from collections.abc import Iterator
from typing import Any

import sympy  # type: ignore[import-untyped]
import torch
from torch import Tensor

from onnx_symbolics._compat import (
    core,
    example_values_of,
    is_data_dependent,
    patches,
    pytree,
    stock_dynamo,
    surely,
    untraced,
)
from onnx_symbolics._core import is_users
from onnx_symbolics.exporters.dynamo._subclasses import as_subclass, class_of
from onnx_symbolics.exporters.size_branches import ByValue, Sizes
from onnx_symbolics.fixes import AS_SIZED
from onnx_symbolics.verification import is_beyond_trials

_SYMBOLS = {torch.SymBool: bool, torch.SymInt: int, torch.SymFloat: float}
# Of the formula of a size. A deep convolutional network stays well below it.
_MOST_TERMS = 60
_IS_A_KEY = "is_a_key_of_the_models"


def _value(number: Any) -> Any:
    """Return a size's value in the example.

    It still has symbols if it depends on the data.
    """
    shapes = number.node.shape_env
    known = number.node.expr.xreplace(example_values_of(shapes))
    return sympy.sympify(sympy.sympify(known).xreplace(shapes.backed_var_to_val))


def note_example(number: Any, in_example: Any) -> None:
    """Tell torch what a new symbol is in the example."""
    if type(number) in _SYMBOLS and _value(number).is_Symbol:
        values = example_values_of(number.node.shape_env)
        values[number.node.expr] = sympy.sympify(in_example)


def as_in_the_example(leaf: Any) -> Any:
    if isinstance(leaf, slice):
        return slice(*map(as_in_the_example, (leaf.start, leaf.stop, leaf.step)))
    if isinstance(leaf, Tensor):
        sizes = list(map(as_in_the_example, leaf.shape))
        return torch.empty(sizes, dtype=leaf.dtype, device="meta")
    return _SYMBOLS[type(leaf)](_value(leaf)) if type(leaf) in _SYMBOLS else leaf


def note_new_sizes(func: Any, args: Any, kwargs: Any, result: Any) -> None:
    """Work out the sizes in the example of a result that torch has new symbols for.

    It makes those for a slice whose end it cannot compare with the size.
    """
    sizes = result.shape if isinstance(result, Tensor) else ()
    if not any(is_data_dependent(n) and _value(n).is_Symbol for n in sizes):
        return
    # It fails where the sizes do depend on the data.
    with contextlib.suppress(Exception), untraced():
        args, kwargs = pytree.tree_map(as_in_the_example, (args, kwargs))
        for size, known in zip(sizes, func(*args, **kwargs).shape, strict=True):
            note_example(size, known)


def _is_tangled(size: Any) -> bool:
    terms = (
        sympy.preorder_traversal(size.node.expr) if type(size) is torch.SymInt else ()
    )
    return any(True for _ in itertools.islice(terms, _MOST_TERMS, None))


class SimpleSizes:
    """Gives a new symbol to each size whose formula has grown long.

    With a padding or a crop in each layer, torch's work would else double with each one.
    """

    def __init__(self) -> None:
        self._symbols: dict[Any, Any] = {}

    def _simple(self, size: Any) -> Any:
        if not _is_tangled(size) or _value(size).free_symbols:
            return size
        if size.node.expr not in self._symbols:
            symbol = torch.scalar_tensor(size, dtype=torch.int64).item()
            note_example(symbol, _value(size))
            core.check(symbol >= 0)
            self._symbols[size.node.expr] = symbol
        return self._symbols[size.node.expr]

    def of(self, result: Any, call: Any) -> Any:
        if not isinstance(result, Tensor) or not any(map(_is_tangled, result.shape)):
            return result
        given = filter(torch.is_tensor, pytree.tree_leaves(call))
        # A write to a view has to reach its base.
        if any(x.untyped_storage() is result.untyped_storage() for x in given):
            return result
        sizes = list(map(self._simple, result.shape))
        is_same = all(
            a is b or surely(a == b) for a, b in zip(sizes, result.shape, strict=True)
        )
        return result if is_same else AS_SIZED(result, sizes)


def _decline(*_: Any) -> None:
    raise RuntimeError("The strict mode would keep one side of each decision.")


def _hash(seen: dict[Any, set[Any]], size: torch.SymInt) -> int:
    """Let the model keep a cache by size. No plain number, and no other trace, finds a key.

    So a table would always miss, which is allowed only where verification would notice.
    `seen` gathers the sizes that each place has looked up.
    """
    frame = sys._getframe(2)
    if is_users(frame.f_code.co_filename):
        sizes = seen.setdefault((frame.f_code, frame.f_lasti), set())
        sizes.add(size.node.expr)
        if is_beyond_trials(frame, has_several_sizes=len(sizes) > 1):
            return int(patches.SYMINT_HASH.original(size))
        # torch goes through the model's dicts afterwards.
        vars(size)[_IS_A_KEY] = True
    elif _IS_A_KEY not in vars(size):
        return int(patches.SYMINT_HASH.original(size))
    return hash((id(size.node.shape_env), size.node.expr))


class SymbolicSizes(Sizes):
    @contextlib.contextmanager
    def tracing(self) -> Iterator[None]:
        seen: dict[Any, set[Any]] = {}
        with (
            patches.STRICT_CAPTURE.replaced_by(_decline),
            patches.SYMINT_HASH.replaced_by(lambda size: _hash(seen, size)),
            patches.FAKE_AS_SUBCLASS.replaced_by(as_subclass),
        ):
            yield

    def class_of(self, x: Tensor) -> type:
        return class_of(x)

    def as_subclass(self, x: Tensor, kind: type) -> Any:
        return as_subclass(x, kind)

    def traced(self, value: Any) -> Any:
        if type(value) not in _SYMBOLS or not value.node.expr.free_symbols:
            return None
        return None if _value(value).free_symbols else value

    def is_a_number(self, value: Any) -> bool:
        return type(value) in _SYMBOLS

    def by_value(self, test: Any) -> ByValue | None:
        try:
            if isinstance(test, Tensor) or type(test) in _SYMBOLS:
                bool(test)
        except stock_dynamo.DependsOnData:
            if not isinstance(test, Tensor):
                truth = test if type(test) is torch.SymBool else test != 0
                test = self.tensor(truth, torch.bool)
            return ByValue(test.reshape([]).bool(), None)
        return None

    def in_example(self, number: Any) -> Any:
        return _SYMBOLS[type(number)](_value(number))

    def tensor(self, number: Any, dtype: torch.dtype) -> Tensor:
        return torch.scalar_tensor(number, dtype=dtype)

    def number(self, tensor: Tensor, in_example: Any) -> Any:
        number = tensor.item()
        if in_example is not None:
            note_example(number, in_example)
        return number

    def as_in(self, value: Any, other: Any) -> Any:
        if isinstance(value, Tensor) and isinstance(other, Tensor):
            own = value.shape
            sizes = list(map(self.as_in, own, other.shape))
            is_same = all(map(operator.is_, sizes, own))
            return value if is_same else AS_SIZED(value, sizes)
        if type(value) is not torch.SymInt or self.traced(value) is None:
            return value
        if type(other) is not int or self.in_example(value) == other:
            return value
        size = self.number(self.tensor(value, torch.int64), other)
        core.check(size >= 0 if other >= 0 else size < 0)
        return size

    def note_range(self, index: Any, count: Any) -> None:
        core.check(index >= 0)
        core.check(index < count)

    def as_in_each_turn(self, x: Tensor, turn: Any) -> Tensor:
        def is_of_the_turn(size: Any) -> bool:
            # torch numbers these symbols as it makes them.
            names = (s.name for s in size.node.expr.free_symbols if s.name[0] == "u")
            return any(int(name[1:]) >= int(turn.node.expr.name[1:]) for name in names)

        own = x.shape
        sizes = [
            (
                self.in_example(n)
                if self.traced(n) is not None and is_of_the_turn(n)
                else n
            )
            for n in own
        ]
        return x if all(map(operator.is_, sizes, own)) else AS_SIZED(x, sizes)

    def negation(self, truth: Any) -> Any:
        return torch.sym_not(truth)

    def extreme(self, a: Any, b: Any, *, is_max: bool) -> Any:
        pick: Any = torch.sym_max if is_max else torch.sym_min
        return pick(a, b)

    def note_shape(self, merged: Tensor, in_example: Tensor) -> None:
        for size, like in zip(merged.shape, in_example.shape, strict=True):
            if type(like) is int:
                note_example(size, like)
            elif not _value(like).free_symbols:
                note_example(size, self.in_example(like))
