"""Normalization, recurrent layers, pooling, resizing and losses in older opsets."""

import numpy
import onnx_ir as ir

from onnx_symbolics.passes.opsets._step import Result, Rules, Step, Stuck

RULES = Rules()
_T = ir.DataType


def _statistics_type(step: Step) -> ir.DataType:
    """Return the type to compute statistics in, since squares overflow in half precision."""
    return _T.DOUBLE if step.dtype() == _T.DOUBLE else _T.FLOAT


def _moments(step: Step, x: ir.Value, axes: list[int]) -> tuple[ir.Value, ...]:
    """Return the mean, the deviations from it, and the variance."""
    mean = step.op("ReduceMean", x, step.constant(axes))
    deviation = step.op("Sub", x, mean)
    # Runtimes fuse a normalization again if it has Pow here, and not Mul.
    squares = step.op("Pow", deviation, step.constant(2, _statistics_type(step)))
    return mean, deviation, step.op("ReduceMean", squares, step.constant(axes))


@RULES.below(17, "LayerNormalization")
def _layer_norm(step: Step) -> Result:
    wide, axis = _statistics_type(step), step.get("axis", -1)
    axes = list(range(axis, 0 if axis < 0 else step.rank()))
    mean, deviation, variance = _moments(step, step.cast(step[0], wide), axes)
    epsilon = step.constant(step.get("epsilon", 1e-5), wide)
    spread = step.op("Sqrt", step.op("Add", variance, epsilon))
    y = step.op("Mul", step.op("Div", deviation, spread), step.cast(step[1], wide))
    if step.optional(2) is not None:
        y = step.op("Add", y, step.cast(step[2], wide))
    stashed = _T(step.get("stash_type", _T.FLOAT))
    statistics = (mean, step.op("Reciprocal", spread))
    return [step.cast(y, step.dtype()), *(step.cast(s, stashed) for s in statistics)]


@RULES.below(18, "GroupNormalization")
def _group_norm(step: Step) -> Result:
    """At opset 18 the scale and the bias have one number a group."""
    shape = step.constant([0, step.get("num_groups"), -1])
    y = step.op(
        "InstanceNormalization",
        step.op("Reshape", step[0], shape),
        *step.node.inputs[1:],
        epsilon=step.get("epsilon"),
    )
    return step.op("Reshape", y, step.op("Shape", step[0]))


@RULES.below(15, "BatchNormalization")
def _batch_norm_of_one_type(step: Step) -> Result:
    dtypes = [step.dtype(index) for index in range(5)]
    if len(set(dtypes)) == 1:
        return None
    wide = _T.DOUBLE if _T.DOUBLE in dtypes else _T.FLOAT
    inputs = [step.cast(step[index], wide) for index in range(5)]
    attributes, count = dict(step.node.attributes), len(step.node.outputs)
    y, *running = step.emit("BatchNormalization", inputs, attributes, count)
    return [step.cast(y, dtypes[0]), *(step.cast(r, dtypes[3]) for r in running)]


@RULES.below(14, "BatchNormalization")
def _batch_norm_in_training(step: Step) -> Result:
    if not step.get("training_mode"):
        return None
    wide, momentum = _statistics_type(step), step.get("momentum", 0.9)
    axes = [0, *range(2, step.rank())]
    mean, _, variance = _moments(step, step.cast(step[0], wide), axes)
    batch = [step.op("Squeeze", s, step.constant(axes)) for s in (mean, variance)]
    inputs = [step.cast(step[index], wide) for index in range(5)]
    y = step.op("BatchNormalization", *inputs[:3], *batch, epsilon=step.get("epsilon"))
    kept, taken = step.constant(momentum, wide), step.constant(1 - momentum, wide)
    running = [
        step.op("Add", step.op("Mul", old, kept), step.op("Mul", new, taken))
        for old, new in zip(inputs[3:], batch, strict=True)
    ]
    return [step.cast(value, step.dtype()) for value in (y, *running)]


@RULES.below(14, "RNN", "GRU", "LSTM")
def _time_first(step: Step) -> Result:
    if not step.pop("layout"):
        return None
    inputs = [
        # The input, and the initial states.
        (
            step.op("Transpose", value, perm=[1, 0, 2])
            if value is not None and index in (0, 5, 6)
            else value
        )
        for index, value in enumerate(step.node.inputs)
    ]
    node = step.node
    y, *states = step.emit(node.op_type, inputs, {**node.attributes}, len(node.outputs))
    return [
        step.op("Transpose", y, perm=[2, 0, 1, 3]),
        *(step.op("Transpose", state, perm=[1, 0, 2]) for state in states),
    ]


@RULES.below(12, "Dropout")
def _dropout(step: Step) -> Result:
    if any(step.numbers(2, "mode")) and step.numbers(1, "ratio") != [0]:
        raise Stuck("it is in training mode")
    kept = ir.tensor(numpy.array([True]))
    return [step[0], step.op("ConstantOfShape", step.op("Shape", step[0]), value=kept)]


@RULES.below(11, "Gemm")
def _gemm_with_bias(step: Step) -> Result:
    if step.optional(2) is None:
        step.set_inputs(step[0], step[1], step.constant([0], step.dtype()))
        step.pop("beta")
    return None


@RULES.below(11, "ConvTranspose")
def _explicit_padding(step: Step) -> Result:
    if step.get("auto_pad", "").startswith("SAME") or step.get("output_shape"):
        raise Stuck("the older one puts an odd padding on the other side")
    return None


@RULES.below(18, "LpPool")
@RULES.below(10, "MaxPool")
def _undilated(step: Step) -> Result:
    if all(dilation == 1 for dilation in step.get("dilations", ())):
        step.pop("dilations")
    return None


@RULES.below(16, "RoiAlign")
def _roi_align(step: Step) -> Result:
    if step.pop("coordinate_transformation_mode") != "output_half_pixel":
        raise Stuck("its boxes are aligned to half pixels")
    return None


@RULES.below(13, "QuantizeLinear", "DequantizeLinear")
def _per_tensor(step: Step) -> Result:
    if (shape := step[1].shape) is None or any(size != 1 for size in shape):
        raise Stuck("it has a scale for each channel")
    step.pop("axis")
    return None


@RULES.below(18, "Resize")
def _resize_every_axis(step: Step) -> Result:
    if step.get("mode", "nearest") == "nearest":
        step.pop("antialias")
    if not (given := step.pop("axes")):
        return None
    if step.get("coordinate_transformation_mode") == "tf_crop_and_resize":
        raise Stuck("it crops some of its axes")
    axes, rank = [step.axis(axis) for axis in given], step.rank()
    by_sizes = step.optional(3) is not None
    rest = (
        step.op("Shape", step[0]) if by_sizes else step.constant([1] * rank, _T.FLOAT)
    )
    places = [rank + axes.index(a) if a in axes else a for a in range(rank)]
    both = step.op("Concat", rest, step[3 if by_sizes else 2], axis=0)
    full = step.op("Gather", both, step.constant(places))
    step.set_inputs(step[0], None, *((None, full) if by_sizes else (full,)))
    return None


@RULES.below(13, "Resize")
def _resize_with_every_input(step: Step) -> Result:
    roi, scales = (step.optional(i) or step.constant([], _T.FLOAT) for i in (1, 2))
    step.set_inputs(step[0], roi, scales, step.optional(3))
    return None


@RULES.below(11, "Resize")
def _resize_by_scales(step: Step) -> Result:
    """The older one has no choice of coordinates, and rounds down only to enlarge."""
    mode, rounding = step.get("mode", "nearest"), step.pop("nearest_mode")
    if step.pop("coordinate_transformation_mode") != "asymmetric" or not (
        mode == "linear" or (mode, rounding) == ("nearest", "floor")
    ):
        raise Stuck("the older one samples at other places")
    scales = step.numbers(2, "scales")
    for axis, size in enumerate(step.numbers(3, "sizes")):
        if not (before := step.static_size(axis)) or size % before:
            raise Stuck("its sizes are no whole multiples of its input's")
        scales.append(size // before)
    if min(scales) < 1:
        raise Stuck("it shrinks its input")
    step.pop("cubic_coeff_a")
    step.set_inputs(step[0], step.constant(scales, _T.FLOAT))
    return None


@RULES.below(10, "Resize")
def _upsample(step: Step) -> Result:
    return step.emit("Upsample", step.node.inputs, {**step.node.attributes}, version=9)


@RULES.below(9, "Upsample")
def _constant_scales(step: Step) -> Result:
    step.set(scales=step.numbers(1, "scales"))
    step.set_inputs(step[0])
    return None


@RULES.below(12, "SoftmaxCrossEntropyLoss")
def _cross_entropy(step: Step) -> Result:
    logs = step.op("LogSoftmax", step[0], axis=1)
    inputs, attributes = [logs, *step.node.inputs[1:]], {**step.node.attributes}
    return [*step.emit("NegativeLogLikelihoodLoss", inputs, attributes), logs]


@RULES.below(12, "NegativeLogLikelihoodLoss")
def _negative_log_likelihood(step: Step) -> Result:
    target, classes = step.cast(step[1], _T.INT64), step.constant([1])
    zero, weight = step.constant(0, step.dtype()), step.constant(1, step.dtype())
    # No class is negative, so without `ignore_index` nothing is ignored.
    ignored = step.op("Equal", target, step.constant(step.get("ignore_index", -1)))
    target = step.op("Where", ignored, step.constant(0), target)
    if step.optional(2) is not None:
        weight = step.op("Gather", step[2], target)
    indices = step.op("Unsqueeze", target, classes)
    picked = step.op("GatherElements", step[0], indices, axis=1)
    loss = step.op("Mul", step.op("Neg", step.op("Squeeze", picked, classes)), weight)
    loss = step.op("Where", ignored, zero, loss)
    if (reduction := step.get("reduction", "mean")) == "none":
        return loss
    total = step.op("ReduceSum", loss, keepdims=0)
    if reduction == "sum":
        return total
    weights = step.op("Where", ignored, zero, weight)
    return step.op("Div", total, step.op("ReduceSum", weights, keepdims=0))
