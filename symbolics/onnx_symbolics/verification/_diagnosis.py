"""Follows a differing output back through eager's steps, to an excuse or to its cause."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import onnx_ir as ir
import torch

from onnx_symbolics._compat import pytree
from onnx_symbolics._core import Call, at, is_quantized
from onnx_symbolics._errors import summary
from onnx_symbolics.verification import _divergence
from onnx_symbolics.verification._compare import Tolerance
from onnx_symbolics.verification._eager_steps import Step, Trace
from onnx_symbolics.verification._reference import Reference
from onnx_symbolics.verification._saved_graph import SavedGraph


class Diagnosis:
    """`outputs` gives the values in a result of eager's, by the graph's names."""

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
        """An output's last steps, from which all before can be reached, and its value."""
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
        """Whether eager's values are not the ones that a right graph would give."""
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
            steps = _divergence.first_divergence(
                self._steps(call, name, keep_results=True)[0],
                self._graph,
                _divergence.every_value(
                    self._graph, self._saved, inputs, self._providers
                ),
                _divergence.source_lines(self._graph, self._saved),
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
