"""NaN and the infinities, where stock loses them. See passes/_non_finite.py too."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from onnx_symbolics._compat import surely
from onnx_symbolics.fixes._fix import BuiltInFix, Case, aten

_X = torch.tensor([[1, torch.nan, -2], [torch.inf, 0, -torch.inf]])

NON_FINITE = BuiltInFix(
    "non-finite",
    "An extreme and its index skip a NaN, and a clamp on one side cuts off an infinity.",
    [
        Case("extremes", lambda x: (x.amin(1), x.max(), x.argmax(1), x.min(1)), (_X,)),
        Case("one_bound", lambda x: (x.clamp(min=0), x.clamp(max=x[0, 1])), (_X,)),
        Case("signs", lambda x: (x.sign(), x.heaviside(x), F.hardshrink(x)), (_X,)),
    ],
)
NON_FINITE.distrusts("sign", lambda self: self.dtype.is_floating_point)
NON_FINITE.distrusts("hardshrink softshrink")
NON_FINITE.distrusts("log_softmax", lambda self, **_: self.dtype == torch.float64)


@NON_FINITE.rewrites_as(aten.sign.default)
def _sign(x: Tensor) -> Any:
    """Give 0 for a NaN, as torch does."""
    return (
        torch.where(x.isnan(), 0, x.sign()) if x.is_floating_point() else NotImplemented
    )


@NON_FINITE.rewrites_as(aten.heaviside.default)
def _step(x: Tensor, at_zero: Tensor) -> Tensor:
    return torch.where(x == 0, at_zero, (x > 0).to(x.dtype))


@NON_FINITE.rewrites_as(aten.log_softmax.int, aten.special_log_softmax.default)
def _log_softmax_of_doubles(
    x: Tensor, dim: int, dtype: torch.dtype | None = None
) -> Any:
    """For doubles, the runtime takes its logarithm of a sum that is no NaN."""
    if (dtype or x.dtype) != torch.float64 or surely(x.numel() == 0):
        return NotImplemented
    shifted = x.double() - x.double().amax(dim, keepdim=True)
    return shifted - shifted.exp().sum(dim, keepdim=True).log()


@NON_FINITE.rewrites_as(aten.renorm.default)
def _renorm(x: Tensor, p: Any, dim: int, most: Any) -> Tensor:
    others = [axis for axis in range(x.dim()) if axis != dim % x.dim()]
    norms = torch.linalg.vector_norm(x, p, others, keepdim=True)
    return x * torch.where(norms > most, most / (norms + 1e-7), 1)


@NON_FINITE.rewrites_as(aten.logit.default)
def _logit(x: Tensor, margin: float | None = None) -> Any:
    if margin is None or not x.is_floating_point():
        return NotImplemented
    return torch.where(x.isnan(), x, aten.logit(x, margin))
