"""The interface of a graph that was exported without us, and so does not state one."""

from collections.abc import Iterator
from typing import Any

import onnx_ir as ir
import torch

from onnx_symbolics._compat import pytree
from onnx_symbolics._core import Call, Interface, Layout, structure
from onnx_symbolics._errors import ExportMismatch

_NUMBERS = (bool, int, float)


def _in_order(leaves: list[Any], names: list[str | None]) -> list[Layout] | None:
    """Match the names with the tensors in order, or with tensors and numbers: whichever
    the graph has as many of.
    """
    for kinds in ((torch.Tensor,), (torch.Tensor, *_NUMBERS)):
        if sum(isinstance(leaf, kinds) for leaf in leaves) == len(names):
            remaining = iter(names)
            return [
                (
                    structure.tensor(next(remaining))
                    if isinstance(leaf, kinds)
                    else structure.constant(leaf)
                )
                for leaf in leaves
            ]
    return None


def _by_name(
    call: Call, labels: list[str | None], names: list[Any]
) -> Iterator[Layout]:
    """Match by name, for a graph that dropped unused inputs and named the rest after parameters."""
    for label, value in [*zip(labels, call.args, strict=True), *call.kwargs.items()]:
        for _ in pytree.tree_leaves(value):
            yield structure.tensor(label if label in names else None)


def inferred(
    model: Any, call: Call, result: Any, inputs: list[ir.Value], outputs: list[ir.Value]
) -> Interface:
    call = call.in_signature_order(model)
    labels, names = call.names(model), [value.name for value in inputs]
    leaves, spec = pytree.tree_flatten(call.tree)
    if set(names) <= {*labels, *call.kwargs}:
        arguments = list(_by_name(call, labels, names))
    elif (found := _in_order(leaves, names)) is not None:
        arguments = found
    else:
        raise ExportMismatch(
            f"The graph takes {', '.join(map(str, names))}, which match the arguments "
            "neither in number nor by name."
        )
    leaves, result_spec = pytree.tree_flatten(result)
    results = _in_order(leaves, [value.name for value in outputs])
    if results is None:
        count = sum(isinstance(leaf, torch.Tensor) for leaf in leaves)
        raise ExportMismatch(
            f"The graph has {len(outputs)} outputs, but eager returns {count} tensors."
        )
    return Interface(
        Interface.arguments_of(labels, spec, arguments),
        len(labels),
        structure.describe(result_spec, iter(results)),
    )
