"""onnxscript's optimizer, with exact rules in the place of those that change values.

Stock matches `x + 0` and `x * 1` with a tolerance, so it drops `+ 1e-8`. It fuses two
clamps by intersecting their ranges, which is wrong when they do not meet, and it gives
the same name to the bounds of two fusions that start from one value.

onnxscript is imported only on first use, since a TorchScript export may not need it.
"""

import functools
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy
import onnx_ir as ir

from onnx_symbolics._compat import patches, stock_optimizer

_CLAMPS = ("Clip", "Max", "Min", "Relu")
Bounds = tuple[Any, Any]


def _neutral(op_type: str, number: int) -> Any:
    """Return the rule that drops an operation with exactly this number, such as `+ 0`."""
    from onnxscript.rewriter import pattern

    return pattern.RewriteRule(
        lambda op, x: getattr(op, op_type)(
            x, pattern.Constant(number, rel_tol=0, abs_tol=0)
        ),
        lambda op, x: op.Identity(x),
    )


def _bounds(node: ir.Node) -> Bounds | None:
    """Return the least and greatest value that a node lets through; None for no limit."""
    limits: list[Any] = []
    for value in node.inputs[1:]:
        if value is None:
            limits.append(None)
            continue
        tensor = ir.convenience.get_const_tensor(value)
        if tensor is None or value.is_graph_input():
            return None
        limits.append(tensor.numpy())
        if limits[-1].ndim or numpy.isnan(limits[-1]):
            return None
    if node.op_type == "Relu":
        return 0, None
    if node.op_type == "Clip":
        least, greatest, *_ = *limits, None, None
        return None if node.attributes else (least, greatest)
    if len(limits) != 1:
        return None
    return (limits[0], None) if node.op_type == "Max" else (None, limits[0])


def _both(inner: ir.Value, outer: ir.Value) -> Bounds | None:
    """Return one clamp that does the work of two: the inner's bounds, clamped by the outer."""
    nodes = [inner.producer(), outer.producer()]
    first, second = (node and _bounds(node) for node in nodes)
    if not first or not second:
        return None

    def clamp(limit: Any, default: Any) -> Any:
        if limit is None:
            return default
        limit = limit if second[0] is None else max(limit, second[0])
        return limit if second[1] is None else min(limit, second[1])

    least, greatest = clamp(first[0], second[0]), clamp(first[1], second[1])
    if None not in (least, greatest) and least > greatest:
        least = greatest
    return least, greatest


def _fused_clamps(first: str, second: str) -> Any:
    """Return the rule that makes one node of two clamps in a row."""
    from onnxscript.rewriter import pattern

    def find(op: Any, x: Any) -> Any:
        inner = getattr(op, first)(x, _allow_other_inputs=True, _outputs=["inner"])
        return getattr(op, second)(inner, _allow_other_inputs=True, _outputs=["outer"])

    def fuse(op: Any, x: ir.Value, inner: ir.Value, outer: ir.Value) -> Any:
        bounds = _both(inner, outer)
        if bounds is None or x.dtype is None:
            return None
        least, greatest = (
            (
                None
                if limit is None
                else op.Constant(value=ir.tensor(numpy.asarray(limit, x.dtype.numpy())))
            )
            for limit in bounds
        )
        if first == second != "Clip":
            limits = [] if first == "Relu" else [least or greatest]
            return getattr(op, first)(x, *limits)
        return op.Clip(x, least, greatest)

    return pattern.RewriteRule(find, fuse)


@functools.cache
def _inexact() -> set[Any]:
    return {
        *stock_optimizer.no_op_rules,
        *stock_optimizer.relu_clip_rules,
        *stock_optimizer.min_max_rules,
    } - {stock_optimizer.dropout_zero_rule, stock_optimizer.dropout_inference_rule}


@functools.cache
def _exact() -> tuple[Any, ...]:
    return (
        *_neutral("Add", 0).commute(),
        *_neutral("Mul", 1).commute(),
        _neutral("Sub", 0),
        _neutral("Div", 1),
        *(_fused_clamps(first, second) for first in _CLAMPS for second in _CLAMPS),
    )


@contextmanager
def exact_rules() -> Iterator[None]:
    """Have onnxscript's optimizer use the exact rules within the block."""
    replaced = {*_inexact(), *_exact()}
    kept = [rule for rule in patches.OPTIMIZER_RULES.current if rule not in replaced]
    with patches.OPTIMIZER_RULES.replaced_by((*_exact(), *kept)):
        yield
