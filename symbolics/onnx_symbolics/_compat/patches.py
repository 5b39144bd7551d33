"""All that we replace during an export or its verification, and put back after it."""

import threading

from onnx_symbolics._compat.declarations import ONNXSCRIPT_0_7_ON, TORCH_2_11_ON
from onnx_symbolics._compat.declarations import Patch as Patch

_DYNAMO = "torch.onnx._internal.exporter"
_TORCHSCRIPT = "torch.onnx._internal.torchscript_exporter"

# A patch is seen by every thread, so one export or verification runs at a time.
LOCK = threading.RLock()

# `torch.onnx.export` looks these up on each call, so a copy of it is covered too.
DYNAMO_ENTRY = Patch(
    f"{_DYNAMO}._compat:export_compat",
    TORCH_2_11_ON,
    "sends patched() exports to us",
    parameters="model, args, f, ...",
)
TORCHSCRIPT_ENTRY = Patch(
    f"{_TORCHSCRIPT}.utils:export",
    TORCH_2_11_ON,
    "sends patched() exports to us",
    parameters="model, args, f, ...",
)

# While either exporter, or verification, runs the model.
PARALLEL_FORWARD = Patch(
    "torch.nn:DataParallel.forward",
    TORCH_2_11_ON,
    "runs the module alone",
    parameters="self, ...",
)
DISTRIBUTED_FORWARD = Patch(
    "torch.nn.parallel:DistributedDataParallel.forward",
    TORCH_2_11_ON,
    "runs the module alone",
    parameters="self, ...",
)
CHECKPOINT = Patch(
    "torch.utils.checkpoint:CheckpointFunction.apply",
    TORCH_2_11_ON,
    "runs the function alone",
    parameters="...",
)
COMPILE = Patch(
    "torch:compile", TORCH_2_11_ON, "runs torch.cond as Python", parameters="model, ..."
)
TRACING_CONTEXT = Patch(
    "torch._guards:TracingContext.try_get",
    TORCH_2_11_ON,
    "runs compiled code as Python",
    parameters="",
)
LSTM_FORWARD = Patch(
    "torch.nn:LSTM.forward",
    TORCH_2_11_ON,
    "takes packed sequences",
    parameters="self, input, hx",
)
GRU_FORWARD = Patch(
    "torch.nn:GRU.forward",
    TORCH_2_11_ON,
    "takes packed sequences",
    parameters="self, input, hx",
)
RNN_FORWARD = Patch(
    "torch.nn:RNN.forward",
    TORCH_2_11_ON,
    "takes packed sequences",
    parameters="self, input, hx",
)
DETECT_CAUSAL_MASK = Patch(
    "torch.nn.modules.transformer:_detect_is_causal_mask",
    TORCH_2_11_ON,
    "leaves a mask's values free",
    parameters="mask, is_causal, size",
)

# While torch.export runs the model.
BACKENDS_OFF = Patch(
    "torch.export._trace:_ignore_backend_decomps",
    TORCH_2_11_ON,
    "leaves the precision settings alone",
    parameters="",
)
SKIPPED_FILES = Patch(
    "torch.fx.experimental.symbolic_shapes:uninteresting_files",
    TORCH_2_11_ON,
    "keeps the user's line in a guard",
    parameters="",
)
SYMBOOL_TRUTH = Patch(
    "torch:SymBool.__bool__",
    TORCH_2_11_ON,
    "passes a check of the data",
    parameters="self",
)
CAPTURE = Patch(
    f"{_DYNAMO}._capture_strategies:TorchExportNonStrictStrategy._capture",
    TORCH_2_11_ON,
    "wraps the model's run",
    parameters="self, model, args, kwargs, dynamic_shapes",
)
STRICT_CAPTURE = Patch(
    f"{_DYNAMO}._capture_strategies:TorchExportStrictStrategy._capture",
    TORCH_2_11_ON,
    "is left out with size-branches",
    parameters="self, ...",
)
SOLVE_RANGES = Patch(
    "torch.fx.experimental.symbolic_shapes:DimConstraints.solve",
    TORCH_2_11_ON,
    "goes on where sympy cannot",
    parameters="self",
)
MODULE_CALL = Patch(
    "torch.nn:Module._call_impl",
    TORCH_2_11_ON,
    "enters our mode last",
    parameters="self, *args, **kwargs",
)
MODULE_FORWARD = Patch(
    "torch.nn:Module.forward",
    TORCH_2_11_ON,
    "names what **kwargs gathers",
    parameters="self, ...",
)
SCRIPT_FUNCTION_CALL = Patch(
    "torch.jit:ScriptFunction.__call__", TORCH_2_11_ON, "runs a script's Python instead"
)
FAKE_TOLIST = Patch(
    "torch._subclasses.fake_tensor:FakeTensor.tolist",
    TORCH_2_11_ON,
    "lets a model print",
    parameters="self, ...",
)
FAKE_NUMPY = Patch(
    "torch._subclasses.fake_tensor:FakeTensor.numpy",
    TORCH_2_11_ON,
    "lets a model print",
)
FAKE_FORMAT = Patch(
    "torch._subclasses.fake_tensor:FakeTensor.__format__",
    TORCH_2_11_ON,
    "lets a model print",
    parameters="self, format_spec",
)
SYMINT_FORMAT = Patch("torch:SymInt.__format__", TORCH_2_11_ON, "lets a model print")
SYMFLOAT_FORMAT = Patch(
    "torch:SymFloat.__format__", TORCH_2_11_ON, "lets a model print"
)
SYMINT_INT = Patch(
    "torch:SymInt.__int__",
    TORCH_2_11_ON,
    "notes a size that gets fixed",
    parameters="self",
)
SYMINT_TRUTH = Patch(
    "torch:SymInt.__bool__",
    TORCH_2_11_ON,
    "notes a decision by a size",
    parameters="self",
)
SYMINT_INDEX = Patch(
    "torch:SymInt.__index__",
    TORCH_2_11_ON,
    "notes a size that gets fixed",
    parameters="self",
)
SYMBOOL_ATTRIBUTE = Patch(
    "torch:SymBool.__getattribute__", TORCH_2_11_ON, "passes for a bool"
)
SYMINT_ATTRIBUTE = Patch(
    "torch:SymInt.__getattribute__", TORCH_2_11_ON, "passes for an int"
)
SYMFLOAT_ATTRIBUTE = Patch(
    "torch:SymFloat.__getattribute__", TORCH_2_11_ON, "passes for a float"
)
LSTM_AS_LOOP = Patch(
    "torch.export._patches:register_lstm_while_loop_decomposition",
    TORCH_2_11_ON,
    "is slow, and not needed",
    parameters="",
)
GRU_AS_LOOP = Patch(
    "torch.export._patches:register_gru_while_loop_decomposition",
    TORCH_2_11_ON,
    "is slow, and not needed",
    parameters="",
)

# While the dynamo exporter translates the program.
DECOMPOSITIONS = Patch(
    f"{_DYNAMO}._decomp:create_onnx_friendly_decomposition_table",
    TORCH_2_11_ON,
    "adds our rewrites",
    parameters="onnx_registered_ops",
)
PROMOTION_RULE = Patch(
    "torch.onnx._internal.fx.passes.type_promotion:get_type_promotion_rule",
    TORCH_2_11_ON,
    "leaves promotion to a lowering",
    parameters="node, type_promotion_table",
)
DISPATCH = Patch(
    f"{_DYNAMO}._dispatching:dispatch",
    TORCH_2_11_ON,
    "chooses our lowerings",
    parameters="node, registry",
)
TRANSLATE_PROGRAM = Patch(
    f"{_DYNAMO}._core:_exported_program_to_onnx_program",
    TORCH_2_11_ON,
    "drops shapes of varying rank",
    parameters="exported_program, ...",
)
CONVERT_AXIS_NAMES = Patch(
    f"{_DYNAMO}._dynamic_shapes:convert_str_to_export_dim",
    TORCH_2_11_ON,
    "tells axes from containers",
    parameters="dynamic_shapes",
)
RENAME_DYNAMIC_AXES = Patch(
    "torch.onnx:ONNXProgram._rename_dynamic_axes",
    TORCH_2_11_ON,
    "skips constant inputs",
    parameters="self, dynamic_shapes",
)
OPTIMIZER_RULES = Patch(
    "onnxscript.rewriter:_DEFAULT_REWRITE_RULES",
    ONNXSCRIPT_0_7_ON,
    "puts exact rules in",
)

# These only make the dynamo exporter faster.
BUILD_REGISTRY = Patch(
    f"{_DYNAMO}._registration:ONNXRegistry.from_torchlib",
    TORCH_2_11_ON,
    "reuses the table of translations",
    parameters="opset_version",
)
REGISTRY_SOURCE = Patch(
    f"{_DYNAMO}._registration:onnxscript_apis",
    TORCH_2_11_ON,
    "lists the translations once",
)
MATERIALIZE_OPERATORS = Patch(
    "torch._export.utils:_materialize_cpp_cia_ops",
    TORCH_2_11_ON,
    "lists the composite operators once",
    parameters="",
)
CAN_BE_KEPT_WHOLE = Patch(
    "torch._export.utils:_check_valid_to_preserve",
    TORCH_2_11_ON,
    "reads each operator's schema once",
    parameters="op_overload",
)
DECOMPOSE_PROGRAM = Patch(
    "torch.export.exported_program:_decompose_exported_program",
    TORCH_2_11_ON,
    "leaves the composite operators that no graph has as they are",
    parameters="ep, cia_to_decomp, ...",
)
PROMOTE_NODE = Patch(
    "torch.onnx._internal.fx.passes.type_promotion:_TypePromotionInterpreter.run_node",
    TORCH_2_11_ON,
    "runs only the nodes that may promote",
    parameters="self, n",
)
CALLABLE_ANNOTATION = Patch(
    "torch._ops:Callable", TORCH_2_11_ON, "spares py_impl an annotation"
)
TRY_RULE = Patch(
    "onnxscript.rewriter.pattern:RewriteRule.try_rewrite",
    ONNXSCRIPT_0_7_ON,
    "skips the nodes of other operators",
    parameters="self, model, graph_or_function, node, ...",
)

# While the TorchScript exporter runs.
PREPARE_MODEL = Patch(
    f"{_TORCHSCRIPT}.utils:_pre_trace_quant_model",
    TORCH_2_11_ON,
    "traces our flat module",
    parameters="model, args",
)
DECIDE_INPUT_FORMAT = Patch(
    f"{_TORCHSCRIPT}.utils:_decide_input_format",
    TORCH_2_11_ON,
    "leaves the arguments as they are",
    parameters="model, args",
)
MODEL_TO_GRAPH = Patch(
    f"{_TORCHSCRIPT}.utils:_model_to_graph",
    TORCH_2_11_ON,
    "keeps the graph and its weights",
    parameters="model, args, ...",
)
OPTIMIZE_GRAPH = Patch(
    f"{_TORCHSCRIPT}.utils:_optimize_graph",
    TORCH_2_11_ON,
    "folds dicts and prints first",
    parameters="graph, ...",
)
SET_NAMES = Patch(
    f"{_TORCHSCRIPT}.utils:_set_input_and_output_names",
    TORCH_2_11_ON,
    "names outputs by key",
    parameters="graph, input_names, output_names",
)
ERASE_NUMBER_TYPES = Patch(
    "torch._C:_jit_pass_erase_number_types",
    TORCH_2_11_ON,
    "notes each call's types first",
)
FIND_SYMBOLICS = Patch(
    f"{_TORCHSCRIPT}.registration:registry.get_function_group",
    TORCH_2_11_ON,
    "chooses our lowerings",
    parameters="name",
)
AUTOGRAD_APPLY = Patch(
    "torch.autograd:Function.apply",
    TORCH_2_11_ON,
    "traces its forward as plain code",
    parameters="...",
)
NAME_LOOKUP = Patch(
    "torch.jit._trace:_create_interpreter_name_lookup_fn",
    TORCH_2_11_ON,
    "skips our frames when naming an input",
    parameters="...",
)
ONNX_LOG = Patch(
    "torch._C:_jit_onnx_log", TORCH_2_11_ON, "prints a failed graph only if verbose"
)

# These only make the TorchScript exporter faster.
NODE_INPUTS = Patch("torch._C:Node.inputs", TORCH_2_11_ON, "ends with no C++ exception")
NODE_OUTPUTS = Patch(
    "torch._C:Node.outputs", TORCH_2_11_ON, "ends with no C++ exception"
)
NODE_BLOCKS = Patch("torch._C:Node.blocks", TORCH_2_11_ON, "ends with no C++ exception")

# While eager runs for verification.
IN_ONNX_EXPORT = Patch(
    f"{_TORCHSCRIPT}._globals:GLOBALS._in_onnx_export",
    TORCH_2_11_ON,
    "sets is_in_onnx_export()",
)
IS_TRACING = Patch("torch._C:_is_tracing", TORCH_2_11_ON, "sets torch.jit.is_tracing()")
AUTOGRAD_FORWARD = Patch(
    "torch.autograd:Function.forward",
    TORCH_2_11_ON,
    "finds placeholders for symbolics",
    parameters="...",
)

# Python's own, since the sizes of a tensor pass through them.
LEN = Patch("builtins:len", TORCH_2_11_ON, "follows len(tensor)", parameters="obj")
RANGE = Patch("builtins:range", TORCH_2_11_ON, "follows a loop over a size")
MATH = [
    Patch(f"math:{name}", TORCH_2_11_ON, "follows a size through it")
    for name in ("sqrt", "exp", "log", "log2", "log10")
]
