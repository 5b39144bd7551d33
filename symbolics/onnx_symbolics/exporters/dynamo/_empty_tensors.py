"""An empty result, or a result of empty operands, is a constant.

Many translations and kernels fail on a tensor with no elements, and none needs to see one.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch.fx import Node

from onnx_symbolics._compat import OpOverload, pytree, stock_dynamo


def _is_empty(value: Any) -> bool:
    sizes = value.shape if isinstance(value, torch.Tensor) else ()
    return all(isinstance(size, int) for size in sizes) and 0 in sizes


def _real(fake: torch.Tensor) -> torch.Tensor:
    return torch.empty(fake.shape, dtype=fake.dtype)


def _known_result(node: Node) -> Any:
    if not isinstance(node.target, OpOverload) or node.meta.get("val") is None:
        return None
    results = pytree.tree_leaves(node.meta["val"])
    if not results or not all(isinstance(result, torch.Tensor) for result in results):
        return None
    if all(map(_is_empty, results)):
        return pytree.tree_map(_real, node.meta["val"])
    operands = [operand.meta.get("val") for operand in node.all_input_nodes]
    is_random = torch.Tag.nondeterministic_seeded in node.target.tags
    if not operands or is_random or not all(map(_is_empty, operands)):
        return None
    args, kwargs = torch.fx.node.map_arg(
        (node.args, node.kwargs), lambda n: _real(n.meta["val"])
    )
    known = node.target(*args, **kwargs)
    return known.zero_() if "empty" in node.target.name() else known


def _constant(known: torch.Tensor) -> Any:
    assert stock_dynamo.current_tracer
    pairs = torch.view_as_real(known) if known.is_complex() else known
    return stock_dynamo.current_tracer.opset.Constant(
        value=stock_dynamo.TorchTensor(pairs)
    )


def empty_translation(node: Node) -> Callable[..., Any] | None:
    if (known := _known_result(node)) is None:
        return None
    if isinstance(known, torch.Tensor):
        return lambda *_, **__: _constant(known)
    return lambda *_, **__: [_constant(part) for part in known]
