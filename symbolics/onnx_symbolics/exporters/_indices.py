"""Brings the index of `x[...]` to a form that both exporters translate right."""

from typing import Any

import numpy
import torch
from torch import Tensor


def is_a_list(part: Any) -> bool:
    """Whether it picks by places or by flags, as a slice and a number do not."""
    is_array = isinstance(part, Tensor | numpy.ndarray)
    return part.ndim > 0 if is_array else isinstance(part, list | range)


def is_mask(part: Any) -> bool:
    return isinstance(part, Tensor) and part.dtype == torch.bool


def _with_bool_masks(part: Any) -> Any:
    is_listed = isinstance(part, list) and {*map(type, part)} == {bool}
    if is_listed or (isinstance(part, numpy.ndarray) and part.dtype == bool):
        return torch.tensor(numpy.asarray(part).tolist())
    is_old = isinstance(part, Tensor) and part.dtype == torch.uint8 and part.dim()
    return part.bool() if is_old else part


def plain_index(index: Any) -> Any:
    """A mask stays only where it is the one list, and is either first or a vector."""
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
