"""The nodes that a lowering built, to be copied to each place that needs them."""

import copy
from collections.abc import Sequence

import onnx_ir as ir
from onnx_ir.passes.common import ShapeInferencePass

from onnx_symbolics.passes.opsets import set_opset

# Each name in a template starts with this, and each copy puts its own in its place.
PREFIX = "template"


class Template:
    def __init__(
        self,
        inputs: Sequence[ir.Value],
        nodes: Sequence[ir.Node],
        results: Sequence[ir.Value],
        written_in: int,
        opset: int,
    ) -> None:
        imports = {"": written_in}
        self._graph = ir.Graph(inputs, results, nodes=nodes, opset_imports=imports)
        if opset < written_in:
            set_opset(ir.Model(self._graph, ir_version=10), opset)

    def result_shapes(self) -> list[ir.Shape | None]:
        graph = self._graph
        if any(result.shape is None for result in graph.outputs):
            # On a copy, since what is inferred for one call may not hold for the next.
            graph = graph.clone()
            ShapeInferencePass(strict_mode=False)(ir.Model(graph, ir_version=10))
        return [result.shape for result in graph.outputs]

    def nodes(
        self, prefix: str, inputs: Sequence[ir.Value]
    ) -> tuple[list[ir.Node], list[ir.Value]]:
        """Return a copy of the nodes that reads `inputs`, and its results."""
        graph = self._graph.clone()
        blocks, every = list(graph.subgraphs()), list(graph.all_nodes())
        values = [value for block in blocks for value in block.inputs]
        values += [value for node in every for value in node.outputs]
        named: list[ir.Graph | ir.Node | ir.Value] = [*blocks, *every, *values]
        for item in named:
            item.name = item.name and f"{prefix}/{item.name.removeprefix(PREFIX + '/')}"
        for value in values:
            # Clones share their types, and setting a dtype writes to the type.
            value.type = copy.copy(value.type)
        for own, given in zip(graph.inputs, inputs, strict=True):
            assert own.dtype is not None
            given.dtype = own.dtype
            own.replace_all_uses_with(given)
        nodes, results = list(graph), list(graph.outputs)
        graph.outputs.clear()
        graph.remove(nodes)
        return nodes, results
