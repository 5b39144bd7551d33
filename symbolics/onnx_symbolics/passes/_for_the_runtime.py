"""The passes that every graph goes through, once it has its opset."""

import onnx_ir as ir

from onnx_symbolics.passes._finite_masks import drop_idle_clearings
from onnx_symbolics.passes._missing_kernels import cast_around_missing_kernels
from onnx_symbolics.passes._non_finite import keep_non_finite
from onnx_symbolics.passes._types import standard_nodes, with_types


def mend_for_the_runtime(model: ir.Model, on_gpu: bool) -> None:
    graph, opset = model.graph, model.opset_imports.get("", 0)
    with with_types(graph, opset):
        drop_idle_clearings(graph)
        for node in standard_nodes(graph, opset):
            keep_non_finite(node, opset)
        cast_around_missing_kernels(standard_nodes(graph, opset), opset, on_gpu)
