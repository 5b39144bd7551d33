"""The safety net: stock's graph, where ours fails and stock's verifies."""

import contextlib
import copy
import dataclasses
from pathlib import Path
from typing import Any

import onnx_ir as ir
import torch

from onnx_symbolics._core import (
    Destination,
    NoTranslation,
    Unsupported,
    empty_folder_of,
    is_file,
    read_graph,
)
from onnx_symbolics._errors import ExportWarning, UsageError, causes
from onnx_symbolics.exporters import IOPaths, Request, exporter_for, run_stock
from onnx_symbolics.verification import Checks, Report, SavedGraph, examine


def is_on_purpose(error: Exception) -> bool:
    """Return whether we refused the model on purpose.

    A missing translation is not that: stock may have one that a fix has hidden.
    """
    return any(
        isinstance(cause, (Unsupported, UsageError, ExportWarning))
        and not isinstance(cause, NoTranslation)
        for cause in causes(error)
    )


def _takes_the_names(request: Request) -> bool:
    """Return whether stock, which deals names out in order, gives each to the right input."""
    names = list(request.options.get("input_names") or ())
    call = request.call
    if not request.dynamo:
        call = call.in_signature_order(request.model)
    places = IOPaths.of_call(request.model, call, (torch.Tensor,))
    owners = enumerate(map(places.owner, names))
    return all(owner in (None, place) for place, owner in owners)


def _export(
    request: Request, path: Path, destination: Destination, checks: Checks
) -> tuple[Any, Report] | None:
    model, call, options = request.model, request.call.copy(), dict(request.options)
    axes = options["dynamic_axes"] = copy.deepcopy(options.get("dynamic_axes"))
    # The TorchScript exporter corrupts memory on a negative axis.
    is_negative = any(axis < 0 for dims in (axes or {}).values() for axis in dims)
    if (is_negative and not request.dynamo) or not _takes_the_names(request):
        return None
    if request.dynamo and not is_file(destination):
        options["external_data"] = False
    exporter = exporter_for(dynamo=request.dynamo)
    with contextlib.ExitStack() as stack:
        enter = stack.enter_context
        enter(request.preserved())
        enter(exporter.around_stock())
        frozen = enter(exporter.watch_frozen(dataclasses.replace(request, call=call)))
        args = (*call.args, call.kwargs)
        program = run_stock(model, args, str(path), dynamo=request.dynamo, **options)
    graph = read_graph(path)
    if options.get("opset_version") not in (None, graph.opset_imports.get("")):
        return None
    saved = SavedGraph(
        path,
        assumptions=exporter.assumptions_of(program),
        frozen=frozen,
        complete=lambda interface: exporter.as_requested(request, interface),
    )
    report = examine(model, request.call, saved, checks)
    if not report.checked or not report._interface:
        return None
    for kept in (graph, *([program.model] if program else [])):
        report._interface.store(kept)
    ir.save(graph, path, format="protobuf")
    return program, report


def stocks_verified_graph(
    request: Request, path: Path, destination: Destination, checks: Checks
) -> tuple[torch.onnx.ONNXProgram | None, Report] | None:
    """Write stock's graph at `path`, in place of all in that folder.

    Return None unless it verifies.
    """
    empty_folder_of(path)
    try:
        return _export(request, path, destination, checks)
    except Exception:
        return None
