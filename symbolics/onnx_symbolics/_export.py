"""`export`, and `patched`, which sends `torch.onnx.export` to it."""

import contextlib
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import torch

from onnx_symbolics._compat import patches
from onnx_symbolics._core import Destination, kept_settings, staged
from onnx_symbolics._errors import (
    summary,
    warn,
)
from onnx_symbolics._fallback import is_on_purpose, stocks_verified_graph
from onnx_symbolics._retries import note_unreached_code, write_past_decisions
from onnx_symbolics.exporters import Request, observers_stopped, redirected
from onnx_symbolics.fixes import Fix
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
    fixes: Iterable[Fix] = (),
    name_outputs: bool = False,
    **options: Any,
) -> torch.onnx.ONNXProgram | None:
    """`torch.onnx.export`, with its arguments and its result, and with the fixes.

    With `verify`, the graph runs in ONNX Runtime against eager PyTorch: on `args`, on
    each of `more_inputs`, and at other sizes of each dynamic axis. If they differ by
    more than `atol + rtol * |eager|`, this raises ExportMismatch and writes nothing.
    `opt_in=["size-branches"]` keeps both sides of each decision by a size, which is
    otherwise done where verification shows a need. With `stock_fallback`, stock's
    graph is written, with a warning, where ours fails and stock's verifies. `fixes`
    are your own. With `name_outputs`, each output that `output_names` leaves out is
    named after its place in the result.
    """
    options |= {"opt_in": opt_in, "fixes": fixes, "name_outputs": name_outputs}
    checks = Checks(more_inputs, rtol, atol)
    if not verify and (checks.more_inputs or rtol is not None or atol is not None):
        warn("more_inputs, rtol and atol have no effect with verify=False.")
    return export_checked(
        model, args, f, options, checks if verify else None, stock_fallback
    )[0]


def export_with_options(
    model: Any, args: Any, destination: Destination, options: Mapping[str, Any]
) -> Report | None:
    """Export with all keywords of `export` in one mapping, and return the report."""
    options = dict(options)
    checks, is_verified = Checks.taken_from(options), options.pop("verify", True)
    fallback = options.pop("stock_fallback", True)
    return export_checked(
        model, args, destination, options, checks if is_verified else None, fallback
    )[1]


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
            program, report = write_past_decisions(request, path, destination, checks)
        except Exception as error:
            # Stock would heed neither.
            is_only_ours = request.fixes or request.names_outputs
            if not stock_fallback or is_only_ours or is_on_purpose(error):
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
        note_unreached_code(request.both_sides, report)
        return program, report and announce(report)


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
