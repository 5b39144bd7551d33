"""Compares ONNX Runtime with eager PyTorch, and finds where they first part."""

from onnx_symbolics.verification._findings import (
    Condition,
    Limit,
    guards_in,
    is_guarded,
)
from onnx_symbolics.verification._lookups import is_beyond_trials
from onnx_symbolics.verification._other_values import values_that_count
from onnx_symbolics.verification._reference import Reference, View
from onnx_symbolics.verification._saved_graph import FrozenSize, FrozenValue, SavedGraph
from onnx_symbolics.verification._verify import (
    Checks,
    Report,
    announce,
    check,
    examine,
    verify,
)

__all__ = [
    "Checks",
    "Condition",
    "FrozenSize",
    "FrozenValue",
    "Limit",
    "Reference",
    "Report",
    "SavedGraph",
    "View",
    "announce",
    "check",
    "examine",
    "guards_in",
    "is_beyond_trials",
    "is_guarded",
    "values_that_count",
    "verify",
]
