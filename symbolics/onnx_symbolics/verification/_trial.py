"""Runs the model and the graph on the same inputs, and says how they differ."""

import contextlib
from collections.abc import Mapping, Sequence
from typing import Any

import onnx_ir as ir
import torch

from onnx_symbolics._call import Call
from onnx_symbolics._errors import ExportMismatch, summary
from onnx_symbolics._interface import Interface
from onnx_symbolics._runtime import Session, required_inputs
from onnx_symbolics._source import at
from onnx_symbolics._structure import take_apart
from onnx_symbolics.exporters._torch import pytree
from onnx_symbolics.verification import _foreign, _locate
from onnx_symbolics.verification._artifact import Artifact
from onnx_symbolics.verification._compare import Tolerance, coarsest
from onnx_symbolics.verification._eager import Eager, run_eager
from onnx_symbolics.verification._random import what_to_compare
from onnx_symbolics.verification._trace import Step, Trace


class Trials:
    def __init__(
        self,
        model: Any,
        example: Call,
        graph: ir.Model,
        artifact: Artifact,
        session: Session,
        providers: Sequence[Any],
        tolerance: Tolerance,
    ) -> None:
        self.passed: list[str] = []
        self.unchecked: list[str] = []
        self._is_program = isinstance(model, torch.export.ExportedProgram)
        self._model = model.module() if self._is_program else model
        self._graph, self._artifact = graph.graph, artifact
        self._session, self._providers = session, providers
        self._tolerance = tolerance
        self._random = what_to_compare(graph)
        weights = model.state_dict() if isinstance(model, torch.nn.Module) else {}
        inputs = required_inputs(graph.graph)
        self._weights = {
            name: weight
            for name, weight in {**weights, **artifact.weights}.items()
            if name in {value.name for value in inputs}
        }
        self.interface = Interface.stored_in(graph) or _foreign.inferred(
            model,
            example,
            run_eager(self._model, example).result,
            [value for value in inputs if value.name not in self._weights],
            list(graph.graph.outputs),
        )

    def _eager(self, call: Call) -> Eager:
        return run_eager(self._model, call, force_eval=self.interface.forced_eval)

    def require(self, label: str, call: Call) -> None:
        """A trial on inputs that the user gave."""
        try:
            eager = self._eager(call)
        except Exception as error:
            raise ValueError(f"The model fails on {label}: {summary(error)}") from error
        self._judge(label, call, eager)

    def attempt(self, label: str, call: Call) -> bool:
        """A trial on inputs of our own making. False if eager rejects them."""
        try:
            eager = self._eager(call)
        except Exception:
            return False
        self._judge(label, call, eager)
        return True

    def _judge(self, label: str, call: Call, eager: Eager) -> None:
        try:
            given = {name: value for name, _, value in self.interface.inputs(call)}
            expected = list(take_apart(self.interface.result, eager.result, "result"))
        except (TypeError, ValueError) as error:
            raise ExportMismatch(f"The graph does not fit {label}: {error}") from None
        inputs = {**self._weights, **given}
        try:
            outputs = self._session.run(inputs)
        except Exception as error:
            node = _locate.failing_node(self._graph, self._artifact, str(error))
            raise ExportMismatch(
                f"ONNX Runtime fails on {label}, which eager takes. {node}".strip()
                + f"\n{summary(error)}"
            ) from None
        for name, where, value in expected:
            compare = (
                self._random.get(name, "values") if eager.drew_random else "values"
            )
            if compare != "values":
                self._skip(f"the values of {where}, which are random")
            if self._tolerance.difference(outputs[name], value, compare=compare):
                found = self._second_look(call, name, outputs[name], value, compare)
                if found:
                    raise ExportMismatch(
                        f"On {label}, the graph's {where} {found}."
                        + self._blame(call, inputs, name)
                    )
        self.passed.append(label)

    def _skip(self, what: str) -> None:
        if what not in self.unchecked:
            self.unchecked.append(what)

    def _steps(
        self, call: Call, name: str, *, keep_results: bool
    ) -> tuple[list[Step], Any]:
        """An output's last steps, from which all before can be reached, and its value."""
        trace = Trace(keep_results=keep_results)
        result = run_eager(
            trace.following(self._model) if self._is_program else self._model,
            call,
            force_eval=self.interface.forced_eval,
            watch=trace.watching(),
        ).result
        outputs = {n: v for n, _, v in take_apart(self.interface.result, result, "")}
        tensors = pytree.tree_leaves(outputs[name])
        # The very last are the copies that run_eager makes.
        copies = [s for t in tensors if torch.is_tensor(t) for s in trace.sources(t)]
        return [step for copy in copies for step in copy.sources], outputs[name]

    def _second_look(
        self, call: Call, name: str, actual: Any, expected: Any, compare: str
    ) -> str | None:
        """An output is only as precise as the types that eager computed it in."""
        steps: list[Step] = []
        with contextlib.suppress(Exception):
            steps, again = self._steps(call, name, keep_results=False)
        if any(step.uninitialized for step in steps):
            expected = again
        is_quantized = any(step.quantized for step in steps)
        if is_quantized and compare == "values" and self._tolerance == Tolerance():
            self._skip("values that are quantized, unless you set rtol or atol")
            compare = "shape"
        dtype = coarsest(*(step.computed_in for step in steps))
        return self._tolerance.difference(
            actual, expected, computed_in=dtype, compare=compare
        )

    def _blame(self, call: Call, inputs: Mapping[str, Any], name: str) -> str:
        try:
            steps = _locate.first_divergence(
                self._steps(call, name, keep_results=True)[0],
                self._graph,
                _locate.every_value(
                    self._graph, self._artifact, inputs, self._providers
                ),
                _locate.source_lines(self._graph, self._artifact),
                self._tolerance,
            )
        except Exception as error:
            # The mismatch is what matters, and must not be lost to this.
            return f"\nThe operator could not be traced: {summary(error)}"
        places = [f"{s.operator}{at(next(iter(s.lines), None))}" for s in steps]
        lines = [
            f"The first operator that diverges is {place}." for place in places[:1]
        ]
        lines += [f"It follows {place}, which left no node." for place in places[1:]]
        if not places:
            lines = ["No operator diverges with ONNX Runtime's own optimizations off."]
        training = getattr(self._model, "training", False) and not self._is_program
        if training and not self.interface.forced_eval:
            lines.append("The model is in training mode.")
        return "".join(f"\n{line}" for line in lines)
