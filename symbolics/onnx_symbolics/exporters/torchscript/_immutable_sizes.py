"""Keeps the TorchScript tracer's sizes as immutable as the ints that they stand for.

It gives a size as a tensor, so `n -= 1` would change every other name for that size too.
"""

import operator
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.utils.weak import WeakTensorKeyDictionary

_READERS = {
    Tensor.size,
    Tensor.shape.__get__,  # type: ignore[attr-defined]
    Tensor.numel,
    Tensor.nelement,
    torch.numel,
}
# By the names under which torch reports Python's operators, less their underscores.
_OPERATORS = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "div": operator.truediv,
    "floordiv": operator.floordiv,
    "floor_divide": operator.floordiv,
    "mod": operator.mod,
    "remainder": operator.mod,
    "pow": operator.pow,
    "lshift": operator.lshift,
    "rshift": operator.rshift,
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
}
_IN_PLACE = {
    spelling: op
    for name, op in _OPERATORS.items()
    for spelling in (f"{name}_", f"__i{name}__")
}
_ARITHMETIC = {
    spelling
    for name in (*_OPERATORS, "neg", "abs", "positive")
    for spelling in (name, f"__{name}__", f"__r{name}__")
} | set(_IN_PLACE)
# What these make of a float depends on its last digit.
_ROUNDING = {
    *("__int__", "__float__", "__floordiv__", "__rfloordiv__", "floor_divide"),
    *(
        spelling
        for n in ("eq", "ne", "lt", "le", "gt", "ge")
        for spelling in (n, f"__{n}__")
    ),
}
# The tensors that are sizes, or that Python's operators made of sizes.
_SIZES = WeakTensorKeyDictionary()
# How each float that is made of sizes was computed: the function, and its operands.
_RECIPES = WeakTensorKeyDictionary()


def is_size(value: object) -> bool:
    return isinstance(value, Tensor) and value in _SIZES


def in_doubles(number: Any) -> Any:
    """Compute a float again as Python does. The tracer makes a float32 of `n * 0.7`."""
    if not isinstance(number, Tensor) or number not in _RECIPES:
        return number
    func, operands = _RECIPES[number]
    exact: Any = [
        x.double() if torch.is_tensor(x) else x for x in map(in_doubles, operands)
    ]
    if func is Tensor.__rtruediv__:
        # torch would multiply by the reciprocal, which rounds twice.
        return torch.full_like(exact[0], exact[1]) / exact[0]
    return func(*exact)


def without_writes(
    func: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]
) -> Callable[..., Any]:
    if not args or not is_size(args[0]):
        return func
    if func in (torch.as_tensor, torch.asarray):
        # These would return the size itself.
        return lambda size, *rest, **named: func(size.clone(), *rest, **named)
    return func if kwargs else _IN_PLACE.get(func.__name__, func)


def rounds_a_float(func: Callable[..., Any], args: tuple[Any, ...]) -> bool:
    tensors = list(filter(torch.is_tensor, args))
    return (
        func.__name__ in _ROUNDING
        and all(map(is_size, tensors))
        and any(x in _RECIPES for x in tensors)
    )


def sizes_as_numbers(
    func: Callable[..., Any], args: tuple[Any, ...]
) -> tuple[Any, ...]:
    """Have sizes promote as numbers do.

    Beside a tensor of rank 0, they would promote as tensors.
    """
    if len(args) != 2 or func.__name__ not in _ARITHMETIC:
        return args
    sizes, others = ([x for x in args if is_size(x) == side] for side in (True, False))
    if (
        not sizes
        or not others
        or not isinstance(other := others[0], Tensor)
        or other.dim()
    ):
        return args
    dtype = torch.result_type(other, 0.5 if sizes[0].is_floating_point() else 1)
    if dtype == torch.promote_types(other.dtype, sizes[0].dtype):
        return args
    return tuple(x if x is other else x.to(dtype) for x in args)


def note_sizes(func: Callable[..., Any], given: tuple[Any, ...], made: Any) -> None:
    if func in _READERS or (
        func.__name__ in _ARITHMETIC
        and all(is_size(x) or not isinstance(x, Tensor) for x in given)
        and any(map(is_size, given))
    ):
        for size in made if isinstance(made, tuple) else [made]:
            if isinstance(size, Tensor):
                _SIZES[size] = True
                if size.is_floating_point():
                    _RECIPES[size] = _IN_PLACE.get(func.__name__, func), given
