"""All that we replace during an export or its verification, and put back after it."""

import threading

from onnx_symbolics._compat.declarations import RELEASES, Patch

_DYNAMO = "torch.onnx._internal.exporter"
_TORCHSCRIPT = "torch.onnx._internal.torchscript_exporter"

# A patch is seen by every thread, so one export or verification runs at a time.
LOCK = threading.RLock()

# `torch.onnx.export` looks these up on each call, so a copy of it is covered too.
DYNAMO_ENTRY = Patch(
    f"{_DYNAMO}._compat:export_compat",
    "sends patched() exports to us",
    parameters="model, args, f, ...",
)
TORCHSCRIPT_ENTRY = Patch(
    f"{_TORCHSCRIPT}.utils:export",
    "sends patched() exports to us",
    parameters="model, args, f, ...",
)

# While either exporter, or verification, runs the model.
PARALLEL_FORWARD = Patch(
    "torch.nn:DataParallel.forward", "runs the module alone", parameters="self, ..."
)
DISTRIBUTED_FORWARD = Patch(
    "torch.nn.parallel:DistributedDataParallel.forward",
    "runs the module alone",
    parameters="self, ...",
)
CHECKPOINT = Patch(
    "torch.utils.checkpoint:CheckpointFunction.apply",
    "runs the function alone",
    parameters="...",
)
COMPILE = Patch("torch:compile", "runs torch.cond as Python", parameters="model, ...")
TRACING_CONTEXT = Patch(
    "torch._guards:TracingContext.try_get",
    "runs compiled code as Python",
    parameters="",
)
LSTM_FORWARD = Patch(
    "torch.nn:LSTM.forward", "takes packed sequences", parameters="self, input, hx"
)
GRU_FORWARD = Patch(
    "torch.nn:GRU.forward", "takes packed sequences", parameters="self, input, hx"
)
RNN_FORWARD = Patch(
    "torch.nn:RNN.forward", "takes packed sequences", parameters="self, input, hx"
)
DETECT_CAUSAL_MASK = Patch(
    "torch.nn.modules.transformer:_detect_is_causal_mask",
    "leaves a mask's values free",
    parameters="mask, is_causal, size",
)

# While torch.export runs the model.
BACKENDS_OFF = Patch(
    "torch.export._trace:_ignore_backend_decomps",
    "leaves the precision settings alone",
    parameters="",
)
STEPS_OF_A_CHECK = [
    Patch(
        f"torch.utils._sympy.reference:PythonReferenceAnalysis.{name}",
        "lets torch write a check of a size that a float went into",
    )
    for name in (
        "int_truediv",
        "trunc_to_int",
        "floor_to_int",
        "ceil_to_int",
        "round_to_int",
    )
]
SKIPPED_FILES = Patch(
    "torch.fx.experimental.symbolic_shapes:uninteresting_files",
    "keeps the user's line in a guard",
    parameters="",
)
SYMBOOL_TRUTH = Patch(
    "torch:SymBool.__bool__", "passes a check of the data", parameters="self"
)
CAPTURE = Patch(
    f"{_DYNAMO}._capture_strategies:TorchExportNonStrictStrategy._capture",
    "wraps the model's run",
    parameters="self, model, args, kwargs, dynamic_shapes",
)
STRICT_CAPTURE = Patch(
    f"{_DYNAMO}._capture_strategies:TorchExportStrictStrategy._capture",
    "is left out with size-branches",
    parameters="self, ...",
)
SOLVE_RANGES = Patch(
    "torch.fx.experimental.symbolic_shapes:DimConstraints.solve",
    "goes on where sympy cannot",
    parameters="self",
)
MODULE_CALL = Patch(
    "torch.nn:Module._call_impl",
    "enters our mode last",
    parameters="self, *args, **kwargs",
)
MODULE_FORWARD = Patch(
    "torch.nn:Module.forward", "names what **kwargs gathers", parameters="self, ..."
)
SCRIPT_FUNCTION_CALL = Patch(
    "torch.jit:ScriptFunction.__call__", "runs a script's Python instead"
)
SCRIPT_METHOD_CALL = Patch(
    "torch:ScriptMethod.__call__", "keeps a script's arguments apart from its result"
)
SCRIPT_IF_TRACING = Patch(
    "torch.jit._trace:script",
    "traces a function's Python instead",
    parameters="obj, ...",
)
MODULE_TO = Patch(
    "torch.nn:Module.to",
    "skips a move that changes nothing",
    parameters="self, *args, **kwargs",
)
CHECK = Patch(
    "torch:_check_with", "takes a traced truth", parameters="error_type, cond, message"
)
FAKE_TOLIST = Patch(
    "torch._subclasses.fake_tensor:FakeTensor.tolist",
    "lets a model print",
    parameters="self, ...",
)
FAKE_NUMPY = Patch(
    "torch._subclasses.fake_tensor:FakeTensor.numpy", "lets a model print"
)
FAKE_AS_SUBCLASS = Patch(
    "torch._subclasses.fake_tensor:FakeTensor.as_subclass",
    "lets a model make a subclass",
)
FAKE_FORMAT = Patch(
    "torch._subclasses.fake_tensor:FakeTensor.__format__",
    "lets a model print",
    parameters="self, format_spec",
)
FILTER_FRAMES = Patch(
    "torch.fx.proxy:TracerBase._filter_traceback_frames",
    "records an operator's line outside `forward` too",
    parameters="self, user_stack_summary",
)
SYMINT_FORMAT = Patch("torch:SymInt.__format__", "lets a model print")
SYMFLOAT_FORMAT = Patch("torch:SymFloat.__format__", "lets a model print")
SYMINT_INT = Patch(
    "torch:SymInt.__int__", "notes a size that gets fixed", parameters="self"
)
SYMINT_TRUTH = Patch(
    "torch:SymInt.__bool__", "notes a decision by a size", parameters="self"
)
SYMINT_HASH = Patch(
    "torch:SymInt.__hash__", "lets a size be the key of a cache", parameters="self"
)
SYMINT_INDEX = Patch(
    "torch:SymInt.__index__", "notes a size that gets fixed", parameters="self"
)
SYMBOOL_ATTRIBUTE = Patch("torch:SymBool.__getattribute__", "passes for a bool")
SYMINT_ATTRIBUTE = Patch("torch:SymInt.__getattribute__", "passes for an int")
SYMFLOAT_ATTRIBUTE = Patch("torch:SymFloat.__getattribute__", "passes for a float")
LSTM_AS_LOOP = Patch(
    "torch.export._patches:register_lstm_while_loop_decomposition",
    "is slow, and not needed",
    parameters="",
)
GRU_AS_LOOP = Patch(
    "torch.export._patches:register_gru_while_loop_decomposition",
    "is slow, and not needed",
    parameters="",
)

# While the dynamo exporter translates the program.
DECOMPOSITIONS = Patch(
    f"{_DYNAMO}._decomp:create_onnx_friendly_decomposition_table",
    "adds our rewrites",
    parameters="onnx_registered_ops",
)
PROMOTION_RULE = Patch(
    "torch.onnx._internal.fx.passes.type_promotion:get_type_promotion_rule",
    "leaves promotion to a lowering",
    parameters="node, type_promotion_table",
)
DISPATCH = Patch(
    f"{_DYNAMO}._dispatching:dispatch",
    "chooses our lowerings",
    parameters="node, registry",
)
TRANSLATE_PROGRAM = Patch(
    f"{_DYNAMO}._core:_exported_program_to_onnx_program",
    "drops shapes of varying rank",
    parameters="exported_program, ...",
)
CONVERT_AXIS_NAMES = Patch(
    f"{_DYNAMO}._dynamic_shapes:convert_str_to_export_dim",
    "tells axes from containers",
    parameters="dynamic_shapes",
)
RENAME_DYNAMIC_AXES = Patch(
    "torch.onnx:ONNXProgram._rename_dynamic_axes",
    "skips constant inputs",
    parameters="self, dynamic_shapes",
)
FUSE_FOR_OPSET = Patch(
    "onnxscript.rewriter.onnx_fusions:fuse",
    "leaves out a rotary embedding that fails on a batch",
    parameters="model, ...",
)
OPTIMIZER_RULES = Patch(
    "onnxscript.rewriter:_DEFAULT_REWRITE_RULES", "puts exact rules in"
)

# These only make the dynamo exporter faster.
BUILD_REGISTRY = Patch(
    f"{_DYNAMO}._registration:ONNXRegistry.from_torchlib",
    "reuses the table of translations",
    parameters="opset_version",
)
REGISTRY_SOURCE = Patch(
    f"{_DYNAMO}._registration:onnxscript_apis", "lists the translations once"
)
MATERIALIZE_OPERATORS = Patch(
    "torch._export.utils:_materialize_cpp_cia_ops",
    "lists the composite operators once",
    parameters="",
)
CAN_BE_KEPT_WHOLE = Patch(
    "torch._export.utils:_check_valid_to_preserve",
    "reads each operator's schema once",
    parameters="op_overload",
)
DECOMPOSE_PROGRAM = Patch(
    "torch.export.exported_program:_decompose_exported_program",
    "leaves the composite operators that no graph has as they are",
    parameters="ep, cia_to_decomp, ...",
)
PROMOTE_NODE = Patch(
    "torch.onnx._internal.fx.passes.type_promotion:_TypePromotionInterpreter.run_node",
    "runs only the nodes that may promote",
    parameters="self, n",
)
CALLABLE_ANNOTATION = Patch("torch._ops:Callable", "spares py_impl an annotation")
TRY_RULE = Patch(
    "onnxscript.rewriter.pattern:RewriteRule.try_rewrite",
    "skips the nodes of other operators",
    parameters="self, model, graph_or_function, node, ...",
)

# While the TorchScript exporter runs.
PREPARE_MODEL = Patch(
    f"{_TORCHSCRIPT}.utils:_pre_trace_quant_model",
    "traces our flat module",
    parameters="model, args",
)
DECIDE_INPUT_FORMAT = Patch(
    f"{_TORCHSCRIPT}.utils:_decide_input_format",
    "leaves the arguments as they are",
    parameters="model, args",
)
MODEL_TO_GRAPH = Patch(
    f"{_TORCHSCRIPT}.utils:_model_to_graph",
    "keeps the graph and its weights",
    parameters="model, args, ...",
)
OPTIMIZE_GRAPH = Patch(
    f"{_TORCHSCRIPT}.utils:_optimize_graph",
    "folds dicts and prints first",
    parameters="graph, ...",
)
SET_NAMES = Patch(
    f"{_TORCHSCRIPT}.utils:_set_input_and_output_names",
    "names outputs by key",
    parameters="graph, input_names, output_names",
)
ERASE_NUMBER_TYPES = Patch(
    "torch._C:_jit_pass_erase_number_types", "notes each call's types first"
)
FIND_SYMBOLICS = Patch(
    f"{_TORCHSCRIPT}.registration:registry.get_function_group",
    "chooses our lowerings",
    parameters="name",
)
AUTOGRAD_APPLY = Patch(
    "torch.autograd:Function.apply",
    "traces its forward as plain code",
    parameters="...",
)
NAME_LOOKUP = Patch(
    "torch.jit._trace:_create_interpreter_name_lookup_fn",
    "skips our frames when naming an input",
    parameters="...",
)
ONNX_LOG = Patch("torch._C:_jit_onnx_log", "prints a failed graph only if verbose")

# These only make the TorchScript exporter faster.
NODE_INPUTS = Patch("torch._C:Node.inputs", "ends with no C++ exception")
NODE_OUTPUTS = Patch("torch._C:Node.outputs", "ends with no C++ exception")
NODE_BLOCKS = Patch("torch._C:Node.blocks", "ends with no C++ exception")

# While eager runs for verification.
ASKS_IF_EXPORTING = Patch(
    "torch.onnx:is_in_onnx_export", "keeps a library on its plain path", parameters=""
)
IN_ONNX_EXPORT = Patch(
    f"{_TORCHSCRIPT}._globals:GLOBALS._in_onnx_export", "sets is_in_onnx_export()"
)
IS_TRACING = Patch("torch._C:_is_tracing", "sets torch.jit.is_tracing()")
AUTOGRAD_FORWARD = Patch(
    "torch.autograd:Function.forward",
    "finds placeholders for symbolics",
    parameters="...",
)

# Python's own, since the sizes of a tensor pass through them. Their replacements rest on
# torch, so they hold for its releases.
_TORCH = RELEASES["torch"]
LEN = Patch("builtins:len", "follows len(tensor)", parameters="obj", holds_for=_TORCH)
RANGE = Patch("builtins:range", "follows a loop over a size", holds_for=_TORCH)
MATH = [
    Patch(f"math:{name}", "follows a size through it", holds_for=_TORCH)
    for name in ("sqrt", "exp", "log", "log2", "log10")
]
