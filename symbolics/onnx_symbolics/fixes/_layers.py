"""Normalization and embeddings, with the arguments that stock drops."""

from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from onnx_symbolics._compat import decomposed, private_aten
from onnx_symbolics.fixes._fix import Case, Fix, aten, wave

T = torch.tensor
LAYERS = Fix(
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
