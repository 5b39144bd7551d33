"""torch's default exporter, which traces with torch.export, with the fixes in place."""

from onnx_symbolics.exporters.dynamo._export import DYNAMO

__all__ = ["DYNAMO"]
