"""The file has the opset that was asked for, and means what it meant at opset 18."""

import numpy
import onnx
import onnx_ir as ir
import onnxruntime
import pytest
import torch
import torch.nn.functional as F
from onnxscript import opset11, opset20

import onnx_symbolics
from onnx_symbolics._core import Unsupported
from onnx_symbolics.passes import mend_for_the_runtime
from onnx_symbolics.passes.opsets import set_opset
from tests.support.symbolics.helpers import dynamic, export, line_of, operators, wave

NAN, INF = float("nan"), float("inf")
BIG = 2**60


def floats(*shape):
    return wave(*shape).numpy()


def f32(*numbers):
    return numpy.array(numbers, numpy.float32)


def i64(*numbers):
    return numpy.array(numbers, numpy.int64)


def parsed(signature, body, functions=""):
    imports = '"": 18, "own": 1' if functions else '"": 18'
    header = f"<ir_version: 10, opset_import: [{imports}]>"
    return onnx.parser.parse_model(f"{header} g {signature} {{ {body} }} {functions}")


def lowered(proto, opset):
    model = ir.from_proto(onnx.load_from_string(proto.SerializeToString()))
    set_opset(model, opset)
    mend_for_the_runtime(model, on_gpu=False)
    result = ir.to_proto(model)
    assert opset_of(result) == opset
    onnx.checker.check_model(result, full_check=True)
    return result


def opset_of(proto):
    return {entry.domain: entry.version for entry in proto.opset_import}[""]


def run(proto, inputs):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    session = onnxruntime.InferenceSession(proto.SerializeToString(), options)
    names = [value.name for value in proto.graph.input]
    return session.run(None, dict(zip(names, inputs, strict=True)))


def ints(name, *numbers):
    return f"{name} = Constant<value_ints: ints = {list(numbers)}>()\n"


def scatter(op_type, reduction, index_shape, update_shape):
    return (
        f"(float[n,3] x, int64[{index_shape}] i, float[{update_shape}] u)"
        " => (float[n,3] y)",
        f'y = {op_type}<reduction = "{reduction}">(x, i, u)',
    )


# The lowest opset, the graph, and the inputs of each run.
GRAPHS = {
    "reductions": (
        7,
        "(float[n,3] x) => (float[n] y, float[1,1] z, float[n,3] w)",
        ints("a", -1) + "y = ReduceMean<keepdims = 0>(x, a) z = ReduceMax(x)"
        "w = ReduceSum<noop_with_empty_axes = 1>(x)",
        [floats(2, 3)],
    ),
    "axes that are computed from constants": (
        7,
        "(float[n,3] x) => (float[n,1] y)",
        ints("s", -1) + "c = Constant<value_int = 1>() a = Reshape(c, s)"
        "y = ReduceL2(x, a)",
        [floats(2, 3)],
    ),
    "softmax on an inner axis": (
        7,
        "(float[n,3,4] x) => (float[n,3,4] y, float[n,3,4] z)",
        "y = Softmax<axis = 1>(x) z = LogSoftmax(x)",
        [floats(2, 3, 4)],
    ),
    "an uneven split of a dynamic axis": (
        10,
        "(float[n] x) => (float[a] y, float[b] z, float[c] w)",
        "y, z, w = Split<num_outputs = 3>(x)",
        [floats(7)],
        [floats(6)],
    ),
    "a reshape to a size of zero": (
        7,
        "(float[n,6] x, int64[3] s) => (float[a,b,c] y)",
        "y = Reshape<allowzero = 1>(x, s)",
        [floats(2, 6), i64(2, 2, 3)],
        [floats(0, 6), i64(2, 0, 3)],
        [floats(0, 6), i64(2, 3, 0)],
    ),
    "a reshape of what is always empty": (
        9,
        "(float[0,6] x, int64[3] s) => (float[a,b,c] y)",
        "y = Reshape<allowzero = 1>(x, s)",
        [floats(0, 6), i64(2, 0, 0)],
        [floats(0, 6), i64(2, -1, 3)],
    ),
    "part of a shape": (
        7,
        "(float[n,3,m] x) => (int64[2] y, int64[1] z)",
        "y = Shape<start = -2>(x) z = Shape<end = 1>(x)",
        [floats(2, 3, 4)],
    ),
    "padding of one axis": (
        11,
        "(float[n,3] x, int64[2] p) => (float[n,m] y)",
        ints("a", -1) + 'y = Pad<mode = "edge">(x, p, , a)',
        [floats(2, 3), i64(1, 2)],
    ),
    "circular padding": (
        10,
        "(float[n,m] x) => (float[a,b] y)",
        ints("p", 1, -1, 2, 2) + 'y = Pad<mode = "wrap">(x, p)',
        [floats(2, 4)],
    ),
    "a triangle with NaN outside it": (
        9,
        "(float[n,m] x) => (float[n,m] y, float[n,m] z)",
        "k = Constant<value_int = -1>() y = Trilu(x) z = Trilu<upper = 0>(x, k)",
        [f32([1, NAN, 3], [INF, 5, 6])],
    ),
    "comparisons with NaN": (
        9,
        "(float[n] a, float[n] b) => (bool[n] y, bool[n] z, bool[n] w)",
        "y = GreaterOrEqual(a, b) z = LessOrEqual(a, b) w = IsInf(a)",
        [f32(1, NAN, INF, 2, 0), f32(1, 1, INF, NAN, 3)],
    ),
    "integers that no float holds": (
        9,
        "(int64[n] a, int64[n] b) => (int64[n] y, int64[n] z)",
        "y = Max(a, b) l = Constant<value_int = 0>() z = Clip(a, l)",
        [i64(BIG + 1, -BIG, 3), i64(BIG, 1 - BIG, 4)],
    ),
    "comparing those": (
        7,
        "(int64[n] a, int64[n] b) => (bool[n] y)",
        "y = Less(a, b)",
        [i64(BIG + 1, -BIG, 3, -(2**63)), i64(BIG, 1 - BIG, 3, 2**63 - 1)],
    ),
    "bytes that overflow": (
        7,
        "(uint8[n] a) => (uint8[n] y, uint8[n] z)",
        "y = Mul(a, a) z = BitwiseNot(a)",
        [numpy.array([3, 200], numpy.uint8)],
    ),
    "bits": (
        10,
        "(int64[n,1] a, int64[n] b) => (int64[n,n] y, int64[n,n] z, int64[n,n] w)",
        "y = BitwiseAnd(a, b) z = BitwiseOr(a, b) w = BitwiseXor(a, b)",
        [i64([5], [-7], [2**63 - 1], [-(2**63)]), i64(3, -2, BIG + 1, 0)],
    ),
    "a clip with one bound": (
        7,
        "(float[n] x) => (float[n] y)",
        "l = Constant<value_float = 0.5>() y = Clip(x, l)",
        [f32(-INF, 1, 3e38)],
    ),
    "activations": (
        9,
        "(float[n] x) => (float[n] y, float[n] z, float[n] w)",
        "y = Mish(x) z = HardSwish(x) w = Celu<alpha = 2.0>(x)",
        [f32(-9, -1, 0, 2, 200)],
    ),
    "layer norm of halves whose squares overflow": (
        7,
        "(float16[n,2,2] x, float16[2,2] s) => (float16[n,2,2] y, float[n,1,1] m)",
        "y, m = LayerNormalization<axis = 1>(x, s, s)",
        [(floats(*shape) * 900).astype("float16") for shape in ((3, 2, 2), (2, 2))],
    ),
    "batch norm in training": (
        7,
        "(float[n,2,3] x, float[2] s, float[2] v)"
        " => (float[n,2,3] y, float[2] a, float[2] b)",
        "y, a, b = BatchNormalization<training_mode = 1>(x, s, s, s, v)",
        [floats(4, 2, 3), f32(1, 2), f32(3, 4)],
    ),
    "resizing two axes": (
        7,
        "(float[1,1,2,3] x) => (float[1,1,4,9] y)",
        "s = Constant<value_floats = [2.0, 3.0]>()"
        'y = Resize<axes = [2, 3], nearest_mode = "floor",'
        'coordinate_transformation_mode = "asymmetric">(x, , s)',
        [floats(1, 1, 2, 3)],
    ),
    "negative indices": (
        7,
        "(float[2,n] x, int64[2] i) => (float[2,2] y)",
        "y = Gather<axis = -1>(x, i)",
        [floats(2, 3), i64(-1, 0)],
    ),
    "cross entropy": (
        11,
        "(float[n,3] x, int64[n] t, float[3] w) => (float y)",
        "y = SoftmaxCrossEntropyLoss<ignore_index = -100>(x, t, w)",
        [floats(3, 3), i64(2, -100, 0), f32(1, 2, 3)],
    ),
    **{
        f"scattered elements, {reduction}": (
            11,
            *scatter("ScatterElements", reduction, "k,2", "k,2"),
            [floats(2, 3), i64([0, 1], [0, -1], [-2, 0]), floats(3, 2) * 2],
        )
        for reduction in ("add", "mul", "max", "min")
    },
    "scattered rows": (
        11,
        *scatter("ScatterND", "add", "k,1", "k,3"),
        [floats(2, 3), i64([1], [0], [1], [-1]), floats(4, 3)],
        [floats(2, 3), i64().reshape(0, 1), floats(0, 3)],
    ),
    "branches": (
        7,
        "(float[n,3] x, bool c) => (float[n,1] y)",
        ints("a", 1) + "y = If(c) <"
        "then_branch = t () => (float[n,1] p) { p = ReduceMin(x, a) },"
        "else_branch = e () => (float[n,1] q) { m = Mish(x) q = ReduceMax(m, a) }>",
        [floats(2, 3), numpy.array(True)],
        [floats(2, 3), numpy.array(False)],
    ),
}


@pytest.mark.long(keep=7)
@pytest.mark.parametrize("name", GRAPHS)
def test_a_graph_means_the_same_at_each_opset(name):
    lowest, signature, body, *runs = GRAPHS[name]
    proto = parsed(signature, body)
    expected = [run(proto, inputs) for inputs in runs]
    for opset in range(lowest, 18):
        older = lowered(proto, opset)
        for inputs, results in zip(runs, expected, strict=True):
            for got, wanted in zip(run(older, inputs), results, strict=True):
                if wanted.dtype.kind == "f":
                    torch.testing.assert_close(got, wanted, equal_nan=True)
                else:
                    numpy.testing.assert_array_equal(got, wanted, strict=True)


def test_a_recurrent_layer_with_the_batch_first_keeps_its_results():
    signature = "(float[{}] x, float[1,2,4] w, float[1,2,2] r) => (float[a,b,c,d] y)"
    body = "y = RNN<hidden_size = 2, layout = {}>(x, w, r)"
    x, weights = floats(3, 5, 4), [floats(1, 2, 4), floats(1, 2, 2)]
    batch_first = lowered(parsed(signature.format("3,5,4"), body.format(1)), 13)
    time_first = parsed(signature.format("5,3,4"), body.format(0))
    (wanted,) = run(time_first, [x.transpose(1, 0, 2), *weights])
    (got,) = run(batch_first, [x, *weights])
    torch.testing.assert_close(got, wanted.transpose(2, 0, 1, 3))


def test_a_function_is_lowered_too():
    function = """<domain: "own", opset_import: ["": 18]>
        Soft <along> (a) => (b) { b = Softmax<axis: int = @along>(a) }"""
    signature = "(float[2,3] x) => (float[2,3] y)"
    proto = parsed(signature, "y = own.Soft<along = 0>(x)", function)
    inputs = [floats(2, 3)]
    torch.testing.assert_close(run(lowered(proto, 11), inputs), run(proto, inputs))


def test_a_reshape_to_two_sizes_of_zero_fails_and_gives_no_other_shape():
    older = lowered(parsed(*GRAPHS["a reshape to a size of zero"][1:3]), 13)
    with pytest.raises(Exception, match="Reshape"):
        run(older, [floats(0, 6), i64(0, 0, 3)])


def test_weights_are_not_read():
    def unreadable():
        raise AssertionError("A weight was read.")

    shape = ir.Shape([2**30])
    tensor = ir.LazyTensor(unreadable, ir.DataType.FLOAT, shape, name="w")
    signature = f"(float[n,{2**30}] x) => (float[n,{2**30}] y)"
    model = ir.from_proto(parsed(signature, "y = LayerNormalization(x, x)"))
    weight = ir.Value(name="w", const_value=tensor)
    model.graph.register_initializer(weight)
    model.graph[0].replace_input_with(1, weight)
    set_opset(model, 9)
    assert model.graph.initializers["w"].const_value is tensor


@pytest.mark.parametrize(
    "body, lowest, reason",
    [
        ("y = ReduceMax(x, i)", 18, "ReduceMax, because it computes its axes"),
        ('y = Resize<mode = "linear", antialias = 1>(x, , , i)', 18, "antialias=1"),
        ("y = Unsqueeze(x, i)", 13, "Unsqueeze"),
        ('y = Einsum<equation = "ab->ba">(x)', 12, "Einsum"),
        ("h = Cast<to = 16>(x) y = Cast<to = 1>(h)", 13, "bfloat16"),
        (
            'g = GridSample<mode = "bicubic">(x, x) u = Unsqueeze(g, i) y = Round(u)',
            16,
            "GridSample",
        ),
    ],
)
def test_a_refusal_names_the_lowest_opset_that_works(body, lowest, reason):
    proto = parsed("(float[n,m] x, int64[2] i) => (float[] y)", body)
    with pytest.raises(Unsupported, match=f"{reason}.*opset_version={lowest}"):
        set_opset(ir.from_proto(proto), 9)
    set_opset(ir.from_proto(proto), lowest)


class Block(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.norm, self.linear = torch.nn.LayerNorm(4), torch.nn.Linear(4, 12)

    def forward(self, x):
        q, k, v = self.linear(self.norm(x)).chunk(3, -1)
        mixed = F.scaled_dot_product_attention(
            *(t[None] for t in (q, k, v)), None, 0, True
        )
        return torch.vstack([F.pad(mixed[0], (1, 1)).mean(-1).softmax(0), x.amax(-1)])


@pytest.mark.long(keep=1)
@pytest.mark.parametrize(
    "opset, optimize", [(11, True), (13, False), (17, True), (26, True)]
)
def test_the_file_has_the_opset(path, opset, optimize):
    options = {"opset_version": opset, "optimize": optimize, **dynamic(0, 1)}
    export(Block().eval(), (wave(2, 3, 4),), path, **options)
    assert opset_of(onnx.load(path)) == opset


def test_the_program_keeps_the_opset_through_a_later_optimize():
    def halves(x):
        return x[:, :2].clamp(min=0) + x[:, 2:].clamp(max=1).clamp(min=-1)

    x = wave(2, 4)
    program = export(halves, (x,), None, opset_version=10, optimize=False)
    assert program.model.opset_imports[""] == 10
    program.optimize()
    onnx.checker.check_model(program.model_proto, full_check=True)
    torch.testing.assert_close(program(x)[0], halves(x))


def test_a_refusal_names_both_operators_and_the_line(path):
    class Warp(torch.nn.Module):
        def forward(self, x, grid):
            return F.grid_sample(x, grid, "bicubic", align_corners=False)

    with pytest.raises(Unsupported) as error:
        export(
            Warp().eval(), (wave(1, 1, 2, 2), wave(1, 2, 2, 2)), path, opset_version=13
        )
    place = line_of(Warp.forward, "grid_sample")
    for words in ("GridSample, from aten::grid_sampler", place, "opset_version=16"):
        assert words in str(error.value)
    assert not path.exists()


def test_a_custom_translation_in_an_older_opset_is_kept(path):
    table = {torch.ops.aten.amax.default: lambda x, *_: opset11.ReduceMax(x, axes=[0])}
    options = {"opset_version": 11, "custom_translation_table": table}
    export(lambda x: x.amax(0, True), (wave(3),), path, **options)
    assert operators(path) == ["ReduceMax"]


def test_a_custom_translation_in_a_newer_opset_is_refused(path):
    table = {torch.ops.aten.gelu.default: lambda x: opset20.Gelu(x)}
    options = {"opset_version": 18, "custom_translation_table": table}
    with pytest.raises(Unsupported, match="Gelu.*opset_version=20"):
        export(lambda x: F.gelu(x), (wave(3),), path, **options)


def test_a_fix_with_integer_constants_works_at_opset_8(path):
    x = torch.tensor([3, -3])
    export(lambda x: x // 2, (x,), path, dynamo=False, opset_version=8)
    assert onnx_symbolics.load(path)(x).tolist() == [1, -2]


@pytest.mark.parametrize("padding", ["zeros", "border", "reflection"])
@pytest.mark.parametrize(
    "mode, corners", [("bilinear", 0), ("bilinear", 1), ("nearest", 0)]
)
def test_sampling_below_opset_16_reads_the_same_pixels(mode, padding, corners):
    options = f'mode = "{mode}", padding_mode = "{padding}", align_corners = {corners}'
    signature = "(float[n,2,h,w] x, float[n,3,4,2] g) => (float[n,2,3,4] y)"
    proto = parsed(signature, f"y = GridSample<{options}>(x, g)")
    inputs = floats(2, 2, 5, 3), floats(2, 3, 4, 2) * 1.3
    numpy.testing.assert_allclose(
        run(lowered(proto, 11), inputs), run(proto, inputs), atol=1e-5
    )


def test_folding_below_opset_18(path):
    def folded(x):
        return F.fold(x, (5, 8), (2, 3), (2, 1), (1, 2), (2, 3))

    export(folded, (wave(2, 12, 12),), path, opset_version=11, **dynamic(0))
    assert "ConvTranspose" in operators(path)
