"""The example again, at other sizes of each dynamic axis."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import onnx_ir as ir
import torch

from onnx_symbolics._call import Call
from onnx_symbolics._interface import Interface

# What torch.export can derive one size from another by.
_LINEAR = re.compile(r"(?:(\d+)\*)?([^\s*+-]+)(?: ([+-] \d+))?")


@dataclass(frozen=True, eq=False)
class _Axis:
    """An axis of one input, whose size is `scale * symbol + offset`."""

    tensor: torch.Tensor
    where: str
    index: int
    symbol: str
    scale: int
    offset: int
    least: int
    greatest: int | None

    @property
    def example(self) -> int:
        return (self.tensor.shape[self.index] - self.offset) // self.scale

    def size(self, symbol: int) -> int:
        return self.scale * symbol + self.offset

    def allows(self, symbol: int) -> bool:
        size = self.size(symbol)
        return max(self.least, 1) <= size <= (self.greatest or size)

    def __str__(self) -> str:
        return f"axis {self.index} of {self.where}"


def _axes(graph: ir.Graph, interface: Interface, call: Call) -> Iterator[_Axis]:
    shapes = {value.name: value.shape for value in graph.inputs}
    ranges = {(name, axis): (low, high) for name, axis, low, high in interface.ranges}
    for name, where, tensor in interface.inputs(call):
        if not isinstance(tensor, torch.Tensor):
            continue
        for index, dim in enumerate(list(shapes[name] or ())[: tensor.dim()]):
            # One that was declared dynamic and came out static is tried too.
            if isinstance(dim, int) and (name, index) not in ranges:
                continue
            text = None if isinstance(dim, int) else dim.value
            linear = _LINEAR.fullmatch(text or "")
            scale, symbol, offset = linear.groups() if linear else (None, text, None)
            yield _Axis(
                tensor,
                where,
                index,
                symbol or f"{name}[{index}]",
                int(scale or 1),
                int((offset or "0").replace(" ", "")),
                *ranges.get((name, index), (0, None)),
            )


def _resized(tensor: torch.Tensor, axis: int, size: int) -> torch.Tensor:
    """Cut or repeated, so that ids and masks stay valid."""
    have = tensor.shape[axis]
    if size <= have:
        return tensor.narrow(axis, 0, size).clone()
    shape = [*tensor.shape[:axis], size - have, *tensor.shape[axis + 1 :]]
    if not have:
        return tensor.new_zeros(shape)
    places = torch.arange(size - have, device=tensor.device) % have
    more = tensor.index_select(axis, places)
    if more.is_floating_point() and not ((tensor == 0) | (tensor == 1)).all():
        # Exact repeats would tie in a sort, and hide a mean over the wrong length.
        noise = torch.rand(shape, generator=torch.Generator().manual_seed(axis))
        more = more * (1 - noise / 8).to(more)
    return torch.cat([tensor, more], axis)


def _at(call: Call, axes: Sequence[_Axis], symbol: int) -> Call:
    def resize(tensor: torch.Tensor) -> torch.Tensor:
        mine = [axis for axis in axes if axis.tensor is tensor]
        for axis in mine:
            tensor = _resized(tensor.detach(), axis.index, axis.size(symbol))
        return tensor

    return call.map(resize)


def try_other_sizes(
    graph: ir.Graph,
    interface: Interface,
    call: Call,
    attempt: Callable[[str, Call], bool],
) -> list[str]:
    """Calls `attempt`, which says whether eager took the sizes, for each dynamic axis.

    Returns the axes for which eager took none.
    """
    groups: dict[str, list[_Axis]] = {}
    for axis in _axes(graph, interface, call):
        groups.setdefault(axis.symbol, []).append(axis)
    outcomes: dict[str, bool] = {}

    def tried(axes: Sequence[_Axis], symbol: int) -> bool:
        label = ", ".join(f"{axis} at {axis.size(symbol)}" for axis in axes)
        if label not in outcomes:
            allowed = all(axis.allows(symbol) for axis in axes)
            outcomes[label] = allowed and attempt(label, _at(call, axes, symbol))
        return outcomes[label]

    def varies(ways: Sequence[Sequence[_Axis]], example: int) -> bool:
        def taken(symbol: int) -> bool:
            return symbol != example and any(tried(axes, symbol) for axes in ways)

        first = ways[0][0]
        least = max(1, -((first.offset - first.least) // first.scale))
        larger = [taken(example + 1), taken(2 * example)]
        smaller = [] if all(larger) else [taken(example - 1), taken(example // 2)]
        return any([*larger, *smaller, taken(least)])

    stuck: list[str] = []
    every = [axis for axes in groups.values() for axis in axes]
    for axes in groups.values():
        # Axes with different names may have to agree all the same, as a mask's do.
        peers = [axis for axis in every if axis.example == axes[0].example]
        aligned = [
            axis for axis in peers if axis.index == axes[0].index or axis in axes
        ]
        if not varies([axes, aligned, peers], axes[0].example):
            stuck += map(str, axes)
    return stuck
