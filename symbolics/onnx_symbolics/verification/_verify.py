"""Checks a saved graph against the model."""

import contextlib
import math
import os
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import onnx
import onnx_ir as ir
import torch

from onnx_symbolics._compat import patches, pytree
from onnx_symbolics._core import (
    CPU,
    Call,
    Decision,
    Interface,
    Session,
    Snapshot,
    all_nodes,
    equal,
    gpu_of,
    kept_settings,
    providers_for,
    quiet_options,
    read_graph,
    required_inputs,
)
from onnx_symbolics._errors import ExportMismatch, UsageError, summary, warn
from onnx_symbolics.verification._compare import Tolerance
from onnx_symbolics.verification._divergence import failing_node
from onnx_symbolics.verification._dynamic_axes import Axes
from onnx_symbolics.verification._findings import Disagreement, Limit, guards_in
from onnx_symbolics.verification._other_sizes import try_other_sizes
from onnx_symbolics.verification._other_values import (
    try_other_values,
    values_that_count,
    varied_example,
)
from onnx_symbolics.verification._reference import (
    Eager,
    LeftFake,
    Reference,
    equal_results,
)
from onnx_symbolics.verification._saved_graph import SavedGraph
from onnx_symbolics.verification._trials import Progress, Trials

_MAX_NAMES = 5

_PROGRESS_LAYOUT = "Verifying {bar:20} {n}/{total} [{elapsed}] {desc}"


@dataclass
class Checks:
    """What to verify beside the example: further inputs, the tolerances and the providers."""

    more_inputs: Iterable[Any] = ()
    rtol: float | None = None
    atol: float | None = None
    # By default, those for the device that the inputs are on.
    providers: Sequence[Any] = ()

    @classmethod
    def taken_from(cls, options: dict[str, Any]) -> "Checks":
        """Remove those of `export`'s keywords that are about verification."""
        names = ("more_inputs", "rtol", "atol")
        return cls(**{name: options.pop(name) for name in names if name in options})

    def __post_init__(self) -> None:
        if isinstance(self.more_inputs, (torch.Tensor, Mapping)):
            raise TypeError("more_inputs takes a list, with one `args` for each run.")
        self.more_inputs = tuple(self.more_inputs)
        for name, limit in (("rtol", self.rtol), ("atol", self.atol)):
            if limit is not None and not 0 <= limit < math.inf:
                raise ValueError(f"{name} must be a number from 0 up, not {limit}.")


@dataclass
class Report:
    """What the graph was seen to get right, and what could not be checked."""

    checked: list[str] = field(default_factory=list)
    unchecked: list[str] = field(default_factory=list)
    # The largest difference from eager in each output, by its place in the result.
    errors: dict[str, float] = field(default_factory=dict)
    # What has to hold of the inputs, or the graph fails at run time.
    guards: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    # The least cosine similarity to eager of each output.
    cosines: dict[str, float] = field(default_factory=dict)
    # The operators that a GPU provider left to the CPU.
    _on_cpu: list[str] = field(default_factory=list, repr=False)
    _interface: Interface | None = field(default=None, repr=False)
    # Where the graph needs a guard, and how many elements each output has.
    _limits: list[Limit] = field(default_factory=list, repr=False)
    _elements: dict[str, int] = field(default_factory=dict, repr=False)
    # Those that its guards and doubts are about.
    _decisions: list[Decision] = field(default_factory=list, repr=False)
    _has_other_values_in_export: bool = field(default=False, repr=False)
    # The graph's inputs that are weights.
    _weights: dict[str, torch.Tensor] = field(default_factory=dict, repr=False)

    @property
    def warnings(self) -> list[str]:
        guards = (
            f"The graph fails at run time unless {guard}." for guard in self.guards
        )
        return [
            *guards,
            *self.notes,
            *(f"Not checked: {why}." for why in self.unchecked),
        ]

    def __str__(self) -> str:
        lines = [f"Agrees with eager on {inputs}." for inputs in self.checked]
        lines += [
            f"The largest error in {o} is {e:.2g}." for o, e in self.errors.items()
        ]
        return "\n".join(lines + self.warnings)


def _obstacle(graph: ir.Model, error: Exception) -> str | None:
    """Say why a graph that the runtime cannot load may be right all the same."""
    known = {"", "ai.onnx", "ai.onnx.ml"}
    custom = {
        f"{node.domain}::{node.op_type}"
        for node in all_nodes(graph)
        if node.domain not in known and node.op_identifier() not in graph.functions
    }
    if any(name.split("::")[0] in str(error) for name in custom):
        return (
            f"ONNX Runtime cannot run the custom operator {', '.join(sorted(custom))}"
        )
    if "official released" in str(error) or "Unsupported model IR" in str(error):
        return f"ONNX Runtime does not know opset {graph.opset_imports['']} yet"
    return None


def _examine(
    model: Any, call: Call, saved: SavedGraph, checks: Checks, report: Report
) -> None:
    graph = read_graph(saved.path)
    providers = checks.providers or providers_for(gpu_of(model, call))

    def broken(what: str, error: Exception) -> ExportMismatch:
        node = failing_node(graph.graph, saved, str(error))
        return ExportMismatch(f"{what} {node}".strip() + f"\n{summary(error)}")

    try:
        onnx.checker.check_model(saved.path, full_check=True)
    except (onnx.checker.ValidationError, onnx.shape_inference.InferenceError) as error:
        # ONNX Runtime's tools put some operators of its own in ONNX's domain.
        if not (saved.is_from_a_tool and "No Op registered" in str(error)):
            raise broken("The graph is not valid ONNX.", error) from None
    options = quiet_options()
    # Else the runtime itself quantizes weights that the graph holds as floats.
    options.add_session_config_entry("session.disable_quant_qdq", "1")
    # Its idle threads would take the cores from eager, which runs in turn with it.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    try:
        session = Session(str(saved.path), graph.graph, providers, options)
    except UsageError:
        raise
    except Exception as error:
        if obstacle := _obstacle(graph, error):
            report.unchecked.append(f"the graph's results, as {obstacle}")
            return
        raise broken("ONNX Runtime cannot load the graph.", error) from None
    if providers[0] != CPU:
        report._on_cpu = session.nodes_on(CPU)
    tolerance = Tolerance(checks.rtol, checks.atol)
    shapes = (value.shape or () for value in required_inputs(graph.graph))
    symbols = {size for shape in shapes for size in shape if not isinstance(size, int)}
    with _progress_bar(
        1 + len(list(checks.more_inputs)) + 3 * len(symbols)
    ) as progress:
        trials = Trials(
            model, call, graph, saved, session, providers, tolerance, progress
        )
        try:
            limits = _run_trials(trials, model, call, graph.graph, saved, checks)
            report._limits = (
                limits if saved.can_be_guarded else _settled(limits, trials)
            )
        except Disagreement as disagreement:
            raise disagreement.as_error() from None
    report._decisions = [x.decision for x in limits if x.decision] + trials.doubted
    report._has_other_values_in_export = trials.has_other_values_in_export
    report._interface, report._elements = trials.interface, trials.elements
    report.checked, report.errors = trials.passed, trials.errors
    report.cosines, report._weights = trials.cosines, trials.weights
    report.guards, report.notes = guards_in(graph.graph), trials.notes
    report.unchecked = trials.unchecked + _dropped_state(
        trials.reference, trials.interface, call, trials.on_example
    )


def _run_trials(
    trials: Trials,
    model: Any,
    call: Call,
    graph: ir.Graph,
    saved: SavedGraph,
    checks: Checks,
) -> list[Limit]:
    trials.start(call, is_watched=bool(Axes(graph, trials.interface, call).all))
    for index, args in enumerate(checks.more_inputs):
        trials.require(f"more_inputs[{index}]", Call.of(model, args))
    frozen = values_that_count(saved.frozen, trials.interface, call)
    example = varied_example(trials, call.copy(), frozen)
    limits = try_other_sizes(
        trials, Axes(graph, trials.interface, example), example, saved
    )
    return limits + try_other_values(
        trials, example, frozen, decides=saved.decides_by_values
    )


def _settled(limits: list[Limit], trials: Trials) -> list[Limit]:
    """Settle the limits of a graph that gets no more guards: a wrong result is an
    error, and the rest are doubts.
    """
    for limit in limits:
        if limit.disagreement and not limit.disagreement.is_loud:
            raise limit.disagreement
        trials.skip(limit.doubt, limit.line)
    return []


def examine(model: Any, call: Call, saved: SavedGraph, checks: Checks) -> Report:
    """Run every trial on a saved graph, and return the report.

    Raise `ExportMismatch` if it is wrong.
    """
    report = Report()
    try:
        with patches.LOCK, kept_settings():
            _examine(model, call, saved, checks, report)
    except LeftFake:
        report.unchecked.append(
            "the graph's results, as the export left a fake tensor in a cache outside "
            "the model, such as an lru_cache. Clear it, and call verify"
        )
    return report


def announce(report: Report) -> Report:
    """Give the report's warnings, and return it."""
    for message in report.warnings:
        warn(message)
    return report


def check(model: Any, call: Call, saved: SavedGraph, checks: Checks) -> Report:
    """Examine a saved graph, and give the report's warnings."""
    return announce(examine(model, call, saved, checks))


def verify(
    model: Any,
    args: Any,
    path: str | os.PathLike[str],
    *,
    kwargs: Mapping[str, Any] | None = None,
    more_inputs: Iterable[Any] = (),
    rtol: float | None = None,
    atol: float | None = None,
) -> Report:
    """Checks an existing file as `export` would, and raises ExportMismatch likewise.

    The report's `checked` lists the inputs that the graph got right, `errors` and `cosines`
    give each output's largest error and least cosine similarity, and `unchecked` says what could not be tried.
    """
    call = Call.of(model, args, kwargs)
    saved = SavedGraph(Path(path), is_from_a_tool=True)
    return check(model, call, saved, Checks(more_inputs, rtol, atol))


def _listed(names: list[str]) -> str:
    more = len(names) - _MAX_NAMES
    return ", ".join(names[:_MAX_NAMES]) + f" and {more} more" * (more > 0)


def _written_arguments(interface: Interface, example: Call, run: Eager) -> list[str]:
    """Return the arguments that the model writes to.

    The first is left out: that is `x /= 255` or an in-place ReLU, and no state.
    """
    results = pytree.tree_leaves(run.result)
    with contextlib.suppress(TypeError, ValueError):
        pairs = zip(interface.inputs(example), interface.inputs(run.call), strict=True)
        return [
            f"the argument {where}"
            for (_, where, before), (*_, after) in list(pairs)[1:]
            if torch.is_tensor(before)
            and not equal(before, after)
            and not any(equal(after, result) for result in results)
        ]
    return []


def _dropped_state(
    reference: Reference, interface: Interface, example: Call, first: Eager
) -> list[str]:
    """Return a warning if the model keeps state that the graph drops.

    A table that is built once and then kept is no state.
    """
    names = [write.name for write in first.writes]
    # If the second call fails, the first has left something that matters.
    with contextlib.suppress(Exception), contextlib.ExitStack() as stack:
        if names:
            stack.enter_context(reference.prepared())
            again = reference.call(example)
            between = Snapshot(reference.model, pytree.tree_leaves(example.tree))
            second = reference.call(example)
            if first.drew_random or equal_results(again.result, second.result):
                names = [write.name for write in first.writes if write.in_place]
                names += [w.name for w in between.writes() if not w.is_object]
    names = list(dict.fromkeys(names + _written_arguments(interface, example, first)))
    if not names:
        return []
    return [
        f"a second call, as the model writes to {_listed(names)}, and the graph keeps no "
        "state: each of its runs starts as the first did. To carry state along, take it "
        "as an input and return it as an output"
    ]


@contextlib.contextmanager
def _progress_bar(expected: int) -> Iterator[Progress]:
    """Show the trials on a terminal. The total grows if there are more than `expected`."""
    if not (sys.stderr and sys.stderr.isatty()):
        yield lambda label: None
        return
    from tqdm import tqdm  # type: ignore[import-untyped]

    with tqdm(total=expected, leave=False, bar_format=_PROGRESS_LAYOUT) as bar:

        def begin(label: str) -> None:
            bar.n += bool(bar.desc)
            bar.total = max(bar.total, bar.n + 1)
            bar.set_description_str(label)

        yield begin
