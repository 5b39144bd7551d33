"""Keeps both sides of the model's decisions by a size, under either exporter."""

from onnx_symbolics.exporters.size_branches._export import Scope, with_both_sides
from onnx_symbolics.exporters.size_branches._merging import Merge, Sizes

__all__ = ["Merge", "Scope", "Sizes", "with_both_sides"]
