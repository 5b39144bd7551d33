"""The private names that we read or call, as in `jit.is_tracing()`.

Each class is only a namespace.
"""

from onnx_symbolics._compat.declarations import (
    ONNXRUNTIME_1_32_ON,
    ONNXSCRIPT_0_7_ON,
    TORCH_2_11_ON,
    Name,
)

_DYNAMO = "torch.onnx._internal.exporter"
_TORCHSCRIPT = "torch.onnx._internal.torchscript_exporter"
_RULES = "onnxscript.rewriter.rules.common"


class core:
    """Tensors, modes and decompositions, whichever exporter runs."""

    FakeTensor = Name(
        "torch._subclasses.fake_tensor:FakeTensor",
        TORCH_2_11_ON,
        "a tensor with no data",
    )
    unset_fake_temporarily = Name(
        "torch._subclasses.fake_tensor:unset_fake_temporarily",
        TORCH_2_11_ON,
        "real tensors in a trace",
    )
    disable_current_modes = Name(
        "torch.utils._python_dispatch:_disable_current_modes",
        TORCH_2_11_ON,
        "real tensors in a trace",
    )
    decomposition_table = Name(
        "torch._decomp:decomposition_table", TORCH_2_11_ON, "torch's own rewrites"
    )
    DispatchKey = Name(
        "torch._C:DispatchKey",
        TORCH_2_11_ON,
        "finds a composite kernel",
        members=("CompositeImplicitAutograd",),
    )
    all_op_names = Name(
        "torch._C:_dispatch_get_all_op_names",
        TORCH_2_11_ON,
        "shows that a library added an operator",
    )
    statically_known_true = Name(
        "torch.fx.experimental.symbolic_shapes:statically_known_true",
        TORCH_2_11_ON,
        "compares sizes without fixing them",
    )
    has_free_unbacked_symbols = Name(
        "torch.fx.experimental.symbolic_shapes:has_free_unbacked_symbols",
        TORCH_2_11_ON,
        "tells a size that depends on data",
    )
    check = Name("torch:_check", TORCH_2_11_ON, "tells torch.export a fact")
    pack_padded = Name("torch:_pack_padded_sequence", TORCH_2_11_ON, "packs sequences")
    pad_packed = Name("torch:_pad_packed_sequence", TORCH_2_11_ON, "unpacks sequences")
    pad_sequence = Name("torch._C._nn:pad_sequence", TORCH_2_11_ON, "pads sequences")
    weight_norm = Name("torch:_weight_norm", TORCH_2_11_ON, "weight normalization")
    grouped_mm = Name("torch:_grouped_mm", TORCH_2_11_ON, "what F.grouped_mm calls")
    make_quantized = Name(
        "torch:_make_per_tensor_quantized_tensor",
        TORCH_2_11_ON,
        "rebuilds a quantized result",
    )
    OptimizedModule = Name(
        "torch._dynamo:OptimizedModule", TORCH_2_11_ON, "what torch.compile returns"
    )
    push_function_mode = Name(
        "torch._C:_push_on_torch_function_stack", TORCH_2_11_ON, "reorders the modes"
    )
    pop_function_mode = Name(
        "torch._C:_pop_torch_function_stack", TORCH_2_11_ON, "reorders the modes"
    )
    count_function_modes = Name(
        "torch._C:_len_torch_function_stack", TORCH_2_11_ON, "reorders the modes"
    )
    precision_of = Name(
        "torch._C:_get_fp32_precision_getter", TORCH_2_11_ON, "reads fp32_precision"
    )
    set_precision = Name(
        "torch._C:_set_fp32_precision_setter", TORCH_2_11_ON, "sets fp32_precision"
    )
    get_cudnn_tf32 = Name(
        "torch._C:_get_cudnn_allow_tf32", TORCH_2_11_ON, "restores TF32"
    )
    set_cudnn_tf32 = Name(
        "torch._C:_set_cudnn_allow_tf32", TORCH_2_11_ON, "turns TF32 off"
    )
    set_cudnn_enabled = Name(
        "torch._C:_set_cudnn_enabled", TORCH_2_11_ON, "sets that flag and no other"
    )
    set_mkldnn_enabled = Name(
        "torch._C:_set_mkldnn_enabled", TORCH_2_11_ON, "sets that flag and no other"
    )


class private_aten:
    """The ATen operators with private names that a fix rewrites, lowers or calls."""

    adaptive_avg_pool2d = Name(
        "torch:ops.aten._adaptive_avg_pool2d", TORCH_2_11_ON, "adaptive pooling"
    )
    adaptive_avg_pool3d = Name(
        "torch:ops.aten._adaptive_avg_pool3d", TORCH_2_11_ON, "adaptive pooling"
    )
    cdist_forward = Name("torch:ops.aten._cdist_forward", TORCH_2_11_ON, "cdist")
    chunk_cat = Name("torch:ops.aten._chunk_cat", TORCH_2_11_ON, "pads and joins")
    unique2 = Name("torch:ops.aten._unique2", TORCH_2_11_ON, "unique")
    pdist_forward = Name("torch:ops.aten._pdist_forward", TORCH_2_11_ON, "pdist")
    conj_physical = Name("torch:ops.aten._conj_physical", TORCH_2_11_ON, "conjugates")
    neg_view = Name("torch:ops.aten._neg_view", TORCH_2_11_ON, "conjugates")
    convolution = Name(
        "torch:ops.aten._convolution", TORCH_2_11_ON, "traced convolutions"
    )
    fft_c2c = Name("torch:ops.aten._fft_c2c", TORCH_2_11_ON, "FFTs")
    fft_c2r = Name("torch:ops.aten._fft_c2r", TORCH_2_11_ON, "FFTs")
    fft_r2c = Name("torch:ops.aten._fft_r2c", TORCH_2_11_ON, "FFTs")
    grouped_mm = Name("torch:ops.aten._grouped_mm", TORCH_2_11_ON, "experts")
    native_batch_norm_legit = Name(
        "torch:ops.aten._native_batch_norm_legit",
        TORCH_2_11_ON,
        "batch norm with no history",
    )
    native_batch_norm_legit_functional = Name(
        "torch:ops.aten._native_batch_norm_legit_functional",
        TORCH_2_11_ON,
        "batch norm in training",
    )
    native_batch_norm_legit_no_training = Name(
        "torch:ops.aten._native_batch_norm_legit_no_training",
        TORCH_2_11_ON,
        "batch norm in eval",
    )
    scaled_dot_product_attention_math = Name(
        "torch:ops.aten._scaled_dot_product_attention_math", TORCH_2_11_ON, "attention"
    )
    to_copy = Name("torch:ops.aten._to_copy", TORCH_2_11_ON, "casts")
    upsample_bicubic2d_aa = Name(
        "torch:ops.aten._upsample_bicubic2d_aa", TORCH_2_11_ON, "antialiased resizing"
    )
    upsample_bilinear2d_aa = Name(
        "torch:ops.aten._upsample_bilinear2d_aa", TORCH_2_11_ON, "antialiased resizing"
    )
    upsample_nearest_exact1d = Name(
        "torch:ops.aten._upsample_nearest_exact1d", TORCH_2_11_ON, "nearest-exact"
    )
    upsample_nearest_exact2d = Name(
        "torch:ops.aten._upsample_nearest_exact2d", TORCH_2_11_ON, "nearest-exact"
    )
    upsample_nearest_exact3d = Name(
        "torch:ops.aten._upsample_nearest_exact3d", TORCH_2_11_ON, "nearest-exact"
    )


class jit:
    """TorchScript's tracer, compiler and graphs."""

    # These two were public until torch 2.16 took them out of torch.jit.
    script = Name("torch.jit._script:script", TORCH_2_11_ON, "compiles a fix's case")
    trace = Name(
        "torch.jit._trace:trace",
        TORCH_2_11_ON,
        "traces a model that holds scripted code",
    )
    TracedModule = Name(
        "torch.jit._trace:TracedModule", TORCH_2_11_ON, "has no Python source"
    )
    tracer_file = Name(
        "torch.jit._trace:__file__", TORCH_2_11_ON, "where the model's stack ends"
    )
    is_tracing = Name("torch._C:_is_tracing", TORCH_2_11_ON, "whether the tracer runs")
    get_tracing_state = Name(
        "torch._C:_get_tracing_state", TORCH_2_11_ON, "pauses the tracer"
    )
    set_tracing_state = Name(
        "torch._C:_set_tracing_state", TORCH_2_11_ON, "pauses the tracer"
    )
    get_value_trace = Name(
        "torch._C:_get_value_trace", TORCH_2_11_ON, "a tensor's graph value"
    )
    set_value_trace = Name(
        "torch._C:_set_value_trace", TORCH_2_11_ON, "records a write through a view"
    )
    module_iterators = Name(
        "torch._C:_jit_debug_module_iterators",
        TORCH_2_11_ON,
        "lists a ScriptModule's state",
    )
    parse_schema = Name(
        "torch._C:parse_schema", TORCH_2_11_ON, "finds a node's overload"
    )
    Value = Name("torch._C:Value", TORCH_2_11_ON, "a value of a graph")
    TensorType = Name("torch._C:TensorType", TORCH_2_11_ON, "the type of a value")
    ListType = Name("torch._C:ListType", TORCH_2_11_ON, "the type of a value")
    inline = Name(
        "torch._C:_jit_pass_inline", TORCH_2_11_ON, "shows the inside of calls"
    )
    remove_print = Name(
        "torch._C:_jit_pass_onnx_remove_print", TORCH_2_11_ON, "drops print calls"
    )
    remove_dead_code = Name(
        "torch._C:_jit_pass_dce", TORCH_2_11_ON, "drops what is unused"
    )
    simplify_lists = Name(
        "torch._C:_jit_pass_peephole_list_idioms", TORCH_2_11_ON, "folds dicts"
    )
    propagate_constants = Name(
        "torch._C:_jit_pass_constant_propagation_immutable_types",
        TORCH_2_11_ON,
        "folds dicts",
    )
    unroll_loops = Name(
        "torch._C:_jit_pass_constant_loop_unrolling",
        TORCH_2_11_ON,
        "folds a loop over a dict",
    )


class stock_torchscript:
    """The inside of torch's TorchScript exporter."""

    is_none = Name(
        f"{_TORCHSCRIPT}.symbolic_helper:_is_none", TORCH_2_11_ON, "reads an argument"
    )
    is_packed_list = Name(
        f"{_TORCHSCRIPT}.symbolic_helper:_is_packed_list",
        TORCH_2_11_ON,
        "reads an argument",
    )
    JitScalarType = Name(
        f"{_TORCHSCRIPT}._type_utils:JitScalarType",
        TORCH_2_11_ON,
        "reads a dtype",
        members=("dtype",),
    )


class stock_dynamo:
    """The inside of torch.export, and of torch's dynamo exporter."""

    MAX_OPSET = Name(
        "torch.onnx._constants:ONNX_MAX_OPSET", TORCH_2_11_ON, "the matrix's last opset"
    )
    TORCHLIB_OPSET = Name(
        f"{_DYNAMO}._constants:TORCHLIB_OPSET",
        TORCH_2_11_ON,
        "the opset that stock writes first",
    )
    current_tracer = Name(
        f"{_DYNAMO}._core:current_tracer", TORCH_2_11_ON, "takes a lowering's nodes"
    )
    TorchTensor = Name(
        f"{_DYNAMO}._core:TorchTensor", TORCH_2_11_ON, "a tensor as a constant"
    )
    rename_inputs = Name(
        f"{_DYNAMO}._ir_passes:rename_inputs", TORCH_2_11_ON, "applies input_names"
    )
    rename_outputs = Name(
        f"{_DYNAMO}._ir_passes:rename_outputs", TORCH_2_11_ON, "applies output_names"
    )
    ONNXRegistry = Name(
        f"{_DYNAMO}._registration:ONNXRegistry",
        TORCH_2_11_ON,
        "the table of translations",
    )
    onnxscript_apis = Name(
        "torch.onnx._internal._lazy_import:onnxscript_apis",
        TORCH_2_11_ON,
        "lists onnxscript's translations",
        members=("get_torchlib_ops",),
    )
    own_translations = Name(
        f"{_DYNAMO}._torchlib._torchlib_registry:get_torchlib_ops",
        TORCH_2_11_ON,
        "lists torch's translations",
    )
    own_decomposition = Name(
        "torch._export.utils:_get_decomp_for_cia",
        TORCH_2_11_ON,
        "how a composite operator comes apart by itself",
    )
    DependsOnData = Name(
        "torch.fx.experimental.symbolic_shapes:GuardOnDataDependentSymNode",
        TORCH_2_11_ON,
        "a branch on a tensor's values",
    )
    ValueRanges = Name(
        "torch.utils._sympy.value_ranges:ValueRanges", TORCH_2_11_ON, "a size's range"
    )
    bound_sympy = Name(
        "torch.utils._sympy.value_ranges:bound_sympy",
        TORCH_2_11_ON,
        "the range of a formula of sizes",
    )
    DimHint = Name(
        "torch.export.dynamic_shapes:_DimHint",
        TORCH_2_11_ON,
        "Dim.AUTO and Dim.DYNAMIC",
    )
    DimHintType = Name(
        "torch.export.dynamic_shapes:_DimHintType",
        TORCH_2_11_ON,
        "tells those two apart",
        members=("DYNAMIC",),
    )
    compiling_state = Name(
        "torch._export.utils:_compiling_state_context",
        TORCH_2_11_ON,
        "sets is_compiling() and is_exporting()",
    )


class stock_optimizer:
    """The rules of onnxscript's optimizer that we replace, and two that we keep."""

    no_op_rules = Name(
        f"{_RULES}._no_op:rules", ONNXSCRIPT_0_7_ON, "match with a tolerance"
    )
    relu_clip_rules = Name(
        f"{_RULES}._fuse_relus_clips:rules", ONNXSCRIPT_0_7_ON, "fuse clamps wrongly"
    )
    min_max_rules = Name(
        f"{_RULES}._min_max_to_clip:rules", ONNXSCRIPT_0_7_ON, "fuse clamps wrongly"
    )
    dropout_zero_rule = Name(
        f"{_RULES}._no_op:dropout_zero_rule", ONNXSCRIPT_0_7_ON, "is exact"
    )
    dropout_inference_rule = Name(
        f"{_RULES}._no_op:dropout_inference_rule", ONNXSCRIPT_0_7_ON, "is exact"
    )


class runtime:
    """The inside of ONNX Runtime."""

    all_kernels = Name(
        "onnxruntime.capi._pybind_state:get_all_opkernel_def",
        ONNXRUNTIME_1_32_ON,
        "the types that each operator runs on",
    )
