"""Eager PyTorch against ONNX Runtime, and where they first part."""

__all__: list[str] = []
