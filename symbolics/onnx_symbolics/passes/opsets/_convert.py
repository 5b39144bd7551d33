"""Takes each node down one schema at a time, and names the one that stops highest."""

import contextlib
import itertools
import re
from collections.abc import Iterator
from typing import NamedTuple

import onnx
import onnx_ir as ir
from onnx_ir.passes.common import InlinePass

from onnx_symbolics._core import Unsupported, at, dataflow, recorded_line
from onnx_symbolics.passes.opsets import (
    _axes,
    _elementwise,
    _layers,
    _sampling,
    _scatter,
    _shapes,
    _signals,
)
from onnx_symbolics.passes.opsets._schemas import conform, fits, schema
from onnx_symbolics.passes.opsets._static_info import StaticInfo
from onnx_symbolics.passes.opsets._step import SOURCE, Result, Step, Stuck

# The rules cover every change of meaning from this opset to SOURCE.
_OLDEST = 7
# Above this, dynamo hands ONNX's converter newer nodes under the label of opset 18.
_NEWEST_WRITTEN = 25
_RULES = {
    key: rule
    for family in (_axes, _elementwise, _layers, _sampling, _scatter, _shapes, _signals)
    for key, rule in family.RULES.items()
}
_FX_TARGET = re.compile(r"target=torch\.ops\.(\w+)\.(\w+)")


class _Floor(NamedTuple):
    opset: int
    reason: str


def _is_standard(node: ir.Node) -> bool:
    return not node.domain and onnx.defs.has(node.op_type)


def _is_unused(value: ir.Value) -> bool:
    return not value.uses() and not value.is_graph_output()


def _remove(node: ir.Node) -> None:
    assert node.graph is not None
    node.graph.remove(node, safe=True)


def _replace(step: Step, result: ir.Value | list[ir.Value]) -> None:
    values = [result] if isinstance(result, ir.Value) else result
    for old, new in zip(step.node.outputs, values, strict=False):
        if _is_unused(old):
            continue
        if new.producer() not in step.made:
            new = step.op("Identity", new)
        new.name, new.type = old.name, old.type or new.type
        new.shape = new.shape if old.shape is None else old.shape
        new.metadata_props.update(old.metadata_props)
        old.replace_all_uses_with(new, replace_graph_outputs=True)
    _remove(step.node)


class _Descent:
    def __init__(self, graph: ir.Graph, versions: dict[ir.Node, int], opset: int):
        self._facts, self._opset = StaticInfo(versions), opset
        taken = set()
        for block in (graph, *graph.subgraphs()):
            taken |= {*block.initializers, *(value.name for value in block.inputs)}
            taken |= {value.name for node in block for value in node.outputs}
        names = (f"lowered_{count}" for count in itertools.count())
        self._names = (name for name in names if name not in taken)
        self._facts.infer_all(graph)

    def _one_schema_down(self, step: Step, version: int) -> Result:
        op_type = step.node.op_type
        if not _OLDEST < version <= SOURCE:
            raise Stuck("no older form of that operator is known to mean the same")
        rule = _RULES.get((op_type, version))
        if rule is None and schema(op_type, version - 1) is None:
            return step.folded() or conform(step, version)
        result = rule(step) if rule else None
        return conform(step, version) if result is None else result

    def lower(self, node: ir.Node) -> _Floor | None:
        """Lower one node, and return what stops it, if anything.

        Its users must have been lowered.
        """
        has_body = node.op_type in ("If", "Loop", "Scan", "SequenceMap")
        if not has_body and all(map(_is_unused, node.outputs)):
            _remove(node)
            return None
        versions, floors = self._facts.versions, []
        while node.graph is not None:
            version = schema(node.op_type, versions[node]).since_version
            if version <= self._opset:
                break
            step = Step(node, self._facts, self._names)
            try:
                result = self._one_schema_down(step, version)
            except Stuck as stuck:
                floors.append(_Floor(version, str(stuck)))
                break
            versions[node] = version - 1
            if result is not None:
                _replace(step, result if isinstance(result, ir.Value) else [*result])
            for made in reversed(step.made):
                if floor := self.lower(made):
                    reason = floor.reason
                    if schema(made.op_type, self._opset) is None:
                        reason = f"its older form needs {made.op_type}"
                    elif made.op_type not in (node.op_type, "Cast"):
                        reason = f"its older form needs {made.op_type}, and {reason}"
                    floors.append(_Floor(min(floor.opset, version), reason))
        return max(floors, default=None)


def _refusal(node: ir.Node, floor: _Floor, opset: int) -> Unsupported:
    metadata = node.metadata_props
    target = _FX_TARGET.search(metadata.get("pkg.torch.onnx.fx_node", ""))
    origin = f", from {target[1]}::{target[2]}" if target else ""
    line = recorded_line(metadata.get("pkg.torch.onnx.stack_trace"))
    return Unsupported(
        f"Opset {opset} cannot express {node.op_type}{origin}{at(line)}, because "
        f"{floor.reason}. The lowest that works for this model is "
        f"opset_version={floor.opset}."
    )


def _lower(model: ir.Model, versions: dict[ir.Node, int], opset: int) -> None:
    graph = model.graph
    blocks = (graph, *graph.subgraphs())
    used = [v for block in blocks for v in block.initializers.values() if v.uses()]
    descent = _Descent(graph, versions, opset)
    # Backwards, so that a node which only computed an attribute is dropped, not refused.
    nodes = [node for node in graph.all_nodes() if node in versions][::-1]
    stopped = [(node, floor) for node in nodes if (floor := descent.lower(node))]
    if stopped:
        raise _refusal(*max(stopped[::-1], key=lambda pair: pair[1].opset), opset)
    for value in used:
        if _is_unused(value) and not value.is_graph_input() and value.graph is not None:
            del value.graph.initializers[str(value.name)]
    for node in versions:
        node.version = opset
    model.opset_imports[""] = opset


def _written_in(node: ir.Node, declared: int) -> int:
    """Return the opset that a node is written in.

    A custom translation may use another than the graph declares.
    """
    if node.version and not fits(node, declared) and fits(node, node.version):
        return node.version
    return (
        declared if schema(node.op_type, declared) else onnx.defs.onnx_opset_version()
    )


def _carry_up(model: ir.Model, opset: int) -> None:
    # Only now, since a TorchScript export needs nothing else of onnxscript.
    from onnxscript import version_converter

    declared, newest = model.opset_imports[""], onnx.defs.onnx_opset_version()
    if opset > newest:
        raise Unsupported(f"There is no opset {opset}. This ONNX has up to {newest}.")
    changed = {
        node.op_type
        for node in filter(_is_standard, dataflow.all_nodes(model))
        if (found := schema(node.op_type, opset)) and found.since_version > declared
    }
    version_converter.convert_version(model, opset, fallback=True)
    if model.opset_imports[""] != opset:
        suspects = " or ".join(sorted(changed)) or "the graph"
        raise Unsupported(
            f"ONNX's version converter cannot carry {suspects} up to opset {opset}. "
            f"Use opset_version={declared}."
        )


def _inlined_body(node: ir.Node, items: list[ir.Value], prefix: str) -> list[ir.Value]:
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


def _unroll_maps(graph: ir.Graph) -> None:
    for node in reversed(list(graph.all_nodes())):
        if (node.domain, node.op_type) != ("", "SequenceMap") or node.graph is None:
            continue
        body = node.attributes["body"].as_graph()
        lists = list(map(_items, node.inputs))
        if not all(lists) or any(b.initializers for b in (body, *body.subgraphs())):
            continue
        rows = [
            _inlined_body(node, list(items), f"{node.outputs[0].name}/{count}")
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


def opset_to_write(wanted: int | None) -> int | None:
    """Return the opset to ask of dynamo, before `set_opset`."""
    if wanted is None or wanted < _OLDEST:
        return wanted
    return min(max(wanted, SOURCE), _NEWEST_WRITTEN)


def _too_new(graph: ir.Graph, opset: int) -> dict[ir.Node, int]:
    """Return the nodes that were written for a newer opset than the graph declares."""
    versions = {}
    for node in filter(_is_standard, graph.all_nodes()):
        if node.version and node.version > opset and not fits(node, opset):
            versions[node] = node.version
        elif node.op_type in ("Constant", "Greater", "Less") and opset < 9:
            # These had only floats then.
            versions[node] = 9
    return versions


def set_opset(model: ir.Model, wanted: int | None) -> None:
    """Carry the model to this opset in place, copying no weight.

    Raise `Unsupported` if it cannot be.
    """
    declared = model.opset_imports[""]
    opset = declared if wanted is None else wanted
    if opset > declared:
        _carry_up(model, opset)
    elif opset < declared:
        if model.functions:
            # A function has no types of its own, and its callers may need different casts.
            InlinePass()(model)
        if schema("SequenceMap", opset) is None:
            _unroll_maps(model.graph)
        nodes = filter(_is_standard, model.graph.all_nodes())
        _lower(model, {node: _written_in(node, declared) for node in nodes}, opset)
    elif versions := _too_new(model.graph, opset):
        _lower(model, versions, opset)


@contextlib.contextmanager
def keeping_opset(model: ir.Model) -> Iterator[None]:
    """Carry down the nodes that an optimizer adds in the block, which are of opset 18
    whatever the graph's is.
    """
    yield
    if (opset := model.opset_imports[""]) < SOURCE:
        nodes = filter(_is_standard, model.graph.all_nodes())
        versions = {
            node: _written_in(node, opset if fits(node, opset) else SOURCE)
            for node in nodes
        }
        _lower(model, versions, opset)
