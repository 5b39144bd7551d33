"""The fixes: one file an operator family, each fix beside the cases that prove it."""

from onnx_symbolics.fixes._all import CAPTURES, FIXES, METHODS, named
from onnx_symbolics.fixes._builder import Axis, Builder, Number, Operand, Site
from onnx_symbolics.fixes._fix import (
    CUSTOM_OPERATORS,
    NAMESPACE,
    Case,
    Fix,
    Lowering,
    aten,
    split_arguments,
)
from onnx_symbolics.fixes._size_arithmetic import computed
from onnx_symbolics.fixes._size_branches import EITHER, SIZE_BRANCHES
from onnx_symbolics.fixes._terms import Term

__all__ = [
    "Axis",
    "Builder",
    "CAPTURES",
    "CUSTOM_OPERATORS",
    "Case",
    "EITHER",
    "FIXES",
    "Fix",
    "Lowering",
    "METHODS",
    "NAMESPACE",
    "Number",
    "Operand",
    "SIZE_BRANCHES",
    "Site",
    "Term",
    "aten",
    "computed",
    "named",
    "split_arguments",
]
