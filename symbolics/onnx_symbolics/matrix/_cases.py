"""Runs the case of a fix in a cell, and judges whether stock fails it."""

import traceback
from pathlib import Path
from typing import TYPE_CHECKING, Any

from onnx_symbolics._errors import ExportMismatch, causes, summary
from onnx_symbolics.matrix._cells import Cell

# pytest loads this folder in every run, so it may not import torch.
if TYPE_CHECKING:
    from onnx_symbolics.fixes import Case, Fix
    from onnx_symbolics.matrix._runner import CellRunner

# These folders hold our code that runs inside an export by stock.
_HARNESS = [Path(__file__).parents[1] / name for name in ("exporters", "_compat")]
_FAULTS_OF_THE_MACHINE = (ImportError, OSError, MemoryError)


class CaseError(Exception):
    """A case could not be judged, for a reason that is not stock's fault."""


def _model_of(case: "Case") -> Any:
    return case.model().eval() if isinstance(case.model, type) else case.model


def _export_and_verify(runner: "CellRunner", case: "Case", **options: Any) -> None:
    options["more_inputs"] = case.more_inputs
    if case.dynamic:
        names = [f"input{index}" for index in range(len(case.args))]
        axes = {axis: f"axis{axis}" for axis in case.dynamic}
        options |= {"input_names": names, "dynamic_axes": dict.fromkeys(names, axes)}
    runner.check(_model_of(case), (*case.args, {}), **options)


def _is_the_expected_refusal(case: "Case", error: Exception) -> bool:
    words = case.refusal
    return words is not None and any(words in str(cause) for cause in causes(error))


def run_case(runner: "CellRunner", case: "Case", **options: Any) -> None:
    """Raise unless the case verifies in the cell, or is refused as it expects."""
    try:
        _export_and_verify(runner, case, **options)
    except Exception as error:
        if not _is_the_expected_refusal(case, error):
            raise
    else:
        if case.refusal:
            raise AssertionError(f"It should have been refused: {case.refusal}")


def _run_in_eager(case: "Case") -> None:
    from onnx_symbolics._core import Call
    from onnx_symbolics.verification import Reference

    model = _model_of(case)
    for args in ((*case.args, {}), *case.more_inputs):
        call = Call.of(model, args)
        Reference(model, call).run(call)


def _is_stocks_refusal(error: Exception) -> bool:
    """Return whether stock's exporter raised it, through no fault of ours or the machine's."""
    from onnx_symbolics.exporters import run_stock

    frames = traceback.walk_tb(error.__traceback__)
    if not any(frame.f_code is run_stock.__code__ for frame, _ in frames):
        return False
    for cause in causes(error):
        last = traceback.extract_tb(cause.__traceback__)[-1:]
        is_ours = any(
            Path(f.filename).is_relative_to(h) for f in last for h in _HARNESS
        )
        if is_ours or isinstance(cause, _FAULTS_OF_THE_MACHINE):
            return False
    return True


def stock_fails(fix: "Fix", case: "Case", exporter: str, folder: Path) -> bool:
    """Return whether plain `torch.onnx.export` gets the case wrong, at opset 18.

    It does if its exporter refuses the model, if the graph is invalid or does not load
    or run, or if the graph disagrees with eager. Any other failure raises CaseError.
    """
    from onnx_symbolics.matrix._runner import CellRunner

    name = f"{fix.name}.{case.name}"
    try:
        # An exporter runs the model too, and its error would pass for a refusal. Only a
        # case that expects to be refused may be one that eager rejects.
        if not case.refusal:
            _run_in_eager(case)
    except Exception as error:
        raise CaseError(f"{name} fails in eager PyTorch. {summary(error)}") from error
    cell = Cell("cpu", "cpu", exporter, 18, stock=True)
    try:
        _export_and_verify(CellRunner(cell, folder, lambda note: None), case)
    except ExportMismatch:
        return True
    except Exception as error:
        if _is_stocks_refusal(error):
            return not _is_the_expected_refusal(case, error)
        raise CaseError(
            f"{name} could not be checked under {exporter}. {summary(error)}"
        ) from error
    return False
