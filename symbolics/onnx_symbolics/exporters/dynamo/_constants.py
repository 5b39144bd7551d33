"""Writes as constants the results that are empty, and the doubles that stock would round.

Many translations and kernels fail on a tensor with no elements, and none needs to see
one.
"""

from collections.abc import Callable
from typing import Any

import numpy
import onnx_ir as ir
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


def _number(value: ir.Value | None) -> Any:
    known = value and ir.convenience.get_const_tensor(value)
    is_float = known is not None and known.dtype == ir.DataType.FLOAT
    return known.numpy().item() if known and is_float and not known.shape else None


def with_exact_constants(
    node: Node, translate: Callable[..., Any]
) -> Callable[..., Any]:
    numbers = [
        x for x in pytree.tree_leaves((node.args, node.kwargs)) if type(x) is float
    ]
    if getattr(node.meta.get("val"), "dtype", None) != torch.float64 or not numbers:
        return translate
    with numpy.errstate(over="ignore"):
        exact = {float(numpy.float32(number)): number for number in numbers}

    def translated(*args: Any, **kwargs: Any) -> Any:
        tracer = stock_dynamo.current_tracer
        assert tracer is not None
        start = len(tracer.nodes)
        result = translate(*args, **kwargs)
        for cast in tracer.nodes[start:]:
            is_cast = cast.op_type in ("Cast", "CastLike")
            if is_cast and (rounded := _number(cast.inputs[0])) in exact:
                value = ir.tensor(numpy.float64(exact[rounded]))
                constant = ir.node("Constant", [], {"value": value})
                constant.outputs[0].name = f"{node.name}/exact{len(tracer.nodes)}"
                tracer.nodes.insert(start, constant)
                cast.replace_input_with(0, constant.outputs[0])
        return result

    return translated
