"""Which outputs of a graph are random, and so cannot equal eager's."""

import onnx_ir as ir

from onnx_symbolics._core import downstream

_DRAWS = {
    "Bernoulli",
    "Multinomial",
    "RandomNormal",
    "RandomNormalLike",
    "RandomUniform",
    "RandomUniformLike",
}
_SIZED_BY_VALUES = {
    "Compress",
    "If",
    "Loop",
    "NonMaxSuppression",
    "NonZero",
    "Range",
    "Unique",
}


def what_to_compare(model: ir.Model) -> dict[str, str]:
    """For each random output, "shape", or "rank" if its sizes are random too."""

    def draws(node: ir.Node) -> bool:
        if function := model.functions.get(node.op_identifier()):
            return any(map(draws, function.all_nodes()))
        # The third input of Dropout is its training mode.
        is_dropout = node.op_type == "Dropout" and len(node.inputs) > 2
        return node.op_type in _DRAWS or is_dropout

    graph = model.graph
    random = downstream(graph, draws, lambda node: node.op_type in ("Shape", "Size"))
    sized = downstream(
        graph,
        lambda node: node.op_type in _SIZED_BY_VALUES
        and not random.isdisjoint(node.inputs),
    )
    return {
        str(output.name): "rank" if output in sized else "shape"
        for output in graph.outputs
        if output in random or output in sized
    }
