"""Lists whose length is a dynamic size, and what makes a tensor of one."""

import operator
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import torch
from torch import Tensor

from onnx_symbolics.exporters.size_branches._arrays import Array
from onnx_symbolics.exporters.size_branches._merging import Unmergeable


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


class Collected:
    """A list to which a Loop has added. Only the graph has those items."""

    def __init__(self, whole: Tensor) -> None:
        self._whole = whole

    def stacked(self) -> Tensor:
        return self._whole

    def append(self, item: Tensor) -> None:
        self._whole = torch.cat([self._whole, item[None]])

    def reverse(self) -> None:
        self._whole = self._whole.flip(0)

    def __getitem__(self, index: Any) -> Any:
        if not isinstance(index, slice):
            return self._whole[index]
        is_reversal = index == slice(None, None, -1)
        return Collected(self._whole.flip(0) if is_reversal else self._whole[index])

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
    if (whole := stacked(args[0])) is None:
        return stock(*args, **named)
    if stock is sum:
        return sum([whole.sum(0)], *args[1:], **named)
    dim = (*args[1:], named.get("dim", named.get("axis", 0)))[0]
    if stock is torch.stack:
        return whole.movedim(0, dim).contiguous()
    dim %= whole.dim() - 1
    return whole.movedim(0, dim).flatten(dim, dim + 1).contiguous()
