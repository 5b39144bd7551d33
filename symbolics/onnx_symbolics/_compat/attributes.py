"""The private attributes of torch's objects, as in `schema_of(op)`."""

from onnx_symbolics._compat.declarations import (
    ONNXSCRIPT_0_7_ON,
    TORCH_2_11_ON,
    Attribute,
)

_DYNAMO = "torch.onnx._internal.exporter"
_TORCHSCRIPT = "torch.onnx._internal.torchscript_exporter"

schema_of = Attribute(
    "torch._ops:OpOverload._schema", TORCH_2_11_ON, "an operator's name and arguments"
)
schemas_of = Attribute(
    "torch._ops:OpOverloadPacket._schemas", TORCH_2_11_ON, "those of all its overloads"
)
kernel_caller_of = Attribute(
    "torch._ops:OpOverload._op_dk", TORCH_2_11_ON, "calls one kernel of an operator"
)
python_kernels_of = Attribute(
    "torch._ops:OpOverload.py_kernels", TORCH_2_11_ON, "the kernels written in Python"
)
dispatch_cache_of = Attribute(
    "torch._ops:OpOverload._dispatch_cache",
    TORCH_2_11_ON,
    "goes stale when those change",
)

base_of = Attribute("torch:Tensor._base", TORCH_2_11_ON, "what a view is a view of")
version_of = Attribute(
    "torch:Tensor._version", TORCH_2_11_ON, "counts the writes to it"
)
first_symbol_of = Attribute(
    "torch.fx.experimental.sym_node:SymNode._expr",
    TORCH_2_11_ON,
    "a size, before torch found it equal to another",
)
example_values_of = Attribute(
    "torch.fx.experimental.symbolic_shapes:ShapeEnv.real_tensor_prop_unbacked_vals",
    TORCH_2_11_ON,
    "what torch assumes of a size that it cannot work out",
)

parameters_of = Attribute(
    "torch.nn:Module._parameters", TORCH_2_11_ON, "a module's own weights"
)
buffers_of = Attribute(
    "torch.nn:Module._buffers", TORCH_2_11_ON, "a module's own buffers"
)
unsaved_buffers_of = Attribute(
    "torch.nn:Module._non_persistent_buffers_set",
    TORCH_2_11_ON,
    "those outside its state_dict",
)
submodules_of = Attribute(
    "torch.nn:Module._modules", TORCH_2_11_ON, "a module's children"
)
flat_weight_names_of = Attribute(
    "torch.nn:RNNBase._flat_weights_names",
    TORCH_2_11_ON,
    "its weights, in a kernel's order",
)
uncompiled_of = Attribute(
    "torch._dynamo:OptimizedModule._orig_mod",
    TORCH_2_11_ON,
    "the module inside torch.compile",
)
in_spec_of = Attribute(
    "torch.fx:GraphModule._in_spec", TORCH_2_11_ON, "flattens a program's arguments"
)

compiled_of = Attribute("torch.jit:ScriptModule._c", TORCH_2_11_ON, "its C++ module")
script_type_of = Attribute(
    "torch:ScriptObject._type", TORCH_2_11_ON, "tells packed weights from other objects"
)
concrete_type_of = Attribute(
    "torch.jit:ScriptModule._concrete_type",
    TORCH_2_11_ON,
    "the class that was compiled",
)
source_of = Attribute(
    "torch.jit:ScriptFunction._torchdynamo_inline",
    TORCH_2_11_ON,
    "the function that was compiled",
)

opset_of = Attribute(
    f"{_DYNAMO}._registration:ONNXRegistry._opset_version",
    TORCH_2_11_ON,
    "the opset of a table of translations",
)
symbolics_of = Attribute(
    f"{_TORCHSCRIPT}.registration:_SymbolicFunctionGroup._functions",
    TORCH_2_11_ON,
    "an operator's symbolics",
)
overrides_of = Attribute(
    f"{_TORCHSCRIPT}.registration:OverrideDict._overrides",
    TORCH_2_11_ON,
    "the user's own among those",
)

pattern_of = Attribute(
    "onnxscript.rewriter.pattern:RewriteRule._target_pattern",
    ONNXSCRIPT_0_7_ON,
    "what a rule of the optimizer looks for",
)
