"""The private attributes of torch's objects, as in `schema_of(op)`."""

from onnx_symbolics._compat.declarations import Attribute

_DYNAMO = "torch.onnx._internal.exporter"
_TORCHSCRIPT = "torch.onnx._internal.torchscript_exporter"

schema_of = Attribute(
    "torch._ops:OpOverload._schema", "an operator's name and arguments"
)
schemas_of = Attribute(
    "torch._ops:OpOverloadPacket._schemas", "the schemas of all its overloads"
)
overload_of = Attribute(
    "torch._library.custom_ops:CustomOpDef._opoverload",
    "the operator that custom_op has defined",
)
kernel_caller_of = Attribute(
    "torch._ops:OpOverload._op_dk", "calls one kernel of an operator"
)
python_kernels_of = Attribute(
    "torch._ops:OpOverload.py_kernels", "the kernels written in Python"
)
dispatch_cache_of = Attribute(
    "torch._ops:OpOverload._dispatch_cache", "goes stale when its Python kernels change"
)

base_of = Attribute("torch:Tensor._base", "what a view is a view of")
version_of = Attribute("torch:Tensor._version", "counts the writes to a tensor")
first_symbol_of = Attribute(
    "torch.fx.experimental.sym_node:SymNode._expr",
    "a size, before torch found it equal to another",
)
example_values_of = Attribute(
    "torch.fx.experimental.symbolic_shapes:ShapeEnv.real_tensor_prop_unbacked_vals",
    "what torch assumes of a size that it cannot work out",
)

parameters_of = Attribute("torch.nn:Module._parameters", "a module's own weights")
buffers_of = Attribute("torch.nn:Module._buffers", "a module's own buffers")
unsaved_buffers_of = Attribute(
    "torch.nn:Module._non_persistent_buffers_set", "the buffers outside its state_dict"
)
submodules_of = Attribute("torch.nn:Module._modules", "a module's children")
flat_weight_names_of = Attribute(
    "torch.nn:RNNBase._flat_weights_names", "its weights, in a kernel's order"
)
uncompiled_of = Attribute(
    "torch._dynamo:OptimizedModule._orig_mod", "the module inside torch.compile"
)
in_spec_of = Attribute(
    "torch.fx:GraphModule._in_spec", "flattens a program's arguments"
)

compiled_of = Attribute("torch.jit:ScriptModule._c", "its C++ module")
script_type_of = Attribute(
    "torch:ScriptObject._type", "tells packed weights from other objects"
)
concrete_type_of = Attribute(
    "torch.jit:ScriptModule._concrete_type", "the class that was compiled"
)
source_of = Attribute(
    "torch.jit:ScriptFunction._torchdynamo_inline", "the function that was compiled"
)

opset_of = Attribute(
    f"{_DYNAMO}._registration:ONNXRegistry._opset_version",
    "the opset of a table of translations",
)
symbolics_of = Attribute(
    f"{_TORCHSCRIPT}.registration:_SymbolicFunctionGroup._functions",
    "an operator's symbolics",
)
overrides_of = Attribute(
    f"{_TORCHSCRIPT}.registration:OverrideDict._overrides",
    "the symbolics that the user registered",
)

pattern_of = Attribute(
    "onnxscript.rewriter.pattern:RewriteRule._target_pattern",
    "what a rule of the optimizer looks for",
)
