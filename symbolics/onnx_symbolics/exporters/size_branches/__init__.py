"""Keeps both sides of the model's decisions by a size or a value, under either exporter."""

from onnx_symbolics.exporters.size_branches._arrays import Array
from onnx_symbolics.exporters.size_branches._export import Scope, with_both_sides
from onnx_symbolics.exporters.size_branches._functions import is_in_a_loop
from onnx_symbolics.exporters.size_branches._merging import ByValue, Merge, Sizes

__all__ = [
    "Array",
    "ByValue",
    "Merge",
    "Scope",
    "Sizes",
    "is_in_a_loop",
    "with_both_sides",
]
