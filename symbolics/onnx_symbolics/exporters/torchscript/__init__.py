"""torch's older exporter, which `dynamo=False` selects, with the fixes in place."""

from onnx_symbolics.exporters.torchscript._export import TORCHSCRIPT

__all__ = ["TORCHSCRIPT"]
