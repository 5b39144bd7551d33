"""Exports again where a decision in the model's Python has stood in the way."""

import contextlib
import copy
import sys
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from onnx_symbolics._compat import patches
from onnx_symbolics._core import (
    Destination,
    FixedSize,
    NoTranslation,
    Unsupported,
    functions_unscripted,
    is_installed,
    is_users,
    runs_in_eager,
    staged,
)
from onnx_symbolics._errors import ExportMismatch, ExportWarning
from onnx_symbolics._writing import Written, write
from onnx_symbolics.exporters import Request
from onnx_symbolics.exporters.size_branches import Scope, is_in_a_loop
from onnx_symbolics.verification import Checks, Report


def _with_both_sides(
    request: Request, path: Path, destination: Destination, checks: Checks | None
) -> tuple[Request, Written]:
    """Where a decision makes the graph wrong or impossible, export with both sides."""
    try:
        return request, write(request, path, destination, checks)
    except (ExportMismatch, Unsupported) as error:
        if not error._decision or request.both_sides.covers(error._decision):
            raise
        if error._decision.is_by_value and request.example_sides is not None:
            # Both sides have been tried by then.
            raise
        scope = request.both_sides.with_files_like(error._decision)
        # Without its traceback, which would keep the first graph in memory.
        first = copy.copy(error)
    try:
        wider = replace(request, both_sides=scope)
        return _with_both_sides(wider, path, destination, checks)
    except ExportWarning:
        raise
    except Exception as error:
        # An error of another kind says less of the model than of this attempt.
        is_further = (
            isinstance(error, ExportMismatch)
            if isinstance(first, ExportMismatch)
            else getattr(error, "_decision", None)
        )
        raise (error if is_further else first) from None


def _other_ways(
    request: Request, checks: Checks, error: ExportMismatch | Unsupported
) -> Iterator[tuple[Request, Checks]]:
    """Yield what is left to try where both sides of a decision have not helped."""
    scope, decision = request.both_sides, error._decision
    if not decision:
        is_fixed = isinstance(error, ExportMismatch | FixedSize)
        if is_fixed and request.has_dynamic_sizes and not scope:
            # Python can take a size or a value in ways that no watch sees.
            whole = replace(scope, has_installed=True, has_own=True, has_values=True)
            yield replace(request, both_sides=whole), checks
        return
    if is_in_a_loop(decision.line) and decision.line not in scope.loops:
        yield replace(request, both_sides=scope.with_loops_at(decision)), checks
    if decision.is_by_value and request.dynamo and request.example_sides is None:
        yield replace(request, example_sides=[]), checks
    if decision.is_by_value or scope.loops:
        return
    if decision.call:
        # The other side often serves every size, as when it pads by an amount that may be 0.
        scope.reached.add(decision.line)
        example = (*request.call.args, request.call.kwargs)
        yield (
            replace(request, call=decision.call),
            replace(checks, more_inputs=(*checks.more_inputs, example)),
        )
    elif request.dynamo and isinstance(error, Unsupported):
        # The number may only choose how to compute, as for the order of an einsum.
        yield replace(request, unchecked_numbers=True), checks


def _in_any_way(
    request: Request, path: Path, destination: Destination, checks: Checks | None
) -> tuple[Request, Checks | None, Written]:
    try:
        request, written = _with_both_sides(request, path, destination, checks)
        return request, checks, written
    except (ExportMismatch, Unsupported) as error:
        first = copy.copy(error)
    for other, stricter in _other_ways(request, checks, first) if checks else ():
        with contextlib.suppress(Exception):
            if other.both_sides.loops:
                # The model may have more loops.
                return _in_any_way(other, path, destination, stricter)
            other, written = _with_both_sides(other, path, destination, stricter)
            return other, stricter, written
    raise first


def _if_better(
    written: Written,
    path: Path,
    again: Callable[[Path], Written],
    faults: Callable[[Report], int],
) -> Written:
    """Export again beside the path, and keep that graph if it has fewer `faults`."""
    with contextlib.suppress(Exception), staged(path) as aside:
        other = again(aside)
        if not (other[1] and written[1] and faults(other[1]) < faults(written[1])):
            raise ExportMismatch("It is no better.")
        written = other
    return written


def _past_guards(
    request: Request, path: Path, destination: Destination, checks: Checks | None
) -> Written:
    """A right result is better than a guard or a doubt, so try both sides for those too."""
    request, checks, (program, report) = _in_any_way(request, path, destination, checks)
    scope = request.both_sides
    for decision in report._decisions if report else ():
        is_settled = decision.is_by_value and request.example_sides is not None
        if not scope.covers(decision) and not is_settled:
            scope = scope.with_line(decision)
    if scope is request.both_sides:
        return program, report
    wider = replace(request, both_sides=scope)
    return _if_better(
        (program, report),
        path,
        lambda aside: write(wider, aside, destination, checks),
        lambda report: len(report.warnings),
    )


def _calls_a_script(request: Request) -> bool:
    scripts: list[object] = []
    with functions_unscripted(scripts):
        runs_in_eager(request.model, request.call)
    return bool(scripts)


def _past_scripts(
    request: Request, path: Path, destination: Destination, checks: Checks | None
) -> Written:
    """Where TorchScript cannot export a scripted function, trace its Python."""
    try:
        return _past_guards(request, path, destination, checks)
    except NoTranslation as error:
        # A trace keeps one side of each branch, which only verification would notice.
        if request.dynamo or not checks or not _calls_a_script(request):
            raise
        first = copy.copy(error)
    with contextlib.suppress(Exception), functions_unscripted([]):
        return _past_guards(request, path, destination, checks)
    raise first


def write_past_decisions(
    request: Request, path: Path, destination: Destination, checks: Checks | None
) -> Written:
    """Write the graph at `path`, with both sides of each decision that needs them.

    Where a library gives other values in an export, its usual code is tried instead.
    """
    program, report = _past_scripts(request, path, destination, checks)
    if not (report and report._has_other_values_in_export):
        return program, report
    stock = patches.ASKS_IF_EXPORTING.current

    def is_exporting() -> bool:
        asker = sys._getframe(1).f_code.co_filename
        return not (is_users(asker) and is_installed(asker)) and bool(stock())

    with patches.ASKS_IF_EXPORTING.replaced_by(is_exporting):
        return _if_better(
            (program, report),
            path,
            lambda aside: _past_scripts(request, aside, destination, checks),
            lambda report: report._has_other_values_in_export,
        )


def note_unreached_code(scope: Scope, report: Report | None) -> None:
    """Say in the report what the retries have run, unless the user asked for that."""
    if report and scope.reached and not (scope.has_installed and scope.has_own):
        first, *others = sorted(scope.reached)
        report.notes.append(
            "To keep both sides of the model's decisions, the export ran code that "
            f"the example does not reach, at {first}"
            + f" and {len(others)} more" * bool(others)
            + '. Pass opt_in=["size-branches"] to ask for that from the start.'
        )
