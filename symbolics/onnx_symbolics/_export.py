"""`export`, and `patched`, which sends `torch.onnx.export` to it."""

import contextlib
import dataclasses
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import torch

from onnx_symbolics._compat import patches
from onnx_symbolics._core import Destination, kept_settings, staged
from onnx_symbolics._errors import (
    ExportMismatch,
    ExportWarning,
    summary,
    warn,
)
from onnx_symbolics._fallback import is_on_purpose, stocks_verified_graph
from onnx_symbolics._writing import Written, write
from onnx_symbolics.exporters import Request, observers_stopped, redirected
from onnx_symbolics.exporters.size_branches import Scope
from onnx_symbolics.verification import Checks, Report, announce

_MODELS = (torch.nn.Module, torch.jit.ScriptFunction, torch.export.ExportedProgram)


def export(
    model: Any,
    args: Any = (),
    f: Destination = None,
    *,
    verify: bool = True,
    more_inputs: Iterable[Any] = (),
    rtol: float | None = None,
    atol: float | None = None,
    opt_in: Iterable[str] = (),
    stock_fallback: bool = True,
    **options: Any,
) -> torch.onnx.ONNXProgram | None:
    """`torch.onnx.export`, with its arguments and its result, and with the fixes.

    With `verify`, the graph runs in ONNX Runtime against eager PyTorch: on `args`, on
    each of `more_inputs`, and at other sizes of each dynamic axis. If they differ by
    more than `atol + rtol * |eager|`, this raises ExportMismatch and writes nothing.
    `opt_in=["size-branches"]` keeps both sides of each decision by a size, which is
    otherwise done where verification shows a need. With `stock_fallback`, stock's
    graph is written, with a warning, where ours fails and stock's verifies.
    """
    options["opt_in"] = opt_in
    checks = Checks(more_inputs, rtol, atol)
    if not verify and (checks.more_inputs or rtol is not None or atol is not None):
        warn("more_inputs, rtol and atol have no effect with verify=False.")
    return export_checked(
        model, args, f, options, checks if verify else None, stock_fallback
    )[0]


def export_checked(
    model: Any,
    args: Any,
    destination: Destination,
    options: Mapping[str, Any],
    checks: Checks | None,
    stock_fallback: bool = False,
) -> tuple[torch.onnx.ONNXProgram | None, Report | None]:
    if not isinstance(model, _MODELS):
        raise TypeError(
            f"The model must be a torch.nn.Module, scripted code or an ExportedProgram, "
            f"not {type(model).__name__}."
        )
    request = Request.of(model, args, options)
    if destination is None and not request.dynamo:
        raise ValueError("With dynamo=False, `f` must say where to write the graph.")
    with (
        patches.LOCK,
        kept_settings(),
        staged(destination) as path,
        observers_stopped(model),
    ):
        try:
            program, report = _write_past_guards(request, path, destination, checks)
        except Exception as error:
            if not stock_fallback or is_on_purpose(error):
                raise
            found = stocks_verified_graph(
                request, path, destination, checks or Checks()
            )
            if found is None:
                raise
            program, report = found
            warn(
                "A fix of onnx_symbolics is at fault, so this is torch.onnx.export's own "
                f"graph, which verifies. Please report the fault. {summary(error)}"
            )
        _note_unreached_code(request.both_sides, report)
        return program, report and announce(report)


def _write_past_mismatches(
    request: Request, path: Path, destination: Destination, checks: Checks | None
) -> tuple[Request, Written]:
    """Where the graph is wrong across a decision by a size, export with both sides."""
    try:
        return request, write(request, path, destination, checks)
    except ExportMismatch as mismatch:
        if not mismatch._decision or request.both_sides.has_file(
            mismatch._decision[0].path
        ):
            raise
        scope = request.both_sides.with_files_like(*mismatch._decision)
        # Its traceback would keep the first graph in memory.
        first = ExportMismatch(*mismatch.args)
    try:
        wider = dataclasses.replace(request, both_sides=scope)
        return _write_past_mismatches(wider, path, destination, checks)
    except (ExportMismatch, ExportWarning):
        raise
    except Exception:
        raise first from None


def _write_past_guards(
    request: Request, path: Path, destination: Destination, checks: Checks | None
) -> Written:
    """A right result is better than a guard, so try both sides where one was seen wrong."""
    request, (program, report) = _write_past_mismatches(
        request, path, destination, checks
    )
    scope = request.both_sides
    for limit in report._limits if report else ():
        wrong = limit.disagreement
        if wrong and wrong.deciding and not scope.has_file(wrong.deciding.path):
            scope = scope.with_line(wrong.deciding, wrong.call)
    if report and scope is not request.both_sides:
        wider = dataclasses.replace(request, both_sides=scope)
        with contextlib.suppress(Exception), staged(path) as aside:
            other, better = write(wider, aside, destination, checks)
            if not better or len(better.warnings) >= len(report.warnings):
                raise ExportMismatch("It is no better.")
            program, report = other, better
    return program, report


def _note_unreached_code(scope: Scope, report: Report | None) -> None:
    if report and scope.reached and not (scope.has_installed and scope.has_own):
        first, *others = sorted(scope.reached)
        report.notes.append(
            "To keep both sides of the model's decisions by a size, the export ran code that "
            f"the example does not reach, at {first}"
            + f" and {len(others)} more" * bool(others)
            + '. Pass opt_in=["size-branches"] to ask for that from the start.'
        )


@contextlib.contextmanager
def patched(*, verify: bool = False) -> Iterator[None]:
    """Within this block, `torch.onnx.export` applies the fixes, however it was imported.

    With `verify`, each export is verified too, whatever its caller asks for.
    """

    def ours(model: Any, args: Any, f: Destination, **options: Any) -> Any:
        asked = options.pop("verify", False)
        return export(model, args, f, verify=verify or asked, **options)

    with redirected(ours):
        yield
