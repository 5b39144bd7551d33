"""Runs the case of a fix in a cell."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from onnx_symbolics._errors import causes
from onnx_symbolics.matrix._cells import Cell

# pytest loads this folder in every run, so it may not import torch.
if TYPE_CHECKING:
    from onnx_symbolics.fixes import Case, Fix
    from onnx_symbolics.matrix._runner import CellRunner


def run_case(runner: "CellRunner", fix: "Fix", case: "Case") -> None:
    model = case.model().eval() if isinstance(case.model, type) else case.model
    options: dict[str, Any] = {"more_inputs": case.more_inputs}
    if case.dynamic:
        names = [f"input{index}" for index in range(len(case.args))]
        axes = {axis: f"axis{axis}" for axis in case.dynamic}
        options |= {"input_names": names, "dynamic_axes": dict.fromkeys(names, axes)}
    try:
        runner.check(model, (*case.args, {}), **options)
    except Exception as error:
        if not case.refusal or not any(case.refusal in str(c) for c in causes(error)):
            raise
    else:
        if case.refusal:
            raise AssertionError(f"It should have been refused: {case.refusal}")


def stock_fails(fix: "Fix", case: "Case", exporter: str, folder: Path) -> bool:
    from onnx_symbolics.matrix._runner import CellRunner

    cell = Cell("cpu", "cpu", exporter, 18, stock=True)
    try:
        run_case(CellRunner(cell, folder, lambda note: None), fix, case)
    except Exception:
        return True
    return False
