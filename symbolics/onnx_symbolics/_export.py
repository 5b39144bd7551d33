"""`export`, and `patched`, which sends `torch.onnx.export` to it."""

import contextlib
import threading
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import torch

from onnx_symbolics._call import Call
from onnx_symbolics._errors import causes, warn
from onnx_symbolics._staging import Destination, staged
from onnx_symbolics._state import preserved
from onnx_symbolics._unsupported import Unsupported
from onnx_symbolics.exporters import _dynamo, _named_tensors, _torchscript
from onnx_symbolics.exporters._entry import Request, redirected
from onnx_symbolics.exporters._torch import has_data, pytree
from onnx_symbolics.passes._kernels import cast_around_missing_kernels
from onnx_symbolics.passes.opsets import keeping_opset, opset_to_write, set_opset
from onnx_symbolics.verification._verify import Checks, Report, check

# An export swaps functions inside torch, so only one runs at a time.
_EXPORTING = threading.RLock()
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
    **options: Any,
) -> torch.onnx.ONNXProgram | None:
    """`torch.onnx.export`, with its arguments and its result, and with the fixes.

    With `verify`, the graph runs in ONNX Runtime against eager PyTorch: on `args`, on
    each of `more_inputs`, and at other sizes of each dynamic axis. If they differ by
    more than `atol + rtol * |eager|`, this raises ExportMismatch and writes nothing.
    `opt_in` names optional fixes, which cost run time.
    """
    options["opt_in"] = opt_in
    checks = Checks(more_inputs, rtol, atol)
    if not verify and (checks.more_inputs or rtol is not None or atol is not None):
        warn("more_inputs, rtol and atol have no effect with verify=False.")
    return export_checked(model, args, f, options, checks if verify else None)[0]


def export_checked(
    model: Any,
    args: Any,
    destination: Destination,
    options: Mapping[str, Any],
    checks: Checks | None,
) -> tuple[torch.onnx.ONNXProgram | None, Report | None]:
    if not isinstance(model, _MODELS):
        raise TypeError(
            f"The model must be a torch.nn.Module, scripted code or an ExportedProgram, "
            f"not {type(model).__name__}."
        )
    request = Request.of(model, args, options)
    exporter = _dynamo if request.dynamo else _torchscript
    if destination is None and not request.dynamo:
        raise ValueError("With dynamo=False, `f` must say where to write the graph.")
    opset = request.options.get("opset_version")
    if request.dynamo:
        request.options["opset_version"] = opset_to_write(opset)
    with _EXPORTING, staged(destination) as path, contextlib.ExitStack() as scratch:
        with preserved(model), _explained(model, request.call):
            exported = exporter.export(request, scratch)
        set_opset(exported.model, opset)
        cast_around_missing_kernels(exported.model, request.call.is_on_gpu)
        if program := exported.program:
            program.optimize = keeping_opset(program.model)(program.optimize)
        if destination is not None:
            exported.save(path, destination)
        report = None
        if checks and not _holds_data(model, request.call):
            warn("Not checked: the graph, as the model or its inputs hold no data.")
        elif checks:
            saved = path if destination is not None else None
            report = check(model, request.call, exported.artifact(saved), checks)
    return exported.program, report


def _holds_data(model: Any, call: Call) -> bool:
    """False for a model on the meta device, or made of fake tensors."""
    weights = model.parameters() if hasattr(model, "parameters") else ()
    leaves = [*weights, *pytree.tree_leaves(call.tree)]
    return all(has_data(leaf) for leaf in leaves if isinstance(leaf, torch.Tensor))


@contextlib.contextmanager
def _explained(model: Any, call: Call) -> Iterator[None]:
    """Raises our own refusals bare, without the layers that the exporters add."""
    try:
        yield
    except Exception as error:
        for cause in causes(error):
            if isinstance(cause, Unsupported):
                raise cause from None
        _named_tensors.refuse_if_used(model, call, error)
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
