"""Runs the model and the graph on the same inputs, and says how they differ."""

import collections
import contextlib
import dataclasses
import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import onnx_ir as ir
import torch

from onnx_symbolics._compat import pytree
from onnx_symbolics._core import (
    Call,
    Decision,
    Interface,
    Line,
    Session,
    required_inputs,
    take_apart,
)
from onnx_symbolics._errors import summary
from onnx_symbolics.verification import _inferred_interface
from onnx_symbolics.verification._compare import (
    Tolerance,
    cosine,
    largest_error,
    what_to_compare,
)
from onnx_symbolics.verification._divergence import Diagnosis, failing_node
from onnx_symbolics.verification._findings import GUARD, Disagreement, is_guarded
from onnx_symbolics.verification._index_checks import IndexChecks
from onnx_symbolics.verification._noise import Noise, UsualNoise
from onnx_symbolics.verification._reference import (
    Eager,
    LeftFake,
    Reference,
    View,
    Watch,
    equal_results,
)
from onnx_symbolics.verification._saved_graph import SavedGraph
from onnx_symbolics.verification._tracked_sizes import CallTracker, SizeTracker

# An axis that is longer than this, and this many times the example's longest, is far from it.
_FAR_SIZE, _FAR_FACTOR = 1024, 8

# It is called with each trial's label as the trial begins.
Progress = Callable[[str], None]


@dataclasses.dataclass
class _Verdict:
    """What a trial that passed has shown."""

    turned: frozenset[Line | None]
    unchecked: list[str] = dataclasses.field(default_factory=list)
    errors: dict[str, float] = dataclasses.field(default_factory=dict)
    cosines: dict[str, float] = dataclasses.field(default_factory=dict)


def _is_finite(result: Any) -> bool:
    tensors = filter(torch.is_tensor, pytree.tree_leaves(result))
    return all(x.isfinite().all() for x in tensors if x.is_floating_point())


def _longest_axis(call: Call) -> int:
    tensors = filter(torch.is_tensor, pytree.tree_leaves(call.tree))
    return max((size for x in tensors for size in x.shape), default=0)


class _Guarded(Disagreement):
    """A guard has kept the inputs out."""


@contextlib.contextmanager
def _checked(watch: Watch | None) -> Iterator[None]:
    # Entered first, so that the watch sees the model's own frames.
    with IndexChecks(), watch or contextlib.nullcontext():
        yield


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
        progress: Progress,
    ) -> None:
        self.passed: list[str] = []
        self.unchecked: list[str] = []
        self.notes: list[str] = []
        # Of each output, by its place in the result.
        self.errors: dict[str, float] = {}
        self.cosines: dict[str, float] = {}
        # Those of each output on the example, by the graph's names.
        self.elements: dict[str, int] = {}
        # The lines where Python would have got other values, and the graph was still right.
        self.agreed_across: set[Line | None] = set()
        # What goes unchecked, and would not with both sides.
        self.doubted: list[Decision] = []
        self.has_other_values_in_export = False
        self._example, self._progress = example, progress
        self._first_watch: SizeTracker | None = None
        self._shadowed: list[dict[str, Any]] = []
        self._usual_noise: dict[str, UsualNoise] = collections.defaultdict(UsualNoise)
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
        self.weights = {
            name: weight
            for name, weight in {**weights, **saved.weights}.items()
            if name in names
        }
        self.interface = Interface.stored_in(graph) or saved.complete(
            _inferred_interface.inferred(
                model,
                example,
                next(self._views(example))[1].result,
                [value for value in inputs if value.name not in self.weights],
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
        """Yield eager's result as the exporter saw it, and then as a caller does."""
        failure = None
        views: list[View] = [self._exporter, "onnx", "plain"]
        ran = False
        for view in views:
            self.reference.view = view
            try:
                eager = self.reference.run(call, notes_writes=True)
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

    def start(self, example: Call, *, is_watched: bool) -> None:
        """Run the trial on the example, which decides the view for all others.

        With `is_watched`, the same run follows the sizes too, where that changes
        nothing.
        """
        self._progress("the example")
        verdict = self._start_watched(example) if is_watched else None
        self._record("the example", verdict or self._start_in_any_view(example))
        if self.reference.view != "plain":
            self._compare_with_a_plain_call(example)

    def _start_watched(self, example: Call) -> _Verdict | None:
        watch, self.reference.view = SizeTracker(), self._exporter
        with contextlib.suppress(Exception):
            eager = self.reference.run(example, watch.watching(), notes_writes=True)
            if not (verdict := self._judge("the example", example, eager)).unchecked:
                self.on_example, self._first_watch = eager, watch
                return verdict
        return None

    def _start_in_any_view(self, example: Call) -> _Verdict:
        """Try the example in each view.

        A model may compute something else in an export, on purpose. Or what it does
        there may be a placeholder, and the graph's equal is what it does otherwise.
        """
        outcomes: dict[View, Disagreement | _Verdict] = {}
        runs: dict[View, Eager] = {}
        for view, eager in self._views(example):
            if any(equal_results(eager.result, run.result) for run in runs.values()):
                continue
            runs[view] = eager
            try:
                outcomes[view] = verdict = self._judge("the example", example, eager)
            except Disagreement as disagreement:
                outcomes[view] = disagreement
            else:
                if not verdict.unchecked:
                    break
        passes = {
            v: found for v, found in outcomes.items() if isinstance(found, _Verdict)
        }
        view = min(
            passes, key=lambda v: len(passes[v].unchecked), default=next(iter(outcomes))
        )
        self.reference.view, self.on_example = view, runs[view]
        if isinstance(outcome := outcomes[view], Disagreement):
            raise outcome
        return outcome

    def _compare_with_a_plain_call(self, example: Call) -> None:
        view, self.reference.view = self.reference.view, "plain"
        try:
            plain = self.eager(example)
            if plain and not equal_results(plain.result, self.on_example.result):
                self._judge("the example", example, plain)
        except Disagreement as disagreement:
            self.has_other_values_in_export = disagreement.is_in_values
            self.notes.append(
                "The model takes a path of its own in an export, and the graph follows that. "
                f"A plain call of the model gives something else. {disagreement.what}"
            )
        finally:
            self.reference.view = view

    def require(self, label: str, call: Call) -> None:
        """Run a trial on inputs that the user gave."""
        self._progress(label)
        try:
            eager = self.reference.run(call)
        except Exception as error:
            raise ValueError(f"The model fails on {label}: {summary(error)}") from error
        try:
            self._record(label, self._judge(label, call, eager))
        except Disagreement as disagreement:
            asked, given = SizeTracker(), SizeTracker()
            if self.eager(self._example, asked) and self.eager(call, given):
                for condition in reversed(asked.conditions):
                    if dataclasses.replace(condition, seen_at=asked.sizes).has_turned(
                        given.sizes
                    ):
                        disagreement.decided_at(condition.line)
            raise

    def eager(self, call: Call, watch: SizeTracker | None = None) -> Eager | None:
        """Run the model alone on inputs of our own making. None if it rejects them."""
        try:
            return self.reference.run(call, _checked(watch and watch.watching()))
        except Exception:
            return None

    def attempt(
        self,
        label: str,
        call: Call,
        watch: SizeTracker | None = None,
        *,
        only_if_finite: bool = False,
        only_if_turned: bool = False,
    ) -> bool:
        """Run a trial on inputs of our own making.

        Return False if eager or a guard rejects them. With `only_if_turned`, it counts
        only where a flag shows that a value has turned.
        """
        self._progress(label)
        if not (eager := self.eager(call, watch)):
            return False
        if only_if_finite and not _is_finite(eager.result):
            return False
        far = max(_FAR_SIZE, _FAR_FACTOR * _longest_axis(self._example))
        try:
            verdict = self._judge(
                label,
                call,
                eager,
                only_if_turned=only_if_turned,
                is_far=_longest_axis(call) > far,
            )
        except _Guarded:
            return False
        if verdict.errors or not only_if_turned:
            self._record(label, verdict)
        return True

    def _watched(self, example: Call, watch: SizeTracker) -> bool:
        """Return whether the model runs the same under the watch."""
        if not (watched := self.eager(example, watch)):
            return False
        try:
            if not equal_results(watched.result, self.on_example.result):
                self._judge("the example", example, watched)
        except Disagreement:
            return False
        return True

    def watch_sizes(self) -> SizeTracker:
        """Return the watch of the example's sizes, which is empty if the model does not
        run the same under one.
        """
        watch = self._first_watch or SizeTracker()
        if not self._first_watch and not self._watched(self._example, watch):
            self.skip(
                "branches on sizes, as the model tells a subclass of int from an int; pass "
                "the sizes that matter in more_inputs"
            )
            return SizeTracker()
        further = SizeTracker(watch.converting.values())
        if watch.converting and self._watched(self._example, further):
            self._shadowed = further.shadowed
            return further
        return watch

    def is_idle(self, line: Line | None) -> bool:
        """Return whether the model makes the same calls if its decisions on that line
        are flipped.
        """
        usual, flipped = (CallTracker(self._shadowed, place) for place in (None, line))
        return (
            all(self.eager(self._example, watch) for watch in (usual, flipped))
            and flipped.has_flipped
            and usual.calls == flipped.calls
            and len(usual.conditions) == len(flipped.conditions)
        )

    def _record(self, label: str, verdict: _Verdict) -> None:
        self.passed.append(label)
        self.agreed_across |= verdict.turned
        for where, error in verdict.errors.items():
            self.errors[where] = max(error, self.errors.get(where, 0))
            self.cosines[where] = min(
                verdict.cosines[where], self.cosines.get(where, 1)
            )
        for what in verdict.unchecked:
            self.skip(what)

    def skip(self, what: str, line: Line | None = None) -> None:
        """Note what goes unchecked, unless the graph has a guard for that line."""
        if what not in self.unchecked and not is_guarded(self._graph, line):
            self.unchecked.append(what)

    def _outputs(self, result: Any) -> dict[str, Any]:
        return {n: v for n, _, v in take_apart(self.interface.result, result, "")}

    def _run_graph(
        self, label: str, call: Call, inputs: dict[str, Any]
    ) -> dict[str, Any]:
        try:
            return self._session.run(inputs)
        except Exception as error:
            node = failing_node(self._graph, self._saved, str(error))
            what = f"ONNX Runtime fails on {label}, which eager takes. {node}".strip()
            kind = _Guarded if f"'{GUARD}" in str(error) else Disagreement
            raise kind(f"{what}\n{summary(error)}", call, is_loud=True) from None

    def _judge(
        self,
        label: str,
        call: Call,
        eager: Eager,
        *,
        only_if_turned: bool = False,
        is_far: bool = False,
    ) -> _Verdict:
        """Compare the graph with eager on one call, or raise `Disagreement`."""
        try:
            given = {name: value for name, _, value in self.interface.inputs(call)}
            expected = list(take_apart(self.interface.result, eager.result, "result"))
        except (TypeError, ValueError) as error:
            raise Disagreement(
                f"The graph does not fit {label}: {error}", call
            ) from None
        inputs, flags = {**self.weights, **given}, self._saved.flags
        outputs = self._run_graph(label, call, inputs)
        verdict = _Verdict(
            frozenset(line for line, name in flags.items() if not outputs[name])
        )
        if only_if_turned and flags and not verdict.turned:
            return verdict

        def run(watch: Watch | None) -> dict[str, Any]:
            return self._outputs(self.reference.run(call, _checked(watch)).result)

        noise, unchecked = Noise(run, is_far), verdict.unchecked
        for name, where, value in expected:
            actual = outputs[name]
            self.elements.setdefault(
                name, actual.numel() if torch.is_tensor(actual) else 0
            )
            random = self._random.get(name) if eager.drew_random else None
            if random:
                unchecked.append(f"the values of {where}, which are random")
            found = self._tolerance.difference(
                actual, value, compare=random or "values"
            )
            unsettled = None
            if found and not random:
                found, unsettled = self._beyond_noise(noise, name, actual, value)
            if not (found or unsettled or random):
                verdict.errors[where] = largest_error(actual, value)
                verdict.cosines[where] = cosine(actual, value)
            if not (found or unsettled) or self._diagnosis.has_no_reference(
                call, name, actual, unchecked
            ):
                continue
            if found:
                blame = functools.partial(self._diagnosis.blame, call, inputs, name)
                wrong = Disagreement(
                    f"On {label}, the graph's {where} {found}.", call, blame
                )
                wrong.turned = verdict.turned
                wrong.is_in_values = not self._tolerance.difference(
                    actual, value, compare="shape"
                )
                raise wrong
            unchecked.append(
                f"the {unsettled} of {where}, which change in eager itself with the last "
                "digit of a rounding, or with the order of a tie"
            )
        return verdict

    def _beyond_noise(
        self, noise: Noise, name: str, actual: Any, expected: Any
    ) -> tuple[str | None, str | None]:
        """Return the difference that eager's own noise does not explain, and what it
        leaves open.
        """
        tolerance = self._tolerance
        is_exact_rule = tolerance.rtol is not None and tolerance.atol is not None
        if is_exact_rule or tolerance.difference(actual, expected, compare="rank"):
            return tolerance.difference(actual, expected), None
        is_list, unsettled = isinstance(actual, list), None
        pairs = zip(actual, expected, strict=True) if is_list else [(actual, expected)]
        for index, pair in enumerate(pairs):

            def pick(outputs: dict[str, Any], index: int = index) -> Any:
                return outputs[name][index] if is_list else outputs[name]

            verdict = noise.judge(pick, *pair, tolerance, self._usual_noise[name])
            if verdict.difference:
                return verdict.difference, None
            unsettled = unsettled or verdict.unsettled
        return None, unsettled
