"""Stops an index that is out of range before it reaches a kernel.

Verification makes up inputs, and counts on the model to reject those that it cannot
take. On a GPU such an index is an assertion, after which the process cannot use CUDA.
"""

import inspect
from collections.abc import Callable, Iterator
from typing import Any

import numpy
import torch
from torch import Tensor

from onnx_symbolics._compat import FunctionMode

# Numbers, the least that they may be, and the least that they may not.
_Bounds = Iterator[tuple[Any, float, float]]


def _as_part(part: Any) -> Any:
    is_list = isinstance(part, list) and all(isinstance(place, int) for place in part)
    return torch.as_tensor(part) if is_list or isinstance(part, numpy.ndarray) else part


def _rank_taken(part: Any) -> int:
    if isinstance(part, Tensor) and part.dtype in (torch.bool, torch.uint8):
        return part.dim()
    return int(not (part is None or part is ... or isinstance(part, bool)))


def _subscript(input: Tensor, indices: Any, *_: Any, **__: Any) -> _Bounds:
    given = indices if isinstance(indices, tuple) else (indices,)
    parts = list(map(_as_part, given))
    axis = 0
    for part in parts:
        if isinstance(part, Tensor) and part.dtype in (torch.int32, torch.int64):
            yield part, -input.shape[axis], input.shape[axis]
        axis += (
            input.dim() - sum(map(_rank_taken, parts))
            if part is ...
            else _rank_taken(part)
        )


def _listed(input: Tensor, indices: Any, *_: Any, **__: Any) -> _Bounds:
    return _subscript(
        input, tuple(slice(None) if part is None else part for part in indices)
    )


def _along(input: Tensor, dim: int, index: Tensor, *_: Any, **__: Any) -> _Bounds:
    yield index, 0, input.shape[dim] if input.dim() else 1


def _from_either_end(
    input: Tensor, dim: int, index: Tensor, *_: Any, **__: Any
) -> _Bounds:
    size = input.shape[dim] if input.dim() else 1
    yield index, -size, size


def _flat(input: Tensor, index: Tensor, *_: Any, **__: Any) -> _Bounds:
    yield index, -input.numel(), input.numel()


def _along_dim(input: Tensor, indices: Tensor, dim: int | None = None) -> _Bounds:
    return (
        _flat(input, indices) if dim is None else _from_either_end(input, dim, indices)
    )


def _rows(input: Tensor, weight: Tensor, *_: Any, **__: Any) -> _Bounds:
    """The operator takes the two the other way round from the function."""
    ids, table = (weight, input) if input.is_floating_point() else (input, weight)
    yield ids, 0, table.shape[0]


def _bags(
    input: Tensor, weight: Tensor, offsets: Any = None, *_: Any, **__: Any
) -> _Bounds:
    yield from _rows(input, weight)
    yield offsets, 0, (weight if input.is_floating_point() else input).numel() + 1


def _classes(
    input: Tensor, target: Tensor, *_: Any, ignore_index: int = -100, **__: Any
) -> _Bounds:
    if not target.is_floating_point():
        yield target[target != ignore_index], 0, input.shape[input.dim() > 1]


def _one_hot(tensor: Tensor, num_classes: int = -1) -> _Bounds:
    yield tensor, 0, num_classes if num_classes >= 0 else torch.inf


def _probabilities(input: Tensor, *_: Any, **__: Any) -> _Bounds:
    yield input, 0, numpy.nextafter(1, 2)


def _weights(input: Tensor, *_: Any, **__: Any) -> _Bounds:
    yield input, 0, torch.inf


_BOUNDS: dict[str, Callable[..., _Bounds]] = {
    **dict.fromkeys(["getitem", "setitem"], _subscript),
    **dict.fromkeys(["index", "index_put"], _listed),
    **dict.fromkeys(
        ["gather", "index_select", "index_add", "index_copy", "index_reduce"], _along
    ),
    **dict.fromkeys(["scatter", "scatter_add", "scatter_reduce"], _along),
    **dict.fromkeys(["take", "put"], _flat),
    **dict.fromkeys(["cross_entropy", "nll_loss", "multi_margin_loss"], _classes),
    "binary_cross_entropy": _probabilities,
    "index_fill": _from_either_end,
    "take_along_dim": _along_dim,
    "embedding": _rows,
    "embedding_bag": _bags,
    "one_hot": _one_hot,
    "multinomial": _weights,
}
_SIGNATURES = {bounds: inspect.signature(bounds) for bounds in _BOUNDS.values()}


def _fits(bounds: Callable[..., _Bounds], args: Any, kwargs: Any) -> bool:
    try:
        _SIGNATURES[bounds].bind(*args, **kwargs)
    except TypeError:
        return False
    return True


class IndexChecks(FunctionMode):
    """Raises IndexError in the place of a call with an index out of range.

    It cannot see into scripted code.
    """

    def run(
        self, func: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> Any:
        bounds = _BOUNDS.get(func.__name__.partition(".")[0].strip("_"))
        if bounds and _fits(bounds, args, kwargs):
            for numbers, least, end in bounds(*args, **kwargs):
                if isinstance(numbers, Tensor) and numbers.numel():
                    low, high = (limit.item() for limit in numbers.aminmax())
                    if not least <= low <= high < end:
                        raise IndexError(f"{func.__name__} gets a value out of range.")
        return func(*args, **kwargs)
