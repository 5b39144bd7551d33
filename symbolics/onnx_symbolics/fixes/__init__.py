"""The fixes: one file an operator family, each fix beside the cases that prove it."""

from onnx_symbolics.fixes._all import CAPTURES, FIXES, METHODS, named
from onnx_symbolics.fixes._builder import Axis, Builder, Number, Operand, Site
from onnx_symbolics.fixes._fix import (
    CUSTOM_OPERATORS,
    NAMESPACE,
    BuiltInFix,
    Case,
    Fix,
    Lowering,
    aten,
    checked,
    per_axis,
    split_arguments,
)
from onnx_symbolics.fixes._groups import WITH_ANY_GROUPS, groups_in
from onnx_symbolics.fixes._resize import SCALED
from onnx_symbolics.fixes._size_arithmetic import computed
from onnx_symbolics.fixes._size_branches import (
    AS_SIZED,
    CARRIED,
    EITHER,
    END_OF_LOOP,
    FLAG,
    SIZE_BRANCHES,
    TURN,
)
from onnx_symbolics.fixes._sparse import sparse_matrices_apart
from onnx_symbolics.fixes._terms import Term
from onnx_symbolics.fixes._windows import WITH_ANY_PADDING

__all__ = [
    "AS_SIZED",
    "Axis",
    "Builder",
    "BuiltInFix",
    "CAPTURES",
    "CARRIED",
    "CUSTOM_OPERATORS",
    "Case",
    "EITHER",
    "END_OF_LOOP",
    "FIXES",
    "FLAG",
    "Fix",
    "Lowering",
    "METHODS",
    "NAMESPACE",
    "Number",
    "Operand",
    "SCALED",
    "SIZE_BRANCHES",
    "Site",
    "TURN",
    "Term",
    "WITH_ANY_GROUPS",
    "WITH_ANY_PADDING",
    "aten",
    "checked",
    "computed",
    "groups_in",
    "named",
    "per_axis",
    "sparse_matrices_apart",
    "split_arguments",
]
