"""The tests that `onnx-symbolics matrix` runs when it is given none."""

import pytest

from onnx_symbolics.fixes import FIXES, Case
from onnx_symbolics.matrix._cases import run_case
from onnx_symbolics.matrix._plugin import as_parameter
from onnx_symbolics.matrix._runner import CellRunner


@pytest.mark.parametrize(
    "case",
    [
        as_parameter(
            case, f"{fix.name}.{case.name}", case.min_opset if fix.every_opset else 18
        )
        for fix in FIXES
        for case in fix.cases
    ],
)
def test_fix(onnx_cell: CellRunner, case: Case) -> None:
    run_case(onnx_cell, case)
