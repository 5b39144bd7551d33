"""The length of an axis before and after `interpolate`, as torch computes it."""

from collections.abc import Sequence
from typing import Any

import torch

from onnx_symbolics.fixes._terms import Term

# How many pixels of an axis of unknown size are tried.
LONG_AXIS = 2**16


def counts_of(
    sizes: Sequence[int | None], counts: Any, factors: Sequence[Any]
) -> list[Any]:
    """The new sizes as given, or from the factors. None where only a run can tell."""
    pairs = zip(sizes, factors, strict=True)
    return list(counts or (size and int(size * factor) for size, factor in pairs))


def lengths(
    x: Term, axis: int, size: int | None, count: Any, factor: float | None
) -> tuple[Term, Term]:
    """The old and the new length, in int64."""
    g = x.g
    old = Term(g, g.cast(size or x.size(axis).value, torch.int64))
    if count is None:
        count = (old.to(torch.float64) * factor).value
    return old, Term(g, g.cast(count, torch.int64))
