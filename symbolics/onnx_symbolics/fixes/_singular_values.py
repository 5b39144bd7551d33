"""Singular values and eigenvalues, and what follows from them, by Jacobi's rotations.

The vectors are left out: their signs are free, and LAPACK's cannot be foretold.
"""

from typing import Any

import onnx_ir as ir
import torch
from torch import Tensor

from onnx_symbolics._compat import surely
from onnx_symbolics.fixes._builder import Builder, Operand
from onnx_symbolics.fixes._fix import BuiltInFix, Case, aten, operator, wave
from onnx_symbolics.fixes._terms import Term, repeat, where

_MOST_SWEEPS = 40
_WIDE = wave(2, 3, 4) ** 3

SINGULAR_VALUES = BuiltInFix(
    "singular-values",
    "svdvals, eigvalsh, pinv and lstsq cannot be exported, nor the norms that use them.",
    [
        Case(
            "values",
            lambda a: (torch.linalg.svdvals(a), torch.linalg.eigvalsh(a @ a.mT - 9)),
            (_WIDE,),
            (0,),
        ),
        Case("of_low_rank", lambda a: torch.linalg.pinv(a.repeat(1, 2, 1)), (_WIDE,)),
        Case(
            "least_squares", lambda a: torch.linalg.lstsq(a.mT, a.mT.sin())[0], (_WIDE,)
        ),
    ],
)

# An orthogonal matrix that makes the columns of `a`, in doubles, orthogonal too.
_ROTATION = operator(
    "rotation(Tensor a) -> Tensor",
    lambda a: torch.linalg.svd(a).Vh.mT.contiguous(),
    lambda a: a.new_empty(*a.shape[:-2], a.shape[-1], a.shape[-1]),
)


@SINGULAR_VALUES.lowers(_ROTATION)
def _rotate(g: Builder, given: Operand) -> ir.Value:
    """In each turn every column meets another, until a whole sweep has changed none."""
    assert given.axes is not None
    start, down = Term(g, given.value), len(given.axes) - 2
    count = start.size(-1)
    columns = count.counting()
    negligible = (start * start).reduce("Sum", down).reduce("Sum", down + 1) * 1e-30

    def turn(number: Term, a: Term, rotation: Term, calm: Term) -> list[Term]:
        partners = (number - columns) % count
        other, size = a.take(partners, -1), (a * a).reduce("Sum", down)
        overlap, their_size = (a * other).reduce("Sum", down), size.take(partners, -1)
        is_due = abs(overlap) > ((size * their_size).op("Sqrt") * 1e-14).max(negligible)
        is_due = is_due & ~partners.equals(columns)
        ratio = (their_size - size) / (2 * overlap)
        is_up = (ratio > 0) | (ratio.equals(0) & (columns < partners))
        slope = 1 / (abs(ratio) + (1 + ratio * ratio).op("Sqrt"))
        slope = where(is_due, where(is_up, slope, -slope), 0)
        cosine = 1 / (1 + slope * slope).op("Sqrt")
        return [
            (a - slope * other) * cosine,
            (rotation - slope * rotation.take(partners, -1)) * cosine,
            where(is_due.any(), 0, calm + 1),
        ]

    identity = (
        columns.unsqueeze(1).equals(columns).to(start.dtype).expand_as(negligible)
    )
    state = [start, identity, count.like(0)]
    return repeat(count * _MOST_SWEEPS, state, turn, lambda *now: now[2] < count)[
        1
    ].value


def _is_wide(a: Tensor) -> bool:
    return surely(a.shape[-1] > a.shape[-2])


def _orthogonal_columns(a: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Return the columns of `a` times a rotation, the rotation, and their lengths."""
    rotation = _ROTATION(a.double())
    columns = a.double() @ rotation
    return columns, rotation, (columns * columns).sum(-2).sqrt()


@SINGULAR_VALUES.rewrites_as(aten.linalg_svdvals.default)
def _values(a: Tensor, **_: Any) -> Any:
    if a.is_complex():
        return NotImplemented
    lengths = _orthogonal_columns(a.mT if _is_wide(a) else a)[2]
    return lengths.topk(torch.sym_min(*a.shape[-2:])).values.to(a.dtype)


def _symmetric(a: Tensor, triangle: str = "L") -> Tensor:
    lower = a if triangle.upper() == "L" else a.mT
    return lower.tril() + lower.tril(-1).mT


@SINGULAR_VALUES.rewrites_as(aten.linalg_eigvalsh.default)
def _eigenvalues(a: Tensor, triangle: str = "L") -> Any:
    """Compute eigenvalues as the singular values of the matrix, shifted until none is negative."""
    if a.is_complex():
        return NotImplemented
    whole = _symmetric(a.double(), triangle)
    shift = (whole * whole).sum((-2, -1)).sqrt()[..., None]
    shifted = whole + torch.eye(a.shape[-1], device=a.device) * shift[..., None]
    return (_values(shifted).flip(-1) - shift).to(a.dtype)


@SINGULAR_VALUES.rewrites_as(aten.linalg_pinv.atol_rtol_tensor)
def _pseudoinverse(
    a: Tensor, *, atol: Any = None, rtol: Any = None, hermitian: bool = False
) -> Any:
    if a.is_complex():
        return NotImplemented
    if surely(a.numel() == 0):
        return a.mT.clone()
    if _is_wide(a):
        return _pseudoinverse(a.mT, atol=atol, rtol=rtol).mT
    columns, rotation, lengths = _orthogonal_columns(_symmetric(a) if hermitian else a)
    least = lengths.new_zeros([]) if atol is None else atol
    if rtol is None:
        usual = torch.finfo(a.dtype).eps * (least <= 0).double()
        rtol = usual * torch.sym_max(*a.shape[-2:])
    least = torch.maximum(least, rtol * lengths.amax(-1))[..., None]
    weights = torch.where(lengths > least, 1 / (lengths * lengths), 0)
    return ((rotation * weights[..., None, :]) @ columns.mT).to(a.dtype)


@SINGULAR_VALUES.captures_for(torch.linalg.lstsq)
def _least_squares(
    a: Tensor, b: Tensor, rcond: float | None = None, *, driver: str | None = None
) -> Any:
    """Under the other drivers, the shape of the residuals depends on the data."""
    if a.is_complex() or (driver or ("gels" if a.is_cuda else "gelsy")) != "gelsy":
        return NotImplemented
    is_vector = b.dim() == 1 or (b.dim() == a.dim() - 1 and b.shape == a.shape[:-1])
    x = torch.linalg.pinv(a, rtol=rcond) @ (b[..., None] if is_vector else b)
    rank, nothing = torch.linalg.matrix_rank(a, rtol=rcond), a.new_zeros(0)
    results = x[..., 0] if is_vector else x, nothing, rank.expand(x.shape[:-2]), nothing
    return torch.return_types.linalg_lstsq(results)  # type: ignore[attr-defined]
