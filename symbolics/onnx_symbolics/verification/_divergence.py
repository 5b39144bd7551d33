"""Finds the first operator whose result the graph does not compute.

Names do not survive an export, so values are matched instead: an eager step is confirmed
if the graph computes its result too, on the same source line where lines are kept. The
search walks back from the wrong output, and stops at confirmed steps. That way it never
reaches a step that the optimizer fused away in a part of the graph that is right.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import onnx
import onnx_ir as ir
import onnxruntime
import torch

from onnx_symbolics._compat import pytree
from onnx_symbolics._core import (
    Call,
    Line,
    Session,
    at,
    is_quantized,
    quiet_options,
    recorded_line,
)
from onnx_symbolics._errors import summary
from onnx_symbolics.verification._compare import Tolerance, comparable
from onnx_symbolics.verification._eager_steps import Step, Trace
from onnx_symbolics.verification._reference import Reference
from onnx_symbolics.verification._saved_graph import SavedGraph

_NODE_NAME = re.compile(
    r"(?:Name:\s*'|Node \(|node \(|node name: |with name '|Node:)([^\s',)]+)"
)
# A factor on the tolerance, in place of measuring the noise of each value on the way.
_SLACK = 4
_FX_NODE = "pkg.torch.onnx.fx_node"
_FX_TARGET = re.compile(r"target=torch\.ops\.(\w+)\.(\w+)")


def _source_lines(graph: ir.Graph, saved: SavedGraph) -> dict[str, Line]:
    lines = dict(saved.lines())
    for node in graph.all_nodes():
        stack = node.metadata_props.get("pkg.torch.onnx.stack_trace", node.doc_string)
        if line := recorded_line(stack):
            lines.update((str(output.name), line) for output in node.outputs)
    return lines


def failing_node(graph: ir.Graph, saved: SavedGraph, message: str) -> str:
    """Return a sentence on the node that an error of the checker or the runtime names."""
    named = set(_NODE_NAME.findall(message))
    for node in graph.all_nodes():
        if node.name in named:
            target = _FX_TARGET.search(node.metadata_props.get(_FX_NODE, ""))
            origin = f", from {target[1]}::{target[2]}" if target else ""
            line = _source_lines(graph, saved).get(str(node.outputs[0].name))
            return f"The operator that fails is {node.op_type}{origin}{at(line)}."
    return ""


def _every_value(
    graph: ir.Graph,
    saved: SavedGraph,
    inputs: Mapping[str, Any],
    providers: Sequence[Any],
) -> dict[str, Any]:
    """Return all that the graph computes, with the runtime's own optimizations off."""
    proto = onnx.load(saved.path, format="protobuf", load_external_data=False)
    known = {output.name for output in proto.graph.output}
    names = [name for node in proto.graph.node for name in node.output]
    proto.graph.output.extend(
        onnx.ValueInfoProto(name=name) for name in names if name and name not in known
    )
    options = quiet_options()
    options.graph_optimization_level = (
        onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    )
    options.add_session_config_entry(
        "session.model_external_initializers_file_folder_path",
        str(saved.path.parent),
    )
    return Session(proto.SerializeToString(), graph, providers, options).run(inputs)


def _inner_values(graph: ir.Graph, origin: Callable[[ir.Node], object]) -> set[str]:
    """Return the values that only nodes of the same origin use, and so are nobody's result."""
    return {
        str(value.name)
        for node in graph
        if (mine := origin(node))
        for value in node.outputs
        if not value.is_graph_output()
        and all(origin(user) == mine for user in value.consumers())
    }


def _first_divergence(
    last: Sequence[Step],
    graph: ir.Graph,
    values: Mapping[str, Any],
    lines: Mapping[str, Line],
    tolerance: Tolerance,
) -> list[Step]:
    """Return the earliest wrong step that `last` depend on, then any that may be behind it."""
    in_operator = _inner_values(graph, lambda node: node.metadata_props.get(_FX_NODE))
    in_line = _inner_values(graph, lambda node: lines.get(str(node.outputs[0].name)))
    alike: dict[object, list[str]] = {}
    for name, value in values.items():
        if isinstance(value, torch.Tensor) and name not in in_operator:
            alike.setdefault((value.dtype, value.shape), []).append(name)
    kept = set(lines.values())

    def own_line(step: Step) -> Line | None:
        return next((line for line in step.lines if line in kept), None)

    def is_confirmed(step: Step, users_line: Line | None) -> bool:
        mine = own_line(step)
        if not step.from_inputs and mine is None:
            # Folded into a constant.
            return True
        return any(
            not tolerance.difference(
                values[name], result, computed_in=step.computed_in, slack=_SLACK
            )
            for result in map(comparable, step.results[:1])
            for name in alike.get((result.dtype, result.shape), ())
            if mine is None
            or (
                lines.get(name, mine) == mine
                and (mine == users_line or name not in in_line)
            )
        )

    wrong: list[Step] = []
    pending: list[tuple[Step, Line | None]] = [(step, None) for step in last]
    seen = set(last)
    while pending:
        step, users_line = pending.pop()
        if not is_confirmed(step, users_line):
            wrong.append(step)
            pending += [(source, own_line(step)) for source in set(step.sources) - seen]
            seen.update(step.sources)
    wrong.sort(key=lambda step: step.order)
    # A line that left no node may only have been fused into the next, so it is a doubt.
    doubts = {step for step in wrong if kept and step.lines and not own_line(step)}
    first = next((s for s in wrong if s not in doubts and s.from_inputs), None)
    if first is None:
        return wrong[:1]
    return [
        first,
        *(step for step in wrong if step in doubts and step in first.sources),
    ]


class Diagnosis:
    """Finds the operator to blame for a wrong output.

    `outputs` gives the values in a result of eager's, by the graph's names.
    """

    def __init__(
        self,
        reference: Reference,
        outputs: Callable[[Any], dict[str, Any]],
        graph: ir.Graph,
        saved: SavedGraph,
        providers: Sequence[Any],
        tolerance: Tolerance,
        *,
        uses_symbolics: bool,
    ) -> None:
        self._reference, self._outputs = reference, outputs
        self._graph, self._saved, self._providers = graph, saved, providers
        self._tolerance, self._uses_symbolics = tolerance, uses_symbolics

    def _steps(
        self, call: Call, name: str, *, keep_results: bool
    ) -> tuple[list[Step], Any]:
        """Return an output's last steps, from which all before can be reached, and its value."""
        reference = self._reference
        trace = Trace(keep_results=keep_results, uses_symbolics=self._uses_symbolics)
        through = trace.following(reference.model) if reference.is_program else None
        result = reference.run(call, trace.watching(), through).result
        value = self._outputs(result)[name]
        tensors = pytree.tree_leaves(value)
        if not any(torch.is_tensor(t) and trace.sources(t) for t in tensors):
            # The integers of a quantized result are taken from it after the run.
            tensors = list(filter(is_quantized, pytree.tree_leaves(result)))
        # The very last are the copies that the reference makes.
        copies = [s for t in tensors if torch.is_tensor(t) for s in trace.sources(t)]
        return [step for copy in copies for step in copy.sources], value

    def has_no_reference(
        self, call: Call, name: str, actual: Any, unchecked: list[str]
    ) -> bool:
        """Return whether eager's values are not the ones that a right graph would give."""
        try:
            steps, again = self._steps(call, name, keep_results=False)
        except Exception:
            return False
        difference = self._tolerance.difference
        if stand_in := next(filter(None, (s.stands_in_for for s in steps)), None):
            unchecked.append(
                f"what depends on {stand_in}, as eager has only a placeholder for it"
            )
            return True
        if any(step.uninitialized for step in steps) and not difference(actual, again):
            return True
        if any(step.quantized for step in steps) and self._tolerance == Tolerance():
            unchecked.append("values that are quantized, unless you set rtol or atol")
            return not difference(actual, again, compare="shape")
        return False

    def blame(self, call: Call, inputs: Mapping[str, Any], name: str) -> str:
        try:
            steps = _first_divergence(
                self._steps(call, name, keep_results=True)[0],
                self._graph,
                _every_value(self._graph, self._saved, inputs, self._providers),
                _source_lines(self._graph, self._saved),
                self._tolerance,
            )
        except Exception as error:
            # The mismatch is what matters, and must not be lost to this.
            return f"The operator could not be traced: {summary(error)}"
        places = [f"{s.operator}{at(next(iter(s.lines), None))}" for s in steps]
        lines = [
            f"The first operator that diverges is {place}." for place in places[:1]
        ]
        lines += [f"It follows {place}, which left no node." for place in places[1:]]
        if not places:
            lines = ["No operator diverges with ONNX Runtime's own optimizations off."]
        reference = self._reference
        training = getattr(reference.model, "training", False)
        if training and not reference.is_program and reference.training is None:
            lines.append("The model is in training mode.")
        return "\n".join(lines)
