"""Exports again where a decision in the model's Python has stood in the way."""

import contextlib
import copy
import dataclasses
import sys
from collections.abc import Callable
from pathlib import Path

from onnx_symbolics._compat import patches
from onnx_symbolics._core import (
    Destination,
    Unsupported,
    is_installed,
    is_users,
    staged,
)
from onnx_symbolics._errors import ExportMismatch, ExportWarning
from onnx_symbolics._writing import Written, write
from onnx_symbolics.exporters import Request
from onnx_symbolics.exporters.size_branches import Scope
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
        scope = request.both_sides.with_files_like(error._decision)
        # Without its traceback, which would keep the first graph in memory.
        first = copy.copy(error)
    try:
        wider = dataclasses.replace(request, both_sides=scope)
        return _with_both_sides(wider, path, destination, checks)
    except ExportWarning:
        raise
    except Exception as error:
        # An error of another kind says less of the model than of this attempt.
        is_further = isinstance(error, type(first)) and (
            isinstance(error, ExportMismatch) or error._decision
        )
        raise (error if is_further else first) from None


def _last_resort(
    request: Request, checks: Checks, error: ExportMismatch | Unsupported
) -> tuple[Request, Checks] | None:
    """Return another way to export, where one If cannot hold both sides of a size's decision."""
    if not (decision := error._decision) or decision.is_by_value:
        return None
    if not decision.call:
        # The number may only choose how to compute, as for the order of an einsum.
        is_new = request.dynamo and isinstance(error, Unsupported)
        return (
            (dataclasses.replace(request, unchecked_numbers=True), checks)
            if is_new
            else None
        )
    # The other side often serves every size, as when it pads by an amount that may be 0.
    request.both_sides.reached.add(decision.line)
    example = (*request.call.args, request.call.kwargs)
    return (
        dataclasses.replace(request, call=decision.call),
        dataclasses.replace(checks, more_inputs=(*checks.more_inputs, example)),
    )


def _in_any_way(
    request: Request, path: Path, destination: Destination, checks: Checks | None
) -> tuple[Request, Checks | None, Written]:
    try:
        request, written = _with_both_sides(request, path, destination, checks)
        return request, checks, written
    except (ExportMismatch, Unsupported) as error:
        if not checks or not (other := _last_resort(request, checks, error)):
            raise
        first = copy.copy(error)
    try:
        request, written = _with_both_sides(other[0], path, destination, other[1])
    except Exception:
        raise first from None
    return request, other[1], written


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
        if not scope.covers(decision):
            scope = scope.with_line(decision)
    if scope is request.both_sides:
        return program, report
    wider = dataclasses.replace(request, both_sides=scope)
    return _if_better(
        (program, report),
        path,
        lambda aside: write(wider, aside, destination, checks),
        lambda report: len(report.warnings),
    )


def write_past_decisions(
    request: Request, path: Path, destination: Destination, checks: Checks | None
) -> Written:
    """Write the graph at `path`, with both sides of each decision that needs them.

    Where a library gives other values in an export, its usual code is tried instead.
    """
    program, report = _past_guards(request, path, destination, checks)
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
            lambda aside: _past_guards(request, aside, destination, checks),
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
