"""Tries the variants of a graph that ONNX Runtime's tools make, and keeps the fastest."""

from onnx_symbolics.tuning._tune import measure, tune
from onnx_symbolics.tuning._variants import table

__all__ = ["measure", "table", "tune"]
