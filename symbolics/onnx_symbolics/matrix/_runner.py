"""What a test gets in each cell: an export with the cell's settings, verified."""

import collections
import contextlib
import copy
import functools
import warnings
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import onnx_ir as ir
import torch

from onnx_symbolics._compat import stock_dynamo
from onnx_symbolics._core import (
    CPU,
    CUDA,
    Call,
    Session,
    as_module,
    cuda_clash,
    read_graph,
)
from onnx_symbolics._errors import ExportMismatch, UsageError
from onnx_symbolics._export import export_checked
from onnx_symbolics.exporters import exporter_for, run_stock
from onnx_symbolics.matrix._cells import Cell
from onnx_symbolics.verification import Checks, Report, SavedGraph, check

_PROVIDERS: dict[str, list[Any]] = {"cpu": [CPU], "cuda": [CUDA, CPU]}


def _start_runtime(opset: int, provider: str) -> None:
    x = ir.val("x", ir.DataType.FLOAT, [1])
    y = ir.val("y", ir.DataType.FLOAT, [1])
    nodes = [ir.node("Relu", [x], outputs=[y])]
    graph = ir.Graph([x], [y], nodes=nodes, opset_imports={"": opset})
    model = ir.to_proto(ir.Model(graph, ir_version=10)).SerializeToString()
    with warnings.catch_warnings(action="ignore"):
        Session(model, graph, _PROVIDERS[provider]).run({"x": torch.ones(1)})


@functools.cache
def highest_dynamo_opset() -> int:
    """Return the highest opset that torch writes and ONNX Runtime loads."""
    for opset in range(stock_dynamo.MAX_OPSET, 18, -1):
        with contextlib.suppress(Exception):
            _start_runtime(opset, "cpu")
            return opset
    return 18


@functools.cache
def obstacle(device: str, provider: str) -> str | None:
    """Say why a cell cannot run on this machine."""
    causes = []
    if device == "cuda" and not torch.cuda.is_available():
        lack = "finds no GPU" if torch.version.cuda else "is built without CUDA"
        causes.append(f"torch {torch.__version__} {lack}.")
    try:
        _start_runtime(18, provider)
    except UsageError as error:
        causes.append(str(error))
    else:
        causes += filter(None, [cuda_clash()] if provider == "cuda" else [])
    return " ".join(["The cell cannot run here.", *causes]) if causes else None


class CellRunner:
    """The `onnx_cell` fixture."""

    def __init__(self, cell: Cell, folder: Path, note: Callable[[str], None]) -> None:
        self.exporter, self.opset = cell.exporter, cell.opset
        self.device, self.stock = cell.device, cell.stock
        self._provider, self._folder, self._note = cell.provider, folder, note
        self._count = 0

    def _placed(self, model: Any) -> Any:
        if isinstance(model, torch.export.ExportedProgram):
            if self.exporter != "dynamo":
                raise UsageError("Only dynamo exports an ExportedProgram.")
            from torch.export.passes import move_to_device_pass

            return model if self.device == "cpu" else move_to_device_pass(model, "cuda")
        if not isinstance(model, (torch.nn.Module, torch.jit.ScriptFunction)):
            return as_module(model)
        if isinstance(model, torch.nn.Module) and self.device == "cuda":
            return copy.deepcopy(model).cuda()
        return model

    def check(
        self,
        model: Any,
        args: Any = (),
        *,
        kwargs: dict[str, Any] | None = None,
        more_inputs: Iterable[Any] = (),
        rtol: float | None = None,
        atol: float | None = None,
        **options: Any,
    ) -> Path:
        """Exports a module or a function in this cell, verifies it, and gives the file.

        The options are those of `onnx_symbolics.export`, less the ones a cell sets.
        """
        if taken := {"dynamo", "opset_version", "verify", "f"} & set(options):
            raise TypeError(f"The cell sets `{min(taken)}`, so a test cannot.")
        model = self._placed(model)

        def placed(args: Any, kwargs: Any = None) -> Call:
            return Call.of(model, args, kwargs).map(lambda t: t.to(self.device))

        call = placed(args, kwargs)
        more = [(*c.args, c.kwargs) for c in map(placed, more_inputs)]
        checks = Checks(more, rtol, atol, _PROVIDERS[self._provider])
        options = {
            "verbose": False,
            **options,
            "dynamo": self.exporter == "dynamo",
            "opset_version": self.opset,
        }
        self._count += 1
        path = self._folder / f"model{self._count}.onnx"
        report = self._export(model, call, path, options, checks)
        if (found := read_graph(path).opset_imports.get("")) != self.opset:
            raise ExportMismatch(f"The file has opset {found}, not {self.opset}.")
        if not report or not report.checked:
            raise ExportMismatch(f"The graph was never run. {report or ''}")
        for message in report.warnings:
            self._note(message)
        if counts := collections.Counter(report._on_cpu):
            nodes = ", ".join(f"{count} {op}" for op, count in sorted(counts.items()))
            self._note(f"Fell to the CPU: {nodes}.")
        return path

    def _export(
        self,
        model: Any,
        call: Call,
        path: Path,
        options: dict[str, Any],
        checks: Checks,
    ) -> Report | None:
        if not self.stock:
            args = (*call.args, call.kwargs)
            return export_checked(model, args, path, options, checks)[1]
        fresh = call.copy()
        for ours in ("opt_in", "fixes", "name_outputs"):
            options.pop(ours, None)
        with contextlib.ExitStack() as stack:
            if self.exporter == "dynamo":
                stack.enter_context(exporter_for(dynamo=True).around_stock())
            run_stock(model, (*fresh.args, fresh.kwargs), str(path), **options)
        return check(model, call, SavedGraph(path), checks)
