"""The test matrix: cells, the pytest plugin, the reports and the plan of CI's jobs."""

from onnx_symbolics.matrix._cases import CaseError, stock_fails
from onnx_symbolics.matrix._cells import EXPORTERS, OPTIONS, Selection
from onnx_symbolics.matrix._plan import CONFIG_FILE, SCOPES, Config, Plan
from onnx_symbolics.matrix._reports import RESULTS_FILE, publish
from onnx_symbolics.matrix._results import Results, merge

__all__ = [
    "CONFIG_FILE",
    "CaseError",
    "Config",
    "EXPORTERS",
    "OPTIONS",
    "Plan",
    "RESULTS_FILE",
    "Results",
    "SCOPES",
    "Selection",
    "merge",
    "publish",
    "stock_fails",
]
