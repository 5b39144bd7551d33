"""Operators that make, measure, reshape or fill tensors, in older opsets."""

from collections.abc import Iterator

import numpy
import onnx_ir as ir

from onnx_symbolics.passes.opsets._step import Result, Rules, Step, Stuck

RULES = Rules()
_T = ir.DataType


@RULES.below(12, "Constant")
def _constant_as_tensor(step: Step) -> Result:
    if step.get("value") is None and step.get("sparse_value") is None:
        tensor = ir.convenience.get_const_tensor(step.node.outputs[0])
        step.node.attributes.clear()
        step.set(value=tensor)
    return None


@RULES.below(9, "Constant")
def _constant_of_floats(step: Step) -> Result:
    """The older one holds only floats."""
    tensor, old, graph = step.get("value"), step.node.outputs[0], step.node.graph
    if tensor is None or tensor.dtype.is_floating_point() or graph is None:
        return None
    if tensor.dtype == _T.STRING:
        raise Stuck("it holds strings")
    if (abs(numbers := tensor.numpy().astype(numpy.float64)) < 2**53).all():
        return step.cast(step.constant(numbers, _T.DOUBLE), tensor.dtype)
    new = ir.Value(name=f"{old.name}/value", type=old.type, shape=old.shape)
    new.const_value = tensor
    graph.register_initializer(new)
    return new


@RULES.below(15, "Shape")
def _part_of_a_shape(step: Step) -> Result:
    start, end = step.pop("start", 0), step.pop("end")
    if start == 0 and end is None:
        return None
    end = numpy.iinfo(numpy.int64).max if end is None else end
    whole = step.op("Shape", step[0])
    return step.op("Slice", whole, step.constant([start]), step.constant([end]))


def _written_sizes(step: Step) -> Iterator[int]:
    """Those entries of a Reshape's shape that are constant."""
    source = step[1].producer()
    joined = source is not None and source.op_type == "Concat"
    for part in source.inputs if source and joined else [step[1]]:
        if part is not None and (known := step.known(part)) is not None:
            yield from known.reshape(-1).tolist()


def _copies_only_zeros(before: ir.Shape | None, after: ir.Shape | None) -> bool:
    """Return whether each size that may be 0 is also the input's size at that place."""
    if before is None or after is None:
        return False
    return all(
        (isinstance(size, int) and size > 0)
        or (
            axis < len(before)
            and before[axis] == size
            and not after.is_unknown_dim(axis)
        )
        for axis, size in enumerate(after)
    )


@RULES.below(14, "Reshape")
def _reshape_without_allowzero(step: Step) -> Result:
    """To the older one a 0 means the input's size at that place, and never 0 itself."""
    if not step.pop("allowzero"):
        return None
    before, written = step[0].shape, list(_written_sizes(step))
    is_static = before is not None and before.is_static()
    if -1 in written:
        # `allowzero` forbids a 0 beside it.
        return None
    if 0 in written or (before is not None and 0 in before.dims):
        sizes = step.op("Max", step[1], step.constant(0))
        return step.cast(step.op("ConstantOfShape", sizes), step.dtype())
    if is_static or step.known(step[1]) is not None:
        return None
    if not _copies_only_zeros(before, step.node.outputs[0].shape):
        # For an empty input, -1 is worked out as 0. Two are an error, not a wrong shape.
        zeros = step.cast(step.op("Equal", step[1], step.constant(0)), _T.INT64)
        step.set_inputs(step[0], step.op("Sub", step[1], zeros))
    return None


@RULES.below(14, "Trilu")
def _triangle(step: Step) -> Result:
    rows = step.op("Unsqueeze", step.count_to(step.input_size(-2)), step.constant([1]))
    columns = step.count_to(step.input_size(-1))
    if step.optional(1) is not None:
        rows = step.op("Add", rows, step[1])
    dropped = step.op("Less" if step.get("upper", 1) else "Greater", columns, rows)
    if step.dtype() == _T.BOOL:
        return step.op("And", step.op("Not", dropped), step[0])
    return step.op("Where", dropped, step.constant(0, step.dtype()), step[0])


@RULES.below(11, "Range")
def _range(step: Step) -> Result:
    if folded := step.folded():
        return folded
    if not step.dtype().is_integer() or step.numbers(2, "step") != [1]:
        raise Stuck("it does not count in whole steps of 1")
    length = step.cast(step.op("Sub", step[1], step[0]), _T.INT64)
    length = step.op("Max", length, step.constant([0]))
    ones = step.op("ConstantOfShape", length, value=ir.tensor(numpy.array([True])))
    counts = step.op("Squeeze", step.op("NonZero", ones), step.constant([0]))
    return step.op("Add", step.cast(counts, step.dtype()), step[0])


def _wrapped(step: Step) -> ir.Value:
    x, pads, rank = step[0], step.numbers(1, "padding"), step.rank()
    for axis, (before, after) in enumerate(zip(pads[:rank], pads[rank:], strict=True)):
        if before or after:
            # A negative padding crops, and what is left wraps around.
            cropped = step.constant(min(before, 0) + min(after, 0))
            size = step.op("Add", step.input_size(axis), cropped)
            start = step.constant(-max(before, 0))
            end = step.op("Add", size, step.constant(max(after, 0)))
            places = step.op(
                "Mod", step.op("Range", start, end, step.constant(1)), size
            )
            places = step.op("Add", places, step.constant(max(-before, 0)))
            x = step.op("Gather", x, places, axis=axis)
    return x


@RULES.below(18, "Pad")
def _pad_every_axis(step: Step) -> Result:
    if step.optional(3) is not None:
        axes = [step.axis(axis) for axis in step.numbers(3, "axes")]
        places = [
            side * len(axes) + axes.index(axis) if axis in axes else 2 * len(axes)
            for side in (0, 1)
            for axis in range(step.rank())
        ]
        with_zero = step.op("Concat", step[1], step.constant([0]), axis=0)
        pads = step.op("Gather", with_zero, step.constant(places))
        step.set_inputs(step[0], pads, step.optional(2))
    # torch writes this mode of opset 19 into graphs of 18.
    return _wrapped(step) if step.get("mode") == "wrap" else None


@RULES.below(11, "Pad")
def _constant_padding(step: Step) -> Result:
    (value,) = step.numbers(2, "value") or [0]
    if value == value and float(numpy.float32(value)) != value:
        raise Stuck("its value is no float32")
    if step[0].dtype is not None and step.dtype().is_integer():
        wide = step.cast(step[0], ir.DataType.DOUBLE)
        padded = step.op(
            "Pad",
            wide,
            step[1],
            step.constant(value, ir.DataType.DOUBLE),
            mode=step.get("mode", "constant"),
        )
        return step.cast(padded, step.dtype())
    step.set(pads=step.numbers(1, "padding"), value=float(value))
    step.set_inputs(step[0])
    return None


@RULES.below(11, "DepthToSpace")
def _pixel_shuffle(step: Step) -> Result:
    """The older one has only the other order of channels."""
    if step.get("mode") != "CRD":
        return None
    if (channels := step.static_size(1)) is None:
        raise Stuck("its number of channels varies")
    order = numpy.arange(channels).reshape(-1, step.get("blocksize") ** 2).T.ravel()
    step.set_inputs(step.op("Gather", step[0], step.constant(order), axis=1))
    step.pop("mode")
    return None


@RULES.below(11, "If")
def _branches_of_one_shape(step: Step) -> Result:
    first, second = step.get("then_branch").outputs, step.get("else_branch").outputs
    if any(a.shape != b.shape for a, b in zip(first, second, strict=True)):
        raise Stuck("its branches may differ in shape")
    return None
