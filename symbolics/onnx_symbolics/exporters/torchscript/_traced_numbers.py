"""A Python number that the TorchScript tracer follows: what `len` and `item()` give.

To the model it is an int, a float or a bool. Arithmetic on it is recorded, and torch
functions get it as a tensor. Any other use makes it a constant, as it is under stock,
with the tracer's usual warning.
"""

import functools
import math
import numbers
import operator
from collections.abc import Callable
from typing import Any

import numpy
import torch
from torch import Tensor

from onnx_symbolics._compat import jit, pytree, unrecorded
from onnx_symbolics._core import EXACT_DTYPES
from onnx_symbolics.exporters.size_branches import Array

_ARITHMETIC = ("add", "sub", "mul", "truediv", "floordiv", "mod", "pow")
_BITWISE = (operator.and_, operator.or_, operator.xor)
_ROUNDINGS = {
    math.ceil: torch.ceil,
    math.floor: torch.floor,
    round: torch.round,
    math.trunc: lambda x: x,
}


class TracedNumber:
    """A number whose arithmetic is traced.

    It is no subclass of int, whose value C code would read without telling the tracer.
    """

    def __init__(self, value: Any, tensor: Tensor) -> None:
        dtype = EXACT_DTYPES[type(value)]
        self._value = value
        self._tensor = tensor if tensor.dtype == dtype else tensor.to(dtype)

    def _fixed(self) -> Any:
        if jit.is_tracing():
            # For the tracer's warning that the graph now holds this value.
            type(self._value)(self._tensor.detach())
        return self._value

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """What `isinstance` asks for."""
        return type(self._value)

    def __getattr__(self, name: str) -> Any:
        getattr(self._value, name)
        return getattr(self._fixed(), name)

    def __repr__(self) -> str:
        return repr(self._value)

    def __format__(self, spec: str) -> str:
        return format(self._value, spec)

    def __hash__(self) -> int:
        return hash(self._fixed())

    def __bool__(self) -> bool:
        return bool(self._fixed())

    def __int__(self) -> int:
        return int(self._fixed())

    def __float__(self) -> float:
        return float(self._fixed())

    def __index__(self) -> int:
        return operator.index(self._fixed())

    def __divmod__(self, other: Any) -> tuple[Any, Any]:
        return _apply(operator.floordiv, self, other), _apply(operator.mod, self, other)

    def __rdivmod__(self, other: Any) -> tuple[Any, Any]:
        return _apply(operator.floordiv, other, self), _apply(operator.mod, other, self)

    def __round__(self, digits: int | None = None) -> Any:
        return _apply(round, self) if digits is None else round(self._fixed(), digits)

    def __deepcopy__(self, _: object = None) -> "TracedNumber":
        return self

    __copy__ = __deepcopy__

    def __reduce_ex__(self, _: object) -> tuple[type, tuple[Any]]:
        return type(self._value), (self._fixed(),)

    def __array__(self, dtype: Any = None, copy: object = None) -> Any:
        return numpy.array(self._fixed(), dtype)

    def __array_ufunc__(self, ufunc: Any, method: str, *args: Any, **named: Any) -> Any:
        if Array in map(type, args):
            return NotImplemented
        return getattr(ufunc, method)(*_replaced(args, TracedNumber._fixed), **named)


class _TracedInt(TracedNumber, torch.SymInt):
    """A traced int.

    As a SymInt, torch's parser lets it through to the tracer's mode, even in `zeros(n,
    2)`.
    """


class _TracedOther(TracedNumber):
    @classmethod
    def __torch_function__(
        cls, func: Any, _: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        """Have torch take it for any parameter. The tracer's mode is asked first."""
        args, kwargs = _replaced((args, kwargs or {}), cls._fixed)
        return func(*args, **kwargs)


def traced(value: Any, tensor: Tensor) -> TracedNumber:
    """Return `value` as a number that the graph computes as `tensor`."""
    return (_TracedInt if type(value) is int else _TracedOther)(value, tensor)


def value_of(number: TracedNumber) -> Any:
    """Return its value in the example, without making a constant of it."""
    return number._value


def _fits(value: Any) -> bool:
    return type(value) in (bool, float) or (type(value) is int and abs(value) < 2**63)


def _is_one(number: Any) -> bool:
    return type(number) is int and number == 1


def operand(number: Any, dtype: torch.dtype) -> Tensor:
    if isinstance(number, TracedNumber):
        tensor = number._tensor
        return tensor if tensor.dtype == dtype else tensor.to(dtype)
    with unrecorded():
        return torch.tensor(number, dtype=dtype)


def _apply(op: Callable[..., Any], *operands: Any) -> Any:
    """Apply an operator in Python, for the value and its type, and in the graph too."""
    if any(isinstance(x, Tensor | Array) for x in operands):
        return NotImplemented
    if not all(isinstance(x, numbers.Real) for x in operands):
        return op(*_replaced(operands, TracedNumber._fixed))
    values = _replaced(operands, lambda number: number._value)
    result = op(*values)
    *values, value = (
        v.item() if isinstance(v, numpy.generic) else v for v in (*values, result)
    )
    if not jit.is_tracing() or not all(map(_fits, (*values, value))):
        return op(*_replaced(operands, TracedNumber._fixed))
    kinds = set(map(type, (*values, value)))
    if op is operator.mod and kinds == {int} and _is_one(operands[1]):
        # At every size, so that padding for a stride of 1 stays a constant.
        return 0
    dtype = torch.float64 if float in kinds else torch.int64
    if op in _BITWISE and kinds == {bool}:
        dtype = torch.bool
    if op in _ROUNDINGS:
        op = _ROUNDINGS[op if float in kinds else math.trunc]  # type: ignore[assignment]
    return traced(value, op(*(operand(x, dtype) for x in operands)))


def _method(op: Callable[..., Any], reflected: bool = False) -> Callable[..., Any]:
    return lambda *operands: _apply(op, *(operands[::-1] if reflected else operands))


for _name in (*_ARITHMETIC, "lshift", "rshift", "and", "or", "xor"):
    _op = getattr(operator, f"__{_name}__")
    setattr(TracedNumber, f"__{_name}__", _method(_op))
    setattr(TracedNumber, f"__r{_name}__", _method(_op, reflected=True))
for _name in ["eq", "ne", "lt", "le", "gt", "ge", "neg", "pos", "abs", "invert"]:
    setattr(TracedNumber, f"__{_name}__", _method(getattr(operator, _name)))
for _op in (math.ceil, math.floor, math.trunc):
    setattr(TracedNumber, f"__{_op.__name__}__", _method(_op))


def _parts(value: Any) -> tuple[Any, ...]:
    """Return the parts of a container that pytree does not open, or cannot fill with tensors."""
    if isinstance(value, slice):
        return value.start, value.stop, value.step
    return tuple(value) if isinstance(value, torch.Size) else ()


def _replaced(tree: Any, replace: Callable[[Any], Any]) -> Any:
    def leaf(value: Any) -> Any:
        if isinstance(value, TracedNumber):
            return replace(value)
        if not holds_numbers(value):
            return value
        parts = _replaced(_parts(value), replace)
        return slice(*parts) if isinstance(value, slice) else parts

    return pytree.tree_map(leaf, tree, is_leaf=lambda v: bool(_parts(v)))


def holds_numbers(tree: Any) -> bool:
    return any(
        isinstance(leaf, TracedNumber) or any(map(holds_numbers, _parts(leaf)))
        for leaf in pytree.tree_leaves(tree, is_leaf=lambda v: bool(_parts(v)))
    )


def as_results(tree: Any) -> Any:
    """Turn the traced numbers that a model returns into tensors, with the dtypes that
    stock gives them.
    """
    return _replaced(tree, lambda n: operand(n, _natural_dtype(n)))


def _natural_dtype(number: TracedNumber) -> torch.dtype:
    is_float = isinstance(number, float)
    return torch.get_default_dtype() if is_float else number._tensor.dtype


def outcome(func: Callable[..., Any], call: Any) -> Any:
    """Return the types of what a call gives, on copies and untraced, or None if it fails."""

    def copy(value: Any) -> Any:
        return value.detach().clone() if isinstance(value, Tensor) else value

    with unrecorded(), torch.random.fork_rng(devices=[]):
        args, kwargs = pytree.tree_map(copy, call)
        try:
            results = pytree.tree_leaves(func(*args, **kwargs))
        except Exception:
            return None
        return [(r.dtype, r.shape) if isinstance(r, Tensor) else r for r in results]


def as_arguments(func: Callable[..., Any], call: Any) -> Any:
    """Return `call`, which is args and kwargs, with a tensor for each number where that
    means the same.

    A tensor can promote otherwise than a number, or select another overload, as in
    `x.max(dim)`. So each choice of dtype is tried against the real numbers.
    """
    operands = [x for x in pytree.tree_leaves(call) if isinstance(x, Tensor)]

    def promoted(number: TracedNumber) -> torch.dtype:
        dtypes = [torch.result_type(x, number._value) for x in operands]
        return functools.reduce(torch.promote_types, dtypes or [number._tensor.dtype])

    def usual(number: TracedNumber) -> torch.dtype:
        # A double beside float32 operands would make the graph compare in doubles.
        return promoted(number) if isinstance(number, float) else number._tensor.dtype

    def tensors(dtype_of: Callable[[TracedNumber], torch.dtype]) -> Any:
        # A copy, as the function may return its argument, which the model may write to.
        return _replaced(call, lambda n: operand(n, dtype_of(n)).clone())

    expected = outcome(func, _replaced(call, lambda number: number._value))
    for dtype_of in (usual, promoted, _natural_dtype) if expected is not None else ():
        with unrecorded():
            trial = tensors(dtype_of)
        if outcome(func, trial) == expected:
            return tensors(dtype_of)
    return _replaced(call, TracedNumber._fixed)
