"""Moves each node that only one branch of an If needs into that branch.

Both sides of a decision are traced in line, and one may fail at the other's sizes.
"""

import onnx_ir as ir

from onnx_symbolics._core import nested


def _fill(branch: ir.Graph, outer: ir.Graph) -> None:
    inside = set(branch.all_nodes())
    pending = [value for node in branch.all_nodes() for value in node.inputs]
    while pending:
        value = pending.pop()
        node = value.producer() if value else None
        if node is None or node.graph is not outer:
            continue
        if all(
            not output.is_graph_output() and inside.issuperset(output.consumers())
            for output in node.outputs
        ):
            outer.remove(node)
            branch.insert_before(branch[0], node)
            inside.update(nested(node))
            pending += [value for inner in nested(node) for value in inner.inputs]


def move_into_branches(graph: ir.Graph) -> None:
    """Move each node that only one branch needs into that branch."""
    # From the end, since an If may itself belong in a branch of a later one.
    for node in reversed(list(graph)):
        if node.op_type == "Loop" and node.graph is graph:
            move_into_branches(node.attributes["body"].as_graph())
        if node.op_type == "If" and node.graph is graph:
            for attribute in node.attributes.values():
                if len(branch := attribute.as_graph()):
                    _fill(branch, graph)
                    move_into_branches(branch)
