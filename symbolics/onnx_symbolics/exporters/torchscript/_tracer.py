"""What is different while the TorchScript tracer runs the model's own Python."""

import functools
import inspect
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch.utils.weak import WeakTensorKeyDictionary

from onnx_symbolics._compat import jit, pytree, schemas_of, unrecorded
from onnx_symbolics._core import current_lines
from onnx_symbolics.exporters._overrides import FunctionOverrides, operator_name
from onnx_symbolics.exporters._request import Request
from onnx_symbolics.exporters.torchscript import _control_flow
from onnx_symbolics.exporters.torchscript._graph import values_behind
from onnx_symbolics.exporters.torchscript._immutable_sizes import (
    in_doubles,
    is_size,
    note_sizes,
    rounds_a_float,
    sizes_as_numbers,
    without_writes,
)
from onnx_symbolics.exporters.torchscript._lowering import has_own_symbolic
from onnx_symbolics.exporters.torchscript._traced_numbers import (
    as_arguments,
    holds_numbers,
    outcome,
    traced,
)
from onnx_symbolics.exporters.torchscript._view_writes import ViewWrites
from onnx_symbolics.fixes import WITH_ANY_PADDING

_LONGEST_LIST = 64
_CONTROL_FLOW: dict[Any, Callable[..., Any]] = {
    torch.ops.higher_order.cond: _control_flow.cond,
    torch.ops.higher_order.while_loop: _control_flow.while_loop,
}


@functools.cache
def _scalar_parameters(name: str) -> set[int | str]:
    """Return the places and names at which the operator takes a Scalar, and never a flag."""
    packet = getattr(torch.ops.aten, name.strip("_"), None)
    schemas = schemas_of(packet, {}).values()
    kinds: dict[int | str, set[str]] = {}
    for schema in schemas:
        if "Tensor" in str(schema):
            for place, argument in enumerate(schema.arguments):
                for key in (place, argument.name):
                    kinds.setdefault(key, set()).add(
                        str(argument.type).removeprefix("Optional[").rstrip("]")
                    )
    return {
        key for key, found in kinds.items() if "number" in found and "bool" not in found
    }


def _without_bools(
    func: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]
) -> tuple[tuple[Any, ...], dict[str, Any]]:
    """Turn a bool that is given for a Scalar into a number.

    The tracer records it as a bool, which fits no operator.
    """
    given: dict[Any, Any] = {**dict(enumerate(args)), **kwargs}
    bools = [
        key
        for key, value in given.items()
        if isinstance(value, bool) and key in _scalar_parameters(func.__name__)
    ]
    if not bools:
        return args, kwargs

    def call(convert: Callable[[bool], Any]) -> tuple[tuple[Any, ...], dict[str, Any]]:
        changed = given | {key: convert(given[key]) for key in bools}
        return tuple(changed.pop(place) for place in range(len(args))), changed

    is_alike = outcome(func, call(int)) == outcome(func, (args, kwargs))
    return call(int if is_alike else torch.tensor)


def _depends_on(inputs: set[int], tensor: torch.Tensor) -> bool:
    return any(value.unique() in inputs for value in values_behind(tensor))


def _as_plain_number(value: Any) -> Any:
    is_whole = is_size(value) and value.dtype == torch.int64
    return (
        int(value)
        if is_whole or isinstance(value, int) and holds_numbers(value)
        else value
    )


def _wrapper_among(values: Sequence[Any]) -> type | None:
    """Return a subclass that computes with other tensors, as a quantized weight does."""
    for kind in map(type, values):
        is_wrapper = issubclass(kind, torch.Tensor) and hasattr(
            kind, "__tensor_flatten__"
        )
        if is_wrapper and inspect.ismethod(kind.__torch_function__):  # type: ignore[attr-defined]
            return kind
    return None


class Tracing(FunctionOverrides):
    """The overrides for the TorchScript tracer.

    `inputs` are those whose values may go on through `item()` and `tolist()`.
    """

    def __init__(self, inputs: Sequence[Any], request: Request) -> None:
        fixed = set(map(operator_name, request.fixed_operators))
        super().__init__(lambda name: name in fixed or has_own_symbolic(name))
        self.aliases = ViewWrites()
        self._plain = request.plain_sizes
        self._keeps_paddings = request.both_sides and request.has_dynamic_sizes
        self._inputs = {
            jit.get_value_trace(x).unique()
            for x in inputs
            if isinstance(x, torch.Tensor) and jit.is_tracing()
        }
        self.kept_numbers = False
        self._in_wrappers: set[Callable[..., Any]] = set()
        # The complex tensors that the trace made.
        self._complex = WeakTensorKeyDictionary()

    adapted = staticmethod(_without_bools)

    def _numbers(self, func: Callable[..., Any], x: torch.Tensor) -> Any:
        """Return what `item()` or `tolist()` gives, as numbers that the tracer follows."""
        with unrecorded():
            is_few = x.dim() <= 1 and x.numel() <= _LONGEST_LIST
            if (
                is_followed := (func is torch.Tensor.item or is_few)
                and not x.is_complex()
            ):
                values = func(x)
        if not is_followed or not _depends_on(self._inputs, x):
            return func(x)
        self.kept_numbers = True
        if not isinstance(values, list):
            return traced(values, x.detach().reshape([]).clone())
        return [traced(v, x.detach()[i].clone()) for i, v in enumerate(values)]

    def _through_wrapper(
        self, kind: Any, func: Callable[..., Any], args: Any, kwargs: Any
    ) -> Any:
        """Call a tensor subclass's own code with the overrides on, as torch would not."""
        self._in_wrappers.add(func)
        try:
            with self:
                return kind.__torch_function__(func, (kind,), args, kwargs)
        finally:
            self._in_wrappers.remove(func)

    def run(
        self, func: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> Any:
        if not jit.is_tracing():
            return func(*args, **kwargs)
        if control := _CONTROL_FLOW.get(func):
            # The branches are the model's own code again.
            with self:
                return control(*args, **kwargs)
        given = (*args, *kwargs.values())
        if (kind := _wrapper_among(given)) and func not in self._in_wrappers:
            return self._through_wrapper(kind, func, args, kwargs)
        if self._plain and (operator_name(func), *current_lines()[:1]) in self._plain:
            args, kwargs = pytree.tree_map(_as_plain_number, (args, kwargs))
        if holds_numbers(given):
            args, kwargs = as_arguments(func, (args, kwargs))
        form = WITH_ANY_PADDING.get(func) if self._keeps_paddings else None
        if form and (padded := form(*args, **kwargs)) is not NotImplemented:
            return padded
        writeless = without_writes(func, args, kwargs)
        if rounds_a_float(func, args):
            result = super().run(func, tuple(map(in_doubles, args)), kwargs)
            is_float = isinstance(result, torch.Tensor) and result.is_floating_point()
            result = result.float() if is_float else result
        else:
            result = super().run(writeless, sizes_as_numbers(func, args), kwargs)
        note_sizes(func, given, result)
        return result

    def call(
        self, func: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> Any:
        if self._inputs and func in (torch.Tensor.item, torch.Tensor.tolist):
            self.aliases.refresh(args)
            return self._numbers(func, args[0])

        result = self.aliases.run(
            func,
            tuple(map(self._from_pairs, args)),
            {name: self._from_pairs(value) for name, value in kwargs.items()},
        )
        for made in result if isinstance(result, (tuple, list)) else [result]:
            if isinstance(made, torch.Tensor) and made.is_complex():
                self._complex[made] = True
        return result

    def _from_pairs(self, value: Any) -> Any:
        """Trace a complex weight as made from real ones, since the exporter can store no other."""
        is_complex = isinstance(value, torch.Tensor) and value.is_complex()
        if not is_complex or value in self._complex:
            return value
        with unrecorded():
            pairs = torch.view_as_real(value.resolve_conj()).detach().clone()
        return torch.view_as_complex(pairs)
