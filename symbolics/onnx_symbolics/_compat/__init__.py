"""Every private name and every patch of torch, onnxscript and ONNX Runtime.

`names`, `attributes`, `patches` and `typed` declare them, each with its purpose and the
releases that it holds for. None is looked up until it is used, so on a new torch
tests/symbolics/compat can say which of them are broken. The other modules are small
helpers that rest on how those parts work.
"""

from onnx_symbolics._compat.attributes import (
    base_of,
    buffers_of,
    compiled_of,
    concrete_type_of,
    example_values_of,
    first_symbol_of,
    flat_weight_names_of,
    in_spec_of,
    opset_of,
    overrides_of,
    parameters_of,
    pattern_of,
    schema_of,
    schemas_of,
    source_of,
    submodules_of,
    symbolics_of,
    uncompiled_of,
    unsaved_buffers_of,
    version_of,
)
from onnx_symbolics._compat.containers import (
    children_of,
    field_names,
    fields_of,
    is_container,
    keys_of,
)
from onnx_symbolics._compat.decompositions import decomposed, decomposing_as
from onnx_symbolics._compat.modes import (
    FunctionMode,
    beneath_other_modes,
    unrecorded,
    untraced,
)
from onnx_symbolics._compat.names import (
    core,
    jit,
    private_aten,
    runtime,
    stock_dynamo,
    stock_optimizer,
    stock_torchscript,
)
from onnx_symbolics._compat.patches import Patch
from onnx_symbolics._compat.tensors import (
    TORCH_HAS_NAMES,
    has_data,
    holds_packed_weights,
    is_data_dependent,
    surely,
)
from onnx_symbolics._compat.typed import OpOverload, TorchDispatchMode, TreeSpec, pytree

__all__ = [
    "FunctionMode",
    "OpOverload",
    "Patch",
    "TORCH_HAS_NAMES",
    "TorchDispatchMode",
    "TreeSpec",
    "base_of",
    "beneath_other_modes",
    "buffers_of",
    "children_of",
    "compiled_of",
    "concrete_type_of",
    "core",
    "decomposed",
    "decomposing_as",
    "example_values_of",
    "field_names",
    "fields_of",
    "first_symbol_of",
    "flat_weight_names_of",
    "has_data",
    "holds_packed_weights",
    "in_spec_of",
    "is_container",
    "is_data_dependent",
    "jit",
    "keys_of",
    "opset_of",
    "overrides_of",
    "parameters_of",
    "pattern_of",
    "private_aten",
    "pytree",
    "runtime",
    "schema_of",
    "schemas_of",
    "source_of",
    "stock_dynamo",
    "stock_optimizer",
    "stock_torchscript",
    "submodules_of",
    "surely",
    "symbolics_of",
    "uncompiled_of",
    "unrecorded",
    "unsaved_buffers_of",
    "untraced",
    "version_of",
]
