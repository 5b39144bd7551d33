"""Passes over an ONNX graph, for faults that are not about one operator."""

from onnx_symbolics.passes._editing import remove_if_unread
from onnx_symbolics.passes._empty_axes import IS_NEVER_EMPTY, SIZES
from onnx_symbolics.passes._exact_rules import exact_rules
from onnx_symbolics.passes._for_the_runtime import mend_for_the_runtime
from onnx_symbolics.passes._into_branches import move_into_branches
from onnx_symbolics.passes._into_loops import move_into_loops
from onnx_symbolics.passes._missing_kernels import cast_around_missing_kernels
from onnx_symbolics.passes._non_finite import IS_USERS
from onnx_symbolics.passes._transformer_operators import use_transformer_operators
from onnx_symbolics.passes._types import with_types

__all__ = [
    "IS_NEVER_EMPTY",
    "IS_USERS",
    "SIZES",
    "cast_around_missing_kernels",
    "exact_rules",
    "mend_for_the_runtime",
    "move_into_branches",
    "move_into_loops",
    "remove_if_unread",
    "use_transformer_operators",
    "with_types",
]
