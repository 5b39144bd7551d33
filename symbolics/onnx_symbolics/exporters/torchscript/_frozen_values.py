"""Where the TorchScript tracer takes a value of the example's for a constant."""

import functools
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, NamedTuple

import torch
from torch import Tensor

from onnx_symbolics._compat import (
    FunctionMode,
    beneath_other_modes,
    jit,
    pytree,
    unrecorded,
)
from onnx_symbolics._core import Call, Line, asking_frame, current_lines, only_validates
from onnx_symbolics.exporters._overrides import INDEXING, TRUTHS, same_answer
from onnx_symbolics.exporters.torchscript._graph import values_behind
from onnx_symbolics.exporters.torchscript._op_calls import dtype_of
from onnx_symbolics.verification import FrozenSize, FrozenValue

_ESCAPES = {
    *(Tensor.__int__, Tensor.__index__, Tensor.__float__, Tensor.item),
    *(Tensor.tolist, Tensor.numpy, Tensor.__array__),
}
_COUNTS = {Tensor.__len__, Tensor.__iter__, Tensor.unbind, torch.unbind}
_SPLITS = {Tensor.split, torch.split, Tensor.chunk, torch.chunk}
_READS = {Tensor.shape.__get__, Tensor.size, Tensor.numel}  # type: ignore[attr-defined]
_TAKE_A_TYPE = ("to", "type_as", "__set__")
_SIZED_BY_VALUES = (
    *("nonzero", "argwhere", "masked_select", "unique", "_unique", "bincount"),
    *("Int", "ScalarImplicit"),
)
_SIZED_BY_ANY_OPERAND = (
    "index",
    "index_select",
    "gather",
    "embedding",
    "ListConstruct",
)
_NONE: frozenset[Any] = frozenset()


class _Origin(NamedTuple):
    # The inputs whose values decide its elements, and those that decide its sizes.
    elements: frozenset[int] = _NONE
    sizes: frozenset[int] = _NONE
    # For a number made of sizes alone, those sizes.
    reads: frozenset[tuple[Line | None, int]] = _NONE


def _is_sized_by_values(node: Any, kind: str) -> bool:
    if kind == "index":
        indices = node.inputsAt(1).node().inputs()
        return any(dtype_of(index) == torch.bool for index in indices)
    is_where = kind == "where" and node.inputsSize() == 1
    return is_where or kind.startswith(_SIZED_BY_VALUES)


def is_sized_by_values(tensor: Tensor) -> bool:
    """Return whether a step on the way to it has a size that the data decides."""
    nodes = (value.node() for value in values_behind(tensor))
    kinds = ((node, node.kind().partition("::")[2]) for node in nodes)
    return any(
        kind not in ("Int", "ScalarImplicit") and _is_sized_by_values(node, kind)
        for node, kind in kinds
    )


def _origin_of(node: Any, operands: list[_Origin]) -> _Origin:
    kind = node.kind().partition("::")[2]
    if kind in ("size", "numel") or kind.endswith("_like"):
        return _Origin(operands[0].sizes, operands[0].sizes)
    if kind.startswith("new_"):
        operands = operands[1:]
    elif kind == "to" or kind.endswith("_as"):
        operands = operands[:1]
    elements = _NONE.union(*(operand.elements for operand in operands))
    sized = operands if kind in _SIZED_BY_ANY_OPERAND else operands[:1]
    sizes = _NONE.union(*(operand.sizes for operand in sized))
    # A size that goes into an operator as an int makes a tensor, and no number.
    is_number = not elements and kind != "Int"
    reads = _NONE.union(*(operand.reads for operand in operands if is_number))
    return _Origin(
        elements, elements if _is_sized_by_values(node, kind) else sizes, reads
    )


def _line() -> Line | None:
    return next(iter(current_lines()), None)


def _single_flags(index: Any) -> list[Tensor]:
    """Return the bool tensors of rank 0 in an index, which become Python bools."""
    parts = filter(torch.is_tensor, index if isinstance(index, tuple) else [index])
    return [part for part in parts if part.dtype == torch.bool and not part.dim()]


def _is_still(x: Tensor) -> Tensor:
    """Trace the truth that it holds what it does now."""
    with unrecorded():
        now, count = x.detach().clone().reshape([-1] if x.dim() else []), x.numel()
    if not x.dim():
        return x == now
    # In a form that another size neither breaks nor passes.
    first = torch.cat([x.reshape(-1), now]).narrow(0, 0, count)
    return (first == now).all() & (x.numel() == count)


def _is_number(value: object) -> bool:
    if not isinstance(value, Tensor) or value.dim() > 1:
        return False
    with unrecorded():
        return value.numel() == 1


def _uses(tensor: Tensor) -> int:
    return len(jit.get_value_trace(tensor).uses())


class Flags:
    """Traces, for each of some lines, whether Python would get the example's values there."""

    # That of the export which is running, since the watch lies outside the exporter.
    current: "Flags | None" = None

    def __init__(self, lines: Collection[Line | None]) -> None:
        self._lines = lines
        self.traced: dict[Line | None, Tensor] = {}

    def note(self, line: Line | None, holds: Callable[[], Tensor]) -> None:
        if line in self._lines:
            earlier = self.traced.get(line)
            self.traced[line] = holds() if earlier is None else earlier & holds()

    @contextmanager
    def collecting(self) -> Iterator[None]:
        self.traced, Flags.current = {}, self
        try:
            yield
        finally:
            Flags.current = None


class _Watch(FunctionMode):
    def __init__(self, inputs: list[Tensor], numbers: list[Any]) -> None:
        super().__init__()
        self.found: list[FrozenValue | FrozenSize] = []
        self._origins: dict[int, _Origin] = {}
        self._numbers = set[int]()
        for tensor in inputs:
            self._mark(tensor, _Origin(frozenset([self._id(tensor)])))
            with unrecorded():
                is_number = not tensor.dim() and tensor.item() in numbers
            if is_number:
                self._numbers.add(self._id(tensor))

    def _id(self, tensor: Tensor) -> int:
        return int(jit.get_value_trace(tensor).unique())

    def _mark(self, tensor: Tensor, origin: _Origin) -> None:
        self._origins[self._id(tensor)] = origin

    def _origin(self, tensor: Tensor) -> _Origin:
        known, last = self._origins, jit.get_value_trace(tensor)
        pending = [last]
        while pending:
            value = pending[-1]
            operands = [] if value.unique() in known else list(value.node().inputs())
            if unknown := [x for x in operands if x.unique() not in known]:
                pending += unknown
            elif pending.pop().unique() not in known:
                origins = [known[x.unique()] for x in operands]
                known[value.unique()] = _origin_of(value.node(), origins)
        return known[last.unique()]

    def _note_sizes(self, sizes: Any) -> None:
        line = _line()
        for size in filter(
            torch.is_tensor, sizes if isinstance(sizes, tuple) else [sizes]
        ):
            with unrecorded():
                read = frozenset([(line, int(size))])
            self._mark(size, self._origin(size)._replace(reads=read))

    def _note(
        self, frozen: FrozenValue | FrozenSize, holds: Callable[[], Tensor]
    ) -> None:
        frame = asking_frame()
        if not only_validates(Line(frame.f_code.co_filename, frame.f_lineno)):
            self.found.append(frozen)
            # For a size, a guard on the number itself would leave no other size.
            if Flags.current and (frozen.is_truth or isinstance(frozen, FrozenValue)):
                Flags.current.note(frozen.line, holds)

    def _note_escape(
        self,
        operands: list[Tensor],
        holds: Callable[[], Tensor] | None = None,
        *,
        is_truth: bool = False,
    ) -> None:
        """Note a value that goes into Python.

        `holds` traces whether Python would get the same, and by default no operand may
        change.
        """
        origins = list(map(self._origin, operands))
        holds = holds or (
            lambda: functools.reduce(torch.logical_and, map(_is_still, operands))
        )
        if inputs := _NONE.union(*(origin.elements for origin in origins)):
            self._note(FrozenValue(_line(), inputs <= self._numbers, is_truth), holds)
        elif reads := _NONE.union(*(origin.reads for origin in origins)):
            self._note(FrozenSize(_line(), reads, is_truth), holds)

    def _note_count(self, x: Tensor, axis: int, step: Any = 1) -> None:
        """Note that Python gets as many pieces as the example has, of `step` elements each."""
        if inputs := self._origin(x).sizes:
            is_doubtful = axis % max(x.dim(), 1) != 0
            frozen = FrozenValue(_line(), inputs <= self._numbers, False, is_doubtful)
            self._note(frozen, lambda: _is_still((x.size(axis) + step - 1) // step))

    def _note_call(
        self, func: Callable[..., Any], args: Any, kwargs: Any, result: Any
    ) -> None:
        operands = [x for x in args if isinstance(x, Tensor)]
        for flag in _single_flags(args[1]) if func in INDEXING else ():
            self._note_escape([flag], is_truth=True)
        if func in _READS:
            self._note_sizes(result)
        elif func is Tensor.__setitem__ and torch.is_tensor(args[-1]):
            # The trace has the write in a view, and not in the tensor itself.
            target, written = self._origin(args[0]), self._origin(args[-1])
            elements = target.elements | written.elements
            self._mark(args[0], target._replace(elements=elements))
        elif func is torch.tensor:
            self._note_escape(list(filter(torch.is_tensor, pytree.tree_leaves(args))))
        elif func in _COUNTS:
            self._note_count(args[0], (args[1:] or [kwargs.get("dim", 0)])[0])
        elif func in _SPLITS and len(args) > 1 and type(args[1]) is int:
            axis = (args[2:] or [kwargs.get("dim", 0)])[0]
            self._note_count(args[0], axis, args[1] if func.__name__ == "split" else 1)
        elif func in TRUTHS:
            self._note_escape(
                operands,
                lambda: same_answer(func, args, kwargs, result),
                is_truth=True,
            )
        elif func is Tensor.__int__:
            self._note_escape(operands, lambda: _is_still(args[0].long()))
        elif func in _ESCAPES:
            self._note_escape(operands)

    def run(
        self, func: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> Any:
        if not jit.is_tracing():
            return func(*args, **kwargs)
        is_exempt = (
            func in INDEXING or func is torch.tensor or func.__name__ in _TAKE_A_TYPE
        )
        numbers = (
            [] if is_exempt else list(filter(_is_number, (*args[1:], *kwargs.values())))
        )
        uses = list(map(_uses, numbers))
        result = func(*args, **kwargs)
        self._note_call(func, args, kwargs, result)
        if isinstance(result, Tensor | tuple):
            # A parameter that takes only a float has read the tensor, and left no trace.
            pairs = zip(numbers, uses, strict=True)
            if unread := [
                x for x, count in pairs if x is not result and _uses(x) == count
            ]:
                self._note_escape(unread)
        return result


@contextmanager
def frozen_values(model: Any, call: Call) -> Iterator[list[FrozenValue | FrozenSize]]:
    """Yield a list that fills with the frozen values as the model is traced.

    Scripted code keeps its branches.
    """
    found: list[FrozenValue | FrozenSize] = []
    if not isinstance(model, torch.nn.Module) or isinstance(
        model, torch.jit.ScriptModule
    ):
        yield found
        return
    numbers = [x for x in pytree.tree_leaves(call.tree) if isinstance(x, (int, float))]
    watches: list[_Watch] = []
    running = ExitStack()

    def begin(_: Any, args: Any, kwargs: Any) -> None:
        if jit.is_tracing():
            leaves = pytree.tree_leaves((args, kwargs))
            watches.append(_Watch([x for x in leaves if torch.is_tensor(x)], numbers))
            # So that it sees what our overrides leave to the tracer, and no more.
            running.enter_context(beneath_other_modes(watches[-1]))

    def end(*_: Any) -> None:
        if watches:
            running.close()
            found[:] = dict.fromkeys(watches.pop().found)

    with running, ExitStack() as stack:
        stack.enter_context(model.register_forward_pre_hook(begin, with_kwargs=True))
        stack.enter_context(model.register_forward_hook(end, always_call=True))
        yield found
