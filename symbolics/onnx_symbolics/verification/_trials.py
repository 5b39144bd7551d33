"""Runs the model and the graph on the same inputs, and says how they differ."""

import contextlib
import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import onnx_ir as ir
import torch

from onnx_symbolics._core._call import Call
from onnx_symbolics._core._errors import summary
from onnx_symbolics._core._interface import Interface
from onnx_symbolics._core._runtime import Session, required_inputs
from onnx_symbolics._core._structure import take_apart
from onnx_symbolics.verification import _divergence, _inferred_interface
from onnx_symbolics.verification._compare import Tolerance
from onnx_symbolics.verification._diagnosis import Diagnosis
from onnx_symbolics.verification._export_flags import View
from onnx_symbolics.verification._noise import Noise
from onnx_symbolics.verification._random_outputs import what_to_compare
from onnx_symbolics.verification._reference import (
    Eager,
    LeftFake,
    Reference,
    Watch,
    equal_results,
)
from onnx_symbolics.verification._saved_graph import SavedGraph
from onnx_symbolics.verification._tracked_sizes import SizeTracker


class Disagreement(Exception):
    """Finding the operator takes time, so `blame` is called only for the one that counts."""

    def __init__(self, what: str, blame: Callable[[], str] = str) -> None:
        self._what, self._blame = what, blame
        self.cause = self.deciding_file = ""

    def explained(self) -> str:
        return "\n".join(filter(None, [self._what, self.cause, self._blame()]))


def _exporter_of(graph: ir.Model) -> View:
    is_dynamos = any(key.startswith("pkg.torch") for key in graph.graph.metadata_props)
    return "dynamo" if is_dynamos else "torchscript"


class Trials:
    def __init__(
        self,
        model: Any,
        example: Call,
        graph: ir.Model,
        saved: SavedGraph,
        session: Session,
        providers: Sequence[Any],
        tolerance: Tolerance,
    ) -> None:
        self.passed: list[str] = []
        self.unchecked: list[str] = []
        self._graph, self._saved = graph.graph, saved
        self._exporter = _exporter_of(graph)
        self._session = session
        self._tolerance = tolerance
        self._random = what_to_compare(graph)
        self.reference = reference = Reference(model, example)
        is_module = isinstance(reference.model, torch.nn.Module)
        parameters = reference.model.parameters() if is_module else ()
        self.weight_count = sum(parameter.numel() for parameter in parameters)
        weights = model.state_dict() if isinstance(model, torch.nn.Module) else {}
        inputs = required_inputs(graph.graph)
        names = {value.name for value in inputs}
        self._weights = {
            name: weight
            for name, weight in {**weights, **saved.weights}.items()
            if name in names
        }
        self.interface = Interface.stored_in(graph) or saved.complete(
            _inferred_interface.inferred(
                model,
                example,
                next(self._views(example))[1].result,
                [value for value in inputs if value.name not in self._weights],
                list(graph.graph.outputs),
            )
        )
        if self.interface.forced_eval or self.interface.forced_training:
            reference.training = self.interface.forced_training
        self._diagnosis = Diagnosis(
            reference,
            self._outputs,
            graph.graph,
            saved,
            providers,
            tolerance,
            uses_symbolics=self._exporter == "torchscript",
        )

    def _views(
        self, call: Call, label: str = "the example"
    ) -> Iterator[tuple[View, Eager]]:
        """Eager as the exporter saw it, and then as a caller does."""
        failure = None
        views: list[View] = [self._exporter, "onnx", "plain"]
        ran = False
        for view in views:
            self.reference.view = view
            try:
                eager = self.reference.run(call)
            except LeftFake:
                raise
            except Exception as error:
                # Code for an export may count on a trace, where sizes are tensors.
                failure = error
                continue
            ran = True
            yield view, eager
        if failure and not ran:
            raise ValueError(
                f"The model fails on {label}: {summary(failure)}"
            ) from failure

    def start(self, example: Call) -> None:
        """The trial on the example, which decides the view for all others.

        A model may compute something else in an export, on purpose. Or what it does
        there may be a placeholder, and the graph's equal is what it does otherwise.
        """
        outcomes: dict[View, Disagreement | list[str]] = {}
        results: dict[View, Any] = {}
        for view, eager in self._views(example):
            if any(equal_results(eager.result, result) for result in results.values()):
                continue
            results[view] = eager.result
            try:
                outcomes[view] = self._judge("the example", example, eager)
            except Disagreement as disagreement:
                outcomes[view] = disagreement
            if not outcomes[view]:
                break
        passes = {v: found for v, found in outcomes.items() if isinstance(found, list)}
        view = min(passes, key=lambda v: len(passes[v]), default=next(iter(outcomes)))
        self.reference.view, self._on_example = view, results[view]
        if isinstance(outcome := outcomes[view], Disagreement):
            raise outcome
        self._record("the example", outcome)

    def require(self, label: str, call: Call) -> None:
        """A trial on inputs that the user gave."""
        try:
            eager = self.reference.run(call)
        except Exception as error:
            raise ValueError(f"The model fails on {label}: {summary(error)}") from error
        self._record(label, self._judge(label, call, eager))

    def attempt(
        self,
        label: str,
        call: Call,
        watch: SizeTracker | None = None,
        is_explained: Callable[[], bool] = lambda: False,
    ) -> bool:
        """A trial on inputs of our own making. False if eager rejects them.

        Where `is_explained` holds after eager's run, its noise is not measured.
        """
        try:
            eager = self.reference.run(call, watch and watch.watching())
        except Exception:
            return False
        self._record(label, self._judge(label, call, eager, is_explained()))
        return True

    def watch_sizes(self, example: Call) -> SizeTracker:
        """An empty watch, if the model does not run the same under one."""
        watch = SizeTracker()
        with contextlib.suppress(Exception):
            watched = self.reference.run(example, watch.watching())
            if not equal_results(watched.result, self._on_example):
                self._judge("the example", example, watched)
            return watch
        self.skip(
            "branches on sizes, as the model tells a subclass of int from an int; pass "
            "the sizes that matter in more_inputs"
        )
        return SizeTracker()

    def _record(self, label: str, unchecked: list[str]) -> None:
        self.passed.append(label)
        for what in unchecked:
            self.skip(what)

    def skip(self, what: str) -> None:
        if what not in self.unchecked:
            self.unchecked.append(what)

    def _outputs(self, result: Any) -> dict[str, Any]:
        return {n: v for n, _, v in take_apart(self.interface.result, result, "")}

    def _judge(
        self, label: str, call: Call, eager: Eager, is_explained: bool = False
    ) -> list[str]:
        """What could not be checked. Raises Disagreement."""
        try:
            given = {name: value for name, _, value in self.interface.inputs(call)}
            expected = list(take_apart(self.interface.result, eager.result, "result"))
        except (TypeError, ValueError) as error:
            raise Disagreement(f"The graph does not fit {label}: {error}") from None
        inputs = {**self._weights, **given}
        try:
            outputs = self._session.run(inputs)
        except Exception as error:
            node = _divergence.failing_node(self._graph, self._saved, str(error))
            raise Disagreement(
                f"ONNX Runtime fails on {label}, which eager takes. {node}".strip()
                + f"\n{summary(error)}"
            ) from None

        def run(watch: Watch | None) -> dict[str, Any]:
            return self._outputs(self.reference.run(call, watch).result)

        noise, unchecked = Noise(run), list[str]()
        for name, where, value in expected:
            actual = outputs[name]
            random = self._random.get(name) if eager.drew_random else None
            if random:
                unchecked.append(f"the values of {where}, which are random")
            found = self._tolerance.difference(
                actual, value, compare=random or "values"
            )
            unsettled = None
            if found and not random and not is_explained:
                found, unsettled = self._beyond_noise(noise, name, actual, value)
            if not (found or unsettled) or self._diagnosis.has_no_reference(
                call, name, actual, unchecked
            ):
                continue
            if found:
                raise Disagreement(
                    f"On {label}, the graph's {where} {found}.",
                    functools.partial(self._diagnosis.blame, call, inputs, name),
                )
            unchecked.append(
                f"the {unsettled} of {where}, which change in eager itself with the last "
                "digit of a rounding, or with the order of a tie"
            )
        return unchecked

    def _beyond_noise(
        self, noise: Noise, name: str, actual: Any, expected: Any
    ) -> tuple[str | None, str | None]:
        """The difference that eager's own noise does not explain, and what it leaves open."""
        tolerance = self._tolerance
        is_exact_rule = tolerance.rtol is not None and tolerance.atol is not None
        if is_exact_rule or tolerance.difference(actual, expected, compare="rank"):
            return tolerance.difference(actual, expected), None
        is_list, unsettled = isinstance(actual, list), None
        pairs = zip(actual, expected, strict=True) if is_list else [(actual, expected)]
        for index, pair in enumerate(pairs):

            def pick(outputs: dict[str, Any], index: int = index) -> Any:
                return outputs[name][index] if is_list else outputs[name]

            verdict = noise.judge(pick, *pair, tolerance)
            if verdict.difference:
                return verdict.difference, None
            unsettled = unsettled or verdict.unsettled
        return None, unsettled
