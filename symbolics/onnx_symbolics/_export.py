"""`export`, and `patched`, which sends `torch.onnx.export` to it."""

import contextlib
import dataclasses
import traceback
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import onnx_ir as ir
import torch

from onnx_symbolics._compat import patches
from onnx_symbolics._compat.tensors import has_data
from onnx_symbolics._compat.typed import pytree
from onnx_symbolics._core._call import Call, runs_in_eager
from onnx_symbolics._core._errors import ExportMismatch, causes, summary, warn
from onnx_symbolics._core._garbage import fewer_collections
from onnx_symbolics._core._runtime import read_graph
from onnx_symbolics._core._settings import kept_settings
from onnx_symbolics._core._source import is_installed, raising_line
from onnx_symbolics._core._staging import Destination, empty_folder_of, staged
from onnx_symbolics._core._unsupported import NoTranslation, Unsupported
from onnx_symbolics._fallback import is_on_purpose, stocks_verified_graph
from onnx_symbolics.exporters import _named_tensors
from onnx_symbolics.exporters._observers import at_fixed_scales, observers_stopped
from onnx_symbolics.exporters._request import Exported, OnlyTorchScript, Request
from onnx_symbolics.exporters._select import exporter_for
from onnx_symbolics.exporters._stock import redirected
from onnx_symbolics.exporters.size_branches._export import with_both_sides
from onnx_symbolics.fixes._size_branches import ADVICE, SIZE_BRANCHES
from onnx_symbolics.passes._for_the_runtime import mend_for_the_runtime
from onnx_symbolics.passes.opsets import keeping_opset, opset_to_write, set_opset
from onnx_symbolics.verification._saved_graph import FrozenSize, FrozenValue
from onnx_symbolics.verification._verify import Checks, Report, announce, examine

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
    `opt_in` names the fixes that are off by default. With `stock_fallback`, stock's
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
            program, report = _write_past_libraries(request, path, destination, checks)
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
        return program, report and announce(report)


def _write_past_libraries(
    request: Request, path: Path, destination: Destination, checks: Checks | None
) -> tuple[torch.onnx.ONNXProgram | None, Report | None]:
    """A user cannot mend a library's decision by a size, so `size-branches` does."""
    try:
        return _write_by_either(request, path, destination, checks)
    except ExportMismatch as mismatch:
        if _keeps_both_sides(request) or not is_installed(mismatch._deciding_file):
            raise
        # Its traceback would keep the first graph in memory.
        first = ExportMismatch(*mismatch.args)
    empty_folder_of(path)
    request = dataclasses.replace(
        request, fixes=(*request.fixes, SIZE_BRANCHES), may_rewrite=is_installed
    )
    try:
        return _write_by_either(request, path, destination, checks)
    except ExportMismatch:
        raise
    except Exception:
        raise first from None


def _keeps_both_sides(request: Request) -> bool:
    return any(fix is SIZE_BRANCHES for fix in request.fixes)


def _write_by_either(
    request: Request, path: Path, destination: Destination, checks: Checks | None
) -> tuple[torch.onnx.ONNXProgram | None, Report | None]:
    try:
        return _write(request, path, destination, checks)
    except OnlyTorchScript as handover:
        request = handover.request
    _, report = _write(
        request, path, path if destination is None else destination, checks
    )
    model = ir.external_data.load_to_model(read_graph(path))
    return torch.onnx.ONNXProgram(model, None), report


def _write(
    request: Request, path: Path, destination: Destination, checks: Checks | None
) -> tuple[torch.onnx.ONNXProgram | None, Report | None]:
    model, call = request.model, request.call
    exporter = exporter_for(dynamo=request.dynamo)
    opset = request.options.get("opset_version")
    if request.dynamo:
        options = {**request.options, "opset_version": opset_to_write(opset)}
        request = dataclasses.replace(request, options=options)
    with fewer_collections(), contextlib.ExitStack() as scratch:
        frozen: list[FrozenValue | FrozenSize] = []

        def trace() -> Exported:
            with (
                request.preserved(),
                _explained(request),
                at_fixed_scales(model),
                exporter.watch_frozen(model, call) as found,
            ):
                exported = exporter.export(request, scratch)
            frozen[:] = found
            return exported

        if keeps_both_sides := _keeps_both_sides(request):
            exported = with_both_sides(request, exporter.sizes, trace)
        else:
            exported = trace()
        # First, since the runtime's kernels are those of an opset.
        set_opset(exported.model, opset)
        mend_for_the_runtime(exported.model, call.is_on_gpu)
        if program := exported.program:
            optimize = keeping_opset(program.model)(program.optimize)
            program.optimize = optimize  # type: ignore[method-assign]
        if destination is not None:
            exported.save(path, destination)
        if not checks:
            if keeps_both_sides:
                warn(
                    "size-branches traces each side of a decision at the example's "
                    "sizes, and with verify=False nothing checks it at its own."
                )
            return exported.program, None
        if not _holds_data(model, call):
            warn("Not checked: the graph, as the model or its inputs hold no data.")
            return exported.program, None
        saved = dataclasses.replace(
            exported.to_verify(path if destination is not None else None),
            guards=exporter.guards_of(exported.program),
            frozen=frozen,
            advice_on_branches=lambda file: (
                "" if keeps_both_sides and request.may_rewrite(file) else ADVICE
            ),
        )
        return exported.program, examine(model, call, saved, checks)


def _holds_data(model: Any, call: Call) -> bool:
    """False for a model on the meta device, or made of fake tensors."""
    weights = model.parameters() if hasattr(model, "parameters") else ()
    leaves = [*weights, *pytree.tree_leaves(call.tree)]
    return all(has_data(leaf) for leaf in leaves if isinstance(leaf, torch.Tensor))


@contextlib.contextmanager
def _explained(request: Request) -> Iterator[None]:
    """Raises our own refusals bare, without the layers that the exporters add."""
    model, call = request.model, request.call
    try:
        yield
    except Exception as error:
        for cause in causes(error):
            if isinstance(cause, Unsupported):
                cause._failure = cause.__cause__
                raise cause from None
        _named_tensors.refuse_if_used(model, call, error)
        *_, cause = causes(error)
        line = raising_line(traceback.walk_tb(cause.__traceback__))
        is_exporters = isinstance(error, RuntimeError) and not is_on_purpose(error)
        if line and is_exporters and runs_in_eager(model, call):
            raise NoTranslation(
                f"The exporter cannot trace what the model does at {line}, though eager "
                f"can. Try dynamo={not request.dynamo}, or write that line another way. "
                f"{summary(error)}"
            ) from error
        raise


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
