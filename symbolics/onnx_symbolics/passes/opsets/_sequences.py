"""SequenceMap came with opset 17. Over a list of known length, it can be written out."""

import onnx_ir as ir


def _applied(node: ir.Node, items: list[ir.Value], prefix: str) -> list[ir.Value]:
    """Puts a copy of the body before the node, and returns the copy's results."""
    body = node.attributes["body"].as_graph().clone(allow_outer_scope_values=True)
    for block in body.subgraphs():
        for value in block.inputs:
            value.name = f"{prefix}/{value.name}"
    for inner in body.all_nodes():
        inner.name = f"{prefix}/{inner.name}"
        for value in inner.outputs:
            value.name = value.name and f"{prefix}/{value.name}"
    given = dict(zip(body.inputs, items, strict=True))
    nodes, results = list(body), [given.get(value, value) for value in body.outputs]
    body.outputs.clear()
    ir.convenience.replace_all_uses_with(list(given), items)
    body.remove(nodes)
    node.prepend(nodes)
    return results


def _items(value: ir.Value | None) -> list[ir.Value]:
    source = value.producer() if value else None
    if source is None or source.op_type != "SequenceConstruct":
        return []
    return [item for item in source.inputs if item is not None]


def unroll_maps(graph: ir.Graph) -> None:
    for node in reversed(list(graph.all_nodes())):
        if (node.domain, node.op_type) != ("", "SequenceMap") or node.graph is None:
            continue
        body = node.attributes["body"].as_graph()
        lists = list(map(_items, node.inputs))
        if not all(lists) or any(b.initializers for b in (body, *body.subgraphs())):
            continue
        rows = [
            _applied(node, list(items), f"{node.outputs[0].name}/{count}")
            for count, items in enumerate(zip(*lists, strict=True))
        ]
        made = [
            ir.node("SequenceConstruct", items) for items in zip(*rows, strict=True)
        ]
        for inner in body.all_nodes():
            inner.resize_inputs(0)
        ir.convenience.replace_nodes_and_values(
            node.graph, node, [node], made, node.outputs, [n.outputs[0] for n in made]
        )
