"""How the fixes reach each of torch's exporters. Neither is imported until it is used."""

from onnx_symbolics.exporters._guards import add_guards
from onnx_symbolics.exporters._io_names import IOPaths
from onnx_symbolics.exporters._named_tensors import refuse_if_used
from onnx_symbolics.exporters._observers import at_fixed_scales, observers_stopped
from onnx_symbolics.exporters._request import Exported, OnlyTorchScript, Request
from onnx_symbolics.exporters._select import exporter_for
from onnx_symbolics.exporters._stock import redirected, run_stock

__all__ = [
    "Exported",
    "IOPaths",
    "OnlyTorchScript",
    "Request",
    "add_guards",
    "at_fixed_scales",
    "exporter_for",
    "observers_stopped",
    "redirected",
    "refuse_if_used",
    "run_stock",
]
