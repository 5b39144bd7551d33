"""Where the TorchScript tracer takes a value of the example's for a constant."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, NamedTuple

import torch
from torch import Tensor

from onnx_symbolics._call import Call
from onnx_symbolics._source import current_lines
from onnx_symbolics.exporters._torch import FunctionMode, pytree, unrecorded
from onnx_symbolics.verification._artifact import FrozenValue

_jit: Any = torch._C
_DECISIONS = {
    *(Tensor.__bool__, Tensor.__int__, Tensor.__index__, Tensor.__float__, Tensor.item),
    *(Tensor.__contains__, Tensor.is_nonzero, Tensor.equal, Tensor.allclose),
    *(torch.is_nonzero, torch.equal, torch.allclose),
}
_COPIES = {Tensor.tolist, Tensor.numpy, Tensor.__array__}
_COUNTS = {Tensor.__len__, Tensor.__iter__}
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


class _Origin(NamedTuple):
    """The inputs whose values decide a value's elements, and those for its sizes."""

    elements: frozenset[int] = frozenset()
    sizes: frozenset[int] = frozenset()


def _origin_of(node: Any, operands: list[_Origin]) -> _Origin:
    kind = node.kind().partition("::")[2]
    elements = frozenset[int]().union(*(operand.elements for operand in operands))
    sized = operands if kind in _SIZED_BY_ANY_OPERAND else operands[:1]
    sizes = frozenset[int]().union(*(operand.sizes for operand in sized))
    if kind in ("size", "numel", "dim") or kind.endswith("_like"):
        return _Origin(sizes, sizes)
    if kind.startswith("new_"):
        return _origin_of_new(operands[1:])
    indices = list(node.inputs())[1].node().inputs() if kind == "index" else ()
    is_masked = any("Bool(" in str(index).partition("=")[0] for index in indices)
    is_where = kind == "where" and len(operands) == 1
    if is_masked or is_where or kind.startswith(_SIZED_BY_VALUES):
        return _Origin(elements, elements)
    return _Origin(elements, sizes)


def _origin_of_new(operands: list[_Origin]) -> _Origin:
    elements = frozenset[int]().union(*(operand.elements for operand in operands))
    return _Origin(elements, operands[0].sizes)


class _Watch(FunctionMode):
    def __init__(self, inputs: list[Tensor], numbers: list[Any]) -> None:
        super().__init__()
        self.found: list[FrozenValue] = []
        self._origins: dict[int, _Origin] = {}
        self._numbers = set[int]()
        for tensor in inputs:
            unique = _jit._get_value_trace(tensor).unique()
            self._origins[unique] = _Origin(frozenset([unique]))
            with unrecorded():
                if not tensor.dim() and tensor.item() in numbers:
                    self._numbers.add(unique)

    def _origin(self, tensor: Tensor) -> _Origin:
        known, last = self._origins, _jit._get_value_trace(tensor)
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

    def run(
        self, func: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> Any:
        result = func(*args, **kwargs)
        is_count = func in _COUNTS or func is Tensor.unbind
        if not _jit._is_tracing() or not (
            is_count or func in _DECISIONS or func in _COPIES
        ):
            return result
        # item() and tolist() may have given tensors, which stay in the graph.
        if not is_count and any(map(torch.is_tensor, pytree.tree_leaves(result))):
            return result
        if func is Tensor.unbind and (args[1:] or [kwargs.get("dim", 0)])[0] != 0:
            return result
        origins = [self._origin(x) for x in args if isinstance(x, Tensor)]
        inputs = {x for o in origins for x in (o.sizes if is_count else o.elements)}
        if inputs:
            line = next(iter(current_lines()), None)
            self.found.append(
                FrozenValue(line, func not in _COPIES, inputs <= self._numbers)
            )
        return result


@contextmanager
def frozen_values(model: Any, call: Call) -> Iterator[list[FrozenValue]]:
    """The list is filled as the model is traced. Scripted code keeps its branches."""
    found: list[FrozenValue] = []
    if not isinstance(model, torch.nn.Module) or isinstance(
        model, torch.jit.ScriptModule
    ):
        yield found
        return
    numbers = [x for x in pytree.tree_leaves(call.tree) if isinstance(x, (int, float))]
    watches: list[_Watch] = []
    running = ExitStack()

    def begin(_: Any, args: Any, kwargs: Any) -> None:
        if _jit._is_tracing():
            leaves = pytree.tree_leaves((args, kwargs))
            watches.append(_Watch([x for x in leaves if torch.is_tensor(x)], numbers))
            running.enter_context(watches[-1])

    def end(*_: Any) -> None:
        if watches:
            running.close()
            found[:] = dict.fromkeys(watches.pop().found)

    with running, ExitStack() as stack:
        stack.enter_context(model.register_forward_pre_hook(begin, with_kwargs=True))
        stack.enter_context(model.register_forward_hook(end, always_call=True))
        yield found
