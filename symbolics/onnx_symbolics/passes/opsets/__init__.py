"""Carries a graph down to an older opset with its meaning unchanged, or refuses."""

from onnx_symbolics.passes.opsets._convert import (
    keeping_opset,
    opset_to_write,
    set_opset,
)

__all__ = ["keeping_opset", "opset_to_write", "set_opset"]
