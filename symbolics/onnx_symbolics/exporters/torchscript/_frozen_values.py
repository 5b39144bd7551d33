"""Where the TorchScript tracer takes a value of the example's for a constant."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, NamedTuple

import torch
from torch import Tensor

from onnx_symbolics._compat.modes import FunctionMode, beneath_other_modes, unrecorded
from onnx_symbolics._compat.names import jit
from onnx_symbolics._compat.typed import pytree
from onnx_symbolics._core._call import Call
from onnx_symbolics._core._source import (
    Line,
    asking_frame,
    current_lines,
    only_validates,
)
from onnx_symbolics.exporters.torchscript._graph import values_behind
from onnx_symbolics.exporters.torchscript._op_calls import dtype_of
from onnx_symbolics.verification._saved_graph import FrozenSize, FrozenValue

_ESCAPES = {
    *(Tensor.__bool__, Tensor.__int__, Tensor.__index__, Tensor.__float__, Tensor.item),
    *(Tensor.__contains__, Tensor.is_nonzero, Tensor.equal, Tensor.allclose),
    *(torch.is_nonzero, torch.equal, torch.allclose),
    *(Tensor.tolist, Tensor.numpy, Tensor.__array__),
}
_COUNTS = {Tensor.__len__, Tensor.__iter__, Tensor.unbind}
_READS = {Tensor.shape.__get__, Tensor.size, Tensor.numel}  # type: ignore[attr-defined]
_INDEXING = {Tensor.__getitem__, Tensor.__setitem__}
_WATCHED = {*_ESCAPES, *_COUNTS, *_READS, *_INDEXING, torch.tensor}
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
    """Whether a step on the way to it has a size that the data decides."""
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
    is_number = not elements and kind not in ("Int", "ScalarImplicit")
    reads = _NONE.union(*(operand.reads for operand in operands if is_number))
    return _Origin(
        elements, elements if _is_sized_by_values(node, kind) else sizes, reads
    )


def _line() -> Line | None:
    return next(iter(current_lines()), None)


def _single_flags(index: Any) -> list[Tensor]:
    """As an index, a bool tensor of rank 0 is made a Python bool."""
    parts = filter(torch.is_tensor, index if isinstance(index, tuple) else [index])
    return [part for part in parts if part.dtype == torch.bool and not part.dim()]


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

    def _note_escape(self, func: Callable[..., Any], operands: list[Tensor]) -> None:
        frame = asking_frame()
        if only_validates(Line(frame.f_code.co_filename, frame.f_lineno)):
            return
        origins = list(map(self._origin, operands))
        is_count = func in _COUNTS
        if inputs := {
            x for o in origins for x in (o.sizes if is_count else o.elements)
        }:
            self.found.append(FrozenValue(_line(), inputs <= self._numbers))
        elif not is_count and (reads := _NONE.union(*(o.reads for o in origins))):
            self.found.append(FrozenSize(_line(), reads, func is Tensor.__bool__))

    def run(
        self, func: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> Any:
        result = func(*args, **kwargs)
        if func not in _WATCHED or not jit.is_tracing():
            return result
        operands = [x for x in args if isinstance(x, Tensor)]
        if func in _INDEXING and (flags := _single_flags(args[1])):
            self._note_escape(func, flags)
        if func in _READS:
            self._note_sizes(result)
        elif func is Tensor.__setitem__ and torch.is_tensor(args[-1]):
            # The trace has the write in a view, and not in the tensor itself.
            target, written = self._origin(args[0]), self._origin(args[-1])
            elements = target.elements | written.elements
            self._mark(args[0], target._replace(elements=elements))
        elif func is torch.tensor:
            self._note_escape(
                func, list(filter(torch.is_tensor, pytree.tree_leaves(args)))
            )
        elif func in _COUNTS:
            if (args[1:] or [kwargs.get("dim", 0)])[0] == 0:
                self._note_escape(func, operands)
        elif func in _ESCAPES:
            self._note_escape(func, operands)
        return result


@contextmanager
def frozen_values(model: Any, call: Call) -> Iterator[list[FrozenValue | FrozenSize]]:
    """The list is filled as the model is traced. Scripted code keeps its branches."""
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
