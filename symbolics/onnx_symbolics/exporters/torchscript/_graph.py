"""Small jobs on a TorchScript graph."""

from collections.abc import Iterator
from typing import Any

import torch

from onnx_symbolics._compat import jit


def all_nodes(block: Any) -> Iterator[Any]:
    """Yield the nodes of a graph or a block in order, each followed by those inside it."""
    for node in block.nodes():
        yield node
        for inner in node.blocks():
            yield from all_nodes(inner)


def has_schema(node: Any) -> bool:
    return bool(node.schema() != "(no schema)")


def complex_constants_as_pairs(graph: Any) -> None:
    """Turn complex constants into pairs, since the exporter can store no complex value."""
    for node in list(all_nodes(graph)):
        value = node.output().toIValue() if node.kind() == "prim::Constant" else None
        if isinstance(value, complex) or (
            isinstance(value, torch.Tensor) and value.is_complex()
        ):
            pairs = torch.view_as_real(torch.as_tensor(value).resolve_conj())
            constant = graph.insertConstant(pairs.contiguous())
            constant.node().moveBefore(node)
            node.output().replaceAllUsesWith(constant)
            node.destroy()


def values_behind(tensor: torch.Tensor) -> Iterator[Any]:
    """Yield a tensor's value in the running trace, and all that it is computed from."""
    pending, seen = [jit.get_value_trace(tensor)], set[int]()
    while pending:
        value = pending.pop()
        if value.unique() not in seen:
            seen.add(value.unique())
            yield value
            pending += value.node().inputs()
