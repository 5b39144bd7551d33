"""The passes that every graph goes through, once it has its opset."""

import onnx_ir as ir

from onnx_symbolics._core import Interface
from onnx_symbolics.passes._empty_axes import allow_for_empty_axes
from onnx_symbolics.passes._finite_masks import count_barred_rows, drop_idle_clearings
from onnx_symbolics.passes._max_pooling import keep_non_finite_in_pools
from onnx_symbolics.passes._missing_kernels import cast_around_missing_kernels
from onnx_symbolics.passes._non_finite import keep_non_finite
from onnx_symbolics.passes._sigmoid_tail import keep_sigmoid_tails
from onnx_symbolics.passes._types import standard_nodes, with_types


def _positive_sizes(model: ir.Model) -> list[object]:
    """List the inputs' symbolic sizes whose declared range leaves out 0."""
    interface = Interface.stored_in(model)
    shapes = {value.name: value.shape for value in model.graph.inputs}
    return [
        shape[axis]
        for name, axis, least, _ in (interface.ranges if interface else ())
        if least and (shape := shapes.get(name))
    ]


def mend_for_the_runtime(model: ir.Model, on_gpu: bool) -> None:
    """Run the passes that make ONNX Runtime compute what torch does."""
    graph, opset = model.graph, model.opset_imports.get("", 0)
    with with_types(graph, opset):
        drop_idle_clearings(graph)
        count_barred_rows(graph, opset)
        allow_for_empty_axes(graph, opset, _positive_sizes(model))
        keep_sigmoid_tails(graph)
        keep_non_finite_in_pools(graph)
        for node in standard_nodes(graph, opset):
            keep_non_finite(node, opset)
        cast_around_missing_kernels(standard_nodes(graph, opset), opset, on_gpu)
