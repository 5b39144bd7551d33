"""scaled_dot_product_attention. A query that may attend to no key gives zeros.

Such rows are found in the mask and cleared in the result. Both are far smaller than the
scores, so ordinary attention is no slower for it.
"""

from typing import Any

import onnx_ir as ir
import torch
import torch.nn.functional as F
from torch import Tensor

from onnx_symbolics._compat import private_aten
from onnx_symbolics.fixes._builder import Builder, Operand, Scalar, broadcast, shaped
from onnx_symbolics.fixes._fix import BuiltInFix, Case, aten, wave

_ALLOWED = torch.tensor([[True, False], [False, False]])
ATTENTION = BuiltInFix(
    "attention",
    "A wholly masked row gives NaN or a mean, and some ranks and grouped heads are refused.",
    [
        Case(
            "masked_row",
            lambda q, m: F.scaled_dot_product_attention(q, q, q, m),
            (wave(1, 1, 2, 4), torch.where(_ALLOWED, 0, -torch.inf)),
        ),
        Case(
            "row_of_false",
            lambda q, k, m: F.scaled_dot_product_attention(q, k, k, m, enable_gqa=True),
            (wave(1, 4, 2, 4), wave(1, 2, 2, 4), _ALLOWED),
        ),
        Case(
            "no_heads",
            lambda q: F.scaled_dot_product_attention(q, q, q),
            (wave(2, 3, 4),),
            min_opset=14,
        ),
    ],
    every_opset=True,
)
ATTENTION.distrusts(
    "scaled_dot_product_attention",
    lambda attn_mask, **_: attn_mask and attn_mask.dtype.is_floating_point,
)


@ATTENTION.rewrites_as(aten.scaled_dot_product_attention.default)
def _attention(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    mask: Tensor | None = None,
    *rest: Any,
    **options: Any,
) -> Any:
    if mask is not None and mask.is_floating_point():
        mask = mask.to(q.dtype)
    elif mask is not None:
        # For a mask of bools, stock would look through all the scores for a NaN.
        zero, barred = (
            torch.scalar_tensor(n, dtype=q.dtype, device=q.device)
            for n in (0, -torch.inf)
        )
        mask = torch.where(mask, zero, barred)
    if {q.dim(), k.dim(), v.dim()} != {4}:
        result = private_aten.scaled_dot_product_attention_math(
            q, k, v, mask, *rest, **options
        )[0]
    elif mask is None:
        return NotImplemented
    else:
        result = aten.scaled_dot_product_attention(q, k, v, mask, *rest, **options)
    if mask is None:
        return result
    return torch.where(mask.amax(-1, keepdim=True) == -torch.inf, 0, result)


def _with_heads_of(g: Builder, q: Operand, x: Operand) -> ir.Value:
    """Return each head of `x`, once for each query head in its group."""
    assert q.axes and x.axes
    if q.axes[-3].size and q.axes[-3].size == x.axes[-3].size:
        return x.value
    wanted, given = (
        g.cast(t.axes[-3].size or g.size(t.value, len(t.axes) - 3), torch.int64)
        for t in (q, x)
        if t.axes
    )
    heads = g.op("Div", g.counting(wanted), g.op("Div", wanted, given))
    return g.op("Gather", x.value, heads, axis=len(x.axes) - 3)


def _result_sizes(
    q: Operand, k: Operand, v: Operand, grouped: bool
) -> list[int | None]:
    first, *others = ([axis.size for axis in x.axes or ()] for x in (q, k, v))
    leading = [first[:-2], *([*s[:-3], 1] if grouped else s[:-2] for s in others)]
    return [*broadcast(leading), first[-2], others[1][-1]]


@ATTENTION.lowers(aten.scaled_dot_product_attention.default, torchscript_only=True)
def _attention_at_any_opset(
    g: Builder,
    q: Operand,
    k: Operand,
    v: Operand,
    mask: Operand | None,
    dropout: Scalar,
    is_causal: bool,
    *,
    scale: Scalar | None,
    enable_gqa: bool,
) -> ir.Value | None:
    """Stock's symbolic starts at opset 14, and knows only float32 and masks of bools."""
    dtype = q.dtype
    is_plain = not enable_gqa and (mask is None or mask.dtype == torch.bool)
    if is_plain and dtype == torch.float32 and g.site.opset >= 14:
        return None
    if not (q.axes and k.axes and v.axes) or (mask and (is_causal or not mask.axes)):
        return None
    if dropout != 0 or {type(is_causal), type(enable_gqa)} != {bool}:
        return None
    keys, values = (_with_heads_of(g, q, x) if enable_gqa else x.value for x in (k, v))
    if scale is not None:
        factor = g.cast(scale, dtype)
    elif width := q.axes[-1].size:
        factor = g.constant(width**-0.5, dtype)
    else:
        root = g.op("Sqrt", g.cast(g.size(q.value, len(q.axes) - 1), dtype))
        factor = g.op("Reciprocal", root)
    *leading, rows, columns = range(len(k.axes))
    keys = g.op("Transpose", keys, perm=[*leading, columns, rows])
    scores = g.op("MatMul", g.op("Mul", q.value, factor), keys)
    zero, barred = g.constant(0, dtype), g.constant(-torch.inf, dtype)
    if is_causal:
        query = g.along("Unsqueeze", g.counting(g.size(q.value, len(q.axes) - 2)), [1])
        is_later = g.op("Less", query, g.counting(g.size(k.value, rows)))
        scores = g.op("Add", scores, g.op("Where", is_later, barred, zero))
    elif mask:
        is_flags = mask.dtype == torch.bool
        bias = g.op("Where", mask.value, zero, barred) if is_flags else mask.value
        bias = g.cast(bias, dtype)
        scores = g.op("Add", scores, bias)
    weights = g.op("Softmax", scores, axis=max(len(q.axes), len(k.axes)) - 1)
    result = g.op("MatMul", weights, values)
    if mask and mask.axes:
        best = g.along("ReduceMax", bias, [len(mask.axes) - 1], keepdims=1)
        is_barred = g.op("Less", best, g.constant(torch.finfo(dtype).min, dtype))
        result = g.op("Where", is_barred, zero, result)
    return shaped(result, _result_sizes(q, k, v, enable_gqa))
