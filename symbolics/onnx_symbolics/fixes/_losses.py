"""Losses, with the arguments that stock drops and the inputs that it cannot trace."""

import math
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from onnx_symbolics._compat import decomposed, surely
from onnx_symbolics.fixes._builder import is_empty
from onnx_symbolics.fixes._fix import BuiltInFix, Case, aten, wave

T = torch.tensor
_WITH_NAN = T([[1, torch.nan, 0.5], [2, 3, -1]])

LOSSES = BuiltInFix(
    "losses",
    "label_smoothing is ignored, and some losses cannot be exported.",
    [
        Case(
            "label_smoothing",
            lambda x, t: F.cross_entropy(x, t, label_smoothing=0.3),
            (wave(2, 3), T([0, 2])),
        ),
        Case("negative_target", lambda x: F.kl_div(x, x, reduction="none"), (wave(4),)),
        Case(
            "no_samples",
            lambda x, t: F.cross_entropy(x, t, wave(3).to(x.device), reduction="sum"),
            (wave(0, 3), torch.zeros(0).long()),
        ),
        Case(
            "of_each_sample",
            lambda x, t: (
                F.cross_entropy(x, t, ignore_index=1, reduction="none")[1:],
                F.nll_loss(x, t, wave(3).to(x.device), reduction="none"),
            ),
            (wave(4, 3), T([0, 2, 1, 2])),
            (0,),
        ),
        Case("soft_labels", lambda x: F.cross_entropy(x, x.softmax(0)), (wave(2, 3),)),
        Case(
            "margins",
            lambda x, t: (
                F.multi_margin_loss(x, t[:, 0], 2, 3, x[1], reduction="none"),
                F.multilabel_margin_loss(x, t),
            ),
            (_WITH_NAN, T([[0, -1, 2], [2, 0, -1]])),
        ),
        Case(
            "gaussian",
            lambda x: F.gaussian_nll_loss(x, x.sin(), x[:, 0].abs(), full=True),
            (wave(2, 3),),
            (0,),
        ),
    ],
)
LOSSES.distrusts(
    "nll_loss_nd cross_entropy_loss", lambda self, **_: len(self.axes or ()) < 2
)
# Stock gives 0 for a negative target, where torch gives NaN.
LOSSES.distrusts("kl_div", lambda log_target, **_: not log_target)
LOSSES.distrusts("nll_loss_nd cross_entropy_loss", lambda self, **_: is_empty(self))
LOSSES.distrusts(
    "cross_entropy_loss", lambda target, **_: target.dtype.is_floating_point
)
# In the order of ATen's numbers for them.
_REDUCTIONS = ("none", "mean", "sum")


def _reduced(loss: Tensor, how: str) -> Tensor:
    if how not in _REDUCTIONS:
        raise ValueError(f"{how} is not a valid value for reduction")
    return loss if how == "none" else loss.mean() if how == "mean" else loss.sum()


@LOSSES.rewrites_as(aten.cross_entropy_loss.default)
def _cross_entropy(x: Tensor, target: Tensor, *rest: Any) -> Any:
    smoothing = rest[3] if len(rest) > 3 else 0
    is_usual = x.dim() > 1 and not smoothing and not surely(x.numel() == 0)
    if is_usual and not target.is_floating_point():
        return NotImplemented
    return decomposed(aten.cross_entropy_loss.default, x, target, *rest)


@LOSSES.captures_for(aten.cross_entropy_loss.default)
def _of_weighted_soft_labels(
    x: Tensor, target: Tensor, weight: Any, reduction: int, _: int, smoothing: float
) -> Any:
    """torch's own fixes a dynamic number of classes."""
    if weight is None or not target.is_floating_point():
        return NotImplemented
    axis = min(x.dim() - 1, 1)
    shares = target * (1 - smoothing) + smoothing / x.shape[axis]
    terms = (x.log_softmax(axis) * shares).movedim(axis, -1) * weight
    return _reduced(-terms.sum(-1), _REDUCTIONS[reduction])


@LOSSES.rewrites_as(aten.nll_loss_nd.default)
def _of_no_samples(
    x: Tensor, target: Tensor, weight: Any = None, reduction: int = 1, *_: Any
) -> Any:
    if not surely(x.numel() == 0):
        return NotImplemented
    return _reduced(x.new_zeros(target.shape), _REDUCTIONS[reduction])


@LOSSES.rewrites_as(aten.nll_loss_nd.default)
def _of_one_sample(x: Tensor, target: Tensor, *rest: Any) -> Any:
    """torch's own decomposition makes a Python number of the target."""
    if x.dim() != 1:
        return NotImplemented
    return aten.nll_loss_nd(x[None], target.reshape(1), *rest).reshape([])


def _of_each_sample(op: Any, is_of_scores: bool) -> None:
    """With a dynamic size, torch takes the rank of an unreduced loss to be 0."""

    @LOSSES.rewrites_as(op)
    def rewrite(
        x: Tensor,
        target: Tensor,
        weight: Tensor | None = None,
        reduction: int = 1,
        ignored: int = -100,
        smoothing: float = 0,
    ) -> Any:
        is_static = all(isinstance(size, int) for size in x.shape)
        if reduction or smoothing or is_static or not 0 < target.dim() < x.dim():
            return NotImplemented
        counts = target != ignored
        classes = torch.where(counts, target, 0).long()
        logs = x.log_softmax(1) if is_of_scores else x
        loss = -logs.gather(1, classes.unsqueeze(1)).squeeze(1)
        return torch.where(
            counts, loss if weight is None else loss * weight[classes], 0
        )


_of_each_sample(aten.cross_entropy_loss.default, is_of_scores=True)
for _op in (aten.nll_loss_nd, aten.nll_loss, aten.nll_loss2d):
    _of_each_sample(_op.default, is_of_scores=False)


@LOSSES.captures_for(F.multi_margin_loss)
def _margin(
    x: Tensor,
    target: Tensor,
    *,
    p: int,
    margin: float,
    weight: Tensor | None,
    reduction: str,
    **deprecated: Any,
) -> Any:
    """Here and below, torch adds up what is above 0, which leaves out a NaN."""
    if any(flag is not None for flag in deprecated.values()):
        return NotImplemented
    rows, right = torch.atleast_2d(x), target.reshape(-1, 1)
    gaps = margin - rows.gather(1, right) + rows
    is_other = torch.arange(rows.shape[1], device=x.device) != right
    costs = gaps**p if weight is None else gaps**p * weight.reshape(-1)[right]
    loss = torch.where(is_other & (gaps > 0), costs, 0).mean(1)
    return _reduced(loss.reshape(target.shape), reduction)


@LOSSES.captures_for(F.multilabel_margin_loss)
def _margin_of_labels(
    x: Tensor, target: Tensor, *, reduction: str, **deprecated: Any
) -> Any:
    if any(flag is not None for flag in deprecated.values()):
        return NotImplemented
    rows, labels = torch.atleast_2d(x), torch.atleast_2d(target)
    is_given = (labels < 0).cumsum(1) == 0
    labels = torch.where(is_given, labels, 0)
    is_label = torch.zeros_like(labels).scatter_add(1, labels, is_given.long()) > 0
    gaps = 1 - rows.gather(1, labels)[:, :, None] + rows[:, None]
    counts = is_given[:, :, None] & ~is_label[:, None] & (gaps > 0)
    loss = torch.where(counts, gaps, 0).sum(1).mean(1)
    if reduction == "mean":
        # That of no samples is 0 here.
        return (loss / rows.shape[0]).sum()
    return _reduced(loss.reshape(x.shape[:-1]), reduction)


@LOSSES.captures_for(F.gaussian_nll_loss)
def _gaussian(
    x: Tensor, target: Tensor, var: Any, *, full: bool, eps: float, reduction: str
) -> Any:
    """torch first asks whether a variance is negative."""
    if not isinstance(var, Tensor):
        return NotImplemented
    var = (var[..., None] if var.dim() < x.dim() else var).clamp(min=eps)
    loss = (var.log() + (x - target) ** 2 / var) / 2
    return _reduced(loss + math.log(math.tau) / 2 if full else loss, reduction)


def _after_a_linear_layer(
    x: Tensor,
    weights: Tensor,
    target: Tensor,
    *,
    linear_bias: Tensor | None = None,
    ignore_index: int | None = None,
    options: Any = None,
    **rest: Any,
) -> Tensor:
    """Its chunks only save memory in training, and stand for an operator of its own."""
    scores = F.linear(x, weights.flatten(0, -2))
    if weights.dim() > 2:
        scores = scores.unflatten(-1, weights.shape[:-1])
    scores = scores if linear_bias is None else scores + linear_bias
    ignored = -100 if ignore_index is None else ignore_index
    return F.cross_entropy(scores, target, ignore_index=ignored, **rest)


# From torch 2.13.
if _fused := getattr(F, "linear_cross_entropy", None):
    LOSSES.captures_for(_fused)(_after_a_linear_layer)
