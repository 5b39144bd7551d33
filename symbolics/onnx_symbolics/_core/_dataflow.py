"""What depends on what, through subgraphs too."""

from collections.abc import Callable, Iterator

import onnx_ir as ir

# The domain of the nodes around a loop's turn, until that has moved into a Loop.
LOOP_MARKERS = "onnx_symbolics_loop"


def nested(node: ir.Node) -> Iterator[ir.Node]:
    """Yield the node, and every node in its branches and bodies."""
    yield node
    for attribute in node.attributes.values():
        if attribute.type == ir.AttributeType.GRAPH and not attribute.is_ref():
            yield from attribute.as_graph().all_nodes()


def all_nodes(model: ir.Model) -> Iterator[ir.Node]:
    """Yield every node of the model, with those in its subgraphs and functions."""
    yield from model.graph.all_nodes()
    for function in model.functions.values():
        yield from function.all_nodes()


def downstream(
    graph: ir.Graph,
    starts: Callable[[ir.Node], bool],
    stops: Callable[[ir.Node], bool] = lambda node: False,
) -> set[ir.Value]:
    """Return the outputs of each node that `starts` picks, and of all that they flow into."""
    reached: set[ir.Value] = set()
    for node in graph:
        if any(
            starts(inner) or (not stops(inner) and not reached.isdisjoint(inner.inputs))
            for inner in nested(node)
        ):
            reached.update(node.outputs)
    return reached
