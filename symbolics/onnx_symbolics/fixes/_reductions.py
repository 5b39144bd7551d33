"""Reductions: absent axes, scalars, empty sets, dtypes and large integers."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import onnx_ir as ir
import torch
from torch import Tensor

from onnx_symbolics._compat import is_data_dependent, pytree
from onnx_symbolics.fixes._builder import Builder, Operand
from onnx_symbolics.fixes._fix import BuiltInFix, Case, aten, wave

T = torch.tensor
_INTEGERS = (torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64)
# The most factors that get a Mul each, as the sizes of a shape do. More get a loop.
_FEW_FACTORS = 8
REDUCTIONS = BuiltInFix(
    "reductions",
    "Reductions mistake an absent axis, a scalar, an empty set, a dtype or a large sum.",
    [
        Case("no_axis", lambda x: (x.amax(), x.argmax(keepdim=True)), (wave(2, 3),)),
        Case("of_a_scalar", lambda x: (x.topk(1), x.amin(0), x.nonzero()), (T(3.0),)),
        Case("mean_as_float", lambda n: n.mean(1, dtype=torch.float32), (T([[1, 2]]),)),
        Case(
            "mean_of_none",
            lambda x: x[x > 0].mean(),
            (wave(2),),
            more_inputs=((-T([1.0, 1]),),),
        ),
        Case(
            "any_fraction",
            lambda x: (x.any(1), x.byte().all()),
            (T([[0.5, 0], [1, -1]]),),
        ),
        Case("large_sum", torch.sum, (T([2**60, 3, -4]),)),
        Case(
            "large_product",
            lambda n: (n.prod(), n.prod(1), n.prod(0, True, dtype=torch.int32)),
            (T([[3**19, 3**19 + 2], [-7, 5**20], [3, 1]]),),
            (0,),
        ),
    ],
)
REDUCTIONS.distrusts("any all", lambda self, **_: self.dtype != torch.bool)
REDUCTIONS.distrusts("nonzero", lambda self: self.axes == ())
REDUCTIONS.distrusts("std_mean var_mean")
REDUCTIONS.distrusts(
    "std var",
    lambda self, correction=None, **_: isinstance(correction, float)
    or any(axis.example == 0 for axis in self.axes or ()),
)
REDUCTIONS.distrusts("sum", lambda self, **_: self.dtype == torch.int64)
REDUCTIONS.distrusts("prod", lambda self, **_: self.dtype in _INTEGERS)
REDUCTIONS.distrusts(
    "mean",
    lambda self, dtype=None, dim=None, **_: dtype is not None
    or any(axis.size is None for axis in self.axes or ())
    and not dim,
)


def _on_a_vector(op: Any) -> Callable[..., Any]:
    """torch lets a scalar have an axis 0, and ONNX does not."""

    def rewrite(x: Tensor, *args: Any, **kwargs: Any) -> Any:
        if x.dim():
            return NotImplemented
        # An empty list of axes is not always all of them, but of a scalar it is.
        takes_no_axis = op is aten.logsumexp.default and not args[0]
        results = op(x[None], *([[0], *args[1:]] if takes_no_axis else args), **kwargs)
        return pytree.tree_map(lambda result: result.reshape([]), results)

    return rewrite


for _op in (
    *(aten.topk.default, aten.sort.default, aten.amax.default, aten.amin.default),
    *(aten.cumprod.default, aten.cummax.default, aten.cummin.default),
    *(aten.kthvalue.default, aten.median.dim, aten.nanmedian.dim, aten.mode.default),
    *(aten.prod.dim_int, aten.logsumexp.default, aten.logcumsumexp.default),
    *(aten.any.dim, aten.any.dims, aten.all.dim, aten.all.dims),
    *(aten.linalg_vector_norm.default, aten.sum.dim_IntList, aten.flip.default),
):
    REDUCTIONS.rewrites_as(_op)(_on_a_vector(_op))


def _over_every_axis(op: Any) -> Callable[..., Any]:
    def rewrite(x: Tensor, dim: Sequence[int] = (), keepdim: bool = False) -> Any:
        return NotImplemented if dim or not x.dim() else op(x, range(x.dim()), keepdim)

    return rewrite


def _index_keeping_axes(op: Any) -> Callable[..., Any]:
    def rewrite(x: Tensor, dim: int | None = None, keepdim: bool = False) -> Any:
        if dim is not None or not keepdim:
            return NotImplemented
        return op(x).reshape([1] * x.dim())

    return rewrite


def _of_truths(op: Any) -> Callable[..., Any]:
    def rewrite(x: Tensor, *args: Any) -> Any:
        dim, keepdim = args[0] if args else None, len(args) > 1 and args[1]
        dims = [dim] if isinstance(dim, int) else dim
        sizes = x.shape if dims is None or not x.dim() else [x.shape[d] for d in dims]
        if dims is not None and not dims:
            # These reduce no axis for an empty list, where a sum reduces all.
            result = x != 0
        elif op.overloadpacket is aten.any and not all(
            isinstance(n, int) and n for n in sizes
        ):
            # Stock takes a maximum, and that of nothing is not 0.
            result = x.bool().sum(dims, keepdim, dtype=torch.int32) != 0
        elif x.dtype == torch.uint8:
            result = op(x.bool(), *args)
        else:
            return NotImplemented
        # For uint8 alone, torch keeps the dtype.
        return result.byte() if x.dtype == torch.uint8 else result

    return rewrite


for _op in (aten.amax.default, aten.amin.default):
    REDUCTIONS.rewrites_as(_op)(_over_every_axis(_op))
for _op in (aten.argmax.default, aten.argmin.default):
    REDUCTIONS.rewrites_as(_op)(_index_keeping_axes(_op))
for _op in (aten.any, aten.all):
    for _overload in (_op.default, _op.dim, _op.dims):
        REDUCTIONS.rewrites_as(_overload)(_of_truths(_overload))


@REDUCTIONS.rewrites_as(aten.linalg_vector_norm.default)
def _norm_keeping_axes(
    x: Tensor, order: Any = 2, dim: Any = None, keepdim: bool = False, **options: Any
) -> Any:
    if dim or not keepdim or not x.dim():
        return NotImplemented
    return aten.linalg_vector_norm(x, order, [*range(x.dim())], True, **options)


@REDUCTIONS.rewrites_as(aten.mean.default, aten.mean.dim)
def _mean(
    x: Tensor,
    dim: list[int] | None = None,
    keepdim: bool = False,
    *,
    dtype: torch.dtype | None = None,
) -> Any:
    if dtype not in (None, x.dtype):
        return x.to(dtype).mean(dim, keepdim)
    sizes = [x.shape[d] for d in dim] if dim and x.dim() else x.shape
    # One over all of a dynamic tensor is most often of a selection, and costs no more so.
    may_be_empty = is_data_dependent if dim else lambda size: not isinstance(size, int)
    if not any(map(may_be_empty, sizes)):
        return NotImplemented
    # The runtime's mean of nothing is 0, and torch's is NaN.
    wide = x.to(torch.promote_types(x.dtype, torch.float32))
    return (wide.sum(dim, keepdim) / math.prod(sizes)).to(x.dtype)


@REDUCTIONS.lowers(aten.sum.default, aten.sum.dim_IntList)
def _exact_sum(
    g: Builder, x: Operand, dim: Sequence[int] | None = None, keepdim: bool = False
) -> ir.Value | None:
    """The runtime adds in doubles, so each half of the bits is summed apart."""
    if x.dtype != torch.int64 or g.site.dtype != torch.int64 or not x.axes:
        return None
    made = x.value.producer()
    if made and made.op_type == "Cast" and made.inputs[0].dtype != ir.DataType.INT64:  # type: ignore[union-attr]
        return None
    unit = g.constant(2**32)
    high = g.op("Div", x.value, unit)
    low = g.op("Sub", x.value, g.op("Mul", high, unit))
    axes = [d % len(x.axes) for d in dim or range(len(x.axes))]
    high, low = (
        g.along("ReduceSum", v, axes, keepdims=int(keepdim)) for v in (high, low)
    )
    return g.op("Add", g.op("Mul", high, unit), low)


@REDUCTIONS.rewrites_as(aten.prod.default, aten.prod.dim_int)
def _exact_product(
    x: Tensor,
    dim: int | None = None,
    keepdim: bool = False,
    *,
    dtype: torch.dtype | None = None,
) -> Any:
    """The runtime multiplies in doubles too."""
    dtype = dtype or torch.int64
    if x.dtype not in _INTEGERS or dtype not in _INTEGERS or not x.dim():
        return NotImplemented
    factors = (x.flatten() if dim is None else x.movedim(dim, 0)).long()
    count, one = factors.shape[0], factors.new_ones(factors.shape[1:])
    if isinstance(count, int) and count <= _FEW_FACTORS:
        product = math.prod((factors[n] for n in range(count)), start=one)
    else:
        product = torch.cat([one[None], factors]).cumprod(0)[-1]
    return (product.unsqueeze(dim) if keepdim and dim is not None else product).to(
        dtype
    )


@REDUCTIONS.lowers(aten.nonzero.default)
def _nonzero_of_a_scalar(g: Builder, x: Operand) -> ir.Value | None:
    if x.axes:
        return None
    count = g.cast(g.cast(x, torch.bool), torch.int64)
    return g.op(
        "ConstantOfShape", g.shape([count, 0]), value=g.literal([0], torch.int64)
    )


def _spread_of_nothing(op: Any) -> Callable[..., Any]:
    """Mend a spread over an axis that is empty at run time, where the runtime's mean is 0."""

    def rewrite(x: Tensor, dim: Any = None, **options: Any) -> Any:
        sizes = [x.shape[d] for d in dim] if dim and x.dim() else x.shape
        if all(isinstance(size, int) for size in sizes):
            return NotImplemented
        count = torch.scalar_tensor(
            math.prod(sizes), dtype=torch.int64, device=x.device
        )
        return pytree.tree_map(
            lambda result: torch.where(count == 0, torch.nan, result),
            op(x, dim, **options),
        )

    return rewrite


for _op in (aten.var, aten.std, aten.var_mean, aten.std_mean):
    REDUCTIONS.rewrites_as(_op.correction)(_spread_of_nothing(_op.correction))
