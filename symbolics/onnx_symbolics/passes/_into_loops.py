"""Moves the turn of a loop, which was traced in line between markers, into a Loop."""

import numpy
import onnx_ir as ir
from onnx_ir.passes.common import RemoveUnusedNodesPass

from onnx_symbolics._core import LOOP_MARKERS, Unsupported, nested

_RANDOM = ("Random", "Bernoulli", "Multinomial")


def _turn_of(begin: ir.Node, end: ir.Node) -> list[ir.Node]:
    """Return the nodes that depend on the turn, or that have to draw again in each."""
    nodes, reached, inside = list(end.graph or ()), set(begin.outputs), []
    for node in nodes[nodes.index(begin) + 1 : nodes.index(end)]:
        if any(
            inner.op_type.startswith(_RANDOM) or not reached.isdisjoint(inner.inputs)
            for inner in nested(node)
        ):
            reached.update(node.outputs)
            inside.append(node)
    readers = {end, *(inner for node in inside for inner in nested(node))}
    if any(
        v.is_graph_output() or not readers.issuperset(v.consumers()) for v in reached
    ):
        raise Unsupported("A loop hands on a value by another way than its variables.")
    return inside


def _like(value: ir.Value, name: str, *, is_stacked: bool = False) -> ir.Value:
    sizes = value.shape and [n if isinstance(n, int) else None for n in value.shape]
    shape = None if sizes is None else ir.Shape(sizes[is_stacked:])
    return ir.Value(name=name, type=value.type, shape=shape)


def _build(end: ir.Node) -> None:
    count, turn, *rest = (value for value in end.inputs if value)
    size, name = end.attributes.pop("carried").as_int(), end.outputs[0].name
    graph, begin = end.graph, turn.producer()
    assert graph is not None and begin is not None
    inside, start = _turn_of(begin, end), rest[:size]
    number = ir.val(f"{name}/turn", ir.DataType.INT64, [])
    going = ir.val(f"{name}/going", ir.DataType.BOOL, [])
    carried = [_like(v, f"{name}/carried{n}") for n, v in enumerate(end.outputs[:size])]
    results = [_like(going, f"{name}/again")] + [
        _like(v, f"{name}/result{n}", is_stacked=n >= size)
        for n, v in enumerate(end.outputs)
    ]
    copies = [
        ir.node("Identity", [value], outputs=[result])
        for value, result in zip([going, *rest[size:]], results, strict=True)
    ]
    markers = [begin]
    for user, place in turn.uses():
        if (user.domain, user.op_type, place) == (LOOP_MARKERS, "Carried", 0):
            inside.remove(user)
            markers.append(user)
    end.resize_inputs(0)
    old = [value for node in markers for value in node.outputs]
    ir.convenience.replace_all_uses_with(old, [number, *carried][: len(old)])
    graph.remove(inside)
    graph.remove(markers, safe=True)
    body = ir.Graph(
        [number, going, *carried], results, nodes=[*inside, *copies], name=name
    )
    end.domain, end.op_type, end.version = "", "Loop", None
    end.attributes.add(ir.AttrGraph("body", body))
    true = ir.val(f"{name}/true", ir.DataType.BOOL, [])
    end.prepend(
        ir.node("Constant", [], {"value": ir.tensor(numpy.array(True))}, outputs=[true])
    )
    end.resize_inputs(2 + size)
    for place, value in enumerate([count, true, *start]):
        end.replace_input_with(place, value)


def move_into_loops(model: ir.Model) -> None:
    """Make a Loop of each turn that lies between markers."""
    if not any(node.domain == LOOP_MARKERS for node in model.graph.all_nodes()):
        return
    RemoveUnusedNodesPass()(model)
    # In order, so that one inside another is built first.
    for node in list(model.graph.all_nodes()):
        if (node.domain, node.op_type) == (LOOP_MARKERS, "End"):
            _build(node)
    model.opset_imports.pop(LOOP_MARKERS, None)
    RemoveUnusedNodesPass()(model)
