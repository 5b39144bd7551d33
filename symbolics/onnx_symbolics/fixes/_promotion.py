"""Operands and results in the dtypes that torch gives them."""

import functools
from collections.abc import Callable
from typing import Any

import onnx_ir as ir
import torch
from torch import Tensor

from onnx_symbolics._compat import decomposed
from onnx_symbolics.fixes._builder import Builder, Operand, Scalar
from onnx_symbolics.fixes._fix import BuiltInFix, Case, aten, wave

T = torch.tensor
PROMOTION = BuiltInFix(
    "promotion",
    "Mixed or integer operands give the wrong dtype, or a graph that does not load.",
    [
        Case("double_constant", lambda x: x * 0.1 + 1e100, (wave(2).double(),)),
        Case("float_minus_integers", lambda m: 1.0 - m, (T([0, 1]),)),
        Case(
            "mixed_bounds",
            lambda x: (x.clamp(0.5, 3), x.long().clamp(0.5, 2)),
            (wave(3),),
        ),
        Case("mixed_stack", lambda a, b: torch.stack([a, b]), (T([1, 2]), wave(2))),
        Case(
            "empty_vector_in_cat",
            lambda x: torch.cat([T([], device=x.device), x, x * 2], -2),
            (wave(2, 3, 4),),
        ),
        Case(
            "softmax_in_double",
            lambda x: x.softmax(0, torch.float64),
            (wave(5),),
            exporters=("torchscript",),
        ),
        Case("rounded_integers", lambda n: (n.floor(), n.isnan()), (T([2**60 + 1]),)),
        Case("sine_of_integers", torch.sin, (T([1, 4]),)),
        Case("integer_addmm", lambda n: torch.addmm(n, n, n), (T([[2**30 + 1]]),)),
    ],
)
PROMOTION.distrusts(
    "ceil floor round trunc isnan isinf isfinite addmm linear angle",
    lambda **arguments: not next(iter(arguments.values())).dtype.is_floating_point,
)


def _has_wide_integers(**arguments: Any) -> bool:
    return next(iter(arguments.values())).dtype in (torch.int32, torch.int64)


# Before ONNX took integers here, stock sends them through float32, which rounds them.
PROMOTION.distrusts("pad constant_pad_nd", _has_wide_integers, below_opset=11)
PROMOTION.distrusts(
    "clamp clamp_min clamp_max clip hardtanh relu6 maximum minimum max min",
    _has_wide_integers,
    below_opset=12,
)
PROMOTION.distrusts("relu", _has_wide_integers, below_opset=14)


@PROMOTION.lowers(aten.scalar_tensor.default)
def _scalar_tensor(g: Builder, value: Scalar) -> ir.Value:
    """Every Python number in a promoted call comes this way. Stock's is a float32."""
    assert g.site.dtype
    return g.cast(value, g.site.dtype)


def _with_a_size(op_type: str) -> Callable[..., Any]:
    """Stock knows only a constant as the number."""

    def lower(g: Builder, x: Scalar, number: Scalar, alpha: Scalar = 1) -> Any:
        if not isinstance(number, Operand) or not (dtype := g.site.dtype):
            return None
        other = g.cast(number, dtype)
        if alpha != 1:
            other = g.op("Mul", other, g.cast(alpha, dtype))
        return g.op(op_type, g.cast(x, dtype), other)

    return lower


PROMOTION.lowers(aten.mul.Scalar)(_with_a_size("Mul"))
PROMOTION.lowers(aten.sub.Scalar)(_with_a_size("Sub"))


@PROMOTION.rewrites_as(aten.rsub.Scalar)
def _from_a_number(x: Tensor, number: Any, alpha: Any = 1) -> Any:
    dtype = torch.result_type(x, number)
    first = torch.scalar_tensor(number, dtype=dtype, device=x.device)
    return NotImplemented if dtype == x.dtype else first.sub(x.to(dtype), alpha=alpha)


@PROMOTION.rewrites_as(aten.clamp.default)
def _clamp(x: Tensor, low: Any = None, high: Any = None) -> Any:
    if x.dtype != torch.bool and bool in (type(low), type(high)):
        kind = float if float in (type(low), type(high)) else int
        return x.clamp(*(kind(n) if type(n) is bool else n for n in (low, high)))
    is_float = {isinstance(bound, (float, torch.SymFloat)) for bound in (low, high)}
    if low is None or high is None or len(is_float) == 1:
        return NotImplemented
    x = x.to(torch.result_type(x, 0.5))
    if isinstance(low, (int, float)) and isinstance(high, (int, float)):
        return x.clamp(float(low), float(high))
    return x.clamp(*(x.new_full([], bound) for bound in (low, high)))


def _joining(op: Any) -> Callable[..., Any]:
    def join(tensors: list[Tensor], *dim: int) -> Any:
        dtype = functools.reduce(torch.promote_types, (t.dtype for t in tensors))
        # cat passes over an empty vector among tensors of any rank. Concat does not.
        rank = max(tensor.dim() for tensor in tensors)
        kept = [tensor for tensor in tensors if tensor.dim() == rank]
        if len(kept) == len(tensors) and all(t.dtype == dtype for t in kept):
            return NotImplemented
        return op([tensor.to(dtype) for tensor in kept], *dim)

    return join


@PROMOTION.lowers(aten.cat.default, torchscript_only=True)
def _without_empty_vectors(g: Builder, tensors: Any, dim: Any) -> ir.Value | None:
    """A cache starts so. Here it needs no trip through dynamo for each layer's shape."""
    if not isinstance(tensors, list) or not all(x.axes for x in tensors):
        return None
    rank = max(len(x.axes) for x in tensors)
    kept = [x for x in tensors if len(x.axes) == rank]
    if len(kept) == len(tensors) or not isinstance(dim, int) or not g.site.dtype:
        return None
    return g.op("Concat", *(g.cast(x, g.site.dtype) for x in kept), axis=dim % rank)


def _for_integers(make: Callable[[Tensor], Tensor]) -> Callable[..., Any]:
    def rewrite(x: Tensor, **_: Any) -> Any:
        return NotImplemented if x.is_floating_point() or x.is_complex() else make(x)

    return rewrite


def _casting_first(op: Any) -> Callable[..., Any]:
    """`dtype` is what the operator computes in, and stock casts only its result."""

    def rewrite(x: Tensor, dim: int, dtype: torch.dtype | None = None) -> Any:
        return op(x.to(dtype), dim) if dtype not in (None, x.dtype) else NotImplemented

    return rewrite


for _op in (aten.cat.default, aten.stack.default):
    PROMOTION.rewrites_as(_op)(_joining(_op))
for _op in (aten.concat.default, aten.concatenate.default):
    PROMOTION.rewrites_as(_op)(_joining(aten.cat.default))
for _op in (aten.softmax.int, aten.log_softmax.int):
    PROMOTION.rewrites_as(_op)(_casting_first(_op))
PROMOTION.rewrites_as(
    aten.ceil.default, aten.floor.default, aten.round.default, aten.trunc.default
)(_for_integers(torch.clone))
PROMOTION.rewrites_as(aten.isnan.default, aten.isinf.default)(
    _for_integers(lambda x: torch.zeros_like(x, dtype=torch.bool))
)
PROMOTION.rewrites_as(aten.isfinite.default)(
    _for_integers(lambda x: torch.ones_like(x, dtype=torch.bool))
)


def _scaled_product(product: Callable[[Tensor, Tensor], Tensor]) -> Callable[..., Any]:
    def rewrite(
        x: Tensor, a: Tensor, b: Tensor, *, beta: Any = 1, alpha: Any = 1
    ) -> Any:
        # Gemm's own factors are float32.
        is_rounded = x.dtype == torch.float64 and (alpha, beta) != (1, 1)
        if x.is_floating_point() and beta != 0 and not is_rounded:
            return NotImplemented
        if not x.is_floating_point() and not x.is_complex():
            beta, alpha = int(beta), int(alpha)
        # With beta at 0, torch does not read `x`, so its NaNs do not spread.
        result = product(a, b) * alpha
        return result + x * beta if beta != 0 else result

    return rewrite


_PRODUCTS: dict[Any, Callable[[Tensor, Tensor], Tensor]] = {
    aten.addmm.default: torch.mm,
    aten.baddbmm.default: torch.bmm,
    aten.addmv.default: torch.mv,
    aten.addbmm.default: lambda a, b: torch.bmm(a, b).sum(0, dtype=a.dtype),
}
for _op, _product in _PRODUCTS.items():
    PROMOTION.rewrites_as(_op)(_scaled_product(_product))
PROMOTION.distrusts(
    "baddbmm addmm",
    lambda self, beta, alpha, **_: beta == 0
    or (self.dtype == torch.float64 and (alpha, beta) != (1, 1)),
)


@PROMOTION.rewrites_as(aten.linear.default)
def _integer_linear(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Any:
    if x.is_floating_point():
        return NotImplemented
    return x @ weight.t() if bias is None else x @ weight.t() + bias


# Stock promotes the operands of div, but not those of its other name, divide.
for _op in (
    *(
        aten.divide.Tensor,
        aten.divide.Scalar,
        aten.multiply.Tensor,
        aten.subtract.Tensor,
    ),
    *(aten.true_divide.Tensor, aten.true_divide.Scalar, aten.subtract.Scalar),
    *(aten.greater.Tensor, aten.greater_equal.Tensor, aten.less.Tensor),
    aten.less_equal.Tensor,
):
    PROMOTION.rewrites_as(_op)(functools.partial(decomposed, _op))
# Stock computes in the input's type, and casts the result.
PROMOTION.distrusts(
    "softmax log_softmax", lambda self, dtype=None, **_: dtype not in (None, self.dtype)
)


@PROMOTION.rewrites_as(aten.isclose.default)
def _close_integers(a: Tensor, b: Tensor, *rest: Any) -> Any:
    if a.is_floating_point() or a.is_complex():
        return NotImplemented
    return (a == b) | aten.isclose(a.float(), b.float(), *rest)
