"""Overrides torch functions, and `len`, while either exporter traces a model."""

import abc
import functools
import inspect
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy
import torch
from torch import Tensor

from onnx_symbolics._compat import (
    FunctionMode,
    OpOverload,
    patches,
    pytree,
    schema_of,
    surely,
    unrecorded,
)
from onnx_symbolics._core import in_library, without_wrappers
from onnx_symbolics.fixes import CAPTURES, CUSTOM_OPERATORS, METHODS, NAMESPACE

INDEXING = (torch.Tensor.__getitem__, torch.Tensor.__setitem__)
# Each gives Python a truth about the values of tensors.
TRUTHS = {
    *(Tensor.__bool__, Tensor.is_nonzero, torch.is_nonzero, Tensor.__contains__),
    *(Tensor.equal, torch.equal, Tensor.allclose, torch.allclose),
}
# Where these take a mask, which may be one of uint8.
_MASK_PLACES: dict[Any, int] = {
    torch.where: 0,
    **dict.fromkeys(
        [Tensor.where, torch.index_put, Tensor.index_put, Tensor.index_put_], 1
    ),
}
_DATA = torch.Tensor.data.__get__  # type: ignore[attr-defined]
_SYMBOLS = {torch.SymBool: bool, torch.SymInt: int, torch.SymFloat: float}
_SYMBOL_ATTRIBUTES = (
    patches.SYMBOOL_ATTRIBUTE,
    patches.SYMINT_ATTRIBUTE,
    patches.SYMFLOAT_ATTRIBUTE,
)


_signature = functools.lru_cache(maxsize=256)(inspect.signature)


def is_a_list(part: Any) -> bool:
    """Return whether it picks by places or by flags, as a slice and a number do not."""
    is_array = isinstance(part, Tensor | numpy.ndarray)
    return part.ndim > 0 if is_array else isinstance(part, list | range)


def is_mask(part: Any) -> bool:
    return isinstance(part, Tensor) and part.dtype == torch.bool


def _as_bools(mask: Tensor) -> Tensor:
    return mask.bool() if mask.dtype == torch.uint8 else mask


def _with_bool_masks(part: Any) -> Any:
    is_listed = isinstance(part, list) and {*map(type, part)} == {bool}
    if is_listed or (isinstance(part, numpy.ndarray) and part.dtype == bool):
        return torch.tensor(numpy.asarray(part).tolist())
    return _as_bools(part) if isinstance(part, Tensor) and part.dim() else part


def plain_index(index: Any) -> Any:
    """Return the index in a form that both exporters take.

    A mask stays only where it is the one list, and is either first or a vector.
    """
    if not isinstance(index, tuple):
        return _with_bool_masks(index)
    parts, plain = list(map(_with_bool_masks, index)), list[Any]()
    is_alone = sum(map(is_a_list, parts)) == 1
    for part in parts:
        rank = part.dim() if is_mask(part) else 0
        if not rank or (is_alone and (not plain or rank == 1)):
            plain.append(part)
        else:
            places = part.nonzero()
            plain += [places.select(1, axis) for axis in range(rank)]
    return tuple(plain)


def same_answer(
    func: Callable[..., Any], args: Any, kwargs: Any, answer: bool
) -> Tensor:
    """Trace the truth that a question about tensors has this answer."""
    if func is Tensor.__contains__:
        truth = (args[0] == args[1]).any()
    elif func in (Tensor.equal, torch.equal):
        truth = (args[0] == args[1]).all()
    elif func in (Tensor.allclose, torch.allclose):
        truth = torch.isclose(*args, **kwargs).all()
    else:
        truth = args[0].reshape([]).bool()
    return truth if answer else ~truth  # type: ignore[no-any-return]


def _accepts(function: Callable[..., Any], args: Any, kwargs: Any) -> bool:
    try:
        _signature(function).bind(*args, **kwargs)
    except TypeError:
        return False
    return True


def _overload(func: Any) -> OpOverload | None:
    op = func if isinstance(func, OpOverload) else getattr(func, "default", None)
    return op if isinstance(op, OpOverload) else None


def operator_name(func: Any) -> str:
    """Return a name such as aten::istft, for an operator or for the torch function that
    calls it.
    """
    op = _overload(func)
    return schema_of(op).name if op else f"aten::{getattr(func, '__name__', func)}"


def _stand_ins(func: Any) -> list[Callable[..., Any]]:
    if not (op := _overload(func)) or op.namespace in ("aten", NAMESPACE):
        return CAPTURES.get(func, [])
    return [functools.partial(ours, op) for ours in CAPTURES[CUSTOM_OPERATORS]]


def _is_alike(target: torch.Tensor, result: torch.Tensor) -> bool:
    sizes = zip(target.shape, result.shape, strict=False)
    fits = result.dtype in (target.dtype, torch.bool) and target.dim() == result.dim()
    return fits and all(surely(m == n) for m, n in sizes)


def _is_single_flag(index: object) -> bool:
    return torch.is_tensor(index) and index.dtype == torch.bool and not index.dim()


class FunctionOverrides(FunctionMode):
    """Calls what a fix registered with `captures_for`, in the place of the function."""

    def __init__(self, is_users: Callable[[str], bool]) -> None:
        """`is_users` tells by an operator's name whether the user has translated it."""
        super().__init__()
        self._is_users = is_users

    def run(
        self, func: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> Any:
        if func == _DATA:
            # Neither exporter sees that a write to it reaches the tensor.
            func = torch.Tensor.detach
        if func in INDEXING:
            args = (args[0], plain_index(args[1]), *args[2:])
        if (place := _MASK_PLACES.get(func, len(args))) < len(args):
            mask = pytree.tree_map_only(Tensor, _as_bools, args[place])
            args = (*args[:place], mask, *args[place + 1 :])
        if func in INDEXING and _is_single_flag(args[1]):
            # torch would make a Python bool of it. It is a mask for a new first axis.
            widened = (self.run(torch.Tensor.unsqueeze, (x, 0), {}) for x in args[:2])
            args = (*widened, *args[2:])
        has_out = kwargs.get("out") is not None
        if (
            has_out
            and (out := self._into_out(func, args, kwargs)) is not NotImplemented
        ):
            return out
        if not (stand_ins := _stand_ins(func)) or self._is_users(operator_name(func)):
            return self.call(func, *self.adapted(func, args, kwargs))

        def overridden(*args: Any, **kwargs: Any) -> Any:
            results = (
                f(*args, **kwargs) for f in stand_ins if _accepts(f, args, kwargs)
            )
            for result in results:
                if result is not NotImplemented:
                    return result
            args, kwargs = self.adapted(func, args, kwargs)
            return func(*args, **kwargs)

        overridden.__name__ = func.__name__
        return self.call(overridden, args, kwargs)

    def adapted(
        self, func: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> tuple[tuple[Any, ...], dict[str, Any]]:
        """Return the arguments, as the exporter needs them where no fix stands in."""
        return args, kwargs

    def _into_out(
        self, func: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> Any:
        """Run a call with `out=` as the plain call and a copy, so that the fixes apply.

        A resize is left to stock.
        """
        others = {name: value for name, value in kwargs.items() if name != "out"}
        result, targets = self.run(func, args, others), pytree.tree_leaves(
            kwargs["out"]
        )
        parts = pytree.tree_leaves(result)
        with unrecorded():
            if len(parts) != len(targets) or not all(map(_is_alike, targets, parts)):
                return NotImplemented
        for pair in zip(targets, parts, strict=True):
            self.run(torch.Tensor.copy_, pair, {})
        return pytree.tree_structure(result).unflatten(targets)

    def call(
        self, func: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> Any:
        return func(*args, **kwargs)


def _before(ours: Callable[..., Any], stock: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(stock)
    def method(*args: Any, **kwargs: Any) -> Any:
        result = ours(*args, **kwargs)
        return stock(*args, **kwargs) if result is NotImplemented else result

    return method


@contextmanager
def method_overrides() -> Iterator[None]:
    """Calls what a fix registered with `captures_method`."""
    with ExitStack() as stack:
        stack.enter_context(without_wrappers())
        for patch, ours in METHODS:
            stack.enter_context(patch.replaced_by(_before(ours, patch.current)))
        yield


def _in_model() -> bool:
    """Return whether the model's own code called the function that asks."""
    caller = sys._getframe(2)
    if caller.f_globals is vars(abc):
        caller = sys._getframe(3)
    return not in_library(caller.f_code.co_filename)


def _attribute(symbol: Any, name: str) -> Any:
    """Have a symbolic size pass for a plain number in the model's own `isinstance`.

    Only torch needs to know better.
    """
    if name == "__class__" and type(symbol) in _SYMBOLS and _in_model():
        return _SYMBOLS[type(symbol)]
    return object.__getattribute__(symbol, name)


@contextmanager
def len_as_size(
    traced: Callable[[int, torch.Tensor], Any] = lambda count, _: count
) -> Iterator[None]:
    """Have `len(x)` give the model a traced size in the block, where an int would fix it.

    Where the tracer gives a size as a tensor, `traced` makes a number of it.
    """
    stock = patches.LEN.current

    def length(value: Any, /) -> Any:
        if not isinstance(value, torch.Tensor) or not _in_model() or not value.dim():
            return stock(value)
        size: Any = value.size(0)
        if isinstance(size, torch.Tensor):
            with unrecorded():
                count = stock(value)
            return traced(count, size)
        if type(size) is torch.SymInt and "__getattribute__" not in vars(torch.SymInt):
            for patch in _SYMBOL_ATTRIBUTES:
                swaps.enter_context(patch.replaced_by(_attribute))
        return size

    with ExitStack() as swaps:
        swaps.enter_context(patches.LEN.replaced_by(length))
        yield
