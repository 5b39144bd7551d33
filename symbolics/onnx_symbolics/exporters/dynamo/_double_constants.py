"""Stock's translations make a float32 of a Python number, and then cast it to float64."""

from collections.abc import Callable
from typing import Any

import numpy
import onnx_ir as ir
import torch
from torch.fx import Node

from onnx_symbolics._compat import pytree, stock_dynamo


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
