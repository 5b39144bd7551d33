"""The safety net: stock's graph, where ours fails and stock's verifies."""

import contextlib
import copy
import dataclasses
from pathlib import Path
from typing import Any

import onnx_ir as ir
import torch

from onnx_symbolics._errors import ExportWarning, UsageError, causes
from onnx_symbolics._interface import Interface
from onnx_symbolics._runtime import read_graph
from onnx_symbolics._staging import Destination, is_file
from onnx_symbolics._state import preserved
from onnx_symbolics._unsupported import NoTranslation, Unsupported
from onnx_symbolics.exporters import _dynamic_shapes
from onnx_symbolics.exporters._dynamo_tables import reused_tables
from onnx_symbolics.exporters._entry import Request, run_stock
from onnx_symbolics.exporters._frozen_values import frozen_values
from onnx_symbolics.exporters._guards import frozen_sizes, guards_of
from onnx_symbolics.exporters._names import Places
from onnx_symbolics.exporters._torch import pytree
from onnx_symbolics.exporters._tracer import names_as_in_stock
from onnx_symbolics.verification._artifact import Artifact
from onnx_symbolics.verification._verify import Checks, Report, examine


def is_on_purpose(error: Exception) -> bool:
    """A missing translation is not: stock may have one that a fix has hidden."""
    return any(
        isinstance(cause, (Unsupported, UsageError, ExportWarning))
        and not isinstance(cause, NoTranslation)
        for cause in causes(error)
    )


def _as_asked(request: Request, interface: Interface) -> Interface:
    """With what the options say and stock's file does not, lest less be checked."""
    model, call, options = request.model, request.call, request.options
    if not request.dynamo:
        mode = options.get("training", torch.onnx.TrainingMode.EVAL)
        return dataclasses.replace(
            interface,
            forced_eval=mode == torch.onnx.TrainingMode.EVAL,
            forced_training=mode == torch.onnx.TrainingMode.TRAINING,
        )
    inputs = [(name, value) for name, _, value in interface.inputs(call)]
    ranges: list[tuple[str, int, int, int | None]] = [
        (name, axis % value.dim(), 0, None)
        for name, value in inputs
        for axis in (options.get("dynamic_axes") or {}).get(name, ())
    ]
    if options.get("dynamic_shapes") and isinstance(model, torch.nn.Module):
        shapes = _dynamic_shapes.by_argument(model, call, options["dynamic_shapes"])
        leaves = pytree.tree_leaves(call.tree)
        declared = _dynamic_shapes.declared(model, call, shapes, leaves)
        ranges = [
            (name, *found)
            for leaf, axes in zip(leaves, declared, strict=True)
            for name, value in inputs
            if value is leaf
            for found in axes
        ]
    return dataclasses.replace(interface, ranges=ranges)


def _takes_the_names(request: Request) -> bool:
    """Whether stock, which deals names out in order, gives each to the right input."""
    names = list(request.options.get("input_names") or ())
    call = request.call
    if not request.dynamo:
        call = call.in_signature_order(request.model)
    places = Places.of_call(request.model, call, (torch.Tensor,))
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
    with contextlib.ExitStack() as stack:
        enter = stack.enter_context
        # Stock leaves this off when tracing fails.
        stack.callback(
            torch.set_autocast_cache_enabled, torch.is_autocast_cache_enabled()
        )
        enter(preserved(model, pytree.tree_leaves(call.tree)))
        enter(reused_tables() if request.dynamo else names_as_in_stock())
        frozen = enter(frozen_sizes() if request.dynamo else frozen_values(model, call))
        args = (*call.args, call.kwargs)
        program = run_stock(model, args, str(path), dynamo=request.dynamo, **options)
    graph = read_graph(path)
    if options.get("opset_version") not in (None, graph.opset_imports.get("")):
        return None
    artifact = Artifact(
        path,
        guards=guards_of(program) if program else (),
        frozen=frozen,
        complete=lambda interface: _as_asked(request, interface),
    )
    report = examine(model, request.call, artifact, checks)
    if not report.checked or not report._interface:
        return None
    for kept in (graph, *([program.model] if program else [])):
        report._interface.store(kept)
    ir.save(graph, path, format="protobuf")
    return program, report


def stocks_verified_graph(
    request: Request, path: Path, destination: Destination, checks: Checks
) -> tuple[torch.onnx.ONNXProgram | None, Report] | None:
    """Writes it at `path`, in the place of all that is in that folder."""
    for file in path.parent.iterdir():
        file.unlink()
    try:
        return _export(request, path, destination, checks)
    except Exception:
        return None
