"""Finds the arithmetic on sizes that stock's translations do otherwise than Python."""

import contextlib
import functools
import math
import operator
import re
from collections.abc import Callable, Iterator
from typing import Any

import onnx_ir as ir
import sympy  # type: ignore[import-untyped]
import torch
from torch.fx import Node

from onnx_symbolics._compat import patches, stock_dynamo
from onnx_symbolics._core import Formula
from onnx_symbolics.fixes import Builder, Site, Term, computed

_FORMULA = "onnx_symbolics.formula"
_OPERATIONS: dict[Any, str] = {
    **{
        getattr(operator, name): name
        for name in ("add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "neg")
        + ("abs", "eq", "ne", "lt", "le", "gt", "ge")
    },
    **{function: function.__name__ for function in (math.ceil, math.floor, math.trunc)},
    round: "round",
    torch.sym_float: "float",
    torch.sym_max: "max",
    torch.sym_min: "min",
    torch.sym_sqrt: "sqrt",
}
_STOCK_LACKS = (operator.floordiv, operator.mod, torch.sym_sqrt)
_DTYPES = {
    torch.SymBool: torch.bool,
    torch.SymInt: torch.int64,
    torch.SymFloat: torch.float32,
}


def _known(argument: Any) -> Any:
    return argument.meta.get("val") if isinstance(argument, Node) else argument


def _is_float(argument: Any) -> bool:
    return type(_known(argument)) in (float, torch.SymFloat)


def _is_operation(node: Node) -> bool:
    has_digits = node.target is round and node.args[1:] not in ((), (None,))
    return (
        node.target in _OPERATIONS and type(_known(node)) in _DTYPES and not has_digits
    )


def _formula(argument: Any, *, is_root: bool = False) -> Formula:
    """Return the formula behind a number, back through every step on floats.

    Its sizes are nodes.
    """
    if not isinstance(argument, Node):
        return Formula.number(argument)
    if not (_is_operation(argument) and (is_root or _is_float(argument))):
        return Formula.size(argument)
    operands = (_formula(x) for x in argument.args if x is not None)
    return Formula.apply(_OPERATIONS[argument.target], *operands)


def _may_be_negative(argument: Any) -> bool:
    """Return whether a number may be negative. torch takes each size to be 2 or more,
    so its own bounds will not do.
    """
    number = _known(argument)
    if type(number) is not torch.SymInt:
        return bool(number < 0)
    shapes, expression = number.node.shape_env, number.node.expr
    ranges = {
        symbol: stock_dynamo.ValueRanges(0, sympy.Integer(2**31))
        for symbol in expression.free_symbols
        if shapes.var_to_range[symbol].lower >= 0
    }
    if len(ranges) < len(expression.free_symbols):
        return True
    return bool(stock_dynamo.bound_sympy(expression, ranges).lower < 0)


def _counts_of_windows(graph: torch.fx.Graph) -> set[Any]:
    """Gather the sizes that convolutions and pools give, which are never 0."""
    return {
        size.node.expr
        for node in graph.nodes
        if re.search("conv(olution|\\d)|pool", str(node.target))
        for size in getattr(_known(node), "shape", ())[2:]
        if isinstance(size, torch.SymInt)
    }


def _needs_python(node: Node, positive: set[Any]) -> bool:
    if node.target is torch.ops.aten.scalar_tensor.default:
        return _is_float(node.args[0]) and _known(node).dtype == torch.float64
    if not _is_operation(node):
        return False
    if not any(map(_is_float, node.args)):
        if node.target in (math.ceil, math.floor):
            # ONNX rounds only floats.
            return True
        quotient = _known(node).node.expr
        return (
            node.target is operator.floordiv
            and positive.isdisjoint([quotient, quotient + 1])
            and any(map(_may_be_negative, node.args))
        )
    # A float that only scales a tensor is as good in float32.
    return not _is_float(node) or node.target in _STOCK_LACKS


def mark_size_arithmetic(graph: torch.fx.Graph) -> None:
    """Give each such node its formula, and that formula's sizes as its arguments."""
    positive = _counts_of_windows(graph)
    formulas = {
        node: _formula(
            node if _is_operation(node) else node.args[0], is_root=_is_operation(node)
        )
        for node in graph.nodes
        if _needs_python(node, positive) and node.all_input_nodes
    }
    for node, formula in formulas.items():
        keys: tuple[Any, ...] = tuple(dict.fromkeys(formula.keys))
        node.meta[_FORMULA], node.args, node.kwargs = formula, keys, {}


def size_translation(node: Node) -> Callable[..., ir.Value] | None:
    if (formula := node.meta.get(_FORMULA)) is None:
        return None

    def translate(*values: ir.Value) -> Any:
        opset, known = stock_dynamo.TORCHLIB_OPSET, _known(node)
        g = Builder(
            Site(node.name, opset, None, lambda: None, lambda: False), node.name
        )
        sizes: dict[Any, Term] = {
            key: Term(g, v) for key, v in zip(node.args, values, strict=True)
        }
        result = computed(g, formula, sizes).to(_DTYPES.get(type(known)) or known.dtype)
        tracer = stock_dynamo.current_tracer
        assert tracer is not None
        tracer.nodes.extend(g.nodes)
        return tracer.opset.Identity(result.value)

    return translate


def _recorded(function: Callable[..., Any], x: Any, _: torch.dtype) -> Any:
    if not isinstance(x, torch.fx.Proxy):
        return function(x)
    return x.tracer.create_proxy("call_function", function, (x,), {})


@contextlib.contextmanager
def floats_in_checks() -> Iterator[None]:
    """Give torch the steps that it lacks to write a check such as `ceil(n / 4) > 1`."""
    roundings = (
        functools.partial(_recorded, f)
        for f in (math.trunc, math.floor, math.ceil, round)
    )
    steps: list[Callable[..., Any]] = [operator.truediv, *roundings]
    with contextlib.ExitStack() as stack:
        for patch, step in zip(patches.STEPS_OF_A_CHECK, steps, strict=True):
            stack.enter_context(patch.replaced_by(staticmethod(step)))
        yield
