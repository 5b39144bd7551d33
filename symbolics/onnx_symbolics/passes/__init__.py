"""Passes over an ONNX graph, for faults that are not about one operator."""

__all__: list[str] = []
