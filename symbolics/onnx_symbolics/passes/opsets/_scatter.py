"""Scatters that reduce, which came with opsets 16 and 18."""

import onnx_ir as ir

from onnx_symbolics.passes.opsets._step import Result, Rules, Step, Stuck

RULES = Rules()
_T = ir.DataType
_FOR_NUMBERS = {"add": "Add", "mul": "Mul", "max": "Max", "min": "Min"}
_FOR_BOOLS = {"add": "Or", "mul": "And", "max": "Or", "min": "And"}


def _round(step: Step, combine: str, spare: ir.Value) -> ir.Graph:
    """A Loop's body: applies one update to each place, and passes on the other updates."""
    dtypes = (step.dtype(), _T.INT64, step.dtype())
    body, graph = step.block(
        (_T.INT64, []), (_T.BOOL, []), *((dtype, [None]) for dtype in dtypes)
    )
    data, places, updates = graph.inputs[2:]
    order = body.count_to(body.op("Size", places))
    # Of the updates to one place, whichever is written last gets this round.
    chosen = body.op("Gather", body.op("ScatterElements", spare, places, order), places)
    now = body.op("Equal", chosen, order)
    at, new = (body.op("Compress", value, now, axis=0) for value in (places, updates))
    combined = body.op(combine, body.op("Gather", data, at), new)
    later = body.op("Not", now)
    rest = [body.op("Compress", value, later, axis=0) for value in (places, updates)]
    more = body.op("Greater", body.op("Size", rest[0]), body.constant(0))
    graph.outputs.extend([more, body.op("ScatterElements", data, at, combined), *rest])
    return graph


def _in_rounds(step: Step, reduction: str) -> ir.Value:
    combine = (_FOR_BOOLS if step.dtype() == _T.BOOL else _FOR_NUMBERS).get(reduction)
    if combine is None:
        raise Stuck(f"it has reduction={reduction!r}")
    shape, every = step.op("Shape", step[0]), step.count_to(step.op("Size", step[0]))
    numbered = step.op("Reshape", every, shape, allowzero=1)
    if step.node.op_type == "ScatterND":
        places = step.op("GatherND", numbered, step[1])
    else:
        places = step.op("GatherElements", numbered, step[1], axis=step.get("axis"))
    flat = [
        step.op("Reshape", v, step.constant([-1])) for v in (step[0], places, step[2])
    ]
    count = step.op("Size", places)
    start = step.op("Greater", count, step.constant(0))
    body = _round(step, combine, every)
    data = step.emit("Loop", [count, start, *flat], {"body": body}, outputs=3)[0]
    return step.op("Reshape", data, shape, allowzero=1)


@RULES.below(18, "ScatterElements", "ScatterND")
def _extremes(step: Step) -> Result:
    reduction = step.get("reduction")
    return _in_rounds(step, reduction) if reduction in ("max", "min") else None


@RULES.below(16, "ScatterElements", "ScatterND")
def _sums_and_products(step: Step) -> Result:
    reduction = step.get("reduction", "none")
    return None if reduction == "none" else _in_rounds(step, reduction)
