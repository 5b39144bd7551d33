"""The private names that we read or call, as in `jit.is_tracing()`.

Each class is only a namespace.
"""

from onnx_symbolics._compat.declarations import Name

_DYNAMO = "torch.onnx._internal.exporter"
_TORCHSCRIPT = "torch.onnx._internal.torchscript_exporter"
_RULES = "onnxscript.rewriter.rules.common"


class core:
    """The private names for tensors, modes and decompositions, in either exporter."""

    FakeTensor = Name(
        "torch._subclasses.fake_tensor:FakeTensor", "a tensor with no data"
    )
    unset_fake_temporarily = Name(
        "torch._subclasses.fake_tensor:unset_fake_temporarily",
        "real tensors in a trace",
    )
    disable_current_modes = Name(
        "torch.utils._python_dispatch:_disable_current_modes", "real tensors in a trace"
    )
    decomposition_table = Name(
        "torch._decomp:decomposition_table", "torch's own rewrites"
    )
    DispatchKey = Name(
        "torch._C:DispatchKey",
        "finds a composite kernel",
        members=("CompositeImplicitAutograd",),
    )
    all_op_names = Name(
        "torch._C:_dispatch_get_all_op_names", "shows that a library added an operator"
    )
    statically_known_true = Name(
        "torch.fx.experimental.symbolic_shapes:statically_known_true",
        "compares sizes without fixing them",
    )
    has_free_unbacked_symbols = Name(
        "torch.fx.experimental.symbolic_shapes:has_free_unbacked_symbols",
        "tells a size that depends on data",
    )
    as_subclass = Name(
        "torch._C:TensorBase.as_subclass", "gives a tensor another class"
    )
    subclasses_are_asked = Name(
        "torch._C:_is_torch_function_enabled", "tells a call from within a subclass"
    )
    check = Name("torch:_check", "tells torch.export a fact")
    pack_padded = Name("torch:_pack_padded_sequence", "packs sequences")
    pad_packed = Name("torch:_pad_packed_sequence", "unpacks sequences")
    pad_sequence = Name("torch._C._nn:pad_sequence", "pads sequences")
    weight_norm = Name("torch:_weight_norm", "weight normalization")
    grouped_mm = Name("torch:_grouped_mm", "what F.grouped_mm calls")
    make_quantized = Name(
        "torch:_make_per_tensor_quantized_tensor", "rebuilds a quantized result"
    )
    OptimizedModule = Name(
        "torch._dynamo:OptimizedModule", "what torch.compile returns"
    )
    push_function_mode = Name(
        "torch._C:_push_on_torch_function_stack", "reorders the modes"
    )
    pop_function_mode = Name("torch._C:_pop_torch_function_stack", "reorders the modes")
    count_function_modes = Name(
        "torch._C:_len_torch_function_stack", "reorders the modes"
    )
    precision_of = Name("torch._C:_get_fp32_precision_getter", "reads fp32_precision")
    set_precision = Name("torch._C:_set_fp32_precision_setter", "sets fp32_precision")
    get_cudnn_tf32 = Name("torch._C:_get_cudnn_allow_tf32", "restores TF32")
    set_cudnn_tf32 = Name("torch._C:_set_cudnn_allow_tf32", "turns TF32 off")
    set_cudnn_enabled = Name(
        "torch._C:_set_cudnn_enabled", "sets that flag and no other"
    )
    set_mkldnn_enabled = Name(
        "torch._C:_set_mkldnn_enabled", "sets that flag and no other"
    )


class private_aten:
    """The ATen operators with private names that a fix rewrites, lowers or calls."""

    adaptive_avg_pool2d = Name(
        "torch:ops.aten._adaptive_avg_pool2d", "adaptive pooling"
    )
    adaptive_avg_pool3d = Name(
        "torch:ops.aten._adaptive_avg_pool3d", "adaptive pooling"
    )
    cdist_forward = Name("torch:ops.aten._cdist_forward", "cdist")
    chunk_cat = Name("torch:ops.aten._chunk_cat", "pads and joins")
    unique2 = Name("torch:ops.aten._unique2", "unique")
    pdist_forward = Name("torch:ops.aten._pdist_forward", "pdist")
    conj_physical = Name("torch:ops.aten._conj_physical", "conjugates")
    neg_view = Name("torch:ops.aten._neg_view", "conjugates")
    convolution = Name("torch:ops.aten._convolution", "traced convolutions")
    fft_c2c = Name("torch:ops.aten._fft_c2c", "FFTs")
    fft_c2r = Name("torch:ops.aten._fft_c2r", "FFTs")
    fft_r2c = Name("torch:ops.aten._fft_r2c", "FFTs")
    int_mm = Name("torch:ops.aten._int_mm", "products of int8 matrices")
    grouped_mm = Name("torch:ops.aten._grouped_mm", "experts")
    native_batch_norm_legit = Name(
        "torch:ops.aten._native_batch_norm_legit", "batch norm with no history"
    )
    native_batch_norm_legit_functional = Name(
        "torch:ops.aten._native_batch_norm_legit_functional", "batch norm in training"
    )
    native_batch_norm_legit_no_training = Name(
        "torch:ops.aten._native_batch_norm_legit_no_training", "batch norm in eval"
    )
    scaled_dot_product_attention_math = Name(
        "torch:ops.aten._scaled_dot_product_attention_math", "attention"
    )
    to_copy = Name("torch:ops.aten._to_copy", "casts")
    upsample_bicubic2d_aa = Name(
        "torch:ops.aten._upsample_bicubic2d_aa", "antialiased resizing"
    )
    upsample_bilinear2d_aa = Name(
        "torch:ops.aten._upsample_bilinear2d_aa", "antialiased resizing"
    )
    upsample_nearest_exact1d = Name(
        "torch:ops.aten._upsample_nearest_exact1d", "nearest-exact"
    )
    upsample_nearest_exact2d = Name(
        "torch:ops.aten._upsample_nearest_exact2d", "nearest-exact"
    )
    upsample_nearest_exact3d = Name(
        "torch:ops.aten._upsample_nearest_exact3d", "nearest-exact"
    )


class jit:
    """The private names of TorchScript's tracer, compiler and graphs."""

    # These two were public until torch 2.16 took them out of torch.jit.
    script = Name("torch.jit._script:script", "compiles a fix's case")
    trace = Name("torch.jit._trace:trace", "traces a model that holds scripted code")
    TracedModule = Name("torch.jit._trace:TracedModule", "has no Python source")
    tracer_file = Name("torch.jit._trace:__file__", "where the model's stack ends")
    is_tracing = Name("torch._C:_is_tracing", "whether the tracer runs")
    get_tracing_state = Name("torch._C:_get_tracing_state", "pauses the tracer")
    set_tracing_state = Name("torch._C:_set_tracing_state", "pauses the tracer")
    get_value_trace = Name("torch._C:_get_value_trace", "a tensor's graph value")
    set_value_trace = Name(
        "torch._C:_set_value_trace", "records a write through a view"
    )
    module_iterators = Name(
        "torch._C:_jit_debug_module_iterators", "lists a ScriptModule's state"
    )
    parse_schema = Name("torch._C:parse_schema", "finds a node's overload")
    Value = Name("torch._C:Value", "a value of a graph")
    TensorType = Name("torch._C:TensorType", "the type of a value")
    ListType = Name("torch._C:ListType", "the type of a value")
    inline = Name("torch._C:_jit_pass_inline", "shows the inside of calls")
    remove_print = Name("torch._C:_jit_pass_onnx_remove_print", "drops print calls")
    remove_dead_code = Name("torch._C:_jit_pass_dce", "drops what is unused")
    simplify_lists = Name("torch._C:_jit_pass_peephole_list_idioms", "folds dicts")
    propagate_constants = Name(
        "torch._C:_jit_pass_constant_propagation_immutable_types", "folds dicts"
    )
    unroll_loops = Name(
        "torch._C:_jit_pass_constant_loop_unrolling", "folds a loop over a dict"
    )


class stock_torchscript:
    """The private names of torch's TorchScript exporter."""

    is_none = Name(f"{_TORCHSCRIPT}.symbolic_helper:_is_none", "reads an argument")
    is_packed_list = Name(
        f"{_TORCHSCRIPT}.symbolic_helper:_is_packed_list", "reads an argument"
    )
    JitScalarType = Name(
        f"{_TORCHSCRIPT}._type_utils:JitScalarType", "reads a dtype", members=("dtype",)
    )


class stock_dynamo:
    """The private names of torch.export, and of torch's dynamo exporter."""

    MAX_OPSET = Name("torch.onnx._constants:ONNX_MAX_OPSET", "the matrix's last opset")
    TORCHLIB_OPSET = Name(
        f"{_DYNAMO}._constants:TORCHLIB_OPSET", "the opset that stock writes first"
    )
    current_tracer = Name(f"{_DYNAMO}._core:current_tracer", "takes a lowering's nodes")
    TorchTensor = Name(f"{_DYNAMO}._core:TorchTensor", "a tensor as a constant")
    rename_inputs = Name(f"{_DYNAMO}._ir_passes:rename_inputs", "applies input_names")
    rename_outputs = Name(
        f"{_DYNAMO}._ir_passes:rename_outputs", "applies output_names"
    )
    ONNXRegistry = Name(
        f"{_DYNAMO}._registration:ONNXRegistry", "the table of translations"
    )
    onnxscript_apis = Name(
        "torch.onnx._internal._lazy_import:onnxscript_apis",
        "lists onnxscript's translations",
        members=("get_torchlib_ops",),
    )
    own_translations = Name(
        f"{_DYNAMO}._torchlib._torchlib_registry:get_torchlib_ops",
        "lists torch's translations",
    )
    own_decomposition = Name(
        "torch._export.utils:_get_decomp_for_cia",
        "how a composite operator comes apart by itself",
    )
    NeedsData = Name(
        "torch._subclasses.fake_tensor:DataDependentOutputException",
        "is raised by torch.equal and its kin",
    )
    LostSize = Name(
        "torch.fx.experimental.symbolic_shapes:PendingUnbackedSymbolNotFound",
        "what a write to a slice of an unknown size raises",
    )
    DependsOnData = Name(
        "torch.fx.experimental.symbolic_shapes:GuardOnDataDependentSymNode",
        "a branch on a tensor's values",
    )
    ValueRanges = Name("torch.utils._sympy.value_ranges:ValueRanges", "a size's range")
    bound_sympy = Name(
        "torch.utils._sympy.value_ranges:bound_sympy", "the range of a formula of sizes"
    )
    DimHint = Name("torch.export.dynamic_shapes:_DimHint", "Dim.AUTO and Dim.DYNAMIC")
    DimHintType = Name(
        "torch.export.dynamic_shapes:_DimHintType",
        "tells Dim.AUTO from Dim.DYNAMIC",
        members=("DYNAMIC",),
    )
    compiling_state = Name(
        "torch._export.utils:_compiling_state_context",
        "sets is_compiling() and is_exporting()",
    )


class stock_optimizer:
    """The rules of onnxscript's optimizer that we replace, and three that we keep."""

    fuse_rms_normalization = Name(
        "onnxscript.rewriter.rules.fusion._rms_normalization:fuse_rms_normalization",
        "is run at later opsets too",
    )
    no_op_rules = Name(f"{_RULES}._no_op:rules", "match with a tolerance")
    relu_clip_rules = Name(f"{_RULES}._fuse_relus_clips:rules", "fuse clamps wrongly")
    min_max_rules = Name(f"{_RULES}._min_max_to_clip:rules", "fuse clamps wrongly")
    dropout_zero_rule = Name(f"{_RULES}._no_op:dropout_zero_rule", "is exact")
    dropout_inference_rule = Name(f"{_RULES}._no_op:dropout_inference_rule", "is exact")


class runtime:
    """The private names of ONNX Runtime."""

    all_kernels = Name(
        "onnxruntime.capi._pybind_state:get_all_opkernel_def",
        "the types that each operator runs on",
    )
