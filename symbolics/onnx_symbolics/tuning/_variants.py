"""The figures of a graph's file: its size, its time, its error, and what can load it."""

import dataclasses
import math
import statistics
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import onnx
import onnx_ir as ir

from onnx_symbolics._core import (
    Call,
    Session,
    all_nodes,
    quiet_options,
    read_graph,
)
from onnx_symbolics._errors import ExportMismatch
from onnx_symbolics.verification import Checks, Report, SavedGraph, examine

# No finite error fails under this, so verification only measures it.
_ANY_ERROR = {"rtol": 0.0, "atol": 1e300}
_LEAST_ROUNDS, _MOST_ROUNDS, _SECONDS_EACH = 9, 500, 0.5
_STANDARD_DOMAINS = ("", "ai.onnx", "ai.onnx.ml")


@dataclass(frozen=True)
class Budget:
    """How far from the model each output of a graph may be, on every input that is tried."""

    max_error: float | None = None
    min_cosine: float | None = None

    def __post_init__(self) -> None:
        if self.max_error is not None and not 0 <= self.max_error < math.inf:
            raise ValueError(
                f"max_error must be a number from 0 up, not {self.max_error}."
            )
        if self.min_cosine is not None and not -1 <= self.min_cosine <= 1:
            raise ValueError(f"min_cosine must be from -1 to 1, not {self.min_cosine}.")

    def __bool__(self) -> bool:
        return self != Budget()

    def excess(self, error: float, cosine: float) -> str | None:
        if self.max_error is not None and error > self.max_error:
            return f"Its largest error is above {self.max_error:g}."
        if self.min_cosine is not None and cosine < self.min_cosine:
            return f"Its cosine similarity is below {self.min_cosine:g}."
        return None


@dataclass
class Variant:
    """One row of the table. A figure is None where it could not be measured."""

    name: str
    # In bytes, with the weights.
    size: int | None = None
    seconds: float | None = None
    # The worst, over all outputs and all inputs that were tried.
    error: float | None = None
    cosine: float | None = None
    runtimes: str | None = None
    # Why it may not be kept.
    fault: str | None = None
    # Whether that is a difference that was seen, and not only a lack of any comparison.
    _is_wrong: bool = field(default=False, repr=False)
    _path: Path = field(default=Path(), repr=False)
    _report: Report | None = field(default=None, repr=False)

    @classmethod
    def of(
        cls, name: str, path: Path, report: Report | None, budget: Budget
    ) -> "Variant":
        """Describe a file, given its verification if it has passed one."""
        graph = read_graph(path)
        variant = cls(name, _size(path, graph), runtimes=_runtimes(graph))
        variant._path, variant._report = path, report
        if report and report.errors:
            variant.error = max(report.errors.values())
            variant.cosine = min(report.cosines.values())
            variant.fault = budget.excess(variant.error, variant.cosine)
            variant._is_wrong = bool(variant.fault)
        else:
            why = report.unchecked[:1] if report else ()
            variant.fault = " ".join(
                ["No value could be compared.", *(f"Not checked: {w}." for w in why)]
            )
        return variant


def _size(path: Path, model: ir.Model) -> int:
    weights = (v.const_value for g in model.graphs() for v in g.initializers.values())
    files = {path, *(Path(w.path) for w in weights if isinstance(w, ir.ExternalTensor))}
    return sum(file.stat().st_size for file in files)


def _runtimes(model: ir.Model) -> str:
    domains = {
        node.domain
        for node in all_nodes(model)
        if node.op_identifier() not in model.functions
        if node.domain not in _STANDARD_DOMAINS
        or not onnx.defs.has(node.op_type, node.domain)
    }
    if others := sorted(d for d in domains if d and not d.startswith("com.microsoft")):
        return f"one with {', '.join(others)}"
    return (
        "ONNX Runtime" if domains else f"any with opset {model.opset_imports.get('')}"
    )


def judged(
    name: str,
    path: Path,
    model: Any,
    call: Call,
    checks: Checks,
    budget: Budget,
) -> Variant:
    """Verify a file: against the budget if there is one, and else as `export` would.

    One that differs still gets its figures, if it runs and gives the right shapes.
    """
    saved, fault = SavedGraph(path, is_from_a_tool=True), None
    measuring = dataclasses.replace(checks, **_ANY_ERROR)  # type: ignore[arg-type]
    for attempt in [measuring] if budget else [checks, measuring]:
        try:
            variant = Variant.of(
                name, path, examine(model, call, saved, attempt), budget
            )
            break
        except ExportMismatch as mismatch:
            fault = fault or str(mismatch)
    else:
        variant = Variant.of(name, path, None, budget)
    if fault:
        variant.fault, variant._is_wrong = fault, True
    return variant


def time_in_turns(
    variants: Sequence[Variant], call: Call, providers: Sequence[Any], threads: int
) -> None:
    """Set the median time of each that has run. They take turns, as a machine's speed drifts."""
    options = quiet_options()
    options.intra_op_num_threads = threads
    # Else one session's idle threads would take the cores from the next.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    runs: list[tuple[Variant, Any, list[float]]] = []
    for variant in variants:
        if variant._report and (interface := variant._report._interface):
            path = variant._path
            session = Session(str(path), read_graph(path).graph, providers, options)
            inputs = {name: value for name, _, value in interface.inputs(call)}
            runs.append((variant, session.ready(variant._report._weights | inputs), []))
    deadline = time.monotonic() + _SECONDS_EACH * len(runs)
    for count in range(_MOST_ROUNDS):
        if count >= _LEAST_ROUNDS and time.monotonic() > deadline:
            break
        for _, run, times in runs[:: -1 if count % 2 else 1]:
            start = time.perf_counter()
            run()
            times.append(time.perf_counter() - start)
    for variant, _, times in runs:
        # The first runs allocate.
        variant.seconds = statistics.median(times[2:])


def _cells(variant: Variant) -> list[str]:
    size, seconds = variant.size, variant.seconds
    figures = (
        (size and size / 1e6, "{:,.2f} MB"),
        (seconds and seconds * 1e3, "{:,.3f} ms"),
        (variant.error, "{:.2g}"),
        (variant.cosine, "{:.6f}"),
        (variant.runtimes, "{}"),
    )
    return [variant.name, *("-" if x is None else f.format(x) for x, f in figures)]


def table(variants: Sequence[Variant]) -> str:
    heading = ["Graph", "Size", "Time", "Largest error", "Cosine", "Runtimes"]
    rows = [heading, *map(_cells, variants)]
    first, *widths, _ = (max(map(len, column)) for column in zip(*rows, strict=True))
    return "\n".join(
        "  ".join([name.ljust(first), *map(str.rjust, figures, widths), runtimes])
        for name, *figures, runtimes in rows
    )
