"""Normalization and embeddings, with the arguments that stock drops."""

import math
from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from onnx_symbolics._compat import core, decomposed, private_aten, pytree
from onnx_symbolics.fixes._builder import Operand
from onnx_symbolics.fixes._fix import BuiltInFix, Case, aten, wave

T = torch.tensor
LAYERS = BuiltInFix(
    "layers",
    "max_norm and other arguments are ignored, and an empty bag is wrong.",
    [
        Case(
            "max_norm",
            lambda w, i: F.embedding(i, w * 3, max_norm=1),
            (wave(4, 2), T([0, 2])),
        ),
        Case(
            "empty_bag",
            lambda w, i, o: F.embedding_bag(i, w, o, mode="max"),
            (wave(4, 2), T([0, 1, 2]), T([0, 2, 2])),
        ),
    ],
)
LAYERS.distrusts("embedding_bag")
LAYERS.distrusts("prelu", lambda weight, **_: weight.axes == ())
LAYERS.distrusts("instance_norm", lambda running_mean, **_: running_mean)
LAYERS.distrusts("prelu", lambda self, **_: len(self.axes or ()) < 2)


@LAYERS.rewrites_as(aten.embedding_bag.default, aten.embedding_bag.padding_idx)
def _bags(
    weight: Tensor,
    ids: Tensor,
    offsets: Tensor,
    _by_frequency: bool = False,
    mode: int = 0,
    _sparse: bool = False,
    factors: Tensor | None = None,
    has_end: bool = False,
    padding: int | None = None,
) -> Any:
    """One scatter. Stock's loop over the bags fails where there are none."""
    if ids.dim() != 1:
        return NotImplemented
    dtype = torch.promote_types(ids.dtype, offsets.dtype)
    count, ids, offsets = offsets.shape[0] - int(has_end), ids.long(), offsets.long()
    starts = ids.new_zeros(ids.shape[0] + 1)
    starts = starts.scatter_add(0, offsets, torch.ones_like(offsets))
    # What belongs to no bag goes to a spare one at the end.
    bags = (starts.cumsum(0) - 1).narrow(0, 0, ids.shape[0])
    if padding is not None:
        bags = torch.where(ids == padding % weight.shape[0], count, bags)
    rows = weight[ids] if factors is None else weight[ids] * factors[:, None]
    places = bags[:, None].expand_as(rows)
    result = weight.new_zeros(count + 1, weight.shape[1])
    how = ("sum", "mean", "amax")[mode]
    result = result.scatter_reduce(0, places, rows, how, include_self=how == "sum")
    sizes = ids.new_zeros(count + 1).scatter_add(0, bags, torch.ones_like(bags))
    # The other three serve the backward pass.
    return result.narrow(0, 0, count), *(t.to(dtype) for t in (bags, sizes, ids[:0]))


@LAYERS.rewrites_as(private_aten.native_batch_norm_legit_functional.default)
def _batch_norm_in_training(x: Tensor, *rest: Any) -> Any:
    """Stock normalizes by the running statistics, where training takes the batch's."""
    # Outside training too, its saved statistics have the wrong shape.
    return decomposed(private_aten.native_batch_norm_legit_functional.default, x, *rest)


@LAYERS.rewrites_as(private_aten.native_batch_norm_legit_no_training.default)
def _batch_norm_without_statistics(x: Tensor, *rest: Any) -> Any:
    """On the CPU the saved statistics are empty, and stock returns the running ones."""
    result, mean, spread = private_aten.native_batch_norm_legit_no_training(x, *rest)
    return result, *(s if s.numel() else s.new_zeros(0) for s in (mean, spread))


def _within_norm(lookup: Callable[..., Tensor]) -> Callable[..., Any]:
    """torch shortens the rows through `detach()`, a write that the tracer loses."""

    def stand_in(
        ids: Tensor,
        weight: Tensor,
        *,
        max_norm: float | None,
        norm_type: float,
        **rest: Any,
    ) -> Any:
        if max_norm is None or not torch.jit.is_tracing():  # type: ignore[attr-defined, no-untyped-call]
            return NotImplemented
        norms = torch.linalg.vector_norm(weight, norm_type, dim=1, keepdim=True)
        short = torch.where(
            norms > max_norm, weight * (max_norm / (norms + 1e-7)), weight
        )
        return lookup(ids, short, **rest)

    return stand_in


for _lookup in (F.embedding, F.embedding_bag):
    LAYERS.captures_for(_lookup)(_within_norm(_lookup))


NORMS = BuiltInFix(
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
