"""LU and QR, with LAPACK's pivots and signs, and the matrix exponential. All in doubles."""

from typing import Any

import onnx_ir as ir
import torch
from torch import Tensor

from onnx_symbolics.fixes._builder import Builder, Operand
from onnx_symbolics.fixes._fix import (
    BuiltInFix,
    Case,
    aten,
    operator,
    wave,
    working_dtype,
)
from onnx_symbolics.fixes._terms import Term, repeat, where

_TALL = wave(2, 4, 3) ** 3

FACTORIZATIONS = BuiltInFix(
    "factorizations",
    "lu, qr, slogdet and matrix_exp cannot be exported.",
    [
        Case("lu", lambda a: (torch.linalg.lu(a), a[:, 1:].slogdet()), (_TALL,), (0,)),
        Case("lu_packed", torch.linalg.lu_factor, (_TALL,)),
        Case("qr", lambda a: (a.qr(), torch.linalg.qr(a, "complete")), (_TALL,)),
        Case("exponential", torch.matrix_exp, (_TALL[:, 1:],)),
    ],
)


class _Matrices:
    """A batch of matrices, with the numbers of their rows and columns ready to broadcast."""

    def __init__(self, g: Builder, a: Operand) -> None:
        assert a.axes is not None
        self.rank, self.start = len(a.axes), Term(g, a.value).to(working_dtype(a.dtype))
        height, width = self.start.size(-2), self.start.size(-1)
        self.rows, self.columns = height.counting().unsqueeze(1), width.counting()
        self.steps = height.min(width)

    def down(self, m: Term, kind: str = "Sum") -> Term:
        return m.reduce(kind, self.rank - 2)

    def one_a_step(self) -> Term:
        """Zeros in a row, one for each step."""
        return self.down(self.start.like(0).expand_as(self.start)).take(
            self.steps.counting(), -1
        )

    def identity(self) -> Term:
        return self.rows.equals(self.columns).to(self.start.dtype).expand_as(self.start)


@FACTORIZATIONS.lowers(aten.linalg_lu_factor_ex.default)
def _lu(g: Builder, a: Operand, *, pivot: bool) -> list[ir.Value]:
    own = _Matrices(g, a)
    rows, columns, places = own.rows, own.columns, own.steps.counting()

    def step(k: Term, m: Term, pivots: Term, failure: Term) -> list[Term]:
        sizes = abs(m.line(k, -1))
        # BLAS keeps the first row until another is greater, which a NaN never is.
        for_nan = where(rows.equals(k), sizes.like(torch.inf), -1)
        sizes = where(sizes.op("IsNaN"), for_nan, sizes)
        sizes = where(rows < k if pivot else ~rows.equals(k), -1, sizes)
        best, current = sizes.op("ArgMax", axis=-2), m.line(k, -2)
        chosen = m.op("GatherElements", best.expand_as(current), axis=-2)
        m = where(rows.equals(k), chosen, where(rows.equals(best), current, m))
        corner = chosen.line(k, -1)
        factors = m.line(k, -1) / where(corner.equals(0), 1, corner)
        below = where(columns.equals(k), factors, m - factors * chosen)
        return [
            where((rows > k) & (columns >= k), below, m),
            where(places.equals(k), best + 1, pivots),
            where(corner.equals(0) & failure.equals(0), k + 1, failure),
        ]

    pivots = own.one_a_step().to(torch.int64)
    start = [own.start, pivots, pivots.reduce("Sum", own.rank - 1)]
    m, pivots, failure = repeat(own.steps, start, step)
    integers = pivots.squeeze(-2), failure.squeeze(-1).squeeze(-1)
    return [m.to(a.dtype).value, *(x.to(torch.int32).value for x in integers)]


@FACTORIZATIONS.rewrites_as(aten.linalg_lu_factor.default)
def _lu_unchecked(a: Tensor, *, pivot: bool = True) -> Any:
    """The check of the result has a side effect, which stock cannot translate."""
    return aten.linalg_lu_factor_ex(a, pivot=pivot)[:2]


_ROW_ORDER = operator(
    "row_order(Tensor pivots, Tensor like) -> Tensor",
    lambda pivots, like: torch.lu_unpack(like, pivots, False)[0].argmax(-2),
    lambda pivots, like: like.new_empty(like.shape[:-1], dtype=torch.int64),
)


@FACTORIZATIONS.lowers(_ROW_ORDER)
def _row_order(g: Builder, given: Operand, like: Operand) -> ir.Value:
    own, pivots = _Matrices(g, like), Term(g, given.value).to(torch.int64) - 1
    places = own.rows.squeeze(1)

    def swap(k: Term, order: Term) -> list[Term]:
        other = pivots.line(k, -1)
        theirs = order.op("GatherElements", other, axis=-1)
        return [
            where(
                places.equals(k),
                theirs,
                where(places.equals(other), order.line(k, -1), order),
            )
        ]

    start = places.expand_as(own.start.reduce("Sum", own.rank - 1).squeeze(-1))
    return repeat(own.steps, [start], swap)[0].value


@FACTORIZATIONS.rewrites_as(aten.lu_unpack.default)
def _unpack(both: Tensor, pivots: Tensor, data: bool = True, order: bool = True) -> Any:
    height, width = both.shape[-2:]
    steps, nothing = torch.sym_min(height, width), both.new_zeros(0)
    rows = torch.arange(height, device=both.device)[:, None]
    moves = (rows == _ROW_ORDER(pivots, both)[..., None, :]) if order else nothing
    lower = both.narrow(-1, 0, steps).tril(-1) + (rows == rows.T.narrow(1, 0, steps))
    factors = (lower, both.narrow(-2, 0, steps).triu()) if data else (nothing, nothing)
    return moves.to(both.dtype), *factors


@FACTORIZATIONS.rewrites_as(aten.linalg_lu.default)
def _lu_in_three(a: Tensor, *, pivot: bool = True) -> Any:
    both, pivots, _ = aten.linalg_lu_factor_ex(a, pivot=pivot)
    return _unpack(both, pivots, order=pivot)


@FACTORIZATIONS.rewrites_as(aten.linalg_slogdet.default, aten.slogdet.default)
def _sign_and_log(a: Tensor) -> Any:
    """Compute a determinant's sign and logarithm from LU, since the determinant itself
    soon overflows.
    """
    both, pivots, _ = aten.linalg_lu_factor_ex(a)
    diagonal = both.diagonal(0, -2, -1)
    is_swap = pivots != torch.arange(1, a.shape[-1] + 1, device=a.device)
    signs = torch.where(is_swap, -diagonal, diagonal).sign()
    return signs.prod(-1), diagonal.abs().log().sum(-1)


@FACTORIZATIONS.rewrites_as(aten.logdet.default)
def _log_determinant(a: Tensor) -> Tensor:
    sign, size = _sign_and_log(a)
    return torch.where(sign < 0, torch.nan, size)


@FACTORIZATIONS.rewrites_as(aten.triangular_solve.default)
def _old_solve(
    b: Tensor,
    a: Tensor,
    upper: bool = True,
    transpose: bool = False,
    unit: bool = False,
) -> Any:
    x = torch.linalg.solve_triangular(
        a.mT if transpose else a, b, upper=upper != transpose, unitriangular=unit
    )
    return x, a.expand(*x.shape[:-2], *a.shape[-2:]).clone()


def _empty_reflectors(a: Tensor) -> tuple[Tensor, Tensor]:
    return a.new_empty(a.shape), a.new_empty(
        *a.shape[:-2], torch.sym_min(*a.shape[-2:])
    )


# torch cannot trace its own.
_REFLECTORS = operator(
    "reflectors(Tensor a) -> (Tensor, Tensor)", torch.geqrf, _empty_reflectors
)
FACTORIZATIONS.captures_for(torch.geqrf, Tensor.geqrf)(
    lambda a: (
        NotImplemented if a.is_complex() else torch.return_types.geqrf(_REFLECTORS(a))
    )
)


@FACTORIZATIONS.lowers(_REFLECTORS, stands_alone=True)
def _reflect_to_a_triangle(g: Builder, a: Operand) -> list[ir.Value]:
    own = _Matrices(g, a)
    rows, columns, places = own.rows, own.columns, own.steps.counting()

    def step(k: Term, m: Term, scales: Term) -> list[Term]:
        column = m.line(k, -1)
        corner, below = column.line(k, -2), where(rows > k, column, 0)
        rest = own.down(below * below)
        size = (corner * corner + rest).op("Sqrt")
        new = where(rest.equals(0), corner, where(corner < 0, size, -size))
        scale = where(rest.equals(0), 0, (new - corner) / new)
        v = where(rows.equals(k), 1, below / where(rest.equals(0), 1, corner - new))
        reflected = where(columns > k, m - scale * v * own.down(v * m), m)
        m = where(columns.equals(k) & (rows >= k), where(rows > k, v, new), reflected)
        return [m, where(places.equals(k), scale, scales)]

    m, scales = repeat(own.steps, [own.start, own.one_a_step()], step)
    return [m.to(a.dtype).value, scales.squeeze(-2).to(a.dtype).value]


@FACTORIZATIONS.lowers(aten.linalg_householder_product.default)
def _product_of_reflections(g: Builder, a: Operand, given: Operand) -> ir.Value:
    own, scales = _Matrices(g, a), Term(g, given.value).to(
        working_dtype(a.dtype)
    ).unsqueeze(-2)
    count = scales.size(-1)

    def step(turn: Term, q: Term) -> list[Term]:
        k = count - 1 - turn
        below = where(own.rows > k, own.start.line(k, -1), 0)
        v = where(own.rows.equals(k), 1, below)
        overlaps = where(own.columns.equals(k), 1, own.down(v * q))
        reflected = q - scales.line(k, -1) * v * overlaps
        # The rest is not touched, not even by a NaN.
        return [where((own.rows >= k) & (own.columns >= k), reflected, q)]

    return repeat(count, [own.identity()], step)[0].to(a.dtype).value


def _orthogonal(reflectors: Tensor, scales: Tensor, width: Any) -> Tensor:
    square = torch.nn.functional.pad(reflectors, (0, width - reflectors.shape[-1]))
    return aten.linalg_householder_product(square, scales)  # type: ignore[no-any-return]


@FACTORIZATIONS.rewrites_as(aten.linalg_qr.default)
def _qr(a: Tensor, mode: str = "reduced") -> Any:
    if a.is_complex():
        return NotImplemented
    both, scales = _REFLECTORS(a)
    width = a.shape[-2] if mode == "complete" else scales.shape[-1]
    q = a.new_zeros(0) if mode == "r" else _orthogonal(both, scales, width)
    return q, both.narrow(-2, 0, width).triu()


@FACTORIZATIONS.rewrites_as(aten.ormqr.default)
def _times_q(
    a: Tensor, scales: Tensor, other: Tensor, left: bool = True, transpose: bool = False
) -> Tensor:
    q = _orthogonal(a, scales, a.shape[-2])
    q = q.mH if transpose else q
    return q @ other if left else other @ q


@FACTORIZATIONS.lowers(aten.linalg_matrix_exp.default)
def _exponential(g: Builder, a: Operand) -> ir.Value:
    """Taylor's series of a fraction of the matrix, which is then squared back."""
    own, degree = _Matrices(g, a), 24
    size = own.down(abs(own.start)).reduce("Max", own.rank - 1)
    # Each squaring doubles the rounding error, so the fraction is a large one.
    halvings = ((size / 2).max(1).op("Log") / size.like(2).op("Log")).op("Ceil")
    halvings = where(halvings < 1100, halvings, 0)
    small, one = own.start / size.like(2) ** halvings, own.identity()
    (series,) = repeat(
        own.steps.like(degree),
        [one],
        lambda k, total: [one + small @ total / (degree - k).to(one.dtype)],
    )
    (result,) = repeat(
        halvings.op("ReduceMax", keepdims=0).to(torch.int64),
        [series],
        lambda k, m: [where(k.to(one.dtype) < halvings, m @ m, m)],
    )
    return result.to(a.dtype).value
