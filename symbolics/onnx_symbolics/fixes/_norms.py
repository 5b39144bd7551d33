"""Normalization in mixed precision, and weight normalization."""

import math
from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from onnx_symbolics._compat import core, decomposed, private_aten, pytree
from onnx_symbolics.fixes._builder import Operand
from onnx_symbolics.fixes._fix import Case, Fix, aten, wave

NORMS = Fix(
    "norms",
    "A norm of halves with float32 weights is not valid, and a vector's weight norm is wrong.",
    [
        Case(
            "mixed_precision",
            lambda x, w: (F.layer_norm(x, [3], w, w), F.batch_norm(x, w, w * w, w, w)),
            (wave(2, 3).half(), wave(3)),
        ),
        Case("weight_norm_of_a_vector", core.weight_norm, (wave(3), wave(3) + 1)),
    ],
)


def _is_mixed(operands: Any) -> bool:
    leaves = pytree.tree_leaves(operands)
    return len({x.dtype for x in leaves if isinstance(x, (Tensor, Operand))}) > 1


def _in_float32(op: Any) -> Callable[..., Any]:
    def rewrite(x: Tensor, *rest: Any, **options: Any) -> Any:
        if not _is_mixed((x, rest)):
            return NotImplemented
        wide = torch.promote_types(x.dtype, torch.float32)
        args = pytree.tree_map_only(Tensor, lambda t: t.to(wide), (x, *rest))
        result = op(*args, **options)
        if isinstance(result, Tensor):
            return result.to(x.dtype)
        return result[0].to(x.dtype), *result[1:]

    return rewrite


for _op in (
    *(aten.layer_norm, aten.native_layer_norm, aten.group_norm, aten.native_group_norm),
    *(
        aten.instance_norm,
        aten.rms_norm,
        private_aten.native_batch_norm_legit_no_training,
    ),
):
    NORMS.rewrites_as(_op.default)(_in_float32(_op.default))
NORMS.distrusts(
    "layer_norm native_layer_norm group_norm instance_norm batch_norm",
    lambda **arguments: _is_mixed(arguments),
)


@NORMS.captures_for(core.weight_norm)
def _weight_norm(v: Tensor, g: Tensor, dim: int = 0) -> Any:
    """A vector has no other axes to sum over, and stock then sums over all."""
    return v * (g / v.abs()) if v.dim() == 1 and dim == 0 else NotImplemented


@NORMS.rewrites_as(aten.native_layer_norm.default)
def _statistics_of_halves(x: Tensor, *rest: Any) -> Any:
    """Stock gives them in float32."""
    if x.dtype not in (torch.float16, torch.bfloat16) or _is_mixed((x, rest)):
        return NotImplemented
    return decomposed(aten.native_layer_norm.default, x, *rest)


@NORMS.rewrites_as(private_aten.native_batch_norm_legit.no_stats)
def _batch_norm_of_the_batch(x: Tensor, *rest: Any) -> Any:
    """Stock's arguments are out of place for this overload."""
    return decomposed(private_aten.native_batch_norm_legit.no_stats, x, *rest)


@NORMS.rewrites_as(aten.group_norm.default)
def _group_norm_of_a_selection(
    x: Tensor,
    groups: int,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    eps: float = 1e-5,
    *_: bool,
) -> Any:
    """Stock's Reshape fails on an empty batch, as that of an image with no boxes is."""
    count: Any = x.shape[0]
    if isinstance(count, int) or count.node.hint:
        return NotImplemented
    rows = x.reshape(count, groups, math.prod(x.shape[1:]) // groups)
    rows = rows.to(torch.promote_types(x.dtype, torch.float32))
    apart = rows - rows.mean(2, keepdim=True)
    spread = ((apart * apart).mean(2, keepdim=True) + eps).sqrt()
    result, per_channel = (apart / spread).reshape(x.shape), [-1, *[1] * (x.dim() - 2)]
    result = result if weight is None else result * weight.reshape(per_channel)
    return (result if bias is None else result + bias.reshape(per_channel)).to(x.dtype)
