"""Element-wise operators that an older opset lacks, or has for fewer types."""

import math

import numpy
import onnx_ir as ir

from onnx_symbolics.passes.opsets._step import Result, Rules, Step, Stuck

RULES = Rules()
_T = ir.DataType


def _takes_integers(step: Step) -> bool:
    return step[0].dtype is not None and step.dtype().is_integer()


def _common_bits(step: Step, a: ir.Value, b: ir.Value) -> ir.Value:
    """`a & b` in int64, with the bits of each element laid out along a new axis."""
    dtype = step.dtype()
    width = dtype.bitwidth - dtype.is_signed()
    worth = step.constant([1 << bit for bit in range(width)])
    sign_worth = step.constant(-(1 << width))
    signs, bits = [], []
    for x in (a, b):
        signs.append(step.cast(step.op("Less", x, step.constant(0)), _T.INT64))
        rest = step.op("Sub", x, step.op("Mul", signs[-1], sign_worth))
        shifted = step.op("Div", step.op("Unsqueeze", rest, step.constant([-1])), worth)
        bits.append(step.op("Mod", shifted, step.constant(2)))
    low = step.op("MatMul", step.op("Mul", *bits), worth)
    return step.op("Add", low, step.op("Mul", step.op("Mul", *signs), sign_worth))


@RULES.below(18, "BitwiseAnd", "BitwiseOr", "BitwiseXor", "BitwiseNot")
def _bitwise(step: Step) -> Result:
    logical, dtype = step.node.op_type.removeprefix("Bitwise"), step.dtype()
    if dtype == _T.BOOL:
        return step.op(logical, *step.node.inputs)
    if dtype == _T.UINT64:
        raise Stuck("it has a value of type tensor(uint64)")
    if logical == "Not":
        return step.op("Sub", step.constant(-1, dtype), step[0])
    a, b = step.cast(step[0], _T.INT64), step.cast(step[1], _T.INT64)
    common = _common_bits(step, a, b)
    if logical == "And":
        return step.cast(common, dtype)
    if logical == "Xor":
        a = step.op("Sub", a, common)
    return step.cast(step.op("Add", a, step.op("Sub", b, common)), dtype)


@RULES.below(18, "Mish")
def _mish(step: Step) -> Result:
    return step.op("Mul", step[0], step.op("Tanh", step.op("Softplus", step[0])))


@RULES.below(15, "CastLike")
def _cast_like(step: Step) -> Result:
    return step.cast(step[0], step.dtype(1))


@RULES.below(15, "Bernoulli")
def _bernoulli(step: Step) -> Result:
    draws = step.op("RandomUniformLike", step[0], seed=step.get("seed"))
    return step.cast(
        step.op("Less", draws, step[0]), _T(step.get("dtype", step.dtype()))
    )


@RULES.below(14, "HardSwish")
def _hard_swish(step: Step) -> Result:
    gate = step.op("HardSigmoid", step[0], alpha=1 / 6, beta=0.5)
    return step.op("Mul", step[0], gate)


@RULES.below(14, "Relu")
def _integer_relu(step: Step) -> Result:
    if not _takes_integers(step):
        return None
    return step.op("Max", step[0], step.constant(0, step.dtype()))


@RULES.below(12, "Celu")
def _celu(step: Step) -> Result:
    x, alpha = step[0], step.constant(step.get("alpha", 1.0), step.dtype())
    one, zero = step.constant(1, step.dtype()), step.constant(0, step.dtype())
    curve = step.op("Sub", step.op("Exp", step.op("Div", x, alpha)), one)
    return step.op(
        "Where", step.op("Greater", x, zero), x, step.op("Mul", alpha, curve)
    )


@RULES.below(12, "GreaterOrEqual", "LessOrEqual")
def _or_equal(step: Step) -> Result:
    strict, (a, b) = step.node.op_type.removesuffix("OrEqual"), step.node.inputs
    if _takes_integers(step):
        return step.op("Not", step.op(strict, b, a))
    # Negating the opposite would be true for NaN.
    return step.op("Or", step.op(strict, a, b), step.op("Equal", a, b))


@RULES.below(12, "Max", "Min")
def _integer_extreme(step: Step) -> Result:
    """No float holds every int64."""
    if not _takes_integers(step):
        return None
    beats, best = "Greater" if step.node.op_type == "Max" else "Less", step[0]
    for other in step.node.inputs[1:]:
        best = step.op("Where", step.op(beats, other, best), other, best)
    return best


def _clip_by_extremes(step: Step) -> ir.Value:
    x = step[0]
    for op_type, bound in (("Max", step.optional(1)), ("Min", step.optional(2))):
        x = x if bound is None else step.op(op_type, x, bound)
    return x


@RULES.below(12, "Clip")
def _integer_clip(step: Step) -> Result:
    return _clip_by_extremes(step) if _takes_integers(step) else None


@RULES.below(11, "Clip")
def _clip_by_attributes(step: Step) -> Result:
    # The older one's defaults are finite, and would cut off an infinity.
    bounds = []
    for value, absent in ((step.optional(1), -math.inf), (step.optional(2), math.inf)):
        known = numpy.array(absent) if value is None else step.known(value)
        if known is None or known.astype(numpy.float32) != known:
            return _clip_by_extremes(step)
        bounds.append(float(known.item()))
    if step.dtype() == _T.DOUBLE or bounds[0] > bounds[1]:
        return _clip_by_extremes(step)
    step.set(min=bounds[0], max=bounds[1])
    step.set_inputs(step[0])
    return None


@RULES.below(12, "Pow")
def _power_of_one_type(step: Step) -> Result:
    base, exponent = step.dtype(0), step.dtype(1)
    if not base.is_floating_point():
        raise Stuck("its base is an integer")
    if base == exponent:
        return None
    known = step.known(step[1])
    if known is not None and (known.astype(base.numpy()) == known).all():
        step.set_inputs(step[0], step.constant(known, base))
        return None
    wide = _T.FLOAT if {base, exponent} == {_T.FLOAT16, _T.FLOAT} else _T.DOUBLE
    power = step.op("Pow", step.cast(step[0], wide), step.cast(step[1], wide))
    return step.cast(power, base)


@RULES.below(11, "Equal")
def _equal_floats(step: Step) -> Result:
    if not step.dtype().is_floating_point():
        return None
    a, b = step.node.inputs
    apart = step.op("Or", step.op("Less", a, b), step.op("Greater", a, b))
    either_nan = step.op("Or", step.op("IsNaN", a), step.op("IsNaN", b))
    return step.op("Not", step.op("Or", apart, either_nan))


@RULES.below(10, "IsInf")
def _is_inf(step: Step) -> Result:
    dtype = step.dtype()
    most = numpy.finfo(dtype.numpy()).max
    high = most if step.get("detect_positive", 1) else math.inf
    low = -most if step.get("detect_negative", 1) else -math.inf
    above = step.op("Greater", step[0], step.constant(high, dtype))
    return step.op("Or", above, step.op("Less", step[0], step.constant(low, dtype)))


@RULES.below(9, "Greater", "Less")
def _compare_int64(step: Step) -> Result:
    """As doubles. Two that round to the same are close, so their difference decides."""
    if step[0].dtype != _T.INT64:
        return None
    op_type = step.node.op_type
    a, b = step.cast(step[0], _T.DOUBLE), step.cast(step[1], _T.DOUBLE)
    gap = step.cast(step.op("Sub", step[0], step[1]), _T.DOUBLE)
    by_gap = step.op(op_type, gap, step.constant(0, _T.DOUBLE))
    if_tied = step.op("And", step.op("Not", step.op(op_type, b, a)), by_gap)
    return step.op("Or", step.op(op_type, a, b), if_tied)


@RULES.below(8, "Max", "Min", "Mean", "Sum")
def _without_broadcasting(step: Step) -> Result:
    first, *others = (step[index].shape for index in range(len(step.node.inputs)))
    if first is None or first.has_unknown_dim() or any(s != first for s in others):
        raise Stuck("its inputs may differ in shape")
    return None
