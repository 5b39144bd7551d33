"""The variables of a rewritten function, as its sides and its loops' bodies see them."""

from collections.abc import Callable, Sequence
from types import CellType
from typing import Any

import torch

from onnx_symbolics._compat import pytree, version_of

UNSET = object()


def _get(cell: CellType) -> Any:
    try:
        return cell.cell_contents
    except ValueError:
        return UNSET


class Variables:
    """The variables that the two sides share with their function."""

    def __init__(self, sides: Sequence[Callable[..., Any]]) -> None:
        self._cells = {
            name: cell
            for side in sides
            for name, cell in zip(
                side.__code__.co_freevars, side.__closure__ or (), strict=True
            )
        }

    def values(self) -> dict[str, Any]:
        return {name: _get(cell) for name, cell in self._cells.items()}

    def set(self, values: dict[str, Any]) -> None:
        for name, value in values.items():
            self._cells[name].cell_contents = value
            if value is UNSET:
                del self._cells[name].cell_contents


def state_of(values: dict[str, Any]) -> list[object]:
    """Return something that changes if a tensor or a container among the values is written to."""
    return [
        (id(leaf), version_of(leaf) if isinstance(leaf, torch.Tensor) else 0)
        for leaf in pytree.tree_leaves(values)
    ]


def refilled(own: Any, content: Any) -> Any:
    """Give a tensor, a list or a dict the content of another, and return it."""
    if isinstance(own, torch.Tensor):
        return own.copy_(content)
    own.clear()
    (own.extend if isinstance(own, list) else own.update)(content)
    return own


class Written:
    """The lists, dicts and tensors in which a side sets an item, or to which it adds one.

    A side writes to a container itself, which is then put back, and to a tensor's copy.
    """

    def __init__(self, values: dict[str, Any], names: Sequence[str]) -> None:
        self._own: dict[str, Any] = {name: values.get(name) for name in names}
        self._first = {
            name: value.copy()
            for name, value in self._own.items()
            if type(value) in (list, dict)
        }

    def can_be_undone(self) -> bool:
        return all(n in self._first or torch.is_tensor(x) for n, x in self._own.items())

    def copied_in(self, values: dict[str, Any]) -> dict[str, Any]:
        tensors = (name for name in self._own if name not in self._first)
        return values | {name: values[name].clone() for name in tensors}

    def taken_from(self, values: dict[str, Any]) -> dict[str, Any]:
        """Return what a side has left in each, and undo its writes."""
        left = {
            n: values[n].copy() if n in self._first else values[n] for n in self._own
        }
        self.fill(self._first)
        return left

    def fill(self, contents: dict[str, Any]) -> None:
        for name, content in contents.items():
            refilled(self._own[name], content)
