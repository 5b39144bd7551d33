"""Imports the exporter that an export asks for, and not the other."""

from onnx_symbolics.exporters._request import Exporter


def exporter_for(*, dynamo: bool) -> Exporter:
    """Import and return the dynamo exporter, or else TorchScript's."""
    if dynamo:
        from onnx_symbolics.exporters.dynamo import DYNAMO

        return DYNAMO
    from onnx_symbolics.exporters.torchscript import TORCHSCRIPT

    return TORCHSCRIPT
