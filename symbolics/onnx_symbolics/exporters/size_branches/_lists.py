"""Lists whose length is a dynamic size, and what makes a tensor of one."""

import operator
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import torch
from torch import Tensor

from onnx_symbolics.exporters.size_branches._arrays import Array
from onnx_symbolics.exporters.size_branches._merging import Sizes, Unmergeable


class Listed(list[Any]):
    """A list as the example has it, which can also give its items stacked, at any length."""

    def __init__(self, items: Iterable[Any], stacked: Callable[[], Tensor]) -> None:
        super().__init__(items)
        self._stacked, self._first = stacked, self.copy()

    @property
    def is_unchanged(self) -> bool:
        now = self.copy()
        return len(now) == len(self._first) and all(map(operator.is_, now, self._first))

    def stacked(self) -> Tensor | None:
        return self._stacked() if self.is_unchanged else None


class Counted(Listed):
    """A `range` with a traced end."""

    bounds: tuple[Any, ...]

    def __iter__(self) -> Iterator[int]:
        # Through `range`, so that the exporter learns that Python has taken the size.
        return iter(range(*self.bounds) if self.is_unchanged else self.copy())


def in_shape(whole: Tensor, sizes: list[Any]) -> Tensor:
    """Reshape what a Loop has stacked. After no turn at all, the runtime knows no size of it.

    By way of a vector, or its optimizer would take those sizes from there.
    """
    return whole.flatten().reshape(sizes)


def _concatenated(whole: Tensor, dim: int) -> Tensor:
    dim %= whole.dim() - 1
    return whole.movedim(0, dim).flatten(dim, dim + 1).contiguous()


class Collected:
    """A list to which a Loop has added. Only the graph has those items."""

    def __init__(self, whole: Tensor, sizes: Sizes) -> None:
        self._whole, self._sizes = whole, sizes
        # Those added after the Loop, which may have another length.
        self._later: list[Tensor] = []

    def stacked(self) -> Tensor:
        if not self._later:
            return self._whole
        whole = in_shape(self._whole, [-1, *self._later[0].shape])
        return torch.cat([whole, torch.stack(self._later)])

    def concatenated(self, dim: int) -> Tensor:
        if not self._later:
            return _concatenated(self._whole, dim)
        sizes: list[Any] = list(self._later[0].shape)
        sizes[dim] = -1
        whole = in_shape(self._whole.movedim(0, dim % len(sizes)), sizes)
        return torch.cat([whole, *self._later], dim)

    def append(self, item: Any) -> None:
        self._later.append(self._sizes.item_as_tensor(item))

    def reverse(self) -> None:
        self._whole, self._later = self.stacked().flip(0), []

    def __getitem__(self, index: Any) -> Any:
        whole = self.stacked()
        if not isinstance(index, slice):
            return whole[index]
        is_reversal = index == slice(None, None, -1)
        return Collected(whole.flip(0) if is_reversal else whole[index], self._sizes)

    def __iter__(self) -> Iterator[Any]:
        raise Unmergeable("Python cannot go through what a Loop has made.")


def stacked(items: Any) -> Tensor | None:
    """Return the items along a first axis, if this is a list of a dynamic length."""
    return items.stacked() if isinstance(items, Listed | Collected) else None


def as_index(index: Any) -> Any:
    whole = index.tensor if type(index) is Array else stacked(index)
    return index if whole is None else whole


def joined(stock: Any, *args: Any, **named: Any) -> Any:
    """Call `torch.stack`, `torch.cat` or `sum`, with a list that may have a dynamic length."""
    if not args or (stock is sum and type(args[0]) is not Collected):
        return stock(*args, **named)
    dim = (*args[1:], named.get("dim", named.get("axis", 0)))[0]
    if type(args[0]) is Collected and stock not in (sum, torch.stack):
        return args[0].concatenated(dim)
    if (whole := stacked(args[0])) is None:
        return stock(*args, **named)
    if stock is sum:
        return sum([whole.sum(0)], *args[1:], **named)
    if stock is torch.stack:
        return whole.movedim(0, dim).contiguous()
    return _concatenated(whole, dim)
