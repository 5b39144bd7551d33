"""Dynamic axes that are counted from the end."""

from collections.abc import Mapping
from typing import Any

from onnx_symbolics._errors import UsageError


def from_front(axes: Any, rank: int) -> Any:
    """One input's axes, with none negative. Stock ignores those, or crashes."""

    def index(axis: Any) -> Any:
        if not isinstance(axis, int) or axis >= 0:
            return axis
        if axis < -rank:
            raise UsageError(f"An input of rank {rank} has no axis {axis}.")
        return axis + rank

    if isinstance(axes, Mapping):
        return {index(axis): name for axis, name in axes.items()}
    return [index(axis) for axis in axes]
