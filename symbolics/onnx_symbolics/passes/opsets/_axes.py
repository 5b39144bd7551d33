"""Operators that work along axes: those were attributes once, and never negative."""

import onnx_ir as ir

from onnx_symbolics.passes.opsets._step import Result, Rules, Step, Stuck

RULES = Rules()
_REDUCTIONS = (
    *("ReduceL1", "ReduceL2", "ReduceLogSum", "ReduceLogSumExp", "ReduceMax"),
    *("ReduceMean", "ReduceMin", "ReduceProd", "ReduceSumSquare"),
)
_SOFTMAXES = ("Softmax", "LogSoftmax", "Hardmax")
_OVER_NO_AXIS = {"ReduceL1": "Abs", "ReduceL2": "Abs", "ReduceLogSum": "Log"}


@RULES.below(18, *_REDUCTIONS)
@RULES.below(13, "ReduceSum")
def _reduce(step: Step) -> Result:
    axes, x = step.numbers(1, "axes"), step[0]
    if step.pop("noop_with_empty_axes") and not axes:
        if step.node.op_type == "ReduceSumSquare":
            return step.op("Mul", x, x)
        return step.op(_OVER_NO_AXIS.get(step.node.op_type, "Identity"), x)
    step.set_inputs(x)
    step.set(axes=axes or None)
    return None


@RULES.below(13, "Squeeze", "Unsqueeze")
def _squeeze(step: Step) -> Result:
    axes = step.numbers(1, "axes")
    if not axes and step.node.op_type == "Unsqueeze":
        return step[0]
    step.set_inputs(step[0])
    step.set(axes=axes or None)
    return None


@RULES.below(13, *_SOFTMAXES)
def _softmax(step: Step) -> Result:
    """The older one works on all axes from `axis` on, which is the same for the last."""
    axis = step.get("axis", -1)
    if axis == -1 or axis == step.rank() - 1:
        step.set(axis=axis)
        return None
    order = list(range(step.rank()))
    order[axis], order[-1] = order[-1], order[axis]
    last = step.op(step.node.op_type, step.op("Transpose", step[0], perm=order))
    return step.op("Transpose", last, perm=order)


@RULES.below(18, "Split")
def _split_by_count(step: Step) -> Result:
    """The older one cannot leave the last part smaller, unless it is given the sizes."""
    count, axis = step.pop("num_outputs"), step.get("axis", 0)
    if not count or step.optional(1) is not None:
        return None
    if (size := step.static_size(axis)) is not None:
        part = -(-size // count)
        sizes = step.constant([part] * (count - 1) + [size - part * (count - 1)])
    else:
        whole = step.op("Unsqueeze", step.input_size(axis), step.constant([0]))
        others = step.constant(count - 1)
        each = step.op("Div", step.op("Add", whole, others), step.constant(count))
        last = step.op("Sub", whole, step.op("Mul", each, others))
        sizes = step.op("Concat", *[each] * (count - 1), last, axis=0)
    step.set_inputs(step[0], sizes)
    return None


@RULES.below(13, "Split")
def _split_by_sizes(step: Step) -> Result:
    sizes = step.optional(1)
    if sizes is None or step.known(sizes) is not None:
        step.set(split=step.numbers(1, "sizes") or None)
        step.set_inputs(step[0])
        return None
    axes, start, parts = step.constant([step.get("axis", 0)]), step.constant([0]), []
    for index in range(len(step.node.outputs)):
        end = step.op("Add", start, step.op("Gather", sizes, step.constant([index])))
        parts.append(step.op("Slice", step[0], start, end, axes))
        start = end
    return parts


@RULES.below(11, *_REDUCTIONS, "ReduceSum", "Squeeze")
def _axes_from_the_front(step: Step) -> Result:
    step.set(axes=[step.axis(axis) for axis in step.get("axes", ())] or None)
    return None


@RULES.below(11, *_SOFTMAXES, "ArgMax", "ArgMin", "Compress", "Concat")
@RULES.below(11, "Flatten", "Split")
def _axis_from_the_front(step: Step) -> Result:
    if step.get("axis", 0) < 0:
        step.set(axis=step.axis(step.get("axis")))
    return None


@RULES.below(11, "Unsqueeze")
def _new_axes_from_the_front(step: Step) -> Result:
    axes = step.get("axes")
    step.set(axes=sorted(a if a >= 0 else step.axis(a) + len(axes) for a in axes))
    return None


@RULES.below(11, "Gather")
def _gather_from_the_front(step: Step) -> Result:
    _axis_from_the_front(step)
    known, axis = step.known(step[1]), step.get("axis", 0)
    if known is not None and (known >= 0).all():
        return None
    if known is not None and (size := step.static_size(axis)) is not None:
        indices = step.constant(known + size * (known < 0))
    else:
        indices = step.cast(step[1], ir.DataType.INT64)
        negative = step.op("Less", indices, step.constant(0))
        turns = step.op("Cast", negative, to=ir.DataType.INT64)
        indices = step.op("Add", indices, step.op("Mul", turns, step.input_size(axis)))
    step.set_inputs(step[0], indices)
    return None


@RULES.below(11, "OneHot", "Scan")
def _may_count_from_the_back(step: Step) -> Result:
    raise Stuck("the older one takes no negative axis or index")


@RULES.below(11, "TopK")
def _top_k(step: Step) -> Result:
    step.pop("sorted")
    step.set(axis=step.axis(step.get("axis", -1)))
    return None


@RULES.below(10, "TopK")
def _constant_k(step: Step) -> Result:
    step.set(k=step.numbers(1, "k")[0])
    step.set_inputs(step[0])
    return None


@RULES.below(11, "Slice")
def _slice_from_the_front(step: Step) -> Result:
    axes = step.numbers(3, "axes")
    if any(axis < 0 for axis in axes):
        front = step.constant([step.axis(axis) for axis in axes], step.dtype(3))
        step.node.replace_input_with(3, front)
    return None


@RULES.below(10, "Slice")
def _constant_slice(step: Step) -> Result:
    if any(stride != 1 for stride in step.numbers(4, "steps")):
        raise Stuck("it has a step")
    starts, ends = step.numbers(1, "bounds"), step.numbers(2, "bounds")
    step.set(starts=starts, ends=ends, axes=step.numbers(3, "axes") or None)
    step.set_inputs(step[0])
    return None
